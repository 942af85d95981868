use std::path::PathBuf;

/// Why a scan could not be made at all. A file that cannot be scanned is a [`Problem`](crate::Problem).
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("the pattern to exclude is not valid: {0}")]
    Exclude(#[from] ignore::Error),
    #[error("cannot read the advisories in {}: {problem}", path.display())]
    Advisories { path: PathBuf, problem: String },
    #[error(
        "cannot look up advisories at {url}: {problem}. To work offline, pass `--advisories` a zip or folder of OSV records"
    )]
    Osv { url: String, problem: String },
    #[error("found no requirements, pyproject.toml or lock file in {}; name one with `--requirements`", .0.display())]
    NoManifest(PathBuf),
    #[error("cannot tell what has changed: git said: {0}")]
    Git(String),
    #[error("GitHub: {0}")]
    GitHub(String),
    #[error("cannot write the report: {0}")]
    Render(String),
    #[error("cannot start the scan's threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}
