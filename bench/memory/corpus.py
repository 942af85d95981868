"""Real text for the speed benchmark, from Debian's package descriptions (a Translation-en file)."""

# The benchmark's own packages need not be installed for a type check.
# mypy: disable-error-code="import-not-found, import-untyped"

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from store import Json, Store

QUERIES = 500
CATEGORIES = ["facts", "decisions", "patterns", "workflows"]
TEAMS = 100
FEATURES = [f"feature{number}" for number in range(50)]
LONGEST_PARAGRAPH = 300
DIMENSIONS = 384
STORED_VECTOR = np.dtype([("scale", "<f4"), ("values", "i1", DIMENSIONS)])
# Leaves a copy at a cosine of about 0.9 from its original.
NOISE = 0.025


def memories_and_queries(descriptions: Path, count: int) -> tuple[list[Json], list[str]]:
    """Summaries and short paragraphs, and as queries the summaries of packages that are left out."""
    stanzas = descriptions.read_text(encoding="utf-8").strip().split("\n\n")
    random.Random(1).shuffle(stanzas)
    summaries, paragraphs = [], []
    for stanza in stanzas:
        name = stanza.partition("\n")[0].removeprefix("Package: ")
        summary, _, body = stanza.partition("Description-en: ")[2].partition("\n")
        summaries.append((name, summary))
        paragraphs += [" ".join(paragraph.split()) for paragraph in body.split("\n .\n")]
    texts = [f"{name}: {summary}" for name, summary in summaries[QUERIES:]]
    texts += [paragraph for paragraph in paragraphs if 0 < len(paragraph) <= LONGEST_PARAGRAPH]
    texts = list(dict.fromkeys(texts))[:count]
    random.Random(2).shuffle(texts)
    memories: list[Json] = [
        {"content": text, "category": CATEGORIES[at % len(CATEGORIES)], "metadata": {"team": at % TEAMS}}
        for at, text in enumerate(texts)
    ]
    return memories, [summary for _, summary in summaries[:QUERIES]]


def stored_vectors(store: Store) -> NDArray[np.float32]:
    """The vector of each memory's first passage."""
    with closing(sqlite3.connect(store.home / "store.db")) as db:
        rows = db.execute("SELECT substr(passages, 1, ?) FROM vectors ORDER BY seq", [STORED_VECTOR.itemsize])
        stored = np.frombuffer(b"".join(blob for (blob,) in rows), STORED_VECTOR)
    return np.asarray(stored["values"] * stored["scale"][:, None], np.float32)


def multiply(store: Store, factor: int) -> None:
    """Add perturbed copies straight to the database, since embedding a million texts takes too long."""
    originals, noise = stored_vectors(store), np.random.default_rng(1)
    count = len(originals)
    with closing(sqlite3.connect(store.home / "store.db")) as db, db:
        (last,) = db.execute("SELECT max(seq) FROM changes").fetchone()
        for copy in range(1, factor):
            offset = last + (copy - 1) * count
            db.execute(
                """INSERT INTO records (seq, id, project, kind, identity, category, created_at,
                                        citations, metadata, content, detail, keys)
                   SELECT seq + :offset, id || :copy, project, kind, randomblob(16), category, created_at,
                          citations, metadata, content || ' v' || :copy, detail, keys
                   FROM records WHERE seq <= :count""",
                {"offset": offset, "copy": copy, "count": count},
            )
            vectors = originals + noise.normal(0, NOISE, originals.shape)
            stored = np.empty(count, STORED_VECTOR)
            stored["values"] = np.round(vectors / np.abs(vectors).max(axis=1, keepdims=True) * 127)
            stored["scale"] = 1 / np.linalg.norm(stored["values"], axis=1)
            db.executemany(
                "INSERT INTO vectors SELECT ?, space, ? FROM spaces",
                ((offset + at + 1, row.tobytes()) for at, row in enumerate(stored)),
            )


def turn_into_experiences(store: Store) -> None:
    """Make each note the goal of an experience. It keeps its vector, since only a goal is embedded."""
    with closing(sqlite3.connect(store.home / "store.db")) as db, db:
        chance, notes = random.Random(1), db.execute("SELECT seq, content FROM records").fetchall()
        for seq, goal in notes:
            action, result = (chance.choice(notes)[1][:100] for _ in range(2))
            features, success = chance.sample(FEATURES, 3), chance.random() < 0.8
            detail = {
                "env_features": features,
                "goal": goal,
                "action": action,
                "result": result,
                "success": success,
            }
            db.execute(
                """UPDATE records SET kind = 'experience', identity = randomblob(16), content = ?, detail = ?
                   WHERE seq = ?""",
                [f"{goal}\nAction: {action}\nResult: {result}", json.dumps(detail), seq],
            )
