//! `read`, `write`, `edit` and `bash`.

use std::fs;

use serde_json::json;

use crate::harness::Project;
use crate::model_server::{ModelServer, Response, bash, call, edit, read, say, write};

/// What the model hears in answer to each call.
fn results<const N: usize>(project: &Project, calls: [Response; N]) -> [String; N] {
    let server = ModelServer::start(project, calls.into_iter().chain([say("Done.")]));
    project.praxis(&["prompt", "work"]).expect(0);
    std::array::from_fn(|index| server.heard(index + 1))
}

fn token() -> String {
    format!("ghp_{}", "a1B2".repeat(9))
}

#[test]
fn file_tools_are_held_to_the_sandboxs_policy() {
    let project = Project::with(&[(".env", "A=1\n")]);
    project.write(project.home.join(".ssh/id"), "private words");
    project.write("../outside", "kept");
    project
        .shell("git init -q; ln -s ~/.ssh keys; ln -s .. up; ln -s ../absent dangling; ln -s .env alias")
        .expect(0);
    let refusals = results(
        &project,
        [
            read("~/.ssh/id"),
            read("keys/id"),
            read("../home/.praxis/models.yaml"),
            write("../outside", "x"),
            write("new/../../outside", "x"),
            edit("up/outside", "kept", "x"),
            write("dangling", "x"),
            write(".git/hooks/pre-commit", "x"),
            write(".praxis/config.yaml", "x"),
            edit("alias", "1", "2"),
        ],
    );
    assert!(refusals.iter().all(|result| result.starts_with("error: the sandbox forbids")), "{refusals:#?}");
    assert_eq!((project.read("../outside"), project.read(".env")), ("kept".into(), "A=1\n".into()));
    assert!(
        ["../absent", "new", ".praxis", ".git/hooks/pre-commit"]
            .iter()
            .all(|path| !project.root.join(path).exists())
    );
}

#[test]
fn a_hard_link_is_not_written_through() {
    let project = Project::new();
    project.write("../outside", "kept");
    fs::hard_link(project.root.join("../outside"), project.root.join("link")).unwrap();
    results(&project, [write("link", "new")]);
    assert_eq!([project.read("../outside"), project.read("link")], ["kept", "new"]);
}

#[test]
fn bash_is_confined_and_says_what_happened() {
    let project = Project::new();
    let [outside, protected, slow, silent, flood] = results(
        &project,
        [
            bash("touch ../outside"),
            bash("echo {} > .mcp.json"),
            call("bash", &json!({"command": "echo begun; sleep 600", "timeout": "1"})),
            bash("exit 3"),
            bash("seq 2000000"),
        ],
    );
    assert!(outside.contains("`sandbox.writable`") && !project.root.join("../outside").exists());
    assert!(protected.contains("restored .mcp.json") && !project.root.join(".mcp.json").exists());
    assert!(slow.starts_with("begun\n[killed after 1 s"), "{slow}");
    assert_eq!(silent, "[exit code 3]");
    assert!(flood.len() < 13_000 && flood.contains("2000000\n") && flood.contains("bytes cut"));
}

#[test]
fn a_test_command_keeps_to_its_timeout() {
    let project =
        Project::with(&[("test_slow.py", "import time\n\n\ndef test_slow():\n    time.sleep(600)\n")]);
    let [result] = results(&project, [call("bash", &json!({"command": "pytest -q", "timeout": 1}))]);
    assert!(result.contains("killed after"), "{result}");
}

#[test]
fn credentials_reach_neither_the_model_nor_the_transcript() {
    let (token, body) = (token(), "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC".repeat(2));
    let key = format!("-----BEGIN {0}-----\n{body}\n{body}\n-----END {0}-----\nafter\n", "PRIVATE KEY");
    let project = Project::with(&[(".env", &format!("GITHUB={token}\n")), ("key.pem", &key)]);
    let window = call("read", &json!({"path": "key.pem", "offset": 3}));
    let server =
        ModelServer::start(&project, [read(".env"), bash("cat .env key.pem >&2"), window, say("Done.")]);
    project.praxis(&["prompt", &format!("is {token} in use?")]).expect(0);
    assert_eq!([server.heard(1), server.heard(3)], ["GITHUB=[REDACTED:github-token]\n", "\n\nafter\n"]);
    for text in [server.all_sent(), project.shell("cat $PRAXIS_HOME/transcripts/*").expect(0).stdout] {
        assert!(!text.contains(&token) && !text.contains(&body));
    }
}

