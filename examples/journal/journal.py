"""Keeps a log of events, one JSON line for each."""

from datetime import date
from json import dumps


class Journal:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def record(self, event: str, day: date) -> None:
        self.lines.append(dumps([day, event]))
