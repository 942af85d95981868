"""Compare `praxis deps` with OSV's rules written on pypa/packaging.

usage: oracle.py PRAXIS ADVISORIES_ZIP

Every package in the zip is pinned at each bound of its ranges, and at the ends of its version lists.
"""

import json
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

Affected = dict[str, Any]


@cache
def parsed(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def ranges(affected: Affected) -> list[list[tuple[str, str]]]:
    kept = [one for one in affected.get("ranges", []) if one["type"] != "GIT"]
    return [[pair for event in one["events"] for pair in event.items() if pair[0] != "limit"] for one in kept]


def affects(affected: Affected, version: Version) -> bool:
    """Each `introduced` opens an interval, which the nearest end at or above it closes."""
    if version in map(parsed, affected.get("versions", [])):
        return True
    for events in ranges(affected):
        if any(parsed(text) is None for _, text in events):
            continue
        ends = [(Version(text), kind == "last_affected") for kind, text in events if kind != "introduced"]
        for start in (
            Version("0.dev0" if text == "0" else text) for kind, text in events if kind == "introduced"
        ):
            end = min((end for end in ends if end > (start, False)), default=None)
            if start <= version and (end is None or (version, False) < end):
                return True
    return False


def main(praxis: Path, archive: Path, scratch: Path) -> None:
    by_package: dict[str, list[tuple[str, Affected]]] = defaultdict(list)
    with zipfile.ZipFile(archive) as records:
        for record in (json.loads(records.read(name)) for name in records.namelist()):
            for affected in [] if record.get("withdrawn") else record.get("affected", []):
                by_package[canonicalize_name(affected["package"]["name"])].append((record["id"], affected))
    expected = {}
    for name, entries in by_package.items():
        texts = {text for _, affected in entries for events in ranges(affected) for _, text in events}
        texts |= {
            text for _, one in entries for text in one.get("versions", [])[:1] + one.get("versions", [])[-1:]
        }
        for version in {parsed(text) for text in texts} - {None}:
            if version and not version.local:
                expected[name, str(version)] = {id for id, affected in entries if affects(affected, version)}
    (scratch / "requirements.txt").write_text("".join(f"{name}=={version}\n" for name, version in expected))

    started = time.perf_counter()
    argv = [praxis.resolve(), "deps", "--json", "--advisories", archive.resolve()]
    report = json.loads(subprocess.run([str(word) for word in argv], cwd=scratch, capture_output=True).stdout)
    print(f"{len(expected)} pins, {report['cve_count']} findings, in {time.perf_counter() - started:.1f} s")
    found: dict[tuple[str, str], list[set[str]]] = defaultdict(list)
    for finding in report["findings"]:
        found[finding["package"], finding["version"]].append(set(finding["aliases"]))
    # Records that share an id are one finding: each record must be in one, and each must hold a record.
    wrong = [
        pin
        for pin, ids in expected.items()
        if not ids <= set().union(*found[pin]) or any(not group & ids for group in found[pin])
    ]
    print(f"pins that disagree: {len(wrong)} {wrong[:10]}; lines not read: {len(report['errors'])}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
