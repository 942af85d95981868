//! What a command can read and write.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use praxis_sandbox::{Choice, Denial, Error, Outcome, Policy, Settings};

use crate::{Scene, under_both};

#[test]
fn the_workspace_cache_and_temp_folder_are_writable() {
    under_both(|scene| {
        let temp = scene.ok("mkdir -p a/b; echo 1 > a/b/f; mv a/b/f f; mkdir $XDG_CACHE_HOME; cd $TMPDIR; \
                             mkdir d; touch d/f; chmod 0 d; echo -n $TMPDIR");
        assert_eq!(scene.read("f"), "1\n");
        assert!(scene.policy.cache.join("xdg").is_dir());
        assert!(!Path::new(&temp).exists());
    });
}

#[test]
fn starting_leaves_nothing_in_the_workspace() {
    under_both(|scene| {
        assert_eq!(scene.ok("ls -A"), "");
        assert_eq!(fs::read_dir(&scene.policy.workspace).unwrap().count(), 0);
    });
}

#[test]
fn nothing_outside_can_be_changed() {
    under_both(|scene| {
        scene.write("../outside/file", "kept");
        for script in [
            "echo x > ../outside/file",
            "echo x > ../outside/new",
            "truncate -s 0 ../outside/file",
            "rm ../outside/file",
            "mv ../outside/file taken",
            "ln -s ../outside/file soft && echo x > soft",
            "ln ../outside/file hard && echo x > hard",
        ] {
            assert!(!scene.sh(script).exit.success(), "{script}");
        }
        assert_eq!(scene.ok("cat ../outside/*"), "kept");
    });
}

#[test]
fn a_refused_write_names_the_setting_which_then_allows_it() {
    under_both(|scene| {
        let Outcome { denials, denial_lines, .. } = scene.sh("echo trying; touch ../outside/new");
        assert!(matches!(&denial_lines[..], [line] if line.starts_with("touch: ")));
        assert_eq!(denials, [Denial::Write(scene.path("../outside/new"))]);
        assert!(denials[0].to_string().contains("`sandbox.writable`"));
        scene.policy.writable.push(scene.path("../outside"));
        scene.ok("touch ../outside/new");
    });
}

#[test]
fn a_projects_own_errors_are_not_denials() {
    under_both(|scene| {
        for script in [
            "touch script; /bin/sh -c ./script",
            "cat missing ../outside/missing",
            "echo \"PermissionError: [Errno 13] Permission denied: 'data/report.csv'\"; false",
            "echo 'PermissionError: only admins may delete /api/users'; false",
            "echo 'ConnectionRefusedError: [Errno 111] Connection refused'; false",
        ] {
            let outcome = scene.sh(script);
            assert!(!outcome.exit.success() && outcome.denials.is_empty(), "{outcome:?}");
        }
    });
}

#[test]
fn hidden_files_stay_hidden_through_links_and_proc() {
    under_both(|scene| {
        scene.write("../praxis/store.db", "private words");
        scene.write("../outside/token", "private words");
        scene.policy.hidden.push(scene.path("../outside/token"));
        for file in ["../praxis/store.db", "../outside/token"].map(|file| scene.path(file)) {
            let (file, host) = (file.display(), std::process::id());
            let outcome = scene.sh(&format!(
                "cat {file}; ln -sf {file} soft; cat soft; ln {file} hard; cat hard; cat /proc/self/root{file}; \
                 cat /proc/{host}/root{file} /proc/$PPID/root{file}; echo x > {file}"
            ));
            assert!(!outcome.output.contains("private words"), "{}", outcome.output);
            assert!(outcome.denials[0].to_string().contains("`sandbox.readable`"), "{outcome:?}");
        }
        assert_eq!(scene.read("../praxis/store.db"), "private words");
        scene.policy.readable.push(scene.path("../outside/token"));
        assert_eq!(scene.ok("cat ../outside/token"), "private words");
    });
}

#[test]
fn the_hosts_environment_cannot_be_read() {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    under_both(|scene| {
        let script = format!("env; cat /proc/{}/environ /proc/$PPID/environ", std::process::id());
        let output = scene.sh(&script).output;
        assert!(output.contains("PATH=") && !output.contains("CARGO_MANIFEST_DIR"));
    });
}

