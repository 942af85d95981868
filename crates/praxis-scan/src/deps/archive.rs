//! OSV records from a zip or a folder.

use std::collections::BTreeSet;
use std::io::{Cursor, Read};
use std::path::Path;

use rayon::prelude::*;

use super::advisory::Record;
use super::normalised;
use crate::Error;

const LARGEST_RECORD: u64 = 16 << 20;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The records about any of `packages`. A source with no record at all is an error, never a clean result.
pub fn read(path: &Path, packages: &BTreeSet<&str>) -> Result<Vec<Record>, Error> {
    let all = if path.is_dir() { folder(path, packages) } else { zip(path, packages) };
    let all = all.and_then(|all| {
        if all.is_empty() { Err("it holds no OSV record as a .json file".into()) } else { Ok(all) }
    });
    let all =
        all.map_err(|problem| Error::Advisories { path: path.to_owned(), problem: problem.to_string() })?;
    Ok(all.into_iter().flatten().collect())
}

fn zip(path: &Path, packages: &BTreeSet<&str>) -> Result<Vec<Option<Record>>, Failure> {
    let bytes = std::fs::read(path)?;
    let archive = zip::ZipArchive::new(Cursor::new(&bytes[..]))?;
    let read = |archive: &mut zip::ZipArchive<_>, index| -> Result<Option<Option<Record>>, Failure> {
        let entry = archive.by_index(index)?;
        let name = entry.name()?.into_owned();
        is_record(&name).then(|| record(&name, entry, packages)).transpose()
    };
    (0..archive.len()).into_par_iter().map_with(archive, read).filter_map(Result::transpose).collect()
}

fn folder(path: &Path, packages: &BTreeSet<&str>) -> Result<Vec<Option<Record>>, Failure> {
    let files = ignore::WalkBuilder::new(path)
        .standard_filters(false)
        .hidden(true)
        .build()
        .collect::<Result<Vec<_>, _>>()?;
    let files = files.par_iter().filter_map(|file| file.path().to_str().filter(|name| is_record(name)));
    files.map(|name| record(name, std::fs::File::open(name)?, packages)).collect()
}

fn is_record(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension == "json") && !name.starts_with("__MACOSX")
}

/// None if it is about other packages, which can be told without parsing it.
fn record(name: &str, source: impl Read, packages: &BTreeSet<&str>) -> Result<Option<Record>, Failure> {
    let mut bytes = Vec::with_capacity(8 << 10);
    source.take(LARGEST_RECORD).read_to_end(&mut bytes)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let named =
        memchr::memmem::find_iter(text.as_bytes(), "\"name\"").filter_map(|at| text[at..].split('"').nth(3));
    let mut named = named.peekable();
    if named.peek().is_some() && !named.any(|package| packages.contains(normalised(package).as_str())) {
        return Ok(None);
    }
    let record: Record = serde_json::from_str(&text).map_err(|error| format!("{name}: {error}"))?;
    if record.id.is_empty() { Err(format!("{name} is not an OSV record").into()) } else { Ok(Some(record)) }
}
