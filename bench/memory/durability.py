"""Kill eight writers at random, with the real model loaded, and count the writes that are lost."""

import argparse
import itertools
import json
import random
import sqlite3
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from store import Server, Store

WRITERS = 8
KILLS_EACH = 25
LONGEST_LIFE_SECONDS = 1.0


def write_until_killed(store: Store, writer: int) -> list[str]:
    """Return the texts whose writes were acknowledged."""
    chance, acknowledged = random.Random(writer), []
    for life in range(KILLS_EACH):
        with Server(store) as server, suppress(BrokenPipeError):
            threading.Timer(chance.uniform(0, LONGEST_LIFE_SECONDS), server.process.kill).start()
            for number in itertools.count():
                text = f"note w{writer}x{life}x{number}"
                server.call("store_memory", content=text)
                acknowledged.append(text)
                # Searching rebuilds index files, so some kills land in the middle of that.
                if number % 10 == 9:
                    server.search(text)
    return acknowledged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("praxis", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(parser.parse_args().praxis, Path(scratch))
        with ThreadPoolExecutor(WRITERS) as pool:
            written = list(itertools.chain(*pool.map(partial(write_until_killed, store), range(WRITERS))))
        kept = {json.loads(line)["content"] for line in store.run("memory", "export").splitlines()}
        lost = sum(text not in kept for text in written)
        with Server(store) as server:
            unfound = sum(not server.search(text.split()[1], search_mode="phrase") for text in written)
        with closing(sqlite3.connect(store.home / "store.db")) as db:
            (integrity,) = db.execute("PRAGMA integrity_check").fetchone()
    print(f"{WRITERS * KILLS_EACH} kills, {len(written)} acknowledged writes")
    print(f"{lost} lost, {unfound} not found by search, database integrity {integrity}")
    sys.exit(bool(lost or unfound or integrity != "ok"))


if __name__ == "__main__":
    main()
