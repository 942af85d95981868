//! Python reuses bytecode when its source has the same size and the same time to the second, so a
//! quick one-character fix can go unseen. Bytecode also runs in place of a test if it is planted.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use super::listing::changed;

/// Bytecode that was right at this age stays safe: any later edit is in another second.
const SETTLED: Duration = Duration::from_secs(2);

/// Deletes the bytecode that Python would wrongly reuse, or that appeared after `last_run` ended.
/// Python writes it again. The time of the file `stamp` says when this was last done.
pub fn drop_doubtful(root: &Path, stamp: &Path, last_run: Option<Timestamp>) {
    let modified = |path: &Path| fs::metadata(path).and_then(|status| status.modified()).ok();
    let (scanned, began) = (modified(stamp).filter(|_| last_run.is_none()), SystemTime::now());
    for cache in caches(root) {
        if scanned.zip(modified(&cache)).is_none_or(|(scanned, written)| written + SETTLED > scanned) {
            drop_from(&cache, last_run);
        }
    }
    // Without a stamp the next scan is only slower.
    let _ = fs::File::create(stamp).and_then(|stamp| stamp.set_modified(began));
}

fn drop_from(cache: &Path, last_run: Option<Timestamp>) {
    for compiled in fs::read_dir(cache).into_iter().flatten().flatten() {
        let name = compiled.file_name();
        let Some((module, _)) = name.to_str().and_then(|name| name.split_once('.')) else { continue };
        let source = cache.with_file_name(format!("{module}.py"));
        let (Ok(own), Ok(source)) = (compiled.metadata(), fs::metadata(source)) else { continue };
        let planted = last_run.is_some_and(|ended| changed(&own) > ended.as_nanosecond());
        // Python can tell by itself when the source was written in a later second.
        let stale = changed(&source) > changed(&own) && source.mtime() <= own.mtime();
        if stale || planted {
            // What cannot be deleted is as Python would have had it anyway.
            let _ = fs::remove_file(compiled.path());
        }
    }
}

/// The project's own `__pycache__` folders. Every check pays for this, so it reads only names.
fn caches(root: &Path) -> Vec<PathBuf> {
    let (mut caches, mut pending) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = pending.pop() {
        let entries: Vec<_> = fs::read_dir(&folder).into_iter().flatten().flatten().collect();
        let names: Vec<_> = entries.iter().map(fs::DirEntry::file_name).collect();
        if folder != root
            && names.iter().any(|name| name == "pyvenv.cfg" || name == "conda-meta" || name == "CACHEDIR.TAG")
        {
            continue;
        }
        for (entry, name) in entries.iter().zip(names) {
            let is_foreign = name.as_encoded_bytes().starts_with(b".") || name == "node_modules";
            if !is_foreign && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if name == "__pycache__" { &mut caches } else { &mut pending }.push(entry.path());
            }
        }
    }
    caches
}
