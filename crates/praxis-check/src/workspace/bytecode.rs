//! Python reuses bytecode when its source has the same size and the same time to the second, so a
//! quick one-character fix can go unseen. Bytecode also runs in place of a test if it is planted.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;
use walkdir::WalkDir;

use super::listing::{changed, is_build_cache, is_environment};

/// Deletes the bytecode that is older than the last change to its source, or that appeared after
/// `last_run` ended. Python writes it again. A file that cannot be deleted is left as it is.
pub fn drop_doubtful(root: &Path, last_run: Option<Timestamp>) {
    let walk = WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| {
        let skipped =
            entry.file_name().as_encoded_bytes().starts_with(b".") || entry.file_name() == "node_modules";
        entry.file_type().is_dir()
            && !skipped
            && !is_environment(entry.path())
            && !is_build_cache(entry.path())
    });
    for cache in walk.flatten().filter(|folder| folder.file_name() == "__pycache__") {
        for compiled in fs::read_dir(cache.path()).into_iter().flatten().flatten() {
            let name = compiled.file_name();
            let Some((module, _)) = name.to_str().and_then(|name| name.split_once('.')) else { continue };
            let source = cache.path().with_file_name(format!("{module}.py"));
            let (Ok(own), Ok(source)) = (compiled.metadata(), fs::metadata(source)) else { continue };
            let planted = last_run.is_some_and(|ended| changed(&own) > ended.as_nanosecond());
            // Python can tell by itself when the source was written in a later second.
            let stale = changed(&source) > changed(&own) && source.mtime() <= own.mtime();
            if stale || planted {
                let _ = fs::remove_file(compiled.path());
            }
        }
    }
}
