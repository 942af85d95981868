//! Finds and reads the files of a scan.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{WalkBuilder, WalkState};
use praxis_secrets::{MARKER_PREFIX, Secret};

use crate::{Error, Problem};

const LARGEST_FILE: u64 = 32 << 20;
/// A file is binary if a zero byte is this near its start.
const SNIFFED_BYTES: u64 = 8 << 10;
/// Looking into every folder for the mark of a virtualenv or a build would cost a tenth of a scan.
const DEEPEST_ENVIRONMENT: usize = 3;
const NEVER_ENTERED: [&str; 10] = [
    "site-packages",
    ".git",
    ".hg",
    "node_modules",
    "__pycache__",
    ".tox",
    ".nox",
    ".mypy_cache",
    ".ruff_cache",
    ".pytest_cache",
];

/// A text file.
pub struct File {
    /// Absolute.
    pub path: PathBuf,
    /// As it is shown: from the current folder, if it is inside that.
    pub name: String,
    /// From the project's root, which is the same on every machine.
    pub key: String,
    pub text: String,
    /// False for a file that is read only to follow calls into it.
    pub is_wanted: bool,
    /// Whether it is a test or an example, where a weak setting does little harm.
    pub is_test: bool,
    lines: OnceLock<Vec<usize>>,
    secrets: OnceLock<Vec<Secret>>,
}

/// A file to scan.
pub struct Target {
    pub path: PathBuf,
    /// The user named it, so not scanning it is a problem.
    pub is_named: bool,
    pub is_test: bool,
}

/// Where a scan is made from, and what it leaves out.
pub struct Files<'a> {
    pub root: &'a Path,
    pub cwd: &'a Path,
    excluded: Gitignore,
}

impl<'a> Files<'a> {
    pub fn new(root: &'a Path, cwd: &'a Path, exclude: &[String]) -> Result<Self, Error> {
        let mut excluded = GitignoreBuilder::new(root);
        for pattern in exclude {
            excluded.add_line(None, pattern.trim_start_matches("./"))?;
        }
        Ok(Self { root, cwd, excluded: excluded.build()? })
    }

    /// The files among `paths`, and those under them that git does not ignore.
    pub fn find(&self, paths: &[PathBuf], problems: &mut Vec<Problem>) -> Vec<Target> {
        let mut targets = Vec::new();
        for given in paths {
            let path = match self.cwd.join(given).canonicalize() {
                Ok(path) if !self.is_excluded(&path, path.is_dir()) => path,
                Err(error) if !self.is_excluded(&self.cwd.join(given), false) => {
                    problems.push(Problem {
                        file: given.display().to_string(),
                        line: None,
                        message: format!("cannot be read: {error}"),
                    });
                    continue;
                }
                _ => continue,
            };
            if !path.is_dir() {
                targets.push(Target {
                    is_test: is_test(path.strip_prefix(self.root).unwrap_or(Path::new(""))),
                    path,
                    is_named: true,
                });
                continue;
            }
            let excluded = self.excluded.clone();
            let mut walk = WalkBuilder::new(&path);
            walk.hidden(false)
                .require_git(false)
                .ignore(false)
                .parents(path.starts_with(self.root))
                .filter_entry(move |entry| {
                    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
                    let is_foreign = || {
                        NEVER_ENTERED.iter().any(|name| entry.file_name() == *name)
                            || (entry.depth() <= DEEPEST_ENVIRONMENT
                                && ["pyvenv.cfg", "CACHEDIR.TAG"]
                                    .iter()
                                    .any(|mark| entry.path().join(mark).exists()))
                    };
                    !((is_folder && is_foreign()) || excluded.matched(entry.path(), is_folder).is_ignore())
                });
            let (found, entries) = std::sync::mpsc::channel();
            walk.build_parallel().run(|| {
                let found = found.clone();
                Box::new(move |entry| found.send(entry).map_or(WalkState::Quit, |()| WalkState::Continue))
            });
            for entry in entries.try_iter() {
                match entry {
                    Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                        targets.push(Target {
                            is_test: is_test(entry.path().strip_prefix(&path).unwrap_or(entry.path())),
                            path: entry.into_path(),
                            is_named: false,
                        });
                    }
                    Err(error) if error.is_io() => problems.push(Problem {
                        file: self.name(&path),
                        line: None,
                        message: format!("cannot be read: {error}"),
                    }),
                    _ => {}
                }
            }
        }
        targets.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        targets.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
        targets
    }

    /// None for a binary file that nobody would expect to be scanned.
    pub fn read(&self, target: &Target) -> Result<Option<File>, Problem> {
        let problem = |message: String| Problem { file: self.name(&target.path), line: None, message };
        let must_be_text = target.is_named || is_python(&target.path);
        match read_text(&target.path) {
            Ok(Some(text)) => {
                let key = target
                    .path
                    .strip_prefix(self.root)
                    .unwrap_or(&target.path)
                    .to_string_lossy()
                    .into_owned();
                let (lines, secrets) = (OnceLock::new(), OnceLock::new());
                Ok(Some(File {
                    path: target.path.clone(),
                    name: self.name(&target.path),
                    key,
                    text,
                    is_wanted: true,
                    is_test: target.is_test,
                    lines,
                    secrets,
                }))
            }
            Ok(None) if must_be_text => Err(problem("is binary, not text".into())),
            Ok(None) => Ok(None),
            Err(error) => Err(problem(format!("cannot be read: {error}"))),
        }
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(self.cwd).unwrap_or(path).to_string_lossy().into_owned()
    }

    fn is_excluded(&self, path: &Path, is_folder: bool) -> bool {
        let inside = path.strip_prefix(self.root).or_else(|_| path.strip_prefix("/")).unwrap_or(path);
        !inside.as_os_str().is_empty()
            && self.excluded.matched_path_or_any_parents(inside, is_folder).is_ignore()
    }
}

