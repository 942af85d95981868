//! `praxis pr-review`, against a GitHub that refuses a comment outside the diff.

use super::*;

const REVIEW: [&str; 4] = ["pr-review", "--repo=acme/shop", "--pr-number=7", "--json"];

/// A pull request that adds 25 injections to one file, on the second page of its files.
fn pull_request() -> (Project, Services) {
    let added: Vec<_> =
        (0..25).map(|number| format!("    os.system(\"`@all` {number}\" + host)\n")).collect();
    let mut project = Project::with(&[
        ("app.py", &(APP.to_owned() + &added.concat())),
        ("huge.py", APP),
        ("untouched.py", APP),
    ]);
    let mut files: Vec<_> = (0..130)
        .map(|number| json!({"filename": format!("{number}.md"), "patch": "@@ -0,0 +1,1 @@\n+a"}))
        .collect();
    files.push(
        json!({"filename": "app.py", "patch": format!("@@ -11,1 +11,26 @@\n context\n+{}", added.join("+"))}),
    );
    files.push(json!({"filename": "huge.py", "status": "added"}));
    let impostor =
        json!({"id": 1, "user": {"login": "visitor", "type": "User"}, "body": "<!-- praxis:summary -->"});
    let services =
        Services::start(&project, &json!({"files": files, "discussion": [impostor], "limited": 1}));
    project
        .env
        .extend([("GITHUB_API_URL".into(), services.url.clone()), ("GITHUB_TOKEN".into(), "right".into())]);
    (project, services)
}

#[test]
fn twenty_comments_go_on_changed_lines_and_a_rerun_updates_them() {
    let (project, services) = pull_request();
    assert_eq!(
        project.praxis(&REVIEW).expect(0).json()["posted"],
        json!({"created": 20, "updated": 0, "resolved": 0})
    );
    let state = services.state(&json!({}));
    let (summary, lines) = (
        state["discussion"][1]["body"].as_str().unwrap(),
        state["inline"].as_array().unwrap().iter().map(|comment| comment["line"].as_u64().unwrap()),
    );
    assert!(
        summary.contains("26 CRITICAL")
            && summary.contains("`huge.py:11`")
            && !summary.contains("untouched")
            && !summary.contains("app.py:11`"),
        "{summary}"
    );
    assert_eq!(lines.collect::<Vec<_>>(), (12..32).collect::<Vec<_>>());

    assert_eq!(
        project.praxis(&REVIEW).expect(0).json()["posted"],
        json!({"created": 0, "updated": 0, "resolved": 0})
    );
    project.edit("app.py", "` 0\" + host", "` 0\"");
    assert_eq!(
        project.praxis(&REVIEW).expect(0).json()["posted"],
        json!({"created": 1, "updated": 0, "resolved": 1})
    );
    let state = services.state(&json!({}));
    assert_eq!(state["discussion"].as_array().unwrap().len(), 2);
    assert!(state["discussion"][1]["body"].as_str().unwrap().contains("25 CRITICAL"));
    assert!(state["inline"][0]["body"].as_str().unwrap().starts_with("No longer reported"));
    assert_eq!(state["validated"].is_number(), std::env::var_os("GITHUB_OPENAPI").is_some());
}

#[test]
fn a_dry_run_posts_nothing() {
    let (project, services) = pull_request();
    let review = project.praxis(&[&REVIEW[..], &["--dry-run"]].concat()).expect(0).json();
    assert_eq!(review["comments"].as_array().unwrap().len(), 20);
    assert!(
        services.state(&json!({}))["requests"]
            .as_array()
            .unwrap()
            .iter()
            .all(|request| request.as_str().unwrap().starts_with("GET"))
    );
}

#[test]
fn a_missing_or_wrong_token_is_an_error() {
    let (mut project, _services) = pull_request();
    project.env[1].1 = "wrong".into();
    project.praxis(&REVIEW).expect(2).says("401 Bad credentials; check GITHUB_TOKEN");
    project.env.pop();
    project.praxis(&REVIEW).expect(2).says("needs GITHUB_TOKEN");
    project
        .praxis(&["pr-review", "--repo=acme/../x", "--pr-number=7", "--dry-run"])
        .expect(2)
        .says("OWNER/NAME");
}
