"""Writes down the calls that tests make, as scripts that make those calls again."""

from __future__ import annotations

from typing import Any


class Recorder:
    def __init__(self, config: dict[str, Any]) -> None:
        self._records: list[dict[str, Any]] = []

    def begin(self, test: str) -> None:
        self._test: str | None = test

    def end(self) -> None:
        self._test = None

    def records(self) -> list[dict[str, Any]]:
        return self._records

    def has_enough(self) -> bool:
        return False