/// None if the file is binary.
fn read_text(path: &Path) -> std::io::Result<Option<String>> {
    let file = std::fs::File::open(path)?;
    let size = file.metadata()?.len();
    let mut bytes = Vec::with_capacity(usize::try_from(size.min(LARGEST_FILE)).unwrap_or_default() + 1);
    (&file).take(SNIFFED_BYTES).read_to_end(&mut bytes)?;
    if encoding_rs::UTF_8.decode(&bytes).0.contains('\0') {
        return Ok(None);
    }
    if size > LARGEST_FILE {
        return Err(std::io::Error::other("it is larger than 32 MiB"));
    }
    if bytes.len() as u64 == SNIFFED_BYTES {
        file.take(LARGEST_FILE).read_to_end(&mut bytes)?;
    }
    Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

pub fn is_python(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py") || extension == "pyw")
}

fn is_test(path: &Path) -> bool {
    let mut names = path.iter().filter_map(|name| name.to_str());
    names.any(|name| {
        matches!(name, "tests" | "test" | "testdata" | "docs" | "conftest.py" | "tests.py")
            || name.starts_with("test_")
            || name.ends_with("_test.py")
    })
}

impl File {
    /// Whether it is Python, by its name or by its first line.
    pub fn is_python(&self) -> bool {
        is_python(&self.path)
            || (self.path.extension().is_none()
                && self
                    .text
                    .lines()
                    .next()
                    .is_some_and(|line| line.starts_with("#!") && line.contains("python")))
    }

    /// The line and column of a byte, both from 1.
    pub fn position(&self, at: usize) -> (usize, usize) {
        let line = self.line_starts().partition_point(|start| *start <= at);
        (line, self.text[self.line_starts()[line - 1]..at].chars().count() + 1)
    }

    /// The bytes of the line that holds `at`, without its end.
    pub fn line_around(&self, at: usize) -> Range<usize> {
        let starts = self.line_starts();
        let line = starts.partition_point(|start| *start <= at);
        let (start, end) = (starts[line - 1], starts.get(line).copied().unwrap_or(self.text.len()));
        start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()
    }

    pub fn secrets(&self) -> &[Secret] {
        self.secrets.get_or_init(|| praxis_secrets::find(&self.text))
    }

    /// A part of the file, with a marker for any part of a credential.
    pub fn masked(&self, span: Range<usize>) -> String {
        let (mut masked, mut copied) = (String::new(), span.start);
        let from = self.secrets().partition_point(|secret| secret.span.end <= span.start);
        for secret in self.secrets()[from..].iter().take_while(|secret| secret.span.start < span.end) {
            masked.extend([
                &self.text[copied..secret.span.start.max(copied)],
                MARKER_PREFIX,
                secret.format,
                "]",
            ]);
            copied = secret.span.end.min(span.end);
        }
        masked + &self.text[copied..span.end.max(copied)]
    }

    fn line_starts(&self) -> &[usize] {
        self.lines.get_or_init(|| {
            [0].into_iter()
                .chain(memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|newline| newline + 1))
                .collect()
        })
    }
}
