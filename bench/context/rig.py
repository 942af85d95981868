"""A scratch user of the binary, and a generated log."""

import json
import os
import random
import subprocess
from pathlib import Path
from typing import Any


class User:
    def __init__(self, praxis: str, scratch: Path) -> None:
        self.praxis, self.home, self.project = (
            str(Path(praxis).resolve()),
            scratch / "home",
            scratch / "project",
        )
        self.home.mkdir(exist_ok=True)
        self.project.mkdir(exist_ok=True)
        self.env = {**os.environ, "PRAXIS_HOME": str(self.home)}

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        pipe, command = subprocess.PIPE, [self.praxis, *arguments]
        return subprocess.Popen(command, cwd=self.project, env=self.env, stdin=pipe, stdout=pipe, text=True)

    def run(self, *arguments: str) -> str:
        return self.start(*arguments).communicate()[0]


class Mcp:
    def __init__(self, user: User) -> None:
        self.server = user.start("serve")
        client = {"name": "bench", "version": "1"}
        self.request(
            "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        )
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=self.server.stdin, flush=True)

    def request(self, method: str, params: dict[str, object]) -> dict[str, Any]:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(message), file=self.server.stdin, flush=True)
        assert self.server.stdout
        return dict(json.loads(self.server.stdout.readline()))

    def repl(self, **arguments: object) -> dict[str, Any]:
        reply = self.request("tools/call", {"name": "repl", "arguments": arguments})
        return dict(json.loads(reply["result"]["content"][0]["text"]))


def write_log(path: Path, gibibytes: int) -> int:
    """Repeats 16 MiB of seeded lines, and returns how many lines hold `ERROR`."""
    chance, lines, size = random.Random(1), [], 0
    while size < 16 << 20:
        level = chance.choices(["INFO", "DEBUG", "WARN", "ERROR"], [70, 20, 8, 2])[0]
        number = chance.randrange(10**6)
        messages = [
            f"GET /api/v2/items/{number} 200 in {number % 900} ms",
            f"cache miss for key session:{number:x}",
            f"upstream db{number % 9}.example.com Timeout after {number % 30} s",
            f"mail queued for user{number}@example.com",
        ]
        message = chance.choices(messages, [60, 34, 5, 1])[0]
        lines.append(
            f"2026-03-{1 + number % 28:02}T10:{number % 60:02}:07Z {level} [worker-{number % 16}] {message}\n"
        )
        size += len(lines[-1])
    block = "".join(lines).encode()
    with path.open("wb") as log:
        for _ in range(64 * gibibytes):
            log.write(block)
    return block.count(b"ERROR") * 64 * gibibytes
