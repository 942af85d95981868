//! Recall with the real default model, which is downloaded once.

use std::collections::BTreeSet;

use praxis_memory::{Draft, Experience, ExperienceQuery, ExperienceSettings, Memory, Mode, Preset, Query};
use serde_json::json;

use crate::{World, contents, notes};

const NOTES: [&str; 5] = [
    "We chose PostgreSQL because we need transactions",
    "The CI pipeline times out when the cache is cold",
    "Users sign in through OAuth with short-lived tokens",
    "数据库每天凌晨备份",
    "前端使用暗色主题",
];

fn with_model(world: &World) -> Memory {
    world.open("a", json!({})).unwrap()
}

fn experience(features: &[&str], goal: &str, success: bool) -> Draft {
    let env_features = features.iter().map(ToString::to_string).collect();
    Draft::experience(&Experience {
        env_features,
        goal: goal.into(),
        action: "acted".into(),
        result: "ended".into(),
        success,
    })
}

#[test]
fn meaning_finds_what_shares_no_word_and_the_floor_drops_the_rest() {
    let world = World::new();
    let memory = notes(with_model(&world), &NOTES);
    let search = |text, mode| contents(&memory, &Query { mode, ..Query::new(text) });
    for mode in [Mode::Hybrid, Mode::Semantic] {
        assert_eq!(search("which database do we use?", mode), [NOTES[0]]);
        assert_eq!(search("how does login authentication work", mode), [NOTES[2]]);
        assert!(search("a recipe for banana bread", mode).is_empty());
    }
    assert!(search("which database?", Mode::Text).is_empty());
    assert_eq!(search("备份", Mode::Hybrid), [NOTES[3]]);
    assert!(search("天气预报", Mode::Hybrid).is_empty());
    assert_eq!(
        contents(&memory, &Query { min_similarity: Some(0.0), ..Query::new("banana bread") }).len(),
        NOTES.len()
    );
}

#[test]
fn what_was_stored_unembedded_is_embedded_by_a_recall() {
    let world = World::new();
    let memory = with_model(&world);
    memory.add_unembedded(Draft::note(NOTES[0])).unwrap();
    assert_eq!(contents(&memory, &Query::new("which database do we use?")), [NOTES[0]]);
    assert_eq!(memory.reindex(false).unwrap().embedded, 0);
}

#[test]
fn a_long_text_is_found_by_the_meaning_of_its_end() {
    let world = World::new();
    let ending = "Our puppy chewed the sofa, so the vet suggested more walks and a rubber bone. ".repeat(4);
    let text = "The quarterly budget was approved by the board. ".repeat(120) + &ending;
    let memory = notes(with_model(&world), &[&text, NOTES[0], NOTES[1]]);
    assert!(contents(&memory, &Query::new("dog destroys furniture")) == [text]);
}

#[test]
fn experiences_are_ranked_by_features_and_goal_together() {
    let world = World::new();
    let memory = with_model(&world);
    let goal = "speed up the slow orders report";
    memory.add(experience(&["ruby"], goal, true)).unwrap();
    memory.add(experience(&["Python", "postgres"], "make a sluggish query faster", true)).unwrap();
    memory.add(experience(&["python"], "speed up the orders report with a cache", false)).unwrap();
    memory.add(experience(&["css"], "centre a button", true)).unwrap();
    let recall = |features: &[&str], settings| {
        let env_features = features.iter().map(ToString::to_string).collect();
        let query =
            ExperienceQuery { goal: goal.into(), env_features, settings, ..ExperienceQuery::default() };
        let hits = memory.recall_experiences(&query).unwrap().hits;
        hits.iter().map(|hit| (hit.record.features(), hit.score)).collect::<Vec<_>>()
    };
    let sizes = |hits: &[(BTreeSet<String>, f64)]| {
        hits.iter().map(|(features, _)| features.len()).collect::<Vec<_>>()
    };

    // The same goal is recalled although it shares no feature, and so scores only its weight of 0.4.
    let usual = recall(&["python", "postgres"], ExperienceSettings::default());
    assert_eq!(sizes(&usual), [2, 1, 1]);
    assert!(usual[2].0.contains("ruby") && (usual[2].1 - 0.4).abs() < 0.001);

    let by_goal = recall(&[], ExperienceSettings::default());
    assert!(by_goal[0].0.contains("ruby") && by_goal[0].1 > 0.999);
    let scraping = ExperienceSettings { preset: Some(Preset::WebScraping), ..ExperienceSettings::default() };
    assert_eq!(sizes(&recall(&["python", "postgres"], scraping)), [2]);
}

#[test]
fn a_result_past_the_size_limit_is_refused() {
    let world = World::new();
    let memory = world.open("a", json!({"experiences": {"result_size_limit": 4}})).unwrap();
    let message = memory.add(experience(&[], "goal", true)).unwrap_err().to_string();
    assert!(message.contains("result_size_limit"), "{message}");
}
