//! What `ctx` asks of the host, which searches on every core and outside the worker's memory limit.

use std::error::Error;

use praxis_context::{Documents, Excerpt, Limits, MAX_EXCERPT_BYTES, Match, Pattern, Syntax, Unit};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{MAX_GRANTED_FILES, Settings};

/// A search's reply has to fit in the host's memory and in the worker's.
const MAX_CONTEXT_CHARS_IN_ALL: usize = 20_000_000;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    List(()),
    Size(()),
    Count(String, Syntax),
    Grep(String, Syntax, Option<usize>, Option<usize>),
    Peek(Unit, u64, u64),
    Tail(u64),
    Chunk(u64, u64),
}

/// The arguments are a document's index, or null for all of them, and a [`Request`]. `watch` sees each match.
pub(super) fn answer(
    documents: &Documents,
    settings: &Settings,
    arguments: Vec<Value>,
    watch: impl FnMut(&Match),
) -> Result<Value, String> {
    let (index, request): (Option<usize>, Request) =
        serde_json::from_value(arguments.into()).map_err(|error| format!("bad arguments: {error}"))?;
    let chosen = index.map(|index| documents.all.get(index).cloned().ok_or("there is no such document"));
    let chosen = chosen.transpose()?.map(Documents::from);
    serve(chosen.as_ref().unwrap_or(documents), settings, request, watch).map_err(|error| error.to_string())
}

fn serve(
    documents: &Documents,
    settings: &Settings,
    request: Request,
    watch: impl FnMut(&Match),
) -> Result<Value, Box<dyn Error>> {
    if documents.all.is_empty() && !matches!(request, Request::List(()) | Request::Size(())) {
        return Err("no document was given".into());
    }
    let only = || match &documents.all[..] {
        [only] => Ok(only),
        several => Err(format!("ctx holds {} documents; choose one from ctx.docs", several.len())),
    };
    Ok(match request {
        Request::List(()) => {
            let all = documents.all.iter().enumerate();
            let path = |index, path: Option<_>| path.filter(|_| index < MAX_GRANTED_FILES);
            all.map(|(index, one)| {
                json!([one.name(), path(index, one.path().and_then(|path| path.to_str()))])
            })
            .collect()
        }
        Request::Size(()) => documents.size()?.into(),
        Request::Count(pattern, syntax) => {
            documents.count(&Pattern::new(&pattern, syntax)?)?.iter().sum::<u64>().into()
        }
        Request::Grep(pattern, syntax, matches, context_chars) => {
            let limits = settings.search_limits(matches, context_chars);
            let Limits { matches, context_chars } = limits;
            if matches.saturating_mul(context_chars.saturating_add(20)) > MAX_CONTEXT_CHARS_IN_ALL {
                return Err(
                    "that is too much at once; ask for fewer matches, or less text around each".into()
                );
            }
            let found = documents.grep(&Pattern::new(&pattern, syntax)?, limits)?;
            found.matches.iter().for_each(watch);
            json!(found)
        }
        Request::Peek(unit, start, end) => whole(&only()?.peek(unit, start..end)?)?,
        Request::Tail(lines) => whole(&only()?.tail(lines)?)?,
        Request::Chunk(offset, bytes) => whole(&only()?.chunk(offset, bytes)?)?,
    })
}

fn whole(excerpt: &Excerpt) -> Result<Value, String> {
    if excerpt.truncated {
        return Err(format!("that is over {} MiB; go through ctx.chunks() instead", MAX_EXCERPT_BYTES >> 20));
    }
    Ok(json!(excerpt))
}
