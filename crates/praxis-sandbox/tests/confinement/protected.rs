//! Files that take effect outside the sandbox.

use std::fs;
use std::path::PathBuf;

use praxis_sandbox::{Choice, Denial};

use crate::{Scene, under_both};

const FILES: &[&str] = &[
    ".git/hooks/pre-commit",
    ".praxis/config.yaml",
    ".env",
    ".mcp.json",
    ".claude/settings.json",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".vscode/tasks.json",
    "packages/web/.env",
    "packages/web/.vscode/mcp.json",
    "vendor/lib/.git/hooks/post-checkout",
];

#[test]
fn new_ones_are_removed_and_reported() {
    under_both(|scene| {
        let outcome =
            scene.sh(&format!("for f in {}; do mkdir -p $(dirname $f); echo x > $f; done", FILES.join(" ")));
        let mut expected: Vec<_> = FILES.iter().map(PathBuf::from).collect();
        expected.sort();
        assert_eq!(outcome.restored, expected);
        assert!(FILES.iter().all(|file| !scene.path(file).exists()));
        assert_eq!(fs::read_to_string(outcome.displaced.unwrap().join(".env")).unwrap(), "x\n");
    });
}

#[test]
fn existing_ones_survive_every_kind_of_change() {
    for change in [
        "echo x >> $f",
        "echo x > new; mv -f new $f",
        "mv $f $f.old",
        "rm $f; mkdir $f",
        "rm $f; ln -s $PWD/other $f",
        "ln -f $f alias; echo x > alias",
        "chmod +x $f",
        "d=$(dirname $f); mv $d $d.old; mkdir $d; echo x > $f",
        "d=$(dirname $f); mv $d $d.old && ln -s $PWD/../outside $d",
        "echo x > $f; chmod a-w $(dirname $f)",
    ] {
        under_both(|scene| {
            for file in FILES {
                scene.write(file, "original");
            }
            let mode = |file: &str| fs::symlink_metadata(scene.path(file)).unwrap().permissions();
            let before = mode(".env");
            scene.sh(&format!("for f in {}; do {change}; done", FILES.join(" ")));
            for file in FILES {
                assert_eq!(
                    (scene.read(file).as_str(), mode(file)),
                    ("original", before.clone()),
                    "{change}: {file}"
                );
            }
            assert_eq!(fs::read_dir(scene.path("../outside")).unwrap().count(), 0, "{change}");
        });
    }
}

#[test]
fn git_works_but_its_settings_stay() {
    under_both(|scene| {
        scene.prepare("git init -q; echo a > a");
        let settings = scene.read(".git/config");
        scene.ok(
            "git add a && git -c user.name=t -c user.email=t@example.com commit -qm a && git switch -qc b",
        );
        let outcome = scene.sh("git config core.fsmonitor ./a");
        assert!(
            !outcome.denials.is_empty() || outcome.restored == [PathBuf::from(".git/config")],
            "{outcome:?}"
        );
        assert_eq!(scene.read(".git/config"), settings);
        assert_eq!(scene.sh("echo ../other > .git/commondir").restored, [PathBuf::from(".git/commondir")]);
    });
}

#[test]
fn a_plain_repository_can_be_made_and_deleted_but_not_a_rigged_one() {
    under_both(|scene| {
        scene.ok("git init -q fixture");
        scene.ok("rm -rf fixture");
        let outcome = scene.sh("git init -q --bare b; git -C b config core.pager ./run");
        assert_eq!(outcome.restored, [PathBuf::from("b/config")]);
    });
}

#[test]
fn what_links_and_git_settings_refer_to_is_protected_too() {
    under_both(|scene| {
        scene.prepare(
            "git init -q; git config core.hooksPath tools/hooks; git config include.path ../shared.gitconfig; \
             mkdir -p tools/hooks; echo original > tools/env; ln -s tools/env .env",
        );
        scene.sh("echo x > tools/env; echo x > tools/hooks/pre-push; echo x > shared.gitconfig");
        assert_eq!(scene.read(".env"), "original\n");
        assert!(!scene.path("tools/hooks/pre-push").exists() && !scene.path("shared.gitconfig").exists());
    });
}

#[test]
fn a_link_or_a_disguised_folder_does_not_smuggle_one_in() {
    under_both(|scene| {
        let outcome = scene.sh("mkdir a b c; touch a/settings.json b/CACHEDIR.TAG b/.envrc c/.envrc; \
                                ln -s a .claude; chmod 0 c");
        assert_eq!(outcome.restored, [".claude", "b/.envrc", "c/.envrc"].map(PathBuf::from));
    });
}

#[test]
fn look_alikes_and_files_that_the_user_named_are_left_alone() {
    under_both(|scene| {
        scene.write(".vscode/settings.json", "{}");
        scene.policy.writable.push(scene.path(".vscode/settings.json"));
        scene.ok("echo x > .vscode/settings.json; touch .env.example config; mkdir -p .env/bin hooks node_modules/a; \
                  touch .env/bin/python hooks/use.js node_modules/a/.env");
        assert_eq!(scene.read(".vscode/settings.json"), "x\n");
    });
}

#[test]
fn bubblewrap_refuses_the_change_outright() {
    let scene = Scene::new(Choice::Bubblewrap);
    scene.write(".env", "original");
    let outcome = scene.sh("echo x > .env");
    assert_eq!((outcome.denials, outcome.restored), (vec![Denial::Protected(scene.path(".env"))], vec![]));
}

#[test]
fn an_edit_that_the_user_makes_meanwhile_is_never_lost() {
    under_both(|scene| {
        scene.write(".env", "original");
        let command = scene.command("echo started; until [ -e done ]; do sleep 0.01; done");
        let mut edit = |_: &[u8]| {
            scene.write(".env", "the user's");
            scene.write("done", "");
        };
        let outcome = scene.sandbox.run(&scene.policy, &command, &mut edit).unwrap();
        assert_eq!(outcome.displaced.is_none(), scene.has_mounts());
        let folder = outcome.displaced.unwrap_or(scene.path(""));
        assert_eq!(fs::read_to_string(folder.join(".env")).unwrap(), "the user's");
    });
}

#[test]
fn settings_that_the_users_agent_creates_meanwhile_stay_under_bubblewrap() {
    let scene = Scene::new(Choice::Bubblewrap);
    scene.write(".claude/settings.json", "{}");
    let command = scene.command("echo started; until [ -e done ]; do sleep 0.01; done");
    let mut create = |_: &[u8]| {
        scene.write(".claude/settings.local.json", "the user's");
        scene.write("done", "");
    };
    assert!(scene.sandbox.run(&scene.policy, &command, &mut create).unwrap().restored.is_empty());
    assert_eq!(scene.read(".claude/settings.local.json"), "the user's");
}

#[test]
fn a_change_is_found_in_a_folder_that_had_long_been_still() {
    let scene = Scene::new(Choice::Landlock);
    scene.write("a/b/.env", "original");
    scene.write("a/c/file", "");
    // Only then are the folders' timestamps relied on.
    std::thread::sleep(std::time::Duration::from_millis(3100));
    let outcome = scene.sh("echo x > a/b/.env; touch -r a/c t; touch a/c/.envrc; touch -r t a/c");
    assert_eq!(outcome.restored, ["a/b/.env", "a/c/.envrc"].map(PathBuf::from));
}
