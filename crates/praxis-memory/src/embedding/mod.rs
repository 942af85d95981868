//! Turns text into vectors, with the model that the settings name.

mod hub;
mod local;
mod remote;
mod upkeep;
pub(crate) mod vector;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub(crate) use hub::hex;
use hub::{DEFAULT_MODEL, Repository};
use local::{Files, Local};
use remote::Remote;
pub use upkeep::Reindexed;
use vector::{Vectors, dot};

use crate::progress::Reporter;
use crate::settings::NO_MODEL;
use crate::store::{Store, vectors};
use crate::{EmbeddingSettings, Error, Pooling, Record, Result};

/// How long a model that could not be had is left alone.
const RETRY_AFTER: Duration = Duration::from_mins(1);
/// The original of the default model, which stands for its ONNX export.
const DEFAULT_MODEL_ALIASES: [&str; 2] = ["sentence-transformers/all-MiniLM-L6-v2", "all-MiniLM-L6-v2"];

/// The model that the settings name, loaded on first use.
pub(crate) struct Embedding {
    settings: EmbeddingSettings,
    /// Names everything that decides a text's vector. Vectors of different spaces never meet.
    pub space: String,
    state: Mutex<State>,
}

enum State {
    Unloaded,
    Loaded(Arc<Embedder>),
    Failed { cause: String, at: Instant },
}

/// Whether loading a model may use the network.
#[derive(Clone, Copy)]
pub(crate) enum Fetch<'a> {
    Never,
    IfMissing(Reporter<'a>),
    /// Also checks the cached files, and replaces damaged ones.
    Verified(Reporter<'a>),
}

impl Embedding {
    pub fn new(settings: &EmbeddingSettings, project: &Path) -> Self {
        let mut settings = settings.clone();
        settings.folder =
            settings.folder.map(|folder| match (folder.strip_prefix("~"), std::env::home_dir()) {
                (Ok(below), Some(home)) => home.join(below),
                _ => project.join(folder),
            });
        if settings.url.is_none() {
            settings.model.take_if(|model| DEFAULT_MODEL_ALIASES.contains(&model.as_str()));
        }
        Self { space: space(&settings), settings, state: Mutex::new(State::Unloaded) }
    }

    pub fn is_off(&self) -> bool {
        self.space == NO_MODEL
    }

    /// The loaded model, or `None` when the settings turn embedding off.
    pub fn load(&self, fetch: Fetch, store: &Store) -> Result<Option<Arc<Embedder>>> {
        if self.is_off() {
            return Ok(None);
        }
        let mut state = crate::lock(&self.state);
        match (&*state, fetch) {
            (_, Fetch::Verified(_)) | (State::Unloaded, _) => {}
            (State::Loaded(embedder), _) => return Ok(Some(Arc::clone(embedder))),
            (State::Failed { cause, at }, _) if at.elapsed() < RETRY_AFTER => {
                return Err(Error::Model(cause.clone()));
            }
            (State::Failed { .. }, _) => {}
        }
        let loaded = self.start(fetch, store).map(Arc::new);
        match (&loaded, fetch) {
            (Ok(embedder), _) => *state = State::Loaded(Arc::clone(embedder)),
            (Err(Error::Model(cause)), Fetch::IfMissing(_)) => {
                *state = State::Failed { cause: cause.clone(), at: Instant::now() };
            }
            (Err(_), _) => {}
        }
        loaded.map(Some)
    }

    fn start(&self, fetch: Fetch, store: &Store) -> Result<Embedder> {
        let settings = self.settings.clone();
        let name = settings.model.as_deref().unwrap_or(DEFAULT_MODEL);
        let model = match (&settings.url, &settings.folder) {
            (Some(url), _) => Model::Remote(Remote::new(url, name, settings.api_key_env.as_deref())?),
            (_, Some(folder)) => {
                Model::Local(Box::new(Local::load(&Files::in_folder(folder)?, settings.pooling)?))
            }
            _ => Model::Local(Box::new(from_hub(name, settings.pooling, fetch)?)),
        };
        let is_default = self.space == DEFAULT_MODEL;
        let mut embedder = Embedder { model, settings, baseline: 0.0, reads_only_latin: is_default };
        if !is_default {
            embedder.baseline = self.baseline(&embedder, store)?;
        }
        Ok(embedder)
    }

    /// The cosine of unrelated texts, as far as it is known without loading the model.
    pub fn known_baseline(&self, store: &Store) -> Result<f32> {
        Ok(store.read(|db| vectors::baseline(db, &self.space))?.unwrap_or_default())
    }

    /// Models differ in the cosine that they give to unrelated texts: about 0 for the default, and 0.7 for
    /// some. Measuring it once lets one set of weights and floors serve them all.
    fn baseline(&self, embedder: &Embedder, store: &Store) -> Result<f32> {
        if let Some(known) = store.read(|db| vectors::baseline(db, &self.space))? {
            return Ok(known);
        }
        let samples = embedder.passages(include_str!("unrelated.txt").lines())?;
        let pairs =
            samples.iter().enumerate().flat_map(|(at, a)| samples[..at].iter().map(move |b| dot(a, b)));
        let (sum, count) = pairs.fold((0.0, 0.0), |(sum, count), cosine| (sum + cosine, count + 1.0));
        let baseline = f32::clamp(sum / count, 0.0, 0.9);
        // A store that cannot be written only means measuring again.
        store.write(|db| vectors::set_baseline(db, &self.space, baseline)).ok();
        Ok(baseline)
    }
}

impl Drop for Embedding {
    /// Freeing a vocabulary takes milliseconds, which a command that is about to exit need not wait for.
    fn drop(&mut self) {
        if let State::Loaded(embedder) = std::mem::replace(&mut *crate::lock(&self.state), State::Unloaded) {
            std::thread::Builder::new().spawn(move || drop(embedder)).ok();
        }
    }
}

/// A model that is ready to use.
pub(crate) struct Embedder {
    model: Model,
    settings: EmbeddingSettings,
    /// The cosine of unrelated texts.
    pub baseline: f32,
    /// The default model finds all texts in another script alike.
    pub reads_only_latin: bool,
}

enum Model {
    Local(Box<Local>),
    Remote(Remote),
}

impl Embedder {
    /// Embeds a query. Where the model allows it, each word counts as much as `emphasis` says.
    pub fn query(&self, text: &str, emphasis: Option<&dyn Fn(&str) -> f32>) -> Result<Vec<f32>> {
        let text = format!("{}{text}", self.settings.query_prefix);
        match &self.model {
            Model::Local(model) => model.embed(&text, emphasis),
            Model::Remote(model) => Ok(model.embed_all(&[text])?.concat()),
        }
    }

    /// Embeds each passage of each record.
    pub fn records(&self, records: &[Record]) -> Result<Vec<Vectors>> {
        let texts: Vec<Vec<&str>> = records.iter().map(Record::texts_to_embed).collect();
        let mut vectors = self.passages(texts.iter().flatten().copied())?.into_iter();
        Ok(texts
            .iter()
            .map(|own| Vectors::quantize(&vectors.by_ref().take(own.len()).collect::<Vec<_>>()))
            .collect())
    }

    fn passages<'a>(&self, texts: impl Iterator<Item = &'a str>) -> Result<Vec<Vec<f32>>> {
        let texts: Vec<String> =
            texts.map(|text| format!("{}{text}", self.settings.passage_prefix)).collect();
        let vectors = match &self.model {
            Model::Local(model) => model.embed_all(&texts)?,
            Model::Remote(model) => model.embed_all(&texts)?,
        };
        let is_sound = |vector: &Vec<f32>| vector.len() == vectors[0].len() && dot(vector, vector) > 0.5;
        if !vectors.iter().all(is_sound) {
            return Err(Error::Model("it gave vectors that are empty or differ in length".into()));
        }
        Ok(vectors)
    }
}

