//! `praxis exec` and the `repl` tool. The guards are tried on files and listeners that the test made.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::{Mcp, Project};

struct Session {
    mcp: Mcp,
    handle: Value,
}

impl Session {
    fn open(project: &Project, arguments: &Value) -> Self {
        let mut mcp = project.mcp();
        let opened = mcp.call("repl", arguments);
        assert_eq!(opened["success"], true, "{opened}");
        Self { mcp, handle: opened["handle"].clone() }
    }

    fn run(&mut self, code: &str) -> Value {
        self.run_for(code, 60.0)
    }

    fn run_for(&mut self, code: &str, seconds: f64) -> Value {
        self.mcp.call("repl", &json!({"handle": self.handle, "code": code, "timeout": seconds}))
    }
}

#[track_caller]
fn fails_with(result: &Value, text: &str) {
    assert!(result["success"] == false && result["error"].as_str().unwrap().contains(text), "{result}");
}

#[test]
fn the_last_expression_runs_once_and_output_survives_an_error() {
    let project = Project::new();
    let exec = |language, code| project.praxis(&["exec", "--lang", language, "-c", code]);
    assert_eq!(exec("python", "a = [1, 2]\na.pop()").expect(0).stdout, "2\n");
    assert_eq!(exec("js", "const a = [1, await 2]; ({last: a.pop()})").expect(0).stdout, "{\"last\": 2}\n");
    assert_eq!(
        exec("python", "print('so far', end='')\n1 / 0").expect(1).says("ZeroDivisionError").stdout,
        "so far"
    );
    assert_eq!(exec("js", "console.log('so far'); null.a").expect(1).says("TypeError").stdout, "so far\n");

    let hash = project.shell("echo 1 | praxis exec --json").expect(0).json()["code_hash"].clone();
    assert_eq!(hash, "4355a46b19d348dc2f57c046f8ef63d4538ebb936000f3c9ee954a27460dd865");
    let log = project.read(project.praxis_home.join("executions.jsonl"));
    assert!(log.lines().count() == 5 && log.contains(hash.as_str().unwrap()), "{log}");
}

#[test]
fn both_languages_search_and_read_their_documents() {
    let project = Project::with(&[("a.log", "\u{feff}ok\r\nERROR é\r\nerror")]);
    for (language, code) in [
        (
            "python",
            "print(ctx.count('ERROR'), ctx.search('error')[1][0], ctx.grep('é')[0].line_number, [*ctx.iterate_lines()][1][1], ctx.tail(3))",
        ),
        (
            "js",
            "console.log(ctx.count(/ERROR/), ctx.search('error')[1][0], ctx.grep('é')[0].line_number, [...ctx.iterate_lines()][1][1], ctx.tail(3))",
        ),
    ] {
        let run = project.praxis(&["exec", "--lang", language, "--context", "a.log", "-c", code]).expect(0);
        assert_eq!(run.stdout, "1 14 2 ERROR é ror\n");
    }
}

#[test]
fn a_worker_reaches_only_its_documents_and_its_scratch_folder() {
    for backend in ["auto", "bubblewrap"] {
        let project = Project::with(&[("doc.txt", "text"), ("other.txt", "private")]);
        project.configure(&format!("sandbox: {{backend: {backend}}}"));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let mut session =
            Session::open(&project, &json!({"context": "doc.txt", "code": "import os, socket, subprocess"}));
        let (other, port) = (project.root.join("other.txt"), listener.local_addr().unwrap().port());
        let (other, root) = (other.display(), project.root.display());
        for attempt in [
            format!("open('{other}').read()"),
            format!("os.chmod('{other}', 0o777)"),
            format!("open('{root}/new', 'w')"),
            "open(ctx.path, 'a')".to_owned(),
            format!("socket.create_connection(('127.0.0.1', {port}))"),
            "os.fork() or os._exit(0)".to_owned(),
            "subprocess.run([os.sys.executable, '-V'])".to_owned(),
        ] {
            fails_with(&session.run(&attempt), "[Errno");
        }
        assert!(listener.accept().is_err());
        assert_ne!(project.root.join("other.txt").metadata().unwrap().permissions().mode() & 0o777, 0o777);
        let allowed = "import asyncio, sqlite3\nopen('mine', 'w').write(open(ctx.path).read())\n\
                       asyncio.run(asyncio.to_thread(open('mine').read))";
        assert_eq!(session.run(allowed)["output"], "'text'\n", "{backend}");
    }
}

