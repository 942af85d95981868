"""Time counting against ripgrep, then a REPL's start and a warm call.

usage: counting.py PRAXIS RIPGREP [LOG]

Without a log, 1 GiB is generated. The three ways of counting take turns, so that load falls on all alike.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rig import Mcp, User, write_log


def medians(runs: int, *jobs: Callable[[], object]) -> list[float]:
    """In milliseconds."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(runs):
        for job, taken in zip(jobs, times, strict=True):
            started = time.perf_counter()
            job()
            taken.append(1000 * (time.perf_counter() - started))
    return [statistics.median(taken) for taken in times]


def count(user: User, mcp: Mcp, ripgrep: str, log: str, pattern: str, flags: list[str]) -> None:
    handle, code = mcp.repl(context=log)["handle"], f"ctx.count({pattern!r}, {bool(flags)})"
    jobs: list[Callable[[], str]] = [
        lambda: subprocess.check_output([ripgrep, "-c", *flags, pattern, log], text=True),
        lambda: user.run("context", "grep", "--count", *flags, pattern, log),
        lambda: mcp.repl(handle=handle, code=code)["output"],
    ]
    assert len({job() for job in jobs}) == 1, "the counts differ"
    theirs, cli, repl = medians(5, *jobs)
    print(f"{pattern} {flags}: ripgrep {theirs:.0f} ms, CLI {cli / theirs:.2f}x, REPL {repl / theirs:.2f}x")


def latency(user: User, mcp: Mcp, language: str) -> None:
    handle = mcp.repl(language=language)["handle"]
    [warm] = medians(1000, lambda: mcp.repl(handle=handle, code="1 + 1"))
    start, command = medians(
        20,
        lambda: mcp.repl(language=language, code="1 + 1", close=True),
        lambda: user.run("exec", "--lang", language, "-c", "1 + 1"),
    )
    print(f"{language}: start, run and close {start:.1f} ms; exec {command:.1f} ms; warm call {warm:.3f} ms")


def main(praxis: str, ripgrep: str, given: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        user = User(praxis, Path(scratch))
        log, mcp = Path(given or user.project / "app.log").resolve(), Mcp(user)
        if not given:
            write_log(log, 1)
        for pattern, flags in [("ERROR", []), ("timeout", ["-i"]), (r"\w+@\w+\.com", [])]:
            count(user, mcp, ripgrep, str(log), pattern, flags)
        for language in ["python", "javascript"]:
            latency(user, mcp, language)
        mcp.server.communicate()
    print(f"load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
