//! Everyday tools work with no settings.

use crate::{under_both, venv};

#[test]
fn git_status_works_in_a_repository_and_in_a_linked_worktree() {
    under_both(|scene| {
        let repository = tempfile::tempdir().unwrap();
        scene.prepare(&format!(
            "w=$PWD; cd {}; git init -q; git -c user.name=t -c user.email=t@example.com commit -qm a --allow-empty; \
             git worktree add -q $w; cd $w; touch new; git init -q inner",
            repository.path().display()
        ));
        assert_eq!(scene.ok("git status --short new; git -C inner status --short"), "?? new\n");
    });
}

#[test]
fn pytest_runs_asyncio_threads_and_processes() {
    under_both(|scene| {
        scene.write("test_concurrency.py", include_str!("concurrency.py"));
        assert!(scene.ok(&format!("{}/bin/pytest -q", venv().display())).contains("4 passed"));
    });
}

#[test]
fn cargo_test_builds_with_a_downloaded_dependency() {
    under_both(|scene| {
        // This crate depends on libc too, so it has been downloaded.
        scene.write("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n[dependencies]\nlibc = '0.2'\n");
        scene.write("src/lib.rs", "#[test] fn works() { assert_eq!(libc::EPERM, 1); }");
        assert!(scene.ok("cargo test --lib").contains("1 passed"));
    });
}

#[test]
fn npm_test_runs() {
    under_both(|scene| {
        scene.write("package.json", r#"{"scripts": {"test": "node --test --test-reporter=tap"}}"#);
        scene.write("a.test.js", "require('node:test')('works', () => require('node:assert').ok(true));");
        assert!(scene.ok("npm test").contains("# pass 1"));
    });
}

#[test]
fn go_test_builds_in_the_projects_own_cache() {
    // Compiling Go's standard library takes many seconds, so the cache is kept between runs of this test.
    let cache = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("go-cache");
    std::fs::create_dir_all(&cache).unwrap();
    under_both(|scene| {
        scene.policy.cache.clone_from(&cache);
        scene.write("go.mod", "module a\n");
        scene.write(
            "a_test.go",
            "package a\nimport \"testing\"\nfunc TestWorks(t *testing.T) { t.TempDir() }\n",
        );
        assert!(scene.ok("go test -count=1 -v").contains("--- PASS: TestWorks"));
        assert!(cache.join("go-build").is_dir());
    });
}
