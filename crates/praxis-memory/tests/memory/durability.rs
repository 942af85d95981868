//! The database is the truth, and the index follows it.

use std::fs;
use std::path::{Path, PathBuf};

use praxis_memory::{Draft, Edit, Error, Filter, Query, SnapshotDraft};
use serde_json::json;

use crate::{World, contents, fill};

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[test]
fn a_damaged_index_is_rebuilt_even_under_a_running_reader() {
    let world = World::new();
    let running = world.project("a");
    fill(&running, 300);
    let damages: [fn(&Path); 4] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::write(path, "").unwrap(),
        |path| fs::write(path, &fs::read(path).unwrap()[..4000]).unwrap(),
        |path| {
            let mut bytes = fs::read(path).unwrap();
            bytes[1000..].fill(0xA5);
            fs::remove_file(path).and_then(|()| fs::write(path, bytes)).unwrap();
        },
    ];
    for damage in damages {
        for memory in [&running, &world.project("a")] {
            let files = files_in(&world.home().join("index"));
            assert_eq!(files.len(), 1);
            damage(&files[0]);
            assert_eq!(contents(memory, &Query::new("n17x"))[0], "filler n17x");
        }
    }
}

#[test]
fn an_index_of_another_history_is_not_believed() {
    let (world, other) = (World::new(), World::new());
    fill(&world.project("a"), 300);
    other.project("a").add(Draft::note("shifts every record by one")).unwrap();
    fill(&other.project("a"), 299);
    for file in files_in(&other.home().join("index")) {
        fs::copy(&file, world.home().join("index").join(file.file_name().unwrap())).unwrap();
    }
    assert_eq!(contents(&world.project("a"), &Query::new("n17x"))[0], "filler n17x");
}

#[test]
fn recall_spans_blocks() {
    let world = World::new();
    let memory = world.project("a");
    memory.add(Draft::note("first walrus")).unwrap();
    let database = rusqlite::Connection::open(world.home().join("store.db")).unwrap();
    for block in 1..20 {
        database.execute("UPDATE sqlite_sequence SET seq = ?", [(block << 14) - 200]).unwrap();
        memory.add(Draft::note(format!("seal b{block}"))).unwrap();
    }
    fill(&memory, 500);
    memory.add(Draft::note("last walrus")).unwrap();
    assert_eq!(contents(&memory, &Query::new("walrus")), ["last walrus", "first walrus"]);
    assert_eq!(memory.list(&Filter::default(), 1).unwrap().total_available, 521);
}

#[test]
fn a_store_from_a_newer_version_is_refused_and_left_alone() {
    let world = World::new();
    let running = world.project("a");
    let path = world.home().join("store.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    assert!(matches!(running.add(Draft::note("x")), Err(Error::NewerStore { found: 999, .. })));
    drop(running);
    let before = fs::read(&path).unwrap();
    assert!(world.open("a", json!({})).unwrap_err().to_string().contains("upgrade Praxis"));
    assert!(fs::read(&path).unwrap() == before);
}

#[test]
fn a_file_that_is_no_database_is_refused_and_left_alone() {
    let world = World::new();
    fs::create_dir(world.home()).unwrap();
    let (path, text) = (world.home().join("store.db"), "not a database ".repeat(100));
    fs::write(&path, &text).unwrap();
    assert!(world.open("a", json!({})).unwrap_err().to_string().contains("restore it from a backup"));
    assert_eq!(fs::read_to_string(&path).unwrap(), text);
}

#[test]
fn delete_leaves_no_byte_of_a_memory_in_any_file() {
    let world = World::new();
    let memory = world.project("a");
    let mut random = fastrand::Rng::with_seed(7);
    let marker = |number: usize| format!("private{number}end");
    let text = |number: usize, repeats: usize| format!("{} ", marker(number)).repeat(repeats);
    let ids: Vec<String> = (0..260)
        .map(|number| memory.add(Draft::note(text(number, random.usize(1..20)))).unwrap().record.id)
        .collect();
    // Records that grow and shrink make SQLite move them between pages.
    for _ in 0..400 {
        let number = random.usize(..ids.len());
        memory
            .update(
                &ids[number],
                Edit { content: Some(text(number, random.usize(1..80))), ..Edit::default() },
            )
            .unwrap();
    }
    let draft = SnapshotDraft { memory_ids: ids[..20].to_vec(), ..SnapshotDraft::default() };
    let snapshot = memory.create_snapshot(draft).unwrap().snapshot.id;
    assert_eq!(
        contents(&memory, &Query::new(marker(0))).first().map(|text| text.starts_with(&marker(0))),
        Some(true)
    );

    let doomed: Vec<usize> = (0..ids.len()).step_by(2).collect();
    for &number in &doomed {
        memory.delete(&ids[number]).unwrap();
    }
    assert_eq!(memory.snapshot(&snapshot).unwrap().memories.len(), 10);
    assert_eq!(files_in(&world.home().join("index")), Vec::<PathBuf>::new());
    for file in files_in(&world.home()) {
        let bytes = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        let left: Vec<_> = doomed.iter().filter(|&&number| bytes.contains(&marker(number))).collect();
        assert!(left.is_empty(), "{} still holds {left:?}", file.display());
    }
}
