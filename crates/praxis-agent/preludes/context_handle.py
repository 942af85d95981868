"""`ctx`: the documents, which the host searches and reads on request."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from re import Pattern
    from typing import Any

host: Callable[..., Any] = globals()["host"]


class Match(dict[str, object]):
    """A match, whose fields can be read as attributes too."""

    def __getattr__(self, name: str) -> object:
        if name not in self:
            raise AttributeError(f"a match has {', '.join(self)}, but no {name}")
        return self[name]


class Matches(list[object]):
    truncated = False

    def with_warning(self) -> Matches:
        """For a limit that the caller did not choose, and so may not expect."""
        import sys

        if self.truncated:
            print(f"[stopped at {len(self)} matches: pass max_results, or use ctx.count]", file=sys.stderr)
        return self


class ContextHandle:
    """All of the documents, or one of them. Offsets are in bytes, except in `peek`."""

    def __init__(self, index: int | None = None, entry: list[str] | None = None) -> None:
        self._index, self._entry = index, entry
        self._docs = [self] if entry else None

    def _ask(self, **request: object) -> Any:  # noqa: ANN401
        return host("ctx", self._index, request)

    def _only(self) -> list[str]:
        if len(self.docs) != 1:
            raise RuntimeError(f"ctx holds {len(self.docs)} documents; choose one from ctx.docs")
        return self.docs[0]._entry or []

    @property
    def docs(self) -> list[ContextHandle]:
        if self._docs is None:
            self._docs = [ContextHandle(*pair) for pair in enumerate(self._ask(list=None))]
        return self._docs

    @property
    def name(self) -> str:
        return self._only()[0]

    @property
    def path(self) -> str | None:
        return self._only()[1]

    @property
    def size(self) -> int:
        return int(self._ask(size=None))

    @property
    def size_mb(self) -> float:
        return self.size / 2**20

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<{self.name if len(self.docs) == 1 else f'{len(self.docs)} documents'}: {self.size} bytes>"

    def __iter__(self) -> Iterator[str]:
        return (line for _, line in self.iterate_lines())

    def __getitem__(self, key: slice | str) -> ContextHandle | str:
        if isinstance(key, slice):
            start, end, _ = key.indices(self.size)
            return self.read(start, max(0, end - start))
        return {doc.name: doc for doc in self.docs}[key]

    def count(self, pattern: str | Pattern[str] = "", ignore_case: bool = False, fixed: bool = False) -> int:
        return int(self._ask(count=syntax(pattern, ignore_case, fixed)))

    def grep(
        self,
        pattern: str | Pattern[str],
        max_results: int | None = None,
        ignore_case: bool = False,
        fixed: bool = False,
        context_chars: int | None = None,
    ) -> Matches:
        found = self._ask(grep=[*syntax(pattern, ignore_case, fixed), max_results, context_chars])
        matches = Matches(map(Match, found["matches"]))
        matches.truncated = found["truncated"]
        return matches.with_warning() if max_results is None else matches

    def search(self, pattern: str, max_results: int | None = None, ignore_case: bool = True) -> Matches:
        matches = self.grep(pattern, 10 if max_results is None else max_results, ignore_case, context_chars=0)
        found: list[Any] = matches
        matches[:] = [(match.start_byte, match.match_text) for match in found]
        return matches.with_warning() if max_results is None else matches

    def read(self, offset: int = 0, length: int | None = None) -> str:
        return str(self._ask(peek=["bytes", offset, 2**63 if length is None else offset + length])["text"])

    def peek(self, start_char: int, end_char: int) -> str:
        return str(self._ask(peek=["chars", start_char, end_char])["text"])

    def read_window(self, offset: int, radius: int = 500) -> str:
        start = max(0, offset - radius)
        return self.read(start, offset + radius - start)

    def snippet(self, offset: int, window: int = 500) -> str:
        return self.read_window(offset, window // 2)

    def head(self, n_bytes: int = 1000, n_lines: int | None = None) -> str:
        return self.read(0, n_bytes) if n_lines is None else self._ask(peek=["lines", 0, n_lines])["text"]

    def tail(self, n_bytes: int = 1000, n_lines: int | None = None) -> str:
        return self.read(max(0, self.size - n_bytes)) if n_lines is None else self._ask(tail=n_lines)["text"]

    def chunks(self, size: int = 100_000) -> Iterator[str]:
        for doc in self.docs:
            offset = 0
            while (chunk := doc._ask(chunk=[offset, size]))["text"]:
                yield chunk["text"]
                offset = chunk["end_byte"]

    def iterate_lines(self, start_line: int = 1) -> Iterator[tuple[int, str]]:
        for doc in self.docs:
            yield from (pair for pair in enumerate(lines_of(doc.chunks(1 << 20)), 1) if pair[0] >= start_line)


def syntax(pattern: str | Pattern[str], ignore_case: bool, fixed: bool) -> list[object]:
    if not isinstance(pattern, str):
        import re

        if not isinstance(pattern, re.Pattern) or not isinstance(pattern.pattern, str):
            raise TypeError(f"a pattern is a str, or one compiled by re, not {pattern!r}")
        ignore_case, fixed = ignore_case or bool(pattern.flags & re.IGNORECASE), False
        pattern = ("(?x)" if pattern.flags & re.VERBOSE else "") + pattern.pattern
    return [pattern, {"ignore_case": ignore_case, "fixed": fixed}]


def lines_of(chunks: Iterator[str]) -> Iterator[str]:
    unfinished: list[str] = []
    for chunk in chunks:
        unfinished.append(chunk)
        if "\n" in chunk:
            *lines, rest = "".join(unfinished).replace("\r\n", "\n").split("\n")
            unfinished = [rest]
            yield from lines
    if rest := "".join(unfinished):
        yield rest


exports = {"ctx": ContextHandle()}
