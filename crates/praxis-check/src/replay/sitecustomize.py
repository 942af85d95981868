"""Makes a copy of a project import its own code.

An editable install points at the original folder, through a `.pth` file or a finder of its own.
Python imports this module at start-up, after it has read both.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

ORIGINAL = os.environ.get("PRAXIS_ORIGINAL", "")
COPY = os.environ.get("PRAXIS_COPY", "")


def relocated(path: str) -> str:
    """Return the copy's version of a path, unless that only links back to the original."""
    real = os.path.realpath(path)
    if not os.path.isabs(path) or not (real + os.sep).startswith(ORIGINAL + os.sep):
        return path
    moved = COPY + real[len(ORIGINAL) :]
    return path if os.path.realpath(moved) == real else moved


class Relocator:
    """Stands in for an editable install's finder, and moves what that finds."""

    def __init__(self, finder: object) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> object:
        return getattr(self.finder, name)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        find = getattr(self.finder, "find_spec", None)
        spec: ModuleSpec | None = find(name, path, target) if find else None
        if spec is None or not spec.origin or relocated(spec.origin) == spec.origin:
            return spec
        moved = relocated(spec.origin)
        return spec_from_file_location(name, moved) if os.path.exists(moved) else None


def run_shadowed() -> None:
    """Run the `sitecustomize` that Python would have found without this one."""
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec(__name__, [entry for entry in sys.path if entry != here])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if ORIGINAL and COPY:
    sys.path[:] = [relocated(entry) for entry in sys.path]
    sys.meta_path[:] = [
        Relocator(finder) if "edit" in finder.__module__ else finder for finder in sys.meta_path
    ]
run_shadowed()
