//! Other models, through a scripted OpenAI-compatible endpoint.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use praxis_memory::{Draft, Experience, ExperienceQuery, ExperienceSettings, Filter, Memory, Mode, Query};
use serde_json::{Value, json};
use tiny_http::{Response, Server};

use crate::{World, contents, fill, notes, object, token};

/// Embeds a text as the sum of a random vector for each word, and one that all texts share.
struct Endpoint {
    url: String,
    dimensions: AtomicUsize,
    /// How many more texts it will embed before it refuses.
    allowance: AtomicUsize,
    seen: Mutex<Vec<String>>,
}

impl Endpoint {
    fn start() -> Arc<Self> {
        let server = Server::http("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", server.server_addr());
        let endpoint = Arc::new(Self {
            url,
            dimensions: 256.into(),
            allowance: usize::MAX.into(),
            seen: Mutex::default(),
        });
        let serving = Arc::clone(&endpoint);
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = serde_json::from_reader(request.as_reader()).unwrap();
                let (status, reply) =
                    if request.url() == "/v1/embeddings" { serving.answer(&body) } else { (404, json!({})) };
                request.respond(Response::from_string(reply.to_string()).with_status_code(status)).unwrap();
            }
        });
        endpoint
    }

    fn answer(&self, body: &Value) -> (u16, Value) {
        let texts: Vec<String> = serde_json::from_value(body["input"].clone()).unwrap();
        if self.allowance.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(texts.len())).is_err() {
            return (402, json!({"error": {"message": "out of credit"}}));
        }
        let model = body["model"].as_str().unwrap();
        let data = texts
            .iter()
            .enumerate()
            .rev()
            .map(|(index, text)| json!({"index": index, "embedding": self.vector(model, text)}));
        let reply = json!({"data": data.collect::<Vec<_>>()});
        self.seen.lock().unwrap().extend(texts);
        (200, reply)
    }

    fn vector(&self, model: &str, text: &str) -> Vec<f32> {
        let mut vector = vec![0.0_f32; self.dimensions.load(SeqCst)];
        for word in text.split(' ') {
            let seed = blake3::hash(format!("{model} {word}").as_bytes());
            let mut random =
                fastrand::Rng::with_seed(u64::from_le_bytes(*seed.as_bytes().first_chunk().unwrap()));
            for value in &mut vector {
                *value += random.f32() - 0.5;
            }
        }
        let unit = |vector: Vec<f32>| {
            let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
            vector.into_iter().map(move |value| value / length)
        };
        unit(unit(vector).map(|value| value + 0.08).collect()).collect()
    }

    fn open(&self, world: &World, project: &str, model: &str) -> Memory {
        world.open(project, json!({"embedding": {"url": self.url, "model": model}})).unwrap()
    }

    fn saw(&self, text: &str) -> bool {
        self.seen.lock().unwrap().iter().any(|seen| seen.contains(text))
    }
}

fn semantic(text: &str) -> Query {
    Query { mode: Mode::Semantic, ..Query::new(text) }
}

#[test]
fn the_floor_adapts_to_a_model_that_finds_everything_alike() {
    let (world, endpoint) = (World::new(), Endpoint::start());
    let memory = notes(endpoint.open(&world, "a", "m"), &["red fox", "blue whale"]);
    assert_eq!(contents(&memory, &semantic("blue whale")), ["blue whale"]);
    assert!(contents(&memory, &semantic("green frog")).is_empty());
}

#[test]
fn an_endpoint_gets_no_credential_and_no_other_projects_notes() {
    let (world, endpoint) = (World::new(), Endpoint::start());
    notes(world.project("other"), &["their note"]);
    let memory = notes(endpoint.open(&world, "a", "m"), &[&format!("our {}", token())]);
    memory.reindex(false).unwrap();
    contents(&memory, &Query::new(token()));
    assert!(endpoint.saw("our [REDACTED") && !endpoint.saw(&token()) && !endpoint.saw("their note"));
}

#[test]
fn without_the_model_writes_succeed_and_recall_says_that_it_used_words() {
    let (world, endpoint) = (World::new(), Endpoint::start());
    endpoint.allowance.store(0, SeqCst);
    let memory = endpoint.open(&world, "a", "m");
    assert!(memory.add(Draft::note("red fox")).unwrap().notice.unwrap().contains("out of credit"));
    let recalled = memory.recall(&Query::new("fox")).unwrap();
    assert_eq!(recalled.hits[0].why, "words: fox");
    assert!(recalled.notice.unwrap().starts_with("searched by words only"));

    endpoint.allowance.store(100, SeqCst);
    let recalled = endpoint.open(&world, "a", "m").recall(&semantic("red fox")).unwrap();
    assert_eq!((recalled.hits[0].why.as_str(), recalled.notice), ("meaning 1.00", None));
}

