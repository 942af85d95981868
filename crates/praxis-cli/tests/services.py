"""Stand-ins on loopback for GitHub, OSV and MLflow, which refuse what the real ones refuse.

usage: services.py STATE_JSON [GITHUB_OPENAPI_JSON]

Prints its address, and serves until its input closes. `GET /state` gives the state as it is now,
and `POST /state` changes it. With GitHub's own description, requests must also fit its schemas.
"""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlparse

STATE = {"requests": [], "inline": [], "discussion": [], "metrics": {}, "limited": 0, "down": False}
STATE |= json.loads(Path(sys.argv[1]).read_text())
DESCRIPTION = json.loads(Path(sys.argv[2]).read_text()) if len(sys.argv) > 2 else {"paths": {}}
BOT = {"login": "github-actions[bot]", "type": "Bot"}


class Refusal(Exception):
    pass


def validate(method, path, body):
    for template, operations in DESCRIPTION["paths"].items():
        if body and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
            import jsonschema

            schema = operations[method.lower()]["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.validate(body, schema | {"components": DESCRIPTION.get("components", {})})
            STATE["validated"] = STATE.get("validated", 0) + 1


def lines_in_diff(path):
    patch = next((file.get("patch", "") for file in STATE["files"] if file["filename"] == path), "")
    hunks = re.findall(r"^@@ \S+ \+(\d+),(\d+)", patch, re.MULTILINE)
    return {line for start, count in hunks for line in range(int(start), int(start) + int(count))}


def add_comment(kind, comment):
    if not 0 < len(comment["body"]) <= 65_536:
        raise Refusal(422, "Body is too long")
    STATE[kind].append(comment | {"id": len(STATE[kind]) + 1, "user": BOT})


def github(method, path, query, body):
    validate(method, path, body)
    route = f"{method} {re.sub(r'^/repos/acme/shop/', '', path)}"
    lists = {
        "GET pulls/7/files": "files",
        "GET pulls/7/comments": "inline",
        "GET issues/7/comments": "discussion",
    }
    if route in lists:
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        items = STATE[lists[route]]
        link = {"Link": f'<{path}?page={page + 1}>; rel="next"'} if len(items) > size * page else {}
        return items[size * (page - 1) : size * page], link
    if route == "POST pulls/7/reviews":
        if body["event"] == "COMMENT" and not body.get("body"):
            raise Refusal(422, "A body is required")
        if any(comment["line"] not in lines_in_diff(comment["path"]) for comment in body["comments"]):
            raise Refusal(422, "Line could not be resolved")
        for comment in body["comments"]:
            add_comment("inline", comment)
    elif route == "POST issues/7/comments":
        add_comment("discussion", body)
    elif edit := re.fullmatch(r"PATCH (pulls|issues)/comments/(\d+)", route):
        comment = STATE["inline" if edit[1] == "pulls" else "discussion"][int(edit[2]) - 1]
        if comment["user"] != BOT:
            raise Refusal(403, "Not your comment")
        comment["body"] = body["body"]
    else:
        raise Refusal(403 if route == "GET /user" else 404, "Resource not accessible by integration")
    return {}, {}


def osv(path, body):
    if path.startswith("/v1/vulns/"):
        return next(record for record in STATE["records"] if path.endswith(record["id"]))
    if len(body["queries"]) > 1000:
        raise Refusal(400, "too many queries")
    results = []
    for query in body["queries"]:
        name, page = query["package"]["name"], int(query.get("page_token", 0))
        about = [one for one in STATE["records"] if one["affected"][0]["package"]["name"].lower() == name]
        result = {"vulns": [{"id": about[page]["id"], "modified": "2030"}]} if about else {}
        results.append(result | ({"next_page_token": str(page + 1)} if len(about) > page + 1 else {}))
    return {"results": results}


def mlflow(call, body):
    if call == "experiments/get-by-name":
        raise Refusal(404, "RESOURCE_DOES_NOT_EXIST")
    if call == "runs/log-batch" and body["run_id"] == "run of 1":
        STATE["metrics"] = {metric["key"]: metric["value"] for metric in body["metrics"]}
    return {"experiment_id": "1", "run": {"info": {"run_id": f"run of {body.get('experiment_id')}"}}}


class Handler(BaseHTTPRequestHandler):
    def answer(self, url, body):
        if url.path == "/state":
            STATE.update(body or {})
            return STATE, {}
        STATE["requests"].append(f"{self.command} {url.path}")
        if STATE["down"]:
            raise Refusal(400, "down")
        if url.path.startswith("/v1/"):
            return osv(url.path, body), {}
        if url.path.startswith("/api/2.0/mlflow/"):
            return mlflow(url.path.removeprefix("/api/2.0/mlflow/"), body), {}
        if self.headers["Authorization"] != "Bearer right" or not self.headers["User-Agent"]:
            raise Refusal(401, "Bad credentials")
        if STATE["limited"]:
            STATE["limited"] -= 1
            raise Refusal(403, "You have exceeded a secondary rate limit", {"Retry-After": "1"})
        return github(self.command, url.path, dict(parse_qsl(url.query)), body)

    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        try:
            status, (reply, headers) = 200, self.answer(urlparse(self.path), body)
        except Refusal as refusal:
            status, reply, headers = refusal.args[0], {"message": refusal.args[1]}, dict(*refusal.args[2:])
        content = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content), "Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"http://127.0.0.1:{server.server_port}", flush=True)
sys.stdin.read()
