//! The documents that some paths name.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::{Document, Error};

/// Documents that are searched together, in order.
#[derive(Clone, Debug, Default)]
pub struct Documents {
    /// The documents.
    pub all: Vec<Document>,
    /// What could not be read in a folder, each with the cause.
    pub unread: Vec<String>,
    /// How many binary files in folders were left out.
    pub binary: usize,
}

impl Documents {
    /// Opens files, `-` for standard input, and the text files in folders that are neither hidden nor ignored.
    pub fn open(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut documents = Self::default();
        for path in paths {
            if path.is_dir() {
                documents.add_folder(path);
            } else {
                documents.all.push(Document::open(path)?);
            }
        }
        Ok(documents)
    }

    /// Their bytes in all.
    pub fn size(&self) -> Result<u64, Error> {
        self.all.iter().map(Document::size).sum()
    }

    /// A sentence for each thing that was left out.
    pub fn omissions(&self) -> impl Iterator<Item = String> {
        let binary = (self.binary > 0)
            .then(|| format!("binary files left out: {}; name one to search it", self.binary));
        self.unread.iter().cloned().chain(binary)
    }

    fn add_folder(&mut self, folder: &Path) {
        for entry in WalkBuilder::new(folder).sort_by_file_name(Ord::cmp).build() {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                    match Document::open(entry.path()) {
                        Ok(document) if document.is_binary => self.binary += 1,
                        Ok(document) => self.all.push(document),
                        Err(error) => self.unread.push(error.to_string()),
                    }
                }
                Ok(_) => {}
                Err(error) => self.unread.push(format!("cannot read {error}")),
            }
        }
    }
}

impl From<Document> for Documents {
    fn from(document: Document) -> Self {
        Self { all: vec![document], ..Self::default() }
    }
}