#[test]
fn reindex_resumes_and_never_mixes_models() {
    let (world, endpoint) = (World::new(), Endpoint::start());
    let old = endpoint.open(&world, "a", "old");
    fill(&old, 600);
    let new = endpoint.open(&world, "a", "new");
    endpoint.allowance.store(300, SeqCst);
    assert!(new.reindex(true).is_err());
    assert_eq!((old.stats().unwrap().unembedded, new.stats().unwrap().unembedded), (0, 344));

    endpoint.allowance.store(usize::MAX, SeqCst);
    assert_eq!(new.reindex(false).unwrap().embedded, 344);
    for memory in [&old, &new] {
        assert_eq!(memory.recall(&semantic("filler n7x")).unwrap().hits[0].why, "meaning 1.00");
    }
    assert_eq!(new.reindex(true).unwrap().pruned, 600);
}

#[test]
fn a_model_that_changes_under_its_name_is_not_used() {
    let (world, endpoint) = (World::new(), Endpoint::start());
    let memory = notes(endpoint.open(&world, "a", "m"), &["red fox"]);
    endpoint.dimensions.store(64, SeqCst);
    assert!(
        memory
            .add(Draft::note("blue whale"))
            .unwrap()
            .notice
            .unwrap()
            .contains("64 dimensions where it gave 256")
    );
    assert!(memory.recall(&Query::new("fox")).unwrap().notice.unwrap().contains("words only"));
}

fn random_words(random: &mut fastrand::Rng, count: usize, choices: usize) -> Vec<String> {
    (0..count).map(|_| format!("w{}", random.usize(..choices))).collect()
}

#[test]
fn the_fast_path_finds_the_exact_top_with_and_without_a_filter() {
    let (world, endpoint, mut random) = (World::new(), Endpoint::start(), fastrand::Rng::with_seed(7));
    let memory = endpoint.open(&world, "a", "m");
    let line = |number: usize| {
        json!({"content": random_words(&mut random, 6, 60).join(" "), "metadata": {"odd": number % 2}})
            .to_string()
    };
    memory.import((0..2000).map(line).collect::<Vec<_>>().join("\n").as_bytes()).unwrap();
    for metadata in [json!({}), json!({"odd": 1})].iter().cycle().take(10) {
        let filter = Filter { metadata: object(metadata.clone()), ..Filter::default() };
        let query = Query {
            filter,
            min_similarity: Some(0.0),
            ..semantic(&random_words(&mut random, 4, 60).join(" "))
        };
        assert_eq!(contents(&memory, &query), contents(&memory, &Query { exact: true, ..query.clone() }));
    }
}

#[test]
fn the_top_experiences_are_the_top_of_a_full_ranking() {
    let (world, endpoint, mut random) = (World::new(), Endpoint::start(), fastrand::Rng::with_seed(7));
    let memory = endpoint.open(&world, "a", "m");
    let line = |_| {
        let (env_features, goal) =
            (random_words(&mut random, 3, 8), random_words(&mut random, 4, 30).join(" "));
        json!(Experience { env_features, goal, ..Experience::default() }).to_string()
    };
    memory.import((0..400).map(line).collect::<Vec<_>>().join("\n").as_bytes()).unwrap();
    for _ in 0..5 {
        let (env_features, goal) =
            (random_words(&mut random, 3, 8), random_words(&mut random, 4, 30).join(" "));
        let top = |top_k| {
            let settings = ExperienceSettings {
                top_k: Some(top_k),
                similarity_threshold: Some(0.0),
                ..ExperienceSettings::default()
            };
            let (env_features, goal) = (env_features.clone(), goal.clone());
            let query = ExperienceQuery {
                goal,
                env_features,
                settings,
                max_tokens: Some(1 << 20),
                ..ExperienceQuery::default()
            };
            memory.recall_experiences(&query).unwrap().hits
        };
        let all = top(400);
        assert_eq!((all.len(), &top(6)[..]), (400, &all[..6]));
    }
}
