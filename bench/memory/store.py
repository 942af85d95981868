"""A scratch store, reached as a user reaches it: through the command line and over MCP."""

import json
import os
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

Json = dict[str, Any]


class Store:
    """A home and a project in one folder."""

    def __init__(self, praxis: Path, folder: Path, home: str = "home") -> None:
        self.praxis = str(praxis.resolve())
        self.home = folder.resolve() / home
        self.project = folder.resolve() / "project"
        (self.project / ".praxis").mkdir(parents=True, exist_ok=True)
        self.env = os.environ | {"PRAXIS_HOME": str(self.home)}

    def run(self, *args: str, stdin: str = "") -> str:
        command = [self.praxis, *args]
        return subprocess.check_output(command, cwd=self.project, env=self.env, input=stdin, text=True)

    def load(self, memories: Iterable[Json]) -> int:
        """Import the memories, and return how many were new."""
        lines = "".join(json.dumps(memory) + "\n" for memory in memories)
        return int(json.loads(self.run("memory", "import", "-", "--json", stdin=lines))["imported"])


class Server:
    """`praxis serve`, with the time of its latest reply in `milliseconds`."""

    def __init__(self, store: Store) -> None:
        started = time.perf_counter()
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [store.praxis, "serve"], cwd=store.project, env=store.env, stdin=pipe, stdout=pipe, bufsize=-1
        )
        client = {"name": "bench", "version": "1"}
        self.request(
            "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        )
        self.milliseconds = (time.perf_counter() - started) * 1e3
        self.send({"method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def send(self, message: Json) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method: str, params: Json) -> Json:
        assert self.process.stdout
        started = time.perf_counter()
        self.send({"id": 1, "method": method, "params": params})
        line = self.process.stdout.readline()
        self.milliseconds = (time.perf_counter() - started) * 1e3
        if not line.endswith(b"\n"):
            raise BrokenPipeError("the server has gone")
        return dict(json.loads(line)["result"])

    def call(self, tool: str, /, **arguments: object) -> Json:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        reply: Json = json.loads(result["content"][0]["text"])
        if not reply["success"] or "notice" in reply:
            raise RuntimeError(f"{tool}: {reply.get('error') or reply['notice']}")
        return reply

    def search(self, query: str, **arguments: object) -> list[Json]:
        return list(self.call("search_memory", query=query, **arguments)["data"])

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e6
