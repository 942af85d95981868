"""Take HumanEvalPack's buggy and correct functions round the loop, then measure recall.

usage: pairs.py PRAXIS HUMANEVALPACK_PYTHON_JSONL

Needs pytest on the path. The data is from bigcode-project/octopack (MIT).
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from project import Project

Task = dict[str, str]

# Some of the bugs are endless loops, and one of those fills memory as it goes.
COMMAND = "ulimit -v 2000000; pytest -q"
FLAGS = ("--timeout", "8")


def files(task: Task, solution: str, module: str, padding: str) -> dict[str, str]:
    checks = task["test"].rstrip().removesuffix(f"check({task['entry_point']})")
    test = f"{padding}from {module} import *\n{checks}\n\n"
    test += f"def test_{module}():\n    check({task['entry_point']})\n"
    return {f"{module}.py": padding + task["prompt"] + task[solution], f"test_{module}.py": test}


def main(praxis: Path, data: Path, scratch: Path) -> None:
    tasks: list[Task] = [json.loads(line) for line in data.read_text().splitlines()]

    def each(work: Callable[[int], Any], numbers: range) -> list[Any]:
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(work, numbers))

    def learn(number: int) -> tuple[dict[str, Any] | None, float]:
        task = tasks[number]
        root = scratch / f"first{number}"
        project = Project(praxis, scratch / "all", root, files(task, "buggy_solution", "solution", ""))
        project.commit()
        failed = project.check(COMMAND, *FLAGS)["verdict"] == "failed"
        project.write(files(task, "canonical_solution", "solution", ""))
        outcome = project.check(COMMAND, *FLAGS)
        learned = outcome["learned"] if failed and outcome["verdict"] == "passed" else None
        if not learned or learned["status"] != "verified":
            print(f"{task['task_id']}: failed first: {failed}; then {outcome}", file=sys.stderr)
        return learned, project.seconds

    def recall(home: str, number: int) -> list[str]:
        moved = files(tasks[number], "buggy_solution", f"moved_{number}", "# Moved.\n" * (1 + number % 7))
        project = Project(praxis, scratch / home, scratch / f"{home}{number}", moved)
        return [lesson["id"] for lesson in project.check(COMMAND, *FLAGS)["lessons"]]

    # Every other task is learnt first, which gives the store for the half that is not.
    stored, held_out = range(0, len(tasks), 2), range(1, len(tasks), 2)
    results = dict(zip(stored, each(learn, stored), strict=True))
    subprocess.run(["cp", "-R", scratch / "all", scratch / "half"], check=True)
    results |= zip(held_out, each(learn, held_out), strict=True)
    lessons = {number: lesson for number, (lesson, _) in results.items() if lesson}
    verified = sum(lesson["status"] == "verified" for lesson in lessons.values())
    print(f"failed, then passed with a lesson: {len(lessons)} of {len(tasks)} ({verified} verified)")
    print(
        f"median time of the passing check: {statistics.median(time for _, time in results.values()):.1f} s"
    )

    recalled = each(lambda number: recall("all", number), range(len(tasks)))
    own = [number for number, lesson in lessons.items() if recalled[number][:1] == [lesson["id"]]]
    print(
        f"own lesson first: {len(own)} of {len(tasks)}; missed: {sorted(set(range(len(tasks))) - set(own))}"
    )
    strays = each(lambda number: recall("half", number), held_out)
    wrong = [number for number, ids in zip(held_out, strays, strict=True) if ids]
    print(f"a lesson for a bug that was never stored: {len(wrong)} of {len(held_out)} {wrong}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
