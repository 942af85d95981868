"""A scratch project, checked through the real binary."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any


class Project:
    def __init__(self, praxis: Path, home: Path, root: Path, files: dict[str, str]) -> None:
        self.praxis, self.root = praxis.resolve(), root
        self.env = os.environ | {"PRAXIS_HOME": str(home)}
        self.seconds = 0.0
        root.mkdir(parents=True, exist_ok=True)
        self.write(files)

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def replace(self, name: str, old: str, new: str) -> None:
        text = (self.root / name).read_text()
        if old not in text:
            raise ValueError(f"{name} does not hold {old!r}")
        self.write({name: text.replace(old, new, 1)})

    def shell(self, script: str) -> None:
        subprocess.run(script, shell=True, check=True, cwd=self.root, stdout=subprocess.DEVNULL)

    def commit(self) -> None:
        self.shell(
            "git init -q && git add -A && git -c user.name=bench -c user.email=b@example.com commit -qm all"
        )

    def check(self, command: str, *flags: str) -> dict[str, Any]:
        """Return the outcome, and keep how long it took in `seconds`."""
        started = time.perf_counter()
        argv = [str(self.praxis), "check", "--json", *flags, "--", command]
        done = subprocess.run(argv, cwd=self.root, env=self.env, capture_output=True, text=True)
        self.seconds = time.perf_counter() - started
        if done.returncode not in (0, 1):
            raise RuntimeError(f"{self.root}: {done.stderr[-2000:]}")
        outcome: dict[str, Any] = json.loads(done.stdout)
        return outcome
