"""The functions by which code asks a model, and ends a run. The host holds the keys."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

host: Callable[..., Any] = globals()["host"]


def llm_query(prompt: str) -> str:
    return llm_query_batched([prompt])[0]


def llm_query_batched(prompts: Iterable[str]) -> list[str]:
    if isinstance(prompts, str):
        raise TypeError("llm_query_batched takes a list of prompts")
    return list(host("llm_query_batched", list(prompts)))


def rlm_query(question: str, context: str | None = None) -> object:
    return host("rlm_query", question, context)


def final(value: object) -> None:
    host("FINAL", value)


exports = {
    "llm_query": llm_query,
    "llm_query_batched": llm_query_batched,
    "rlm_query": rlm_query,
    "FINAL": final,
}
