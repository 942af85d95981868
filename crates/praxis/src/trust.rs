use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use serde::Serialize;

use crate::dotenv::Dotenv;
use crate::{Error, Project, read_optional};

/// The files in a project's `.praxis/` that can run a command, name a host or widen a permission.
const FILES: [&str; 2] = ["config.yaml", "models.yaml"];

/// Which of a project's settings files the user has approved. Approval is of a file's exact text,
/// and each file is read once, so the text that was compared is the text that is used.
#[derive(Debug, Serialize)]
pub struct Trust {
    /// The settings files that the project has.
    pub files: Vec<ProjectFile>,
    #[serde(skip)]
    project: Project,
}

/// One of a project's settings files.
#[derive(Debug, Serialize)]
pub struct ProjectFile {
    /// Where it is.
    pub path: PathBuf,
    /// What it holds.
    pub text: String,
    /// Whether the user approved this text.
    pub trusted: bool,
}

impl Trust {
    /// Reads the project's settings files and the user's approvals.
    pub fn of(project: &Project) -> Result<Self, Error> {
        let mut trust = Self { files: Vec::new(), project: project.clone() };
        // An unreadable record approves nothing.
        let approved: BTreeMap<PathBuf, String> = read_optional(&trust.record())?
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default();
        let mut texts = Vec::new();
        for path in project.settings_folder().iter().flat_map(|folder| FILES.map(|name| folder.join(name))) {
            texts.extend(read_optional(&path)?.map(|text| (text, path)));
        }
        texts.extend(Dotenv::of(project).map(|dotenv| (dotenv.approvable(), dotenv.path)));
        for (text, path) in texts {
            let trusted = approved.get(&path) == Some(&digest(&text));
            trust.files.push(ProjectFile { path, text, trusted });
        }
        Ok(trust)
    }

    /// The project's file of this name, if it has one.
    pub fn file(&self, name: &str) -> Option<&ProjectFile> {
        self.files.iter().find(|file| file.path.ends_with(name))
    }

    /// Approves the files as they are now, or withdraws all approval.
    pub fn set(&mut self, trusted: bool) -> Result<(), Error> {
        let approved: BTreeMap<_, _> =
            self.files.iter().filter(|_| trusted).map(|file| (&file.path, digest(&file.text))).collect();
        let (state, record) = (self.project.state(), self.record());
        self.project.create_home()?;
        let write = || -> std::io::Result<()> {
            std::fs::create_dir_all(&state)?;
            let mut file = tempfile::NamedTempFile::new_in(&state)?;
            file.write_all(&serde_json::to_vec(&approved)?)?;
            file.persist(&record)?;
            Ok(())
        };
        write().map_err(Error::file("write", &record))?;
        for file in &mut self.files {
            file.trusted = trusted;
        }
        Ok(())
    }

    fn record(&self) -> PathBuf {
        self.project.state().join("trust.json")
    }
}

fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex().to_string()
}
