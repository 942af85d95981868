//! One document, and where its bytes are.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytes;

use crate::Error;
use crate::reader::Reader;

/// A file with a NUL this near its start is not text.
const SNIFFED_BYTES: usize = 1024;

/// A file or a text. Each operation sees a file as long as it was when the operation began.
#[derive(Clone, Debug)]
pub struct Document {
    name: String,
    source: Source,
    pub(crate) is_binary: bool,
}

#[derive(Clone, Debug)]
enum Source {
    /// Opened for each operation, since a folder can hold more files than a process may keep open.
    Path(PathBuf),
    /// A nameless temporary file.
    Copy(Arc<File>),
}

impl Document {
    /// The file at `path`, or standard input for `-`. What cannot be searched in place, such as a pipe or
    /// UTF-16, is copied first.
    pub fn open(path: &Path) -> Result<Self, Error> {
        if path == Path::new("-") {
            return Self::from_reader("(standard input)", io::stdin().lock());
        }
        let name = path.display().to_string();
        let inspect = || {
            let file = File::open(path)?;
            let (metadata, mut start) = (file.metadata()?, [0; SNIFFED_BYTES]);
            let length = if metadata.is_file() { file.read_at(&mut start, 0)? } else { 0 };
            Ok((file, metadata, start[..length].to_vec()))
        };
        let (file, metadata, start) = inspect().map_err(Error::reading(&name))?;
        let is_utf16 = matches!(start[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        let is_generated = metadata.len() == 0 && !start.is_empty();
        if !metadata.is_file() || is_utf16 || is_generated {
            return Self::from_reader(&name, file);
        }
        let source = Source::Path(path.canonicalize().map_err(Error::reading(&name))?);
        Ok(Self { name, source, is_binary: start.contains(&0) })
    }

    /// All that `reader` gives, such as a text or standard input.
    pub fn from_reader(name: &str, reader: impl Read) -> Result<Self, Error> {
        let copy = || {
            let mut file = tempfile::tempfile()?;
            io::copy(&mut DecodeReaderBytes::new(reader), &mut file)?;
            Ok(Source::Copy(Arc::new(file)))
        };
        Ok(Self { name: name.to_owned(), source: copy().map_err(Error::reading(name))?, is_binary: false })
    }

    /// The path as the user gave it, or the text's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file, if it is read in place.
    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::Path(path) => Some(path),
            Source::Copy(_) => None,
        }
    }

    /// Its bytes now, not counting a byte order mark.
    pub fn size(&self) -> Result<u64, Error> {
        self.with_reader(|reader| Ok(reader.len))
    }

    pub(crate) fn with_reader<T>(&self, read: impl FnOnce(Reader) -> io::Result<T>) -> Result<T, Error> {
        self.file().and_then(Reader::new).and_then(read).map_err(Error::reading(&self.name))
    }

    fn file(&self) -> io::Result<Arc<File>> {
        match &self.source {
            Source::Copy(file) => Ok(Arc::clone(file)),
            // Whoever was allowed this file was not allowed wherever a new link leads.
            Source::Path(path) if path.canonicalize()? != *path || !path.is_file() => {
                Err(io::Error::other("it has been replaced by something that is not a plain file"))
            }
            Source::Path(path) => File::open(path).map(Arc::new),
        }
    }
}