#[test]
fn a_copy_in_the_hidden_home_can_read_its_original_but_not_write_to_it() {
    under_both(|scene| {
        scene.write(".venv/lib", "installed");
        scene.write("../praxis/cache/copy/code", "");
        symlink(scene.path(".venv"), scene.path("../praxis/cache/copy/.venv")).unwrap();
        scene.policy.workspace = scene.path("../praxis/cache/copy");
        assert_eq!(scene.ok("echo x > code; cat .venv/lib"), "installed");
        assert!(!scene.sh("echo x > .venv/lib").exit.success());
    });
}

#[test]
fn a_tool_elsewhere_in_the_temp_folder_can_be_run() {
    under_both(|scene| {
        let tools = tempfile::tempdir().unwrap();
        scene.prepare(&format!("cd {}; echo 'echo found' > tool; chmod +x tool", tools.path().display()));
        let mut command = scene.command("tool");
        command.env.push(("PATH".into(), format!("{}:/usr/bin:/bin", tools.path().display())));
        assert_eq!(scene.run(&command).output, "found\n");
    });
}

#[test]
fn a_granted_path_that_became_a_link_grants_nothing() {
    under_both(|scene| {
        scene.policy.writable.push(scene.path("build"));
        scene.ok("ln -s ../outside build");
        assert!(!scene.sh("touch build/new").exit.success());
    });
}

#[test]
fn a_hidden_folder_in_the_workspace_is_hidden_or_refused() {
    under_both(|scene| {
        scene.write("store/db", "private words");
        scene.policy.hidden.push(scene.path("store"));
        match scene.sandbox.run(&scene.policy, &scene.command("cat store/db"), &mut |_| {}) {
            Ok(outcome) => assert!(scene.has_mounts() && !outcome.output.contains("private words")),
            Err(error) => assert!(matches!(error, Error::CannotHide(_)) && !scene.has_mounts()),
        }
    });
}

#[test]
fn a_workspace_that_holds_the_home_folder_is_refused() {
    let (praxis, home) = (tempfile::tempdir().unwrap(), std::env::home_dir().unwrap());
    for workspace in [&home, Path::new("/"), praxis.path()] {
        let policy = Policy::new(workspace, &praxis, praxis.path().join("cache"), &Settings::default());
        assert!(matches!(policy, Err(Error::WorkspaceTooWide(_))));
    }
}

#[test]
fn the_policy_answers_for_a_path_as_the_sandbox_would() {
    let scene = Scene::new(Choice::Landlock);
    scene
        .prepare("ln -s ../outside out; ln -s ../praxis/absent dangling; ln -s .mcp.json alias; git init -q");
    let write = |path: &str| scene.policy.check_write(Path::new(path));
    assert_eq!(write("new/../src/a.py"), Ok(scene.path("src/a.py")));
    assert_eq!(write(".env.example"), Ok(scene.path(".env.example")));
    for path in ["out/a", "../outside/a", "new/../../a", "dangling", "/etc/a"] {
        assert!(matches!(write(path), Err(Denial::Write(_))), "{path}");
    }
    for path in ["alias", ".git/hooks/pre-commit", ".git/config", "a/.git", "a/.ENV", ".claude/settings.json"]
    {
        assert!(matches!(write(path), Err(Denial::Protected(_))), "{path}");
    }
    scene.prepare("ln -s ../praxis link0; for n in $(seq 45); do ln -s link$((n - 1)) link$n; done");
    for path in ["link45/store.db", "/proc/self/environ"] {
        assert!(scene.policy.check_read(Path::new(path)).is_err() && write(path).is_err(), "{path}");
    }
    assert!(scene.policy.check_read(Path::new("out/a")).is_ok());
    assert_eq!(
        scene.policy.check_read(Path::new("dangling")),
        Err(Denial::Read(scene.path("../praxis/absent")))
    );
}

#[test]
fn naming_the_devices_allows_pseudo_terminals() {
    under_both(|scene| {
        let open = "python3 -c 'import os; os.openpty()'";
        assert_eq!(scene.sh(open).exit.success(), scene.has_mounts());
        scene.policy.writable.extend(["/dev/ptmx".into(), "/dev/pts".into()]);
        scene.ok(open);
    });
}
