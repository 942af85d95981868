"""Measure ranking and the relevance floor on labelled sets.

A set is a folder with corpus.jsonl ({id, text, time?, group?}) and queries.jsonl ({text, relevant, group?}).
A group is one conversation. It gets a store of its own, except as the target of another set's queries.
"""

import argparse
import json
import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

from store import Json, Server, Store

NO_FLOOR = {"min_similarity": 0}
SETTINGS: dict[str, Json] = {
    "hybrid": NO_FLOOR,
    "text": NO_FLOOR | {"search_mode": "text"},
    "semantic": NO_FLOOR | {"search_mode": "semantic"},
    "floor": {},
    "unasked": {"unasked": True},
}
FOREIGN_QUERIES = 400


def read(path: Path) -> list[Json]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@contextmanager
def serving(praxis: Path, documents: list[Json]) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(praxis, Path(scratch))
        store.load(
            {
                "content": d["text"],
                "metadata": {"doc": d["id"]},
                "created_at": d.get("time"),
                "thread": d.get("group"),
            }
            for d in documents
        )
        with Server(store) as server:
            yield server


def ndcg_and_recall(found: list[Json], relevant: set[str]) -> tuple[float, float]:
    ranks = [rank for rank, memory in enumerate(found) if memory["metadata"]["doc"] in relevant]
    best = sum(1 / math.log2(rank + 2) for rank in range(min(10, len(relevant))))
    return sum(1 / math.log2(rank + 2) for rank in ranks) / best, len(ranks) / len(relevant)


def own_queries(praxis: Path, folder: Path) -> dict[str, float]:
    corpus, queries = read(folder / "corpus.jsonl"), read(folder / "queries.jsonl")
    scores = defaultdict(list)
    for group in dict.fromkeys(query.get("group") for query in queries):
        with serving(praxis, [d for d in corpus if d.get("group") == group]) as server:
            for query in (q for q in queries if q.get("group") == group):
                for name, setting in SETTINGS.items():
                    found = server.search(query["text"], limit=10, max_tokens=20_000, **setting)
                    scores[name].append(ndcg_and_recall(found, set(query["relevant"])))
    recall = {name: mean(recall for _, recall in pairs) for name, pairs in scores.items()}
    ranking = {
        f"nDCG@10 {name}": mean(ndcg for ndcg, _ in scores[name]) for name in ("hybrid", "text", "semantic")
    }
    losses = {f"lost to {name}": recall["hybrid"] - recall[name] for name in ("floor", "unasked")}
    return ranking | {"recall@10": recall["hybrid"]} | losses


def foreign_queries(praxis: Path, folder: Path, others: list[Path]) -> dict[str, float]:
    """The share of the other sets' queries that get nothing from this set's corpus."""
    silences = defaultdict(list)
    with serving(praxis, read(folder / "corpus.jsonl")) as server:
        for other in others:
            queries = read(other / "queries.jsonl")
            sample = queries[:: max(1, len(queries) // FOREIGN_QUERIES)]
            for name in ("floor", "unasked"):
                silences[name].append(mean(not server.search(q["text"], **SETTINGS[name]) for q in sample))
    return {f"silent with {name}": mean(shares) for name, shares in silences.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("praxis", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    args = parser.parse_args()
    columns = [
        own_queries(args.praxis, folder)
        | foreign_queries(args.praxis, folder, [s for s in args.sets if s != folder])
        for folder in args.sets
    ]
    print(f"{'':20}", *(f"{folder.name:>12}" for folder in args.sets), f"{'mean':>12}")
    for measure in columns[0]:
        values = [column[measure] for column in columns]
        print(f"{measure:20}", *(f"{value:12.3f}" for value in [*values, mean(values)]))


if __name__ == "__main__":
    main()
