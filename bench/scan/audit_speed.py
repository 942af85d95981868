"""Time `praxis audit` beside Ruff's security rules, on Django, on one of its files and on ten copies.

usage: audit_speed.py PRAXIS

Needs ruff on the path, and downloads Django. The two tools alternate, so that load falls on both.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main(praxis: Path, scratch: Path) -> None:
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "django==5.2"]
    subprocess.run([*install, "--target", scratch / "one"], check=True)
    for copy in range(10):
        shutil.copytree(scratch / "one/django", scratch / f"ten/{copy}/django")
    environment = os.environ | {"PRAXIS_HOME": str(scratch / "home")}

    def milliseconds(folder: str, *argv: str | Path) -> float:
        started = time.perf_counter()
        done = subprocess.run(argv, cwd=scratch / folder, env=environment, stdout=subprocess.DEVNULL)
        if done.returncode not in (0, 1):
            raise RuntimeError(f"{argv} exited {done.returncode}")
        return (time.perf_counter() - started) * 1e3

    for folder, path, runs in [
        ("one", "django", 15),
        ("one", "django/contrib/auth/views.py", 40),
        ("one", "django/db/models/query.py", 40),
        ("ten", ".", 5),
    ]:
        ruff = ("ruff", "check", "--select", "S", "--no-cache", path)
        pairs = [
            (milliseconds(folder, praxis, "audit", path), milliseconds(folder, *ruff)) for _ in range(runs)
        ]
        ours, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
        print(f"{folder}/{path:30} praxis {ours:7.1f} ms  ruff {theirs:6.1f} ms  {ours / theirs:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(folder))
