"""A pytest plugin that notes what a suite really does, so that careless.py can aim at its gaps.

It shares nothing with the fleet's own checks, which the benchmark is to measure.
"""

import ast
import json
import os
import sys
from collections import defaultdict
from types import FrameType
from typing import Any

REPORT = "observed.json"
CALLS_MAX = 12

_TOP = os.getcwd() + "/"
_lines: dict[str, set[int]] = defaultdict(set)
# For each function, as PATH:LINE, its arguments and its answers. None is for what is no literal.
_calls: dict[str, dict[str | None, str | None]] = defaultdict(dict)
_failed: list[str] = []


def _literal(value: Any) -> str | None:
    def is_plain(it: Any, depth: int) -> bool:
        if type(it) in (tuple, list, dict):
            parts = list(it.items()) if isinstance(it, dict) else it
            return depth < 4 and len(it) < 20 and all(is_plain(p, depth + 1) for p in parts)
        return type(it) in (int, float, str, bytes, bool, type(None))

    try:
        is_literal = is_plain(value, 0) and ast.literal_eval(repr(value)) == value
        return repr(value) if is_literal else None
    except ValueError:
        return None


def _on_call(frame: FrameType, event: str, argument: Any) -> Any:
    code = frame.f_code
    if not code.co_filename.startswith(_TOP):
        return None
    path = code.co_filename.removeprefix(_TOP)
    calls, lines = _calls[f"{path}:{code.co_firstlineno}"], _lines[path]
    is_wanted = len(calls) <= CALLS_MAX and None not in calls
    names = code.co_varnames[: code.co_argcount]
    given = _literal(tuple(map(frame.f_locals.get, names))) if is_wanted else None

    def on_event(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            lines.add(frame.f_lineno)
        elif event == "return" and is_wanted:
            calls[given] = _literal(argument)
        return on_event

    return on_event


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed:
        _failed.append(report.nodeid)


def pytest_unconfigure() -> None:
    sys.settrace(None)
    calls = {
        place: answers
        for place, answers in _calls.items()
        if 0 < len(answers) <= CALLS_MAX and None not in answers and None not in answers.values()
    }
    lines = {path: sorted(numbers) for path, numbers in _lines.items()}
    with open(_TOP + REPORT, "w") as file:
        json.dump({"lines": lines, "calls": calls, "failed": _failed}, file)


def pytest_load_initial_conftests() -> None:
    sys.settrace(_on_call)
