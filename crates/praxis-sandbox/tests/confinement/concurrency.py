"""Python's three kinds of concurrency, which a careless system call filter breaks."""

import asyncio
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor


def test_asyncio_is_woken_from_a_thread():
    assert asyncio.run(asyncio.to_thread(abs, -1)) == 1


def test_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(abs, [-1, -2])) == [1, 2]


def test_processes():
    for method in ("fork", "spawn"):
        with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
            assert list(pool.map(abs, [-1, -2])) == [1, 2]


def test_temporary_files(tmp_path):
    assert (tmp_path / "file").write_text("text") == 4
