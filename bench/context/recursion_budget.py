"""Measure `praxis ask` under a scripted model: memory and bytes sent on a large log, then budgets.

usage: recursion_budget.py PRAXIS [GIBIBYTES]

Linux only. Memory is the sampled peak of `RssAnon`, summed over the command and its descendants.
"""

import contextlib
import json
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from rig import User, write_log

CODE = {
    "count": "FINAL(ctx.count('ERROR'))",
    "map": "parts = [f'{n} ' + ctx.read(n * 3000, 3000) for n in range(200)]\n"
    "FINAL(llm_query_batched(parts) == [str(n) for n in range(200)])",
    "recurse": "FINAL(rlm_query('deeper'))",
    "deeper": "FINAL(rlm_query('map'))",
}
sent: list[int] = []


class Model(BaseHTTPRequestHandler):
    """Answers a question with its code, and any other prompt with its first word, after 50 ms."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        sent.append(len(body))
        word = next(one for one in json.loads(body)["messages"] if one["role"] == "user")["content"].split()[
            0
        ]
        text = f"```python\n{CODE[word]}\n```" if word in CODE else word
        usage = {"prompt_tokens": len(body) // 3, "completion_tokens": len(text) // 3 + 1}
        time.sleep(0.05)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": text}}], "usage": usage}).encode())

    def log_message(self, *_: object) -> None:
        pass


def anonymous_kib(process: str) -> int:
    with contextlib.suppress(OSError, IndexError):
        own = int(Path(f"/proc/{process}/status").read_text().split("RssAnon:")[1].split()[0])
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        return own + sum(map(anonymous_kib, children))
    return 0


def ask(user: User, question: str, dollars: float) -> None:
    (user.home / "config.yaml").write_text(f"ask: {{max_cost_usd: {dollars}, max_steps: 1}}")
    sent.clear()
    started, peak = time.perf_counter(), 0
    command = user.start("ask", question, "--context", "app.log", "--json")
    while command.poll() is None:
        peak = max(peak, anonymous_kib(str(command.pid)))
        time.sleep(0.01)
    report = json.loads(command.communicate()[0])
    print(
        f"{question}: answer {report['final_answer']} in {time.perf_counter() - started:.1f} s,",
        f"${report['budget_summary']['total_spent_usd']:.4f} of ${dollars},",
        f"{len(sent)} requests of {sum(sent)} bytes, {peak / 1024:.0f} MiB",
    )


def main(praxis: str, gibibytes: str = "10") -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    server.socket.listen(64)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        user = User(praxis, Path(scratch))
        models = [{"name": "scripted", "cost_per_1m_tokens": 1}]
        local = {"base_url": f"http://127.0.0.1:{server.server_port}", "models": models}
        (user.home / "models.yaml").write_text(json.dumps({"providers": {"local": local}}))
        print("lines with ERROR:", write_log(user.project / "app.log", int(gibibytes)))
        for question, dollars in [("count", 5), ("map", 5), ("map", 0.1), ("recurse", 5), ("recurse", 0.1)]:
            ask(user, question, dollars)


if __name__ == "__main__":
    main(*sys.argv[1:])
