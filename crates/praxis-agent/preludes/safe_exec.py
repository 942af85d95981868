"""The `safe_exec` profile. It catches slips early; the sandbox is what stops an attack."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

host: Callable[..., Any] = globals()["host"]


def refuse_import(*_: object) -> None:
    raise ImportError("import statements are not allowed in safe_exec")


def allowed() -> dict[str, object]:
    import builtins

    return {name: getattr(builtins, name) for name in ["__build_class__", *host("allowed_builtins")]}


exports = {"__builtins__": {**allowed(), "__import__": refuse_import}}