#[test]
fn every_way_of_going_wrong_ends_clearly_and_the_next_call_works() {
    let project = Project::new();
    project.configure("repl: {memory_mb: 128}");
    let python = [
        ("while True: pass", 0.1, "timed out after 0.100 s", false),
        ("while True: ctx.size", 0.1, "timed out", false),
        ("sum(range(10**11))", 0.1, "timed out", true),
        ("bytearray(1 << 29)", 60.0, "out of memory", false),
        ("hog = []\nfor _ in range(500): hog.append(bytearray(1 << 20))", 60.0, "out of memory", true),
        ("import os\nfor _ in range(3): os.fork()", 60.0, "PermissionError", false),
        ("for _ in range(400): print('x ' * 500_000)", 60.0, "MiB of output", true),
        ("import ctypes\nctypes.string_at(0)", 60.0, "signal 11", true),
        ("import os\nos.write(4, b'no frame at all')", 60.0, "channel", true),
    ];
    let javascript = [
        ("for (;;) try { for (;;); } catch {}", 0.1, "timed out", false),
        ("const again = () => Promise.resolve().then(again); again(); 1", 0.1, "timed out", false),
        (
            "const hog = []; for (let i = 0; i < 500; i++) hog.push(new ArrayBuffer(1 << 20))",
            60.0,
            "out of memory",
            true,
        ),
        ("(function down() { down() })()", 60.0, "stack", false),
    ];
    for (language, cases) in [("python", &python[..]), ("javascript", &javascript)] {
        let mut session = Session::open(&project, &json!({"language": language}));
        for (code, seconds, error, is_lost) in cases {
            session.run("kept = 41");
            let result = session.run_for(code, *seconds);
            fails_with(&result, error);
            assert_eq!(result["state_lost"], *is_lost, "{code}");
            assert_eq!(session.run("kept + 1")["output"], if *is_lost { "" } else { "42\n" }, "{code}");
            assert_eq!(session.run("ctx.size")["output"], "0\n", "{code}");
        }
    }
}

#[test]
fn a_killed_or_closed_worker_leaves_nothing_behind() {
    let project = Project::new();
    let mut session = Session::open(&project, &json!({}));
    for ending in [json!({"code": "sum(range(10**11))", "timeout": 0.01}), json!({"close": true})] {
        let place = session.run("import os\nprint(os.getpid(), os.getcwd(), end='')")["output"].clone();
        let (id, scratch) = place.as_str().unwrap().split_once(' ').unwrap();
        let mut ending = ending;
        ending["handle"] = session.handle.clone();
        session.mcp.call("repl", &ending);
        project.shell(&format!("kill -0 {id} || test -e {scratch}")).expect(1);
    }
    fails_with(&session.run("1"), "no REPL is open");
}

#[test]
fn safe_exec_refuses_imports_and_other_builtins() {
    let project = Project::new();
    let safe = |code| project.praxis(&["exec", "--safe", "-c", code]);
    assert_eq!(safe("sum(i * 2 for i in range(10))").expect(0).stdout, "90\n");
    safe("import os").expect(1).says("not allowed");
    safe("open('a', 'w')").expect(1).says("'open' is not defined");
    project.configure("repl: {allowed_builtins: [len]}");
    safe("sum([len('')])").expect(1).says("'sum' is not defined");
}

#[test]
fn a_model_gets_no_credential_no_bulk_copy_and_no_hidden_file() {
    let key = format!("ghp_{}", "a1B2".repeat(9));
    let lines: Vec<_> =
        (0..2000).map(|number| format!("request {number} took {} ms\n", number * 7)).collect();
    let project = Project::with(&[("a.log", &format!("{key}\n{}", lines.concat()))]);
    let mut session = Session::open(&project, &json!({"context": ["a.log"]}));
    let result = session.run("import sys\nprint(ctx.head(50))\nprint(ctx.head(50), file=sys.stderr)\nraise Exception(ctx.head(50))");
    assert_eq!(result.to_string().matches("[REDACTED:github-token]").count(), 3, "{result}");
    for code in ["print(ctx.read())", "ctx.read(0, 9000)", "for pair in ctx.iterate_lines(): print(*pair)"] {
        let output = session.run(code)["output"].as_str().unwrap().to_owned();
        assert!(output.len() < 2300 && output.contains("copy of the document"), "{output}");
    }
    assert_eq!(session.run("print(*range(1000))")["truncated"], false);

    project.write(project.home.join(".ssh/id_test"), "private");
    fails_with(&session.mcp.call("repl", &json!({"context": project.home.join(".ssh/id_test")})), "sandbox");
    let whole_home =
        session.mcp.call("repl", &json!({"context": project.home, "code": "ctx.count('private')"}));
    fails_with(&whole_home, "no document");
}

