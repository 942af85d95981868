//! `praxis review`, `audit`, `deps`, `pr-review` and `dismiss`.

mod render;

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Context;
use praxis::Praxis;
use praxis::scan::{Destination, Goal, Improvement, Job, Report, Scan, Severity};
use serde_json::json;

use crate::output::{self, Exit, Format, plain};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find vulnerabilities, credentials and poor practice in Python code, and fix them if asked
    Review(Review),
    /// Find vulnerabilities and credentials in Python code
    Audit {
        /// Files and folders [default: the current folder]
        paths: Vec<PathBuf>,
        /// Exit 1 if a finding is this bad or worse
        #[arg(long, visible_alias = "severity", default_value = "CRITICAL", value_name = "SEVERITY")]
        fail_on: Severity,
        #[command(flatten)]
        common: Common,
    },
    /// Find dependencies with published advisories
    Deps {
        /// Requirements, pyproject.toml or lock files [default: all under the current folder]
        manifests: Vec<PathBuf>,
        /// The same
        #[arg(long, short, value_name = "FILE")]
        requirements: Vec<PathBuf>,
        /// Files and folders to search for credentials too
        #[arg(long, num_args = 1.., value_name = "PATH")]
        files: Vec<PathBuf>,
        /// A zip or folder of OSV records, to use in place of the OSV service
        #[arg(long, value_name = "PATH")]
        advisories: Option<PathBuf>,
        /// Exit 1 if a finding is this bad or worse
        #[arg(long, visible_alias = "severity", default_value = "CRITICAL", value_name = "SEVERITY")]
        fail_on: Severity,
        #[command(flatten)]
        common: Common,
    },
    /// Post the findings in a pull request's changed lines as comments on it
    PrReview(PullRequest),
    /// Stop reporting a finding that is not a fault
    Dismiss(Dismiss),
}

