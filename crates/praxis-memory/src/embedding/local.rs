//! An ONNX sentence model, run in this process.

use std::fmt::Display;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rten::{ModelOptions, NodeId, RunOptions, ThreadPool};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, Tensor};
use tokenizers::{Encoding, Tokenizer, TruncationParams};

use super::vector::normalized;
use crate::{Error, Pooling, Result};

/// What BERT-like models have positions for. Passages are shorter, so this cuts only queries and goals.
const MAX_TOKENS: usize = 384;
pub(super) const TOKENIZER: &str = "tokenizer.json";
/// Where exports keep their weights, the smaller and quicker first.
pub(super) const WEIGHTS: &[&str] =
    &["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"];

/// The two files that make a model.
#[derive(Debug, Clone)]
pub(super) struct Files {
    pub weights: PathBuf,
    pub tokenizer: PathBuf,
}

impl Files {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let weights = WEIGHTS.iter().map(|name| folder.join(name)).find(|path| path.is_file());
        let tokenizer = Some(folder.join(TOKENIZER)).filter(|path| path.is_file());
        let (weights, tokenizer) = weights.zip(tokenizer).ok_or_else(|| {
            Error::Model(format!(
                "{} must hold {TOKENIZER} and one of {}",
                folder.display(),
                WEIGHTS.join(", ")
            ))
        })?;
        Ok(Self { weights, tokenizer })
    }
}

pub(super) struct Local {
    model: rten::Model,
    tokenizer: Tokenizer,
    inputs: Vec<(NodeId, Input)>,
    output: NodeId,
    pooling: Pooling,
}

#[derive(Clone, Copy)]
enum Input {
    Tokens,
    Constant(i32),
}

impl Local {
    pub fn load(files: &Files, pooling: Pooling) -> Result<Self> {
        let (tokenizer, model) = crate::side_by_side(
            || load_tokenizer(&files.tokenizer),
            || ModelOptions::with_all_ops().prepack_weights(true).load_file(&files.weights),
        );
        let tokenizer = tokenizer.map_err(|cause| unreadable(&files.tokenizer, cause))?;
        let model = model.map_err(|cause| unreadable(&files.weights, cause))?;
        let input = |&id: &NodeId| match model.node_info(id).and_then(|info| info.name()).unwrap_or_default()
        {
            "input_ids" => Ok((id, Input::Tokens)),
            "attention_mask" => Ok((id, Input::Constant(1))),
            "token_type_ids" => Ok((id, Input::Constant(0))),
            other => Err(unreadable(&files.weights, format!("a sentence model takes no input `{other}`"))),
        };
        let inputs = model.input_ids().iter().map(input).collect::<Result<_>>()?;
        let output = model.find_node("sentence_embedding").or_else(|| model.output_ids().first().copied());
        let output = output.ok_or_else(|| unreadable(&files.weights, "it has no output"))?;
        Ok(Self { model, tokenizer, inputs, output, pooling })
    }

    /// Embeds one text on every core. `emphasis` says how much each space-separated word counts.
    pub fn embed(&self, text: &str, emphasis: Option<&dyn Fn(&str) -> f32>) -> Result<Vec<f32>> {
        let encoding = self.encode(text)?;
        let weights = emphasis.map(|emphasis| token_weights(text, &encoding, emphasis));
        self.run(&encoding, weights.as_deref(), None)
    }

    /// Embeds many texts, one at a time on each core. Batches would be slower, and in a quantized model
    /// they would make a text's vector depend on its neighbours.
    pub fn embed_all(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let workers = std::thread::available_parallelism().map_or(1, NonZero::get);
        if texts.len() < 2 * workers {
            return texts.iter().map(|text| self.embed(text, None)).collect();
        }
        let work = |worker: usize| -> Result<Vec<Vec<f32>>> {
            let pool = Arc::new(ThreadPool::with_num_threads(1));
            let share = texts.iter().skip(worker).step_by(workers);
            pool.run(|| {
                share.map(|text| self.run(&self.encode(text)?, None, Some(Arc::clone(&pool)))).collect()
            })
        };
        let mut shares = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..workers).map(|worker| scope.spawn(move || work(worker))).collect();
            threads
                .into_iter()
                .map(|thread| Ok(crate::joined(thread)?.into_iter()))
                .collect::<Result<Vec<_>>>()
        })?;
        Ok((0..texts.len()).filter_map(|text| shares[text % workers].next()).collect())
    }

    fn encode(&self, text: &str) -> Result<Encoding> {
        self.tokenizer
            .encode(text, true)
            .map_err(|cause| Error::Model(format!("cannot tokenize the text: {cause}")))
    }

    fn run(
        &self,
        encoding: &Encoding,
        weights: Option<&[f32]>,
        pool: Option<Arc<ThreadPool>>,
    ) -> Result<Vec<f32>> {
        let failed = |cause: &dyn Display| Error::Model(format!("it failed to run: {cause}"));
        let ids: Vec<i32> = encoding.get_ids().iter().map(|id| id.cast_signed()).collect();
        let tokens = NdTensor::from_data([1, ids.len()], ids);
        let inputs = self.inputs.iter().map(|&(id, input)| match input {
            Input::Tokens => (id, tokens.view().into()),
            Input::Constant(value) => (id, NdTensor::full(tokens.shape(), value).into()),
        });
        let options = RunOptions::default().with_thread_pool(pool);
        let outputs = self
            .model
            .run(inputs.collect(), &[self.output], Some(options))
            .map_err(|cause| failed(&cause))?;
        let output = outputs.into_iter().next().ok_or_else(|| failed(&"it gave no output"))?;
        let output = Tensor::<f32>::try_from(output).map_err(|cause| failed(&cause))?;

        let dimensions = output.shape().last().copied().unwrap_or(1).max(1);
        let pooled_tokens = if self.pooling == Pooling::Cls { 1 } else { usize::MAX };
        let mut pooled = vec![0.0; dimensions];
        for (position, token) in output.to_vec().chunks_exact(dimensions).take(pooled_tokens).enumerate() {
            let weight = weights.and_then(|weights| weights.get(position)).unwrap_or(&1.0);
            for (sum, value) in pooled.iter_mut().zip(token) {
                *sum += weight * value;
            }
        }
        Ok(normalized(pooled))
    }
}

/// A tokenizer that neither pads nor cuts as its file says, since that is often tuned for training.
fn load_tokenizer(path: &Path) -> tokenizers::Result<Tokenizer> {
    let mut tokenizer = Tokenizer::from_file(path)?;
    let truncation = TruncationParams { max_length: MAX_TOKENS, ..TruncationParams::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation))?;
    Ok(tokenizer)
}

/// The weight of the word that each token is part of. A marker, such as `[CLS]`, is part of none.
fn token_weights(text: &str, encoding: &Encoding, emphasis: &dyn Fn(&str) -> f32) -> Vec<f32> {
    let words: Vec<&str> = text.split_inclusive(char::is_whitespace).collect();
    let ends: Vec<usize> = words
        .iter()
        .scan(0, |end, word| {
            *end += word.len();
            Some(*end)
        })
        .collect();
    let weights: Vec<f32> = words.into_iter().take(MAX_TOKENS).map(emphasis).collect();
    let weight = |&(start, end): &(usize, usize)| {
        let word = weights.get(ends.partition_point(|&word_end| word_end < end));
        word.filter(|_| start < end).copied().unwrap_or_else(|| emphasis(""))
    };
    encoding.get_offsets().iter().map(weight).collect()
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::Model(format!("cannot load {}: {cause}", path.display()))
}
