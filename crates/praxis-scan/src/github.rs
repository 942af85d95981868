//! Findings as comments on a pull request.

mod client;
mod comments;

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Value, json};

use self::client::Client;
use self::comments::{SUMMARY_MARK, mark_of};
use crate::{ChangedLines, Error, Report};

const MOST_INLINE: usize = 20;
/// GitHub lists no more files than this.
const MOST_FILES: usize = 3_000;

/// A pull request on GitHub.
pub struct PullRequest {
    client: Client,
    /// `repos/OWNER/NAME`
    repository: String,
    number: u64,
}

/// What is to be posted.
#[derive(Debug, Serialize)]
pub struct Review {
    /// The comment on the pull request as a whole.
    pub summary: String,
    /// The worst findings, each on a line that the pull request adds: `path`, `line`, `side` and `body`.
    pub comments: Vec<Value>,
}

/// What posting a review did.
#[derive(Debug, Default, Serialize)]
pub struct Posted {
    /// Inline comments that are new.
    pub created: usize,
    /// Earlier ones whose text changed.
    pub updated: usize,
    /// Earlier ones whose finding is gone.
    pub resolved: usize,
}

impl PullRequest {
    /// `repository` is `OWNER/NAME`. `url` is the API's address, if not GitHub's own.
    pub fn new(
        url: Option<&str>,
        token: Option<String>,
        repository: &str,
        number: u64,
    ) -> Result<Self, Error> {
        if !pattern!(r"^[A-Za-z0-9_-]+/[A-Za-z0-9._-]*[A-Za-z0-9_-][A-Za-z0-9._-]*$").is_match(repository) {
            return Err(Error::GitHub(format!("`{repository}` is not a repository; write it as OWNER/NAME")));
        }
        Ok(Self { client: Client::new(url, token), repository: format!("repos/{repository}"), number })
    }

    /// The lines that it adds. A file too large for GitHub to show counts as a whole.
    pub fn changed_lines(&self, notes: &mut Vec<String>) -> Result<ChangedLines, Error> {
        let files = self.client.list(&self.path("pulls", "/files"))?;
        notes.extend((files.len() >= MOST_FILES).then(|| "GitHub lists only the first 3,000 files of a pull request, so findings in the others are left out".to_owned()));
        let mut changed = ChangedLines::default();
        for file in &files {
            match (file["filename"].as_str(), file["patch"].as_str()) {
                (Some(name), Some(patch)) => changed.add_patch(name, patch),
                (Some(name), None) if file["status"] != "renamed" || file["changes"] != 0 => {
                    changed.add_whole(name);
                }
                _ => {}
            }
        }
        Ok(changed)
    }

    /// Posts a review, in place of the one from an earlier run if there is one.
    pub fn post(&self, review: &Review, commit: Option<&str>) -> Result<Posted, Error> {
        let mut posted = Posted::default();
        let author = self.client.author();
        let is_ours = |comment: &&Value| {
            author
                .as_ref()
                .map_or(comment["user"]["type"] == "Bot", |login| comment["user"]["login"] == *login)
        };
        let earlier = self.client.list(&self.path("pulls", "/comments"))?;
        let mut kept = HashSet::new();
        for old in earlier.iter().filter(is_ours) {
            let Some(mark) = mark_of(old) else { continue };
            // A comment whose line has left the diff is hidden as outdated, so its finding needs a new one.
            let current = review.comments.iter().find(|comment| mark_of(comment) == Some(mark));
            kept.extend(current.filter(|_| !old["line"].is_null()).map(|_| mark));
            let body =
                current.map_or_else(|| json!(comments::resolved(old)), |comment| comment["body"].clone());
            if body != old["body"] {
                self.client.send(
                    "PATCH",
                    &format!("{}/pulls/comments/{}", self.repository, old["id"]),
                    &json!({"body": body}),
                )?;
                *if current.is_some() { &mut posted.updated } else { &mut posted.resolved } += 1;
            }
        }
        let new: Vec<_> = review
            .comments
            .iter()
            .filter(|comment| mark_of(comment).is_none_or(|mark| !kept.contains(mark)))
            .collect();
        if !new.is_empty() {
            let mut request = json!({"event": "COMMENT", "body": format!("Praxis has {} new comment(s).", new.len()), "comments": new});
            if let Some(commit) = commit {
                request["commit_id"] = json!(commit);
            }
            self.client.send("POST", &self.path("pulls", "/reviews"), &request)?;
            posted.created = new.len();
        }
        let (discussion, body) =
            (self.client.list(&self.path("issues", "/comments"))?, json!({"body": review.summary}));
        match discussion
            .iter()
            .filter(is_ours)
            .find(|comment| comment["body"].as_str().is_some_and(|body| body.starts_with(SUMMARY_MARK)))
        {
            Some(old) if old["body"] == body["body"] => {}
            Some(old) => {
                _ = self.client.send(
                    "PATCH",
                    &format!("{}/issues/comments/{}", self.repository, old["id"]),
                    &body,
                )?;
            }
            None => _ = self.client.send("POST", &self.path("issues", "/comments"), &body)?,
        }
        Ok(posted)
    }

    fn path(&self, kind: &str, rest: &str) -> String {
        format!("{}/{kind}/{}{rest}", self.repository, self.number)
    }
}

impl Review {
    /// Without `changed`, each finding is taken to be on a line of the diff.
    pub fn of(report: &Report, changed: Option<&ChangedLines>) -> Self {
        let anchored = report.findings.iter().filter_map(|finding| {
            Some((
                finding,
                changed
                    .map_or(Some((finding.key.as_str(), finding.line)), |changed| changed.anchor(finding))?,
            ))
        });
        let comments = anchored.take(MOST_INLINE).map(|(finding, (path, line))| json!({"path": path, "line": line, "side": "RIGHT", "body": comments::inline(finding)}));
        Self { summary: comments::summary(report), comments: comments.collect() }
    }
}