#[test]
fn a_marker_is_never_put_over_a_real_value() {
    let source = |value: &str, retries: u32| format!("TOKEN = '{value}'\nRETRIES = {retries}\n");
    let project = Project::with(&[("settings.py", &source(&token(), 1))]);
    let marker = "[REDACTED:github-token]";
    let results = results(
        &project,
        [
            write("settings.py", &source(marker, 2)),
            edit("settings.py", &source(marker, 1), &source(marker, 2)),
            edit("settings.py", "RETRIES", &format!("TOKEN = '{marker}'\nRETRIES")),
            edit("settings.py", "RETRIES = 1", "RETRIES = 3"),
        ],
    );
    assert!(
        results[..3].iter().all(|result| result.starts_with("error") && result.contains("marker")),
        "{results:#?}"
    );
    assert_eq!(project.read("settings.py"), source(&token(), 3));
}

#[test]
fn line_endings_marks_encodings_and_modes_survive() {
    let project = Project::with(&[("edited", "\u{feff}a\r\nb\r\nc\r\n"), ("written", "\u{feff}a\r\n")]);
    project.write("latin1", b"caf\xe9 = 1\n");
    project.shell("chmod 751 edited").expect(0);
    let [shown, .., lossy] = results(
        &project,
        [
            read("edited"),
            edit("edited", "a\nb", "a\nx\nb"),
            write("written", "x\ny\n"),
            edit("latin1", "1", "2"),
            write("latin1", "caf\u{fffd} = 3\n"),
        ],
    );
    assert!(shown == "a\nb\nc\n" && lossy.contains("not UTF-8"));
    assert_eq!(
        [project.read("edited"), project.read("written")],
        ["\u{feff}a\r\nx\r\nb\r\nc\r\n", "\u{feff}x\r\ny\r\n"]
    );
    assert_eq!(fs::read(project.root.join("latin1")).unwrap(), b"caf\xe9 = 2\n");
    project.shell("ls -l edited").says("-rwxr-x--x");
}

#[test]
fn a_large_file_is_read_in_parts() {
    let project = Project::with(&[("line", &"x".repeat(2 << 20))]);
    project.shell("seq 300000 > lines").expect(0);
    let window = call("read", &json!({"path": "lines", "offset": 7, "limit": 2.0}));
    let [start, window, line] = results(&project, [read("lines"), window, read("line")]);
    assert!(
        start.len() <= 24_000 && start.contains("of 300000; read on with offset") && !start.contains("cut")
    );
    assert_eq!(window, "7\n8\n[lines 7-8 of 300000; read on with offset 9]");
    assert!(line.len() < 24_100 && line.contains("bytes cut"));
}

#[test]
fn a_mistake_is_explained_and_the_run_goes_on() {
    let project = Project::with(&[("twice", "a a"), ("binary", "\0"), ("empty", "")]);
    project.shell("mkfifo pipe").expect(0);
    let (calls, expected): (Vec<_>, Vec<_>) = [
        (call("grep", &json!({})), "use one of read, write, edit, bash"),
        (call("write", &json!({"path": "twice"})), "missing field `content`"),
        (call("read", &json!({"path": "twice", "offset": -1})), "not a whole number"),
        (call("read", &json!({"path": "twice", "offset": 5})), "only 1 lines"),
        (edit("twice", "a", "b"), "more than once"),
        (edit("twice", "c", "b"), "not found"),
        (edit("twice", "", "b"), "is empty"),
        (read("absent"), "No such file"),
        (read("pipe"), "not a file"),
        (write(".", "x"), "not a file"),
        (read("binary"), "binary"),
        (read("empty"), "(empty file)"),
        (bash("echo \0"), "NUL"),
        (bash("absent/bin/pytest"), "not found"),
    ]
    .into_iter()
    .unzip();
    for (result, expected) in results::<14>(&project, calls.try_into().ok().unwrap()).iter().zip(expected) {
        assert!(result.contains(expected), "{result}");
    }
    assert_eq!(project.read("twice"), "a a");
}

#[test]
fn paths_start_where_the_user_is() {
    let project = Project::with(&[("web/a.txt", "inner"), ("a.txt", "outer")]);
    project.commit();
    let mut inner = project.clone();
    inner.root.push("web");
    assert_eq!(results(&inner, [read("a.txt"), bash("cat ../a.txt")]), ["inner\n", "outer\n[exit code 0]"]);
}
