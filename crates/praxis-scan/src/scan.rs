use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::files::{File, Files, Target};
use crate::finding::{Confidence, Draft};
use crate::python::{self, Source};
use crate::{Advisories, Error, ModelFile, Problem, Report, Settings, Severity, deps, secrets};

/// Enough for the deepest code that is accepted, followed through the deepest chain of calls.
const STACK_BYTES: usize = 512 << 20;

/// Scans the files of one project.
pub struct Scanner<'a> {
    /// The project's root.
    pub root: &'a Path,
    /// The folder that paths are given from, and shown from.
    pub cwd: &'a Path,
    /// What to leave out.
    pub settings: &'a Settings,
    /// The project's own descriptions of libraries.
    pub models: &'a [ModelFile],
}

enum Read {
    Python(Source),
    Text(File),
    /// It is still searched for credentials.
    Unparsed(File, Problem),
}

impl Scanner<'_> {
    /// Looks for vulnerabilities and credentials in `paths`, and for poor quality too if `review`.
    pub fn code(&self, paths: &[PathBuf], review: bool) -> Result<Report, Error> {
        let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build()?;
        let files = Files::new(self.root, self.cwd, &self.settings.exclude)?;
        let mut report = Report::new(if review { "review" } else { "audit" });
        let targets = files.find(paths, &mut report.errors);
        pool.install(|| {
            let (mut sources, mut others) = (Vec::new(), Vec::new());
            for read in targets
                .par_iter()
                .with_max_len(8)
                .filter_map(|target| parsed(&files, target).transpose())
                .collect::<Vec<_>>()
            {
                report.files_scanned += usize::from(matches!(read, Ok(Read::Python(_) | Read::Text(_))));
                match read {
                    Ok(Read::Python(source)) => sources.push(source),
                    Ok(Read::Text(file)) => others
                        .extend((!file.secrets().is_empty() || python::is_template(&file)).then_some(file)),
                    Ok(Read::Unparsed(file, problem)) => {
                        others.push(file);
                        report.errors.push(problem);
                    }
                    Err(problem) => report.errors.push(problem),
                }
            }
            let count_lines = |text: &str| {
                memchr::memchr_iter(b'\n', text.as_bytes()).count()
                    + usize::from(!text.is_empty() && !text.ends_with('\n'))
            };
            report.lines_scanned = sources.iter().map(|source| count_lines(&source.file.text)).sum();
            if !paths
                .iter()
                .any(|path| self.cwd.join(path).canonicalize().is_ok_and(|path| self.root.starts_with(path)))
            {
                python::add_context(&mut sources, self.root, |path| {
                    files
                        .read(&Target { path: path.to_owned(), is_named: false, is_test: false })
                        .ok()
                        .flatten()
                });
            }
            let mut drafts = python::analyse(&sources, &others, self.models);
            drafts.retain(|draft| review || !draft.rule.is_quality());
            drafts.extend(
                sources
                    .iter()
                    .filter(|source| source.file.is_wanted)
                    .flat_map(|source| secrets::find(&source.file, Some(source))),
            );
            drafts.extend(others.iter().flat_map(|file| secrets::find(file, None)));
            self.finish(drafts, &mut report);
            // Nobody has to wait for the trees to be freed.
            rayon::spawn(move || drop(sources));
        });
        Ok(report)
    }

    /// Looks up the dependencies that `manifests` pin, or that the project's own files do if there
    /// are none, and looks for credentials in `paths`.
    pub fn dependencies(
        &self,
        manifests: &[PathBuf],
        paths: &[PathBuf],
        advisories: &Advisories,
    ) -> Result<Report, Error> {
        let files = Files::new(self.root, self.cwd, &self.settings.exclude)?;
        let mut report = Report::new("deps");
        let targets = files.find(paths, &mut report.errors);
        let read: Vec<_> = targets.par_iter().filter_map(|target| files.read(target).transpose()).collect();
        report.errors.extend(read.iter().filter_map(|file| file.as_ref().err().cloned()));
        report.files_scanned = read.iter().flatten().count();
        self.finish(read.iter().flatten().flat_map(|file| secrets::find(file, None)).collect(), &mut report);
        deps::audit(&files, manifests, advisories, !paths.is_empty(), &mut report)?;
        report.sort();
        Ok(report)
    }

    /// Keeps the best account of each finding.
    fn finish(&self, mut drafts: Vec<Draft>, report: &mut Report) {
        let place =
            |draft: &Draft| (std::ptr::from_ref(draft.place.file).addr(), draft.place.span.start, draft.rule);
        drafts.sort_by_key(|draft| {
            (place(draft), Reverse((draft.severity, draft.confidence)), draft.path.len())
        });
        drafts.dedup_by_key(|draft| place(draft));
        drafts.retain(|draft| !self.settings.ignore.contains(&draft.rule));
        // `execute(text(query))` is one fault.
        drafts.dedup_by(|inner, outer| {
            let is_inside = std::ptr::eq(outer.place.file, inner.place.file)
                && inner.place.span.end <= outer.place.span.end;
            is_inside && outer.rule == inner.rule && outer.severity >= inner.severity
        });
        for mut draft in drafts {
            if draft.place.file.is_test
                && draft.note.is_none()
                && (draft.path.is_empty() || draft.confidence < Confidence::High)
            {
                draft.severity = draft.severity.min(Severity::Low);
            }
            if draft.is_suppressed { report.suppressed += 1 } else { report.findings.push(draft.into()) }
        }
        report.number_repeats();
        report.sort();
    }
}

fn parsed(files: &Files, target: &Target) -> Result<Option<Read>, Problem> {
    let Some(file) = files.read(target)? else { return Ok(None) };
    file.secrets();
    if !file.is_python() {
        return Ok(Some(Read::Text(file)));
    }
    Ok(Some(Source::parse(file).map_or_else(
        |failed| {
            let (file, at, message) = *failed;
            let problem = Problem { file: file.name.clone(), line: Some(file.position(at).0), message };
            Read::Unparsed(file, problem)
        },
        Read::Python,
    )))
}
