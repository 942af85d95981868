//! Settings files, the project's root, and trust.

use crate::harness::Project;

#[test]
fn a_mistyped_setting_is_an_error_that_names_the_nearest() {
    for (yaml, nearest) in [
        ("sandbox:\n  netwrok: true\n", "did you mean `network`?"),
        ("chek:\n  budget: 1\n", "did you mean `check`?"),
        ("sandbox:\n  backend: landlok\n", "did you mean `landlock`?"),
    ] {
        let project = Project::new();
        project.configure(yaml);
        project.praxis(&["check", "--", "true"]).expect(2).says("config.yaml").says("line").says(nearest);
    }
}

#[test]
fn settings_are_read_as_editors_save_them() {
    for yaml in
        ["\u{feff}check:\r\n  command: echo héllo\r\n\r\n", "# mine\nsandbox:\ncheck: {command: echo héllo}"]
    {
        let project = Project::new();
        project.configure(yaml);
        project.praxis(&["check"]).expect(0).says("héllo\n");
    }
    for empty in ["", "# nothing yet\n", "\u{feff}\r\n"] {
        let project = Project::new();
        project.configure(empty);
        project.praxis(&["check", "true"]).expect(0);
    }
}

#[test]
fn a_projects_command_runs_only_while_its_file_is_the_one_that_was_trusted() {
    let project = Project::with(&[(".praxis/config.yaml", "check:\n  command: echo first\n")]);
    project.praxis(&["check"]).expect(2).says("ignoring `check.command`").says("praxis trust");
    project.praxis(&["trust"]).expect(0).says("command: echo first");
    project.praxis(&["check"]).expect(0).says("first\n");

    project.edit(".praxis/config.yaml", "first", "second");
    project.praxis(&["check"]).expect(2).says("praxis trust");
    project.praxis(&["trust"]).expect(0);
    project.praxis(&["trust", "--revoke"]).expect(0);
    project.praxis(&["check"]).expect(2).says("praxis trust");
}

#[test]
fn a_project_widens_the_sandbox_only_once_trusted_and_never_turns_it_off() {
    let project =
        Project::with(&[(".praxis/config.yaml", "sandbox:\n  backend: none\n  writable: [../shared]\n")]);
    let (shared, other) = (project.sibling("shared"), project.sibling("other"));
    project.praxis(&["check", "touch ../shared/a"]).expect(1);
    project.praxis(&["trust"]).expect(0);
    project.praxis(&["check", "touch ../shared/a"]).expect(0);
    project.praxis(&["check", "touch ../other/a"]).expect(1).says("ignoring `sandbox.backend: none`");
    assert!(shared.root.join("a").exists() && !other.root.join("a").exists());
}

#[test]
fn a_harmless_project_setting_needs_no_trust_and_applies_in_subfolders() {
    let project = Project::with(&[(".praxis/config.yaml", "check:\n  timeout: 1\n"), ("src/a", "")]);
    project.shell("cd src && praxis check -- sleep 60").expect(1).says("killed after 1 s");
}
