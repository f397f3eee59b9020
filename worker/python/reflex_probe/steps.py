"""Sees which changed functions a script enters, and by what route it goes through them."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from reflex_probe import operands, surroundings

# A library may make many calls of its own before it comes to the changed function.
_CALLS_PER_STEP = 10
_READINGS_MAX = 6


class Tracer:
    """It stops after a number of events, so that a long call runs at its full speed."""

    def __init__(self, config: dict[str, Any]) -> None:
        self._top = config["top"]
        self._spans = config["functions"]  # For each path: [first line, last line, key]
        self._read = config["read"]  # For each key and line: the names that a statement reads
        self._keys: dict[tuple[str, int], str | None] = {}
        self.clear()

    def clear(self) -> None:
        self._steps: dict[str, set[tuple[int, int]]] = {}
        self._raised_at: set[tuple[str, int]] = set()
        self._operands: list[list[Any]] = []

    def begin(self, events_max: int) -> None:
        self._steps_left, self._calls_left = events_max, events_max * _CALLS_PER_STEP
        sys.settrace(self._on_call if events_max else None)

    def _key_of(self, file: str, line: int) -> str | None:
        spans = self._spans.get(surroundings.path_in(self._top, file), ())
        return next((key for first, last, key in spans if first <= line <= last), None)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        place = (code.co_filename, code.co_firstlineno)
        if place not in self._keys:
            self._keys[place] = self._key_of(*place)
        key = self._keys[place]
        self._calls_left -= 1
        if self._calls_left < 0:
            sys.settrace(None)
        return None if key is None else self._follow(key)

    def _follow(self, key: str) -> Any:
        steps, previous = self._steps.setdefault(key, set()), 0
        read = self._read.get(key, {})

        def on_step(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal previous
            if event == "line":
                line = frame.f_lineno
                is_new = (previous, line) not in steps
                if is_new and str(line) in read and len(self._operands) < _READINGS_MAX:
                    self._operands.append(operands.read(frame, read[str(line)]))
                steps.add((previous, line))
                previous = line
                self._steps_left -= 1
                if self._steps_left < 0:
                    frame.f_trace_lines = False
            elif event == "exception":
                self._raised_at.add((key, frame.f_lineno))
            return on_step

        return on_step

    def report(self) -> dict[str, Any]:
        return {
            "ran": {key: list({it[1] for it in steps}) for key, steps in self._steps.items()},
            "route": hash(tuple(frozenset(it) for it in self._steps.values())),
            "raised_at": list(self._raised_at),
            "operands": [it for each in self._operands for it in each],
        }
