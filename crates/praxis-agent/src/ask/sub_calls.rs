//! Prompts that code sends to a model: filtered, several at once, and never the same one twice.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use praxis_llm::{Message, Reply};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Tree;
use crate::{Error, Event, Events};

pub(super) type Key = [u8; 32];

/// The answers that a run has had.
#[derive(Default)]
pub(super) struct Cache {
    answers: RefCell<HashMap<Key, Value>>,
    hits: Cell<usize>,
}

impl Cache {
    pub fn get(&self, key: &Key) -> Option<Value> {
        let answer = self.answers.borrow().get(key).cloned();
        self.hits.set(self.hits() + usize::from(answer.is_some()));
        answer
    }

    pub fn insert(&self, key: Key, answer: Value) {
        self.answers.borrow_mut().insert(key, answer);
    }

    pub fn hits(&self) -> usize {
        self.hits.get()
    }
}

pub(super) fn key(parts: &[&[u8]]) -> Key {
    parts.iter().fold(Sha256::new(), |all, part| all.chain_update(Sha256::digest(part))).finalize().into()
}

/// The answers, in the order of the prompts. After a failure no more are sent, and those answered are cached.
pub(super) fn query(
    tree: &Tree,
    prompts: &[String],
    depth: u32,
    events: Events,
) -> Result<Vec<String>, Error> {
    let keys: Vec<_> = prompts.iter().map(|prompt| key(&[prompt.as_bytes()])).collect();
    let mut first_of = BTreeMap::new();
    let is_new = |index: &usize| {
        !tree.cache.answers.borrow().contains_key(&keys[*index])
            && first_of.insert(keys[*index], *index).is_none()
    };
    let unsent: Vec<_> = (0..prompts.len()).filter(is_new).collect();
    tree.cache.hits.set(tree.cache.hits() + prompts.len() - unsent.len());

    let (client, budget, egress, next) = (&tree.asker.sub, &tree.budget, tree.egress, AtomicUsize::new(0));
    let (sender, finished) = mpsc::channel();
    let work = |sender: mpsc::Sender<_>| {
        while let Some(&index) = unsent.get(next.fetch_add(1, Relaxed)) {
            let prompt = [Message::User { text: egress.redact(&prompts[index]) }];
            let reply = client.complete(&prompt, &[], budget, &mut |_| {});
            if reply.is_err() {
                next.store(unsent.len(), Relaxed);
            }
            // The receiver outlives every thread.
            _ = sender.send((index, prompt, reply));
        }
    };
    let (transcript, mut failure) = (tree.transcript.at_depth(depth), None);
    thread::scope(|scope| {
        for sender in vec![sender; unsent.len().min(tree.asker.settings.concurrency.get().into())] {
            scope.spawn(|| work(sender));
        }
        events(Event::Queried { done: 0, total: unsent.len(), spent: budget.spent() });
        for (done, (index, [prompt], reply)) in (1..).zip(&finished) {
            let kept = reply.map_err(Error::from).and_then(|Reply { text, cut_off, .. }| {
                if cut_off {
                    events(Event::Notice("a sub-call's reply was cut off at its limit of tokens"));
                }
                tree.cache.insert(keys[index], text.as_str().into());
                transcript.append(&json!({"sub_call": prompt, "answer": text}))
            });
            failure = failure.take().or(kept.err());
            events(Event::Queried { done, total: unsent.len(), spent: budget.spent() });
        }
    });
    let answers = tree.cache.answers.borrow();
    failure.map_or_else(
        || Ok(keys.iter().map(|key| answers[key].as_str().unwrap_or_default().to_owned()).collect()),
        Err,
    )
}
