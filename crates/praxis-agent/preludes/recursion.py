"""The functions by which code asks a model, and ends a run. The host holds the keys."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

host: Callable[..., Any] = globals()["host"]
plain: Callable[[object], object] = globals()["plain"]


def llm_query(prompt: str) -> str:
    return llm_query_batched([prompt])[0]


def llm_query_batched(prompts: Iterable[str]) -> list[str]:
    if isinstance(prompts, str):
        raise TypeError("llm_query_batched takes a list of prompts")
    return list(host("llm_query_batched", list(prompts)))


def rlm_query(question: str, context: str | None = None) -> object:
    import json

    return json.loads(host("rlm_query", question, context)["json"])


def with_plain_keys(value: object) -> object:
    """JSON has no key for a tuple or a date, and tallies often do."""
    if isinstance(value, dict):
        return {
            key if isinstance(key, (str, int, float, type(None))) else str(key): with_plain_keys(item)
            for key, item in value.items()
        }
    return list(map(with_plain_keys, value)) if isinstance(value, (list, tuple)) else value


def final(value: object) -> None:
    """Sends the value exactly, and in a form whose numbers every reader of JSON can hold."""
    import json

    exact = json.dumps(
        with_plain_keys(value), default=lambda other: with_plain_keys(plain(other)), ensure_ascii=False
    )
    portable = json.loads(exact, parse_constant=str, parse_int=lambda n: int(n) if len(n) < 19 else n)
    host("FINAL", {"json": exact, "value": portable})


exports = {
    "llm_query": llm_query,
    "llm_query_batched": llm_query_batched,
    "rlm_query": rlm_query,
    "FINAL": final,
}
