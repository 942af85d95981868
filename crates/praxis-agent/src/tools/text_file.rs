//! A file as the file tools see it: bytes that they must not disturb, at a path that the policy allows.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use praxis_secrets::MARKER_PREFIX;

use super::{Fault, Workbench};
use crate::Egress;

pub(super) const BOM: &str = "\u{feff}";

const MAX_BYTES: u64 = 64 << 20;

pub(super) struct TextFile<'a> {
    /// The path as the model gave it.
    name: &'a str,
    /// Where that leads, with no link left in it.
    path: PathBuf,
}

impl<'a> TextFile<'a> {
    pub fn to_read(name: &'a str, bench: &Workbench) -> Result<Self, Fault> {
        Ok(Self { name, path: bench.policy.check_read(&locate(name, bench))? })
    }

    pub fn to_change(name: &'a str, bench: &Workbench) -> Result<Self, Fault> {
        Ok(Self { name, path: bench.policy.check_write(&locate(name, bench))? })
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    pub fn load(&self) -> Result<Vec<u8>, Fault> {
        let metadata = fs::metadata(&self.path).map_err(|error| self.fault(error))?;
        // Opening a named pipe would wait for ever.
        if !metadata.is_file() {
            return Err(self.fault("not a file; use bash to list a folder"));
        }
        if metadata.len() > MAX_BYTES {
            return Err(self.fault(format!("larger than {} MiB; use bash", MAX_BYTES >> 20)));
        }
        let bytes = fs::read(&self.path).map_err(|error| self.fault(error))?;
        if bytes.contains(&0) {
            return Err(self.fault("binary or UTF-16; use bash"));
        }
        Ok(bytes)
    }

    /// Replaces the file in one step, so that a failure leaves the old one, and a hard link to it is not written
    /// through.
    pub fn save(&self, bytes: &[u8]) -> Result<(), Fault> {
        let replace = || -> io::Result<()> {
            let folder = self.path.parent().ok_or(ErrorKind::IsADirectory)?;
            fs::create_dir_all(folder)?;
            let mut draft =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
            if let Ok(old) = fs::metadata(&self.path) {
                if old.permissions().readonly() {
                    return Err(io::Error::other("the file is read-only"));
                }
                // Only root can give a file away, and only root needs to.
                _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
                draft.as_file().set_permissions(old.permissions())?;
            }
            draft.write_all(bytes)?;
            draft.persist(&self.path)?;
            Ok(())
        };
        replace().map_err(|error| self.fault(error))
    }

    pub fn fault(&self, problem: impl std::fmt::Display) -> Fault {
        Fault::Repairable(format!("{}: {problem}", self.name))
    }
}

fn locate(name: &str, bench: &Workbench) -> PathBuf {
    match (Path::new(name).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => bench.cwd.join(name),
    }
}

/// Refuses to put `new` in place of `old` if it would store what the model was shown in place of what is there.
pub(super) fn check_faithful(file: &[u8], old: &str, new: &str) -> Result<(), &'static str> {
    let markers = |text: &str| text.matches(MARKER_PREFIX).count();
    if markers(new) > markers(old) || markers(new) > 0 && !Egress::default().find(old).is_empty() {
        return Err(
            "not changed: a [REDACTED:...] marker is not the real value. Use edit on the text around it",
        );
    }
    if !new.is_ascii() && str::from_utf8(file).is_err() {
        return Err(
            "not changed: the file is not UTF-8, so only ASCII can be put in it. Use edit on ASCII text",
        );
    }
    Ok(())
}

/// `text` with every line ending in CRLF, or else in LF.
pub(super) fn with_line_endings(text: &str, crlf: bool) -> String {
    let unix = text.replace("\r\n", "\n");
    if crlf { unix.replace('\n', "\r\n") } else { unix }
}

/// Whether the line at `position` ends in CRLF; or, if it has no ending, the line before.
pub(super) fn uses_crlf(file: &[u8], position: usize) -> bool {
    let is_newline = |index: &usize| file[*index] == b'\n';
    let ending = (position..file.len()).find(is_newline).or_else(|| (0..position).rfind(is_newline));
    ending.is_some_and(|index| file[..index].ends_with(b"\r"))
}
