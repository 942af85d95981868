"""Measure import, recall and store at 100,000 memories, and recall at a million."""

import argparse
import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median, quantiles

from corpus import FEATURES, memories_and_queries, multiply, stored_vectors, turn_into_experiences
from peer import Peer
from store import Json, Server, Store

SIZE = 100_000
ROUNDS = 5
FILTERS: dict[str, Json] = {
    "no filter": {},
    "a category (25%)": {"category": "facts"},
    "a field (1%)": {"metadata_filter": {"team": 7}},
    "meaning alone": {"search_mode": "semantic"},
}
VARIANTS: dict[str, Callable[[Store], None]] = {
    "million": partial(multiply, factor=10),
    "experiences": turn_into_experiences,
}


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1e3


def report(name: str, times: list[float]) -> None:
    print(f"{name:44} median {median(times):7.2f} ms   p95 {quantiles(times, n=20)[-1]:7.2f} ms")


def round_trip(server: Server, tool: str, /, **arguments: object) -> float:
    server.call(tool, **arguments)
    return server.milliseconds


def warm(server: Server, queries: list[str], peer: Peer) -> None:
    """Take turns with the peer, so that both meet the same load."""
    ours: list[float] = []
    theirs: list[float] = []
    server.search(queries[0])
    for turn in range(ROUNDS):
        theirs += [timed(partial(peer.search, query)) for query in queries[turn::ROUNDS]]
        # The peer's threads spin for a moment after their last job.
        time.sleep(0.3)
        ours += [round_trip(server, "search_memory", query=query) for query in queries[turn::ROUNDS]]
    report("warm search_memory over MCP", ours)
    report("onnxruntime and flat FAISS, in process", theirs)
    print(f"{'speed-up':44} {median(theirs) / median(ours):.2f}x")


def agreement(server: Server, queries: list[str]) -> None:
    for name, arguments in FILTERS.items():
        shares, times = [], []
        for query in queries:
            search = partial(server.search, query, min_similarity=0, **arguments)
            exact, fast = ({memory["id"] for memory in search(exact=exact)} for exact in (True, False))
            shares.append(len(exact & fast) / len(exact))
            times.append(server.milliseconds)
        report(f"{name}: {mean(shares):.2%} of the exact top 10", times)


def experiences(server: Server, queries: list[str]) -> None:
    for name, features in (("three features", FEATURES[:3]), ("the goal alone", [])):
        recall = partial(round_trip, server, "recall_experiences", env_features=features)
        report(f"recall_experiences by {name}", [recall(goal=query) for query in queries])


def writes(server: Server, queries: list[str]) -> None:
    stores, searches, ids = [], [], []
    for query in queries[:300]:
        ids.append(server.call("store_memory", content=f"We evaluated this: {query}")["memory"]["id"])
        stores.append(server.milliseconds)
        searches.append(round_trip(server, "search_memory", query=query))
    report("store_memory", stores)
    report("search_memory just after a store", searches)
    print(f"{'server, peak resident':44} {server.peak_megabytes():.0f} MB")
    report("delete_memory", [round_trip(server, "delete_memory", id=added) for added in set(ids)])
    print(f"{'the search after it':44} {round_trip(server, 'search_memory', query='x'):.0f} ms")


def cold(store: Store, queries: list[str]) -> None:
    report("cold praxis recall", [timed(partial(store.run, "recall", "--", query)) for query in queries[:40]])
    starts = []
    for _ in range(40):
        with Server(store) as server:
            starts.append(server.milliseconds)
    report("serve, from start to first reply", starts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("praxis", type=Path)
    parser.add_argument("descriptions", type=Path, help="Debian's Translation-en, uncompressed")
    parser.add_argument("work", type=Path, help="a folder for the stores, which later runs use again")
    parser.add_argument("--variant", choices=VARIANTS, help="measure a store that is derived from the notes")
    args = parser.parse_args()
    memories, queries = memories_and_queries(args.descriptions, SIZE)
    store = Store(args.praxis, args.work)
    if not store.home.exists():
        seconds = timed(partial(store.load, memories)) / 1e3
        words = mean(len(memory["content"].split()) for memory in memories)
        print(f"imported {len(memories)} texts of about {words:.0f} words: {len(memories) / seconds:.0f}/s")
    if args.variant:
        original, store = store, Store(args.praxis, args.work, args.variant)
        if not store.home.exists():
            shutil.copytree(original.home, store.home)
            VARIANTS[args.variant](store)
    store.run("recall", queries[0])

    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    cold(store, queries)
    with Server(store) as server:
        warm(server, queries, Peer(stored_vectors(store)))
        agreement(server, queries[:200])
        if args.variant == "experiences":
            experiences(server, queries)
        writes(server, queries)


if __name__ == "__main__":
    main()
