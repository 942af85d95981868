"""Score `praxis audit` on the OWASP Benchmark for Python, by its findings of MEDIUM and above.

usage: owasp.py PRAXIS BENCHMARK_CHECKOUT

A category's score is its true positive rate less its false positive rate.
"""

import csv
import json
import statistics
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path


def main(praxis: Path, benchmark: Path) -> None:
    audit = subprocess.run([praxis.resolve(), "audit", "--json"], cwd=benchmark, capture_output=True)
    findings = [one for one in json.loads(audit.stdout)["findings"] if one["severity"] not in ("LOW", "INFO")]
    flagged = {(Path(one["file"]).stem, one["cwe"]) for one in findings}
    counts: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    rows = csv.reader(next(benchmark.glob("expectedresults*.csv")).read_text().splitlines()[1:])
    for name, category, real, cwe, *_ in rows:
        counts[category][real == "true", (name, f"CWE-{cwe}") in flagged] += 1
    rates = []
    for category, count in sorted(counts.items()):
        found, false = (
            count[real, True] / (count[real, True] + count[real, False]) for real in (True, False)
        )
        rates.append((found, false))
        print(f"{category:16} true {found:.3f}  false {false:.3f}")
    found, false = (statistics.mean(column) for column in zip(*rates, strict=True))
    print(f"{'mean':16} true {found:.3f}  false {false:.3f}  score {found - false:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
