"""Put a bug into real packages, and take each round the loop with its own test suite.

usage: packages.py PRAXIS

Downloads each package and its dependencies into a scratch folder.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from project import Project


class Package(NamedTuple):
    name: str
    install: str
    command: str
    source: str
    right: str
    wrong: str
    comment: str


PACKAGES = [
    Package(
        "click 8.1.8",
        "python3 -m venv .venv && .venv/bin/pip download -q --no-deps --no-binary click click==8.1.8"
        " && tar xf click-*.gz --strip-components 1 && rm click-*.gz"
        " && .venv/bin/pip install -q -e . pytest==8.*",
        ".venv/bin/pytest -q",
        "src/click/types.py",
        "return bound + dir",
        "return bound - dir",
        "# An unrelated edit.\n",
    ),
    Package(
        "strsim 0.11.1",
        "cargo info -q strsim@0.11.1 && cp -R ${CARGO_HOME:-~/.cargo}/registry/src/*/strsim-0.11.1/. ."
        " && echo /target > .gitignore && cargo test -q",
        "cargo test",
        "src/lib.rs",
        "0.1 * prefix_length as f64",
        "0.2 * prefix_length as f64",
        "// An unrelated edit.\n",
    ),
    Package(
        "fast-json-stringify 6.0.1",
        "npm pack -s fast-json-stringify@6.0.1 && tar xf fast-*.tgz --strip-components 1 && rm fast-*.tgz"
        " && npm install -s --ignore-scripts && printf 'node_modules\\ncoverage' > .gitignore",
        "npm run test:unit",
        "lib/serializer.js",
        "this.parseInteger = Math.ceil",
        "this.parseInteger = Math.abs",
        "// An unrelated edit.\n",
    ),
]


def main(praxis: Path, scratch: Path) -> None:
    for number, package in enumerate(PACKAGES):
        project = Project(praxis, scratch / "home", scratch / str(number), {})
        project.shell(package.install)
        project.commit()
        passed = project.check(package.command)["verdict"]
        usual = project.seconds

        project.replace(package.source, package.right, package.wrong)
        failed = project.check(package.command)
        project.replace(package.source, package.wrong, package.right)
        project.write({package.source: (project.root / package.source).read_text() + package.comment})
        fixed = project.check(package.command)
        lesson, learning = fixed["learned"], project.seconds

        project.replace(package.source, package.right, package.wrong)
        recalled = [found["id"] for found in project.check(package.command)["lessons"]] == [lesson["id"]]
        print(
            f"{package.name}: {passed} in {usual:.1f} s; {failed['verdict']} {failed['counts']};"
            f" {fixed['verdict']} in {learning:.1f} s with a {lesson['status']} lesson;"
            f" only the fix kept: {package.comment not in lesson['diff']}; recalled: {recalled}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