#[derive(clap::Args)]
pub struct Review {
    /// Files and folders [default: the current folder]
    paths: Vec<PathBuf>,
    /// Exit 1 if a finding is this bad or worse
    #[arg(long, visible_alias = "fail-on", default_value = "HIGH")]
    severity: Severity,
    /// Scan once, or scan and fix until a quality score is reached
    #[arg(long, value_parser = ["standard", "iterative"], default_value = "standard")]
    mode: String,
    /// Edit files to fix findings, keeping only the fixes that hold. Implies --mode iterative
    #[arg(long)]
    auto_fix: bool,
    /// How many times to scan and fix
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    max_iterations: u32,
    /// The quality score to reach, from 0 to 100
    #[arg(long, default_value_t = 95.0)]
    target_score: f64,
    /// The command that a fix must not newly break [default: the project's check]
    #[arg(long, value_name = "COMMAND", requires = "auto_fix")]
    check: Option<String>,
    /// The model for fixes that are not mechanical
    #[arg(long, requires = "auto_fix")]
    model: Option<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct PullRequest {
    /// Files and folders [default: the current folder]
    paths: Vec<PathBuf>,
    /// The repository, as OWNER/NAME
    #[arg(long)]
    repo: String,
    /// The pull request's number
    #[arg(long)]
    pr_number: u64,
    /// The commit that is checked out [default: the pull request's latest]
    #[arg(long)]
    commit_sha: Option<String>,
    /// Leave out findings that are less bad than this
    #[arg(long, default_value = "HIGH")]
    severity: Severity,
    /// Show the comments instead of posting them
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Dismiss {
    /// The finding's fingerprint, or its place, as in app.py:12
    finding: String,
    /// Why it is not a fault
    #[arg(long, required_unless_present = "undo")]
    reason: Option<String>,
    /// Record it in .praxis/dismissed.yaml, to commit for the team
    #[arg(long)]
    share: bool,
    /// Report the finding with this fingerprint again
    #[arg(long, conflicts_with_all = ["reason", "share"])]
    undo: bool,
    /// A folder for the store, in place of your own
    #[arg(long, value_name = "FOLDER")]
    memory_dir: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Selection {
    /// Leave out these paths, written as in .gitignore
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Report only what has been added since this git reference
    #[arg(long, value_name = "REF")]
    diff: Option<String>,
    /// Report only what this earlier JSON report does not have
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// A folder for the store of dismissals and fixes, in place of your own
    #[arg(long, value_name = "FOLDER")]
    memory_dir: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    selection: Selection,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Kind::Human, ignore_case = true)]
    format: Kind,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Write the report to a file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Log the scan's figures to this experiment, at `MLFLOW_TRACKING_URI`
    #[arg(long, value_name = "NAME")]
    mlflow_experiment: Option<String>,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Kind {
    Human,
    Json,
    Toon,
    Sarif,
    Html,
}

impl Command {
    pub fn run(self, praxis: &Praxis) -> anyhow::Result<Exit> {
        let began = Instant::now();
        let (job, paths, threshold, common) = match self {
            Self::Review(review) if review.auto_fix || review.mode == "iterative" => {
                return review.iterate(praxis);
            }
            Self::Review(Review { paths, severity, common, .. }) => (Job::Review, paths, severity, common),
            Self::Audit { paths, fail_on, common } => (Job::Audit, paths, fail_on, common),
            Self::Deps { manifests, requirements, files, advisories, fail_on, common } => (
                Job::Deps { manifests: [manifests, requirements].concat(), advisories },
                files,
                fail_on,
                common,
            ),
            Self::PrReview(pull) => return pull.run(praxis),
            Self::Dismiss(dismiss) => return dismiss.run(praxis),
        };
        common.finish(praxis, &praxis.scan(&common.selection.scan(job, paths, threshold))?, None, began)
    }
}

impl Review {
    fn iterate(self, praxis: &Praxis) -> anyhow::Result<Exit> {
        anyhow::ensure!((0.0..=100.0).contains(&self.target_score), "`--target-score` is from 0 to 100");
        let Self { target_score, max_iterations, auto_fix, .. } = self;
        let goal = Goal {
            target_score,
            max_iterations,
            auto_fix,
            check: self.check.as_deref(),
            model: self.model.as_deref(),
        };
        let (began, scan) =
            (Instant::now(), self.common.selection.scan(Job::Review, self.paths, self.severity));
        let improvement = praxis
            .improve(&scan, goal, &mut |_| {}, &mut |attempt| output::note(render::attempt(attempt)))?;
        self.common.finish(praxis, &improvement.report, Some(&improvement), began)
    }
}

impl PullRequest {
    fn run(self, praxis: &Praxis) -> anyhow::Result<Exit> {
        let to = Destination {
            repository: &self.repo,
            number: self.pr_number,
            commit: self.commit_sha.as_deref(),
            dry_run: self.dry_run,
        };
        let (report, review, posted) =
            praxis.review_pull_request(&self.selection.scan(Job::Review, self.paths, self.severity), to)?;
        let json = json!({"summary": review.summary, "comments": review.comments, "posted": posted, "total_findings": report.findings.len()});
        self.format.print(&json, |out, _| render::review(out, &review, posted.as_ref()))?;
        complete(&report).map(|()| Exit::Success)
    }
}

impl Dismiss {
    fn run(self, praxis: &Praxis) -> anyhow::Result<Exit> {
        let Some(reason) = &self.reason else {
            praxis.undismiss(&self.finding, self.memory_dir.as_deref())?;
            self.format.print(&json!({"restored": self.finding}), |out, _| {
                writeln!(out, "{} will be reported again.", self.finding)
            })?;
            return Ok(Exit::Success);
        };
        let dismissed = praxis.dismiss(&self.finding, reason, self.share, self.memory_dir.as_deref())?;
        self.format.print(&json!({"dismissed": dismissed}), |out, _| {
            dismissed.iter().try_for_each(|one| {
                writeln!(out, "Dismissed {}: {}", one.fingerprint, plain(&one.finding))
            })?;
            if self.share { writeln!(out, "Commit .praxis/dismissed.yaml to share this.") } else { Ok(()) }
        })?;
        Ok(Exit::Success)
    }
}

impl Selection {
    fn scan(&self, job: Job, paths: Vec<PathBuf>, threshold: Severity) -> Scan {
        let Self { exclude, diff, baseline, memory_dir } = self;
        Scan {
            job,
            paths,
            threshold,
            exclude: exclude.clone(),
            diff: diff.clone(),
            baseline: baseline.clone(),
            memory_dir: memory_dir.clone(),
        }
    }
}

impl Common {
    fn finish(
        &self,
        praxis: &Praxis,
        report: &Report,
        improvement: Option<&Improvement>,
        began: Instant,
    ) -> anyhow::Result<Exit> {
        let (took, kind) = (began.elapsed(), if self.json { Kind::Json } else { self.format });
        let json = || improvement.map_or_else(|| report.to_json(), Improvement::to_json);
        let text = match kind {
            Kind::Human => render::report(report, improvement)?,
            Kind::Json => format!("{:#}\n", json()),
            Kind::Toon => Report::toon(&json())? + "\n",
            Kind::Sarif => format!("{:#}\n", report.to_sarif()),
            Kind::Html => report.to_html()?,
        };
        match &self.output {
            Some(path) => {
                let text =
                    if kind == Kind::Human { anstream::adapter::strip_str(&text).to_string() } else { text };
                std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
                output::note(format!("wrote {}: {}", path.display(), render::totals(report)));
            }
            None => output::show(&text, kind == Kind::Human)?,
        }
        self.mlflow_experiment.iter().try_for_each(|experiment| praxis.log_scan(experiment, report, took))?;
        complete(report)?;
        Ok(Exit::unless(
            report.blocking() > 0 || improvement.is_some_and(|improvement| !improvement.target_reached()),
        ))
    }
}

/// A scan that could not look at everything has not done its job.
fn complete(report: &Report) -> anyhow::Result<()> {
    let problems: Vec<_> = report.errors.iter().map(|problem| format!("  {problem}")).collect();
    anyhow::ensure!(
        problems.is_empty(),
        "the scan is not complete; mend these, or leave them out with `--exclude`:\n{}",
        problems.join("\n")
    );
    Ok(())
}