#[test]
fn credentials_of_every_format_are_filtered() {
    // `{a9}` stands for nine letters and digits, `{u9}` for capitals and digits, and `{h9}` for hexadecimal.
    let formats = "AKIA{u16} ghp_{a36} gho_{a36} github_pat_{a82} glpat-{a20} sk-{a48} sk-proj-{a120} \
        sk-ant-api03-{a93} sk-or-v1-{h64} AIza{a35} ya29.{a60} GOCSPX-{a28} xoxb-1{h11}-{a24} sk_live_{a24} \
        whsec_{a32} SG.{a22}.{a43} SK{h32} npm_{a36} pypi-AgE{a70} hf_{a34} gsk_{a52} dop_v1_{h64} dapi{h32} \
        shpat_{h32} lin_api_{a40} dckr_pat_{a27} hvs.{a90} r8_{a37} xai-{a80} pplx-{a48} rubygems_{h48} \
        eyJ{a17}.eyJ{a30}.{a43} postgres://app:{a14}@db/app AccountKey={a86}== password={a14} {a40}";
    let slot = regex::Regex::new(r"\{([auh])(\d+)\}").unwrap();
    let (mut state, mut secrets) = (1u64, Vec::new());
    let text = slot.replace_all(formats, |slot: &regex::Captures| {
        let alphabet = ('0'..='9').chain('a'..='z').chain('A'..='Z').filter(|letter| match &slot[1] {
            "u" => !letter.is_lowercase(),
            "h" => letter.is_ascii_hexdigit() && !letter.is_uppercase(),
            _ => true,
        });
        let alphabet: Vec<_> = alphabet.collect();
        let letters = (0..slot[2].parse().unwrap()).map(|_: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            alphabet[(state >> 33) as usize % alphabet.len()]
        });
        secrets.push(letters.collect::<String>());
        secrets[secrets.len() - 1].clone()
    });
    let project = Project::new();
    for code in [format!("print({text:?})"), format!("{:?}", text.replace(' ', "\n"))] {
        let result = project.mcp().call("repl", &json!({"code": code}));
        let output = result["output"].as_str().unwrap();
        assert_eq!(output.matches("[REDACTED:").count(), 36, "{output}");
        assert!(secrets.iter().all(|secret| !output.contains(secret.as_str())), "{output}");
    }
}

#[test]
fn a_credential_that_a_search_or_a_slice_cuts_is_still_filtered() {
    let (password, body) = (["Tr0ub4", "dor-x9"].concat(), "IAd1JmFEwvHMLCbokK");
    let text = format!(
        "postgres://u:{password}@db/x\nDB_PASSWORD=2{password}\n{body}\n-----END RSA PRIVATE KEY-----"
    );
    let project = Project::new();
    let mut session = Session::open(&project, &json!({"text": text, "code": "1"}));
    for code in ["ctx.tail(48)", "ctx.grep('postgres')", "ctx.grep('PASSWORD')", "ctx.search('=.*')"] {
        let output = session.run(code)["output"].to_string();
        assert!(
            output.contains("[REDACTED:") && !output.contains(&password) && !output.contains(body),
            "{output}"
        );
    }
    assert_eq!(session.run("len(ctx.grep('=.*')[0].match_text)")["output"], "14\n");
}

#[test]
fn a_search_does_what_was_meant_or_fails() {
    let project = Project::new();
    project.write("words", "foo\nFOO\n");
    let exec =
        |language, code| project.praxis(&["exec", "--context", "words", "--lang", language, "-c", code]);
    assert_eq!(exec("python", "import re; ctx.count(re.compile('foo', re.I))").expect(0).stdout, "2\n");
    exec("python", "ctx.count(['foo'])").expect(1).says("TypeError");
    exec("js", "ctx.count('foo', {ignoreCase: true})").expect(1).says("ignore_case");
    exec("js", "ctx.grep('foo', 1)").expect(1).says("max_results");
    project.praxis(&["exec", "-c", "ctx.count('a')"]).expect(1).says("no document");
}

#[test]
fn a_rejected_promise_fails_the_run_unless_it_is_caught() {
    let project = Project::new();
    let exec = |rest| {
        project.praxis(&[
            "exec",
            "--lang",
            "js",
            "-c",
            &format!("async function f() {{ throw Error('lost') }} {rest}"),
        ])
    };
    exec("f(); 1").expect(1).says("lost");
    assert_eq!(exec("f().catch(() => {}); try { await f() } catch {} 1").expect(0).stdout, "1\n");
}
