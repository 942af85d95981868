//! What only a real process shows of the sandbox: its user's home and environment, its settings and its death.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::harness::{Project, Run};

fn under_both(test: impl Fn(&mut Project, &str)) {
    for backend in ["bubblewrap", "landlock"] {
        let mut project = Project::new();
        let settings = format!("sandbox:\n  backend: {backend}\n");
        project.configure(&settings);
        test(&mut project, &settings);
    }
}

fn check(project: &Project, script: &str) -> Run {
    project.praxis(&["check", "--", "sh", "-c", script])
}

fn printed(run: &Run) -> String {
    format!("{}{}", run.stdout, run.stderr)
}

#[test]
fn credential_files_and_variables_are_withheld_until_named() {
    under_both(|project, settings| {
        for file in [".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", ".praxis/notes"]
        {
            project.write(project.home.join(file), "private words\n");
        }
        project.write(project.home.join("plain"), "public words\n");
        project.env.push(("SERVICE_TOKEN".into(), "private words".into()));
        let script =
            "cat ~/plain ~/.ssh/id_ed25519 ~/.aws/credentials ~/.netrc ~/.config/gh/* ~/.praxis/notes";
        let run =
            check(project, &format!("env; {script}")).expect(1).says("public words").says("sandbox.readable");
        assert!(!printed(&run).contains("private words"));

        project.configure(&format!("{settings}  readable: [~/.aws]\n  env: [SERVICE_TOKEN]\n"));
        let run = check(project, "cat ~/.aws/credentials; echo $SERVICE_TOKEN").expect(0);
        assert_eq!(printed(&run).matches("private words").count(), 2);
    });
}

#[test]
fn a_named_pipe_outside_cannot_be_written_to() {
    under_both(|project, _| {
        // Opening a pipe to read and write never waits. A read-only mount alone would allow it.
        let folder = tempfile::tempdir_in("/var/tmp").unwrap();
        let pipe = folder.path().join("pipe").display().to_string();
        project.shell(&format!("mkfifo {pipe}")).expect(0);
        check(project, &format!("exec 3<> {pipe}")).expect(1).says("Permission denied");
    });
}

#[test]
fn a_unix_socket_outside_is_out_of_reach_while_a_commands_own_work() {
    let project = Project::new();
    let python = |code: &str| {
        project.praxis(&["check", "--", "python", "-c", &format!("from socket import *; {code}")])
    };
    let server = UnixListener::bind(project.home.join("socket")).unwrap();
    server.set_nonblocking(true).unwrap();
    let connect = format!("socket(AF_UNIX).connect('{}/socket')", project.home.display());
    project.configure("sandbox: {backend: landlock}");
    python(&connect).expect(1).says("PermissionError");
    // Only a kernel that can tell these sockets apart lets Landlock alone create one.
    let kernel_guards_sockets = python("socket(AF_UNIX)").code == 0;

    project.configure("sandbox: {backend: bubblewrap}");
    python("s = create_server('/tmp/own', family=AF_UNIX); socket(AF_UNIX).connect('/tmp/own')").expect(0);
    if kernel_guards_sockets {
        python(&connect).expect(1).says("PermissionError");
    }
    assert!(server.accept().is_err());
}

#[test]
fn an_interrupted_or_killed_praxis_leaves_nothing_running() {
    for (name, number) in [("INT", 2), ("TERM", 15), ("KILL", 9)] {
        under_both(|project, _| {
            let script = "echo x > .envrc; (setsid flock lock sh -c 'echo running; sleep 600' &); sleep 600";
            let mut command = project.program("env");
            // A test run in the background inherits an ignored SIGINT.
            command.args(["--default-signal=INT", "praxis", "check", "--json", "--", "sh", "-c", script]);
            let mut praxis = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
            let mut lines = BufReader::new(praxis.stderr.take().unwrap()).lines();
            assert!(lines.any(|line| line.unwrap() == "running"));
            project.shell(&format!("kill -{name} {}", praxis.id())).expect(0);
            assert_eq!(praxis.wait().unwrap().signal(), Some(number));
            let lock = File::open(project.root.join("lock")).unwrap();
            if name == "KILL" {
                project.shell("flock --timeout 30 lock true").expect(0);
            } else {
                assert!(lock.try_lock().is_ok() && !project.root.join(".envrc").exists());
            }
        });
    }
}

#[test]
fn a_restored_file_is_reported() {
    under_both(|project, _| {
        project.write("a", "");
        project.commit();
        check(project, "echo x > .git/hooks/pre-push").says(".git/hooks/pre-push");
        assert!(!project.root.join(".git/hooks/pre-push").exists());
    });
}

#[test]
fn landlock_is_used_when_bubblewrap_cannot_start() {
    let project = Project::new();
    project.write(project.home.join("bin/bwrap"), "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n");
    let script = "chmod +x ~/bin/bwrap; PATH=~/bin:$PATH praxis check -- sh -c 'touch inside ~/outside'";
    project.shell(script).expect(1).says("Permission denied");
    assert!(project.root.join("inside").exists() && !project.home.join("outside").exists());
    project.configure("sandbox: {backend: bubblewrap}");
    project.shell(script).expect(2).says("No permissions").says("sandbox.backend: none");
}

#[test]
fn a_bubblewrap_planted_in_the_project_is_never_run() {
    let project = Project::with(&[(".venv/bin/bwrap", "#!/bin/sh\n: > planted\n")]);
    project.shell("chmod +x .venv/bin/bwrap; PATH=$PWD/.venv/bin:$PATH praxis check -- true").expect(0);
    assert!(!project.root.join("planted").exists());
}

#[test]
fn a_build_folder_outside_the_workspace_is_replaced_by_a_private_one() {
    under_both(|project, _| {
        project.env.push(("CARGO_TARGET_DIR".into(), project.home.join("target").display().to_string()));
        check(project, "mkdir -p $CARGO_TARGET_DIR").expect(0);
        assert!(!project.home.join("target").exists());
    });
}

#[test]
fn the_home_folder_is_refused_as_a_workspace() {
    let mut project = Project::new();
    project.root = project.home.clone();
    check(&project, "touch file").expect(2).says("home folder");
}
