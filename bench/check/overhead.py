"""Time what a passing `praxis check` adds to its command, in a repository of 5,000 files.

usage: overhead.py PRAXIS [FILES]

Needs pytest on the path. Bare and checked runs alternate, so that load falls on both alike.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from project import Project

RUNS = 40


def main(praxis: Path, count: int, scratch: Path) -> None:
    files = {f"src/p{n // 100}/q{n // 10 % 10}/m{n}.py": f"VALUE = {n}\n" * 200 for n in range(count)}
    files |= {"test_one.py": "def test_one():\n    assert 1\n", ".gitignore": "__pycache__/\n"}
    project = Project(praxis, scratch / "home", scratch / "project", files)
    project.commit()
    project.shell(f"{sys.executable} -m compileall -q src")

    def milliseconds(argv: list[str]) -> float:
        started = time.perf_counter()
        subprocess.run(argv, cwd=project.root, env=project.env, check=True, stdout=subprocess.DEVNULL)
        return (time.perf_counter() - started) * 1e3

    project.check("false")
    print(f"first failure, with its snapshot: {project.seconds * 1e3:.0f} ms")
    project.check("false")
    print(f"a later failure: {project.seconds * 1e3:.0f} ms")
    for backend in ("bubblewrap", "landlock"):
        (scratch / "home/config.yaml").write_text(f"sandbox:\n  backend: {backend}\n")
        for command in (["true"], ["pytest", "-q", "test_one.py"]):
            checked = [str(project.praxis), "check", "--", *command]
            pairs = [(milliseconds(command), milliseconds(checked)) for _ in range(RUNS)]
            bare = statistics.median(bare for bare, _ in pairs)
            added = statistics.median(ours - bare for bare, ours in pairs)
            print(f"{backend:10} {command[0]:6} bare {bare:4.0f} ms, added {added:3.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 5000, Path(folder))
