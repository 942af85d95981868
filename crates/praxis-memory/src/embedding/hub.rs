//! Models from the Hugging Face Hub, cached where and as its own clients cache them.

use std::fmt::{Display, Write as _};
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use praxis_http::ureq;
use sha2::{Digest, Sha256};

use super::local::{Files, TOKENIZER, WEIGHTS};
use crate::progress::{Progress, Reporter, Task};
use crate::{Error, Result};

pub(super) const DEFAULT_MODEL: &str = "Xenova/all-MiniLM-L6-v2";
const DEFAULT_COMMIT: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
/// The default model's files, with their SHA-256.
const DEFAULT_FILES: [(&str, &str); 2] = [
    (TOKENIZER, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    ("onnx/model_quantized.onnx", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
];
const TIMEOUT: Duration = Duration::from_mins(30);
const REPLY_TIMEOUT: Duration = Duration::from_mins(1);
/// Without a network, every write would wait this long before it went on without the model.
const PATIENCE: Duration = Duration::from_secs(4);

/// One model's repository.
pub(super) struct Repository<'a> {
    name: &'a str,
    folder: PathBuf,
}

/// A file as the Hub describes it.
struct Listing<'a> {
    name: &'a str,
    commit: String,
    sha256: Option<String>,
}

impl<'a> Repository<'a> {
    pub fn new(name: &'a str) -> Result<Self> {
        let cache = variable("HF_HUB_CACHE")
            .map(PathBuf::from)
            .or_else(|| Some(Path::new(&variable("HF_HOME")?).join("hub")))
            .or_else(|| Some(Path::new(&variable("XDG_CACHE_HOME")?).join("huggingface/hub")))
            .or_else(|| Some(std::env::home_dir()?.join(".cache/huggingface/hub")))
            .ok_or_else(|| Error::Model("there is no home folder to cache it in; set HF_HOME".into()))?;
        Ok(Self { name, folder: cache.join(format!("models--{}", name.replace('/', "--"))) })
    }

    /// The model's files, if they were downloaded before.
    pub fn cached(&self) -> Option<Files> {
        if self.name == DEFAULT_MODEL {
            let [tokenizer, weights] =
                DEFAULT_FILES.map(|(name, _)| self.snapshot(DEFAULT_COMMIT).join(name));
            return (tokenizer.is_file() && weights.is_file()).then_some(Files { weights, tokenizer });
        }
        Files::in_folder(&self.snapshot(fs::read_to_string(self.folder.join("refs/main")).ok()?.trim())).ok()
    }

    /// Downloads each file that is missing or does not have its checksum.
    pub fn download(&self, report: Reporter) -> Result<Files> {
        let config = praxis_http::config(&endpoint()).timeout_global(Some(TIMEOUT));
        let config = config.timeout_resolve(Some(PATIENCE)).timeout_connect(Some(PATIENCE));
        let agent = config.timeout_recv_response(Some(REPLY_TIMEOUT)).build().into();
        let listings = if self.name == DEFAULT_MODEL {
            DEFAULT_FILES.map(|(name, sum)| Listing {
                name,
                commit: DEFAULT_COMMIT.into(),
                sha256: Some(sum.into()),
            })
        } else {
            [self.look_up(&agent, &[TOKENIZER])?, self.look_up(&agent, WEIGHTS)?]
        };
        let [tokenizer, weights] =
            listings.each_ref().map(|file| self.snapshot(&file.commit).join(file.name));
        for (listing, path) in listings.iter().zip([&tokenizer, &weights]) {
            let present = File::open(path).and_then(|file| copy_and_hash(file, io::sink(), |_| ()));
            if !present.is_ok_and(|sum| listing.accepts(&sum)) {
                self.fetch(&agent, listing, path, report)?;
            }
        }
        if self.name != DEFAULT_MODEL {
            let refs = self.folder.join("refs");
            let written =
                fs::create_dir_all(&refs).and_then(|()| fs::write(refs.join("main"), &listings[1].commit));
            written.map_err(|cause| self.failure(cause))?;
        }
        Ok(Files { weights, tokenizer })
    }

    /// Describes the first of `names` that the repository has.
    fn look_up<'n>(&self, agent: &ureq::Agent, names: &[&'n str]) -> Result<Listing<'n>> {
        for name in names {
            let request = agent.head(self.url("main", name)?);
            let response = request.call().map_err(|cause| self.failure(cause))?;
            let hex_header = |header: &str, length: usize| {
                let value = response.headers().get(header)?.to_str().ok()?.trim_matches('"');
                (value.len() == length && value.bytes().all(|byte| byte.is_ascii_hexdigit()))
                    .then(|| value.to_owned())
            };
            match (response.status().as_u16(), hex_header("x-repo-commit", 40)) {
                (404, _) => {}
                (..400, Some(commit)) => {
                    let sha256 = hex_header("x-linked-etag", 64).or_else(|| hex_header("etag", 64));
                    return Ok(Listing { name, commit, sha256 });
                }
                _ => return Err(self.failure(response.status())),
            }
        }
        Err(self.failure(format!("it has none of the files {}", names.join(", "))))
    }

    fn fetch(&self, agent: &ureq::Agent, listing: &Listing, path: &Path, report: Reporter) -> Result<()> {
        // The Hub serves large files from other hosts. The checksum, where there is one, vouches for them.
        let request = agent.get(self.url(&listing.commit, listing.name)?).config().max_redirects(5).build();
        let response = request.call().map_err(|cause| self.failure(cause))?;
        if !response.status().is_success() {
            return Err(self.failure(response.status()));
        }
        let total = response.body().content_length();
        let save = || {
            let folder = path.parent().unwrap_or(path);
            fs::create_dir_all(folder)?;
            let mut file =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
            let sum = copy_and_hash(response.into_body().into_reader(), &mut file, |done| {
                if let Some(total) = total {
                    report(Progress { task: Task::Download, done, total });
                }
            })?;
            if !listing.accepts(&sum) {
                return Err(io::Error::other(format!("{} arrived with the wrong checksum", listing.name)));
            }
            file.as_file().sync_all()?;
            file.persist(path).map(drop).map_err(io::Error::from)
        };
        save().map_err(|cause| self.failure(cause))
    }

    fn url(&self, revision: &str, file: &str) -> Result<String> {
        if variable("HF_HUB_OFFLINE")
            .is_some_and(|flag| ["1", "true", "yes", "on"].contains(&&*flag.to_lowercase()))
        {
            return Err(self.failure("HF_HUB_OFFLINE is set"));
        }
        Ok(format!("{}/{}/resolve/{revision}/{file}", endpoint().trim_end_matches('/'), self.name))
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    fn failure(&self, cause: impl Display) -> Error {
        Error::Model(format!("cannot download {}: {cause}", self.name))
    }
}

impl Listing<'_> {
    fn accepts(&self, sha256: &str) -> bool {
        self.sha256.as_ref().is_none_or(|expected| expected == sha256)
    }
}

fn copy_and_hash(mut from: impl Read, mut to: impl Write, copied: impl Fn(u64)) -> io::Result<String> {
    let (mut hasher, mut buffer, mut done) = (Sha256::new(), vec![0; 1 << 16], 0);
    while let count @ 1.. = from.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
        to.write_all(&buffer[..count])?;
        done += count as u64;
        copied(done);
    }
    Ok(hex(&hasher.finalize()))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

fn endpoint() -> String {
    variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
