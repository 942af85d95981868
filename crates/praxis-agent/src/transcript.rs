//! The record of a run: a line of JSON for each message, written as it happens.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::Error;

#[derive(Clone)]
pub(crate) struct Transcript {
    file: Arc<File>,
    /// How many calls deep its entries are.
    depth: u32,
    pub path: PathBuf,
}

impl Transcript {
    /// A new file in `folder`, which only its owner can read. Names sort by time.
    pub fn create(folder: &Path) -> Result<Self, Error> {
        let started = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-").to_string();
        let create = || {
            fs::create_dir_all(folder)?;
            let file = tempfile::Builder::new().prefix(&started).suffix(".jsonl").tempfile_in(folder)?;
            Ok(file.keep()?)
        };
        let (file, path) =
            create().map_err(|source| Error::Transcript { path: folder.to_owned(), source })?;
        Ok(Self { file: Arc::new(file), depth: 0, path })
    }

    /// The same file, for the entries of a call from code.
    pub fn at_depth(&self, depth: u32) -> Self {
        Self { depth, ..self.clone() }
    }

    pub fn append(&self, entry: &impl Serialize) -> Result<(), Error> {
        let written = serde_json::to_value(entry).map_err(io::Error::from).and_then(|mut entry| {
            redact(&mut entry);
            if self.depth > 0 {
                entry["depth"] = self.depth.into();
            }
            (&*self.file).write_all(format!("{entry}\n").as_bytes())
        });
        written.map_err(|source| Error::Transcript { path: self.path.clone(), source })
    }
}

fn redact(value: &mut Value) {
    match value {
        Value::String(text) => *text = praxis_secrets::redact(text).text.into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact),
        Value::Object(fields) => fields.values_mut().for_each(redact),
        _ => {}
    }
}