fn from_hub(name: &str, pooling: Pooling, fetch: Fetch) -> Result<Local> {
    let repository = Repository::new(name)?;
    let cached = || repository.cached().map(|files| Local::load(&files, pooling));
    let download = |report| Local::load(&repository.download(report)?, pooling);
    match fetch {
        Fetch::Never => {
            cached().unwrap_or_else(|| Err(Error::Model("it is not downloaded; run `praxis init`".into())))
        }
        Fetch::IfMissing(report) => cached().and_then(Result::ok).map_or_else(|| download(report), Ok),
        Fetch::Verified(report) => download(report),
    }
}

fn space(settings: &EmbeddingSettings) -> String {
    let EmbeddingSettings { model, folder, url, pooling, passage_prefix, .. } = settings;
    let model = model.as_deref().unwrap_or(DEFAULT_MODEL);
    let mut space = match (url, folder) {
        _ if model == NO_MODEL => return NO_MODEL.into(),
        (Some(url), _) => format!("{model} at {}", praxis_secrets::redact(url.trim_end_matches('/')).text),
        (_, Some(folder)) => Files::in_folder(folder)
            .ok()
            .and_then(|files| fingerprint(&files.weights).ok())
            .map_or_else(|| format!("missing from {}", folder.display()), |sum| name_of_weights(&sum)),
        _ => model.to_owned(),
    };
    if *pooling != Pooling::Mean || !passage_prefix.is_empty() {
        space = format!("{space} ({pooling} pooling, prefix {passage_prefix:?})");
    }
    space
}

/// A copy of the default model in a folder makes the same vectors as the one from the Hub.
fn name_of_weights(fingerprint: &str) -> String {
    const OF_DEFAULT_MODEL: &str = "c57c72f469ee771d";
    if fingerprint == OF_DEFAULT_MODEL { DEFAULT_MODEL.into() } else { format!("ONNX file {fingerprint}") }
}

/// A hash of a file's length and of samples from all over it, since reading it whole would slow every command.
fn fingerprint(path: &Path) -> std::io::Result<String> {
    const SAMPLES: u64 = 64;
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut hasher = blake3::Hasher::new();
    hasher.update(&length.to_le_bytes());
    let mut sample = [0; 1024];
    for number in 0..SAMPLES {
        let read = file.read_at(&mut sample, length / SAMPLES * number)?;
        hasher.update(&sample[..read]);
    }
    Ok(hasher.finalize().to_hex()[..16].to_owned())
}
