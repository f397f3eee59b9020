"""Runs scripts against one side's code, in forks of a server (reflex_probe/server.py)."""

import ast
import json
import os
import socket
import time
from typing import TYPE_CHECKING, Any

import reflex_probe
from reflex_cell.evidence import Budget, Side, change, syntax
from reflex_cell.evidence.calls import answers
from reflex_cell.evidence.calls.answers import Answer
from reflex_cell.evidence.subject import Process
from reflex_probe.description import DRAWN_MAX
from reflex_probe.server import STOP

if TYPE_CHECKING:
    from reflex_cell.evidence.case import Case

LIMIT_S = 0.05
_REPLY_BYTES_MAX = 64 << 20
_GRACE_S = 0.2
_STARTS_MAX = 3
_NAMES_MAX = 8
_NOW = time.time()


def _header_lines(statement: ast.AST) -> range:
    """Returns the lines of a statement, without those of its block."""
    first = change.line_of(statement)
    block = getattr(statement, "body", None) or getattr(statement, "cases", None)
    last = change.line_of(block[0]) - 1 if block else getattr(statement, "end_lineno")
    return range(first, max(first, last) + 1)


def _names_read(case: "Case", side: Side) -> dict[str, dict[str, list[str]]]:
    """Returns what each changed statement reads, by its function's key and its line."""
    found: dict[str, dict[str, list[str]]] = {}
    for module in case.modules:
        for statement, name in module.statements[side]:
            lines = found.setdefault(f"{module.file.path}::{name}", {})
            lines[str(change.line_of(statement))] = syntax.dotted_names(statement)[:_NAMES_MAX]
    return found


def _read_reply(channel: socket.socket, data: bytearray, budget: Budget) -> None:
    while data != b"\n" and not data.endswith(b"\n\n"):
        data += reflex_probe.read_some(channel, _REPLY_BYTES_MAX, budget)
        if len(data) > _REPLY_BYTES_MAX:
            raise EOFError("the reply is too long")


class Caller:
    """The server starts when it is first needed. These options make one that is a little unlike
    its side:

    seed       what the clock and the random numbers follow from while it imports
    sources    the source that it imports in place of a file's own, by the file's path
    reordered  the paths of the files whose sets iterate in another order
    """

    def __init__(self, case: "Case", side: Side, **options: Any) -> None:
        self._subject, self._side = case.subject, side
        self._process: Process | None = None
        self._starts_left = _STARTS_MAX
        self._statements: dict[str, dict[int, int]] = {}
        spans: dict[str, list[Any]] = {}
        for module in case.modules:
            self._statements[module.file.path] = {
                line: change.line_of(statement)
                for statement, _ in module.statements[side]
                for line in _header_lines(statement)
            }
            spans[module.file.path] = [
                (*syntax.span_of(definition), function.key)
                for function in module.functions
                for definition in (function.old if side == "old" else function.new)
            ]
        top = os.path.realpath(case.subject.top(side))
        self._config: dict[str, Any] = {"top": top, "functions": spans, "now": _NOW}
        other: Side = "new" if side == "old" or not case.subject.has_old else "old"
        self._config["tops"] = [top, os.path.realpath(case.subject.top(other))]
        self._config["read"] = _names_read(case, side)
        # What a reflex prints is its log, and no part of its answer.
        self._config["sees_printed"] = not case.subject.is_reflex
        self._config |= {"seed": 0, "sources": {}, "reordered": [], **options}

    def start(self) -> None:
        if not self._process and self._starts_left:
            self._starts_left -= 1
            entry = "reflex_probe.server:serve"
            self._process = self._subject.start(self._side, entry, self._config)

    def end(self) -> None:
        if self._process:
            self._process.end()
        self._process = None

    def send(
        self,
        scripts: list[str],
        budget: Budget,
        fresh: bool = False,
        limit_s: float = LIMIT_S,
        *,
        seeds: list[int] | None = None,
        events_max: int = 2000,
        items_max: int = DRAWN_MAX,
        forks_max: int = 1000,
    ) -> bool:
        """Begins a run, and tells whether it did. receive() must follow.

        limit_s     the CPU time that each script may take, and the time for which it may block
        seeds       for each script, what its clock and its random numbers follow from
        events_max  for how many steps each script is traced; with 0 it runs at its full speed
        items_max   how many items are drawn from a result that is an iterator
        forks_max   after how many forks the rest of a batch is `not_run`
        """
        if not scripts or not budget.left:
            return False
        self.start()
        request = {
            "scripts": scripts,
            "seeds": seeds or [0] * len(scripts),
            "fresh": fresh,
            "limit_s": limit_s,
            "events_max": events_max,
            "items_max": items_max,
            "forks_max": forks_max,
        }
        try:
            if self._process:
                line = json.dumps(request).encode() + b"\n"
                reflex_probe.write(self._process.channel, line, Budget(budget.left + _GRACE_S))
        except OSError:
            self.end()
        return self._process is not None

    def _reply(self, budget: Budget) -> bytes:
        if not self._process:
            return b""
        channel, data = self._process.channel, bytearray()
        try:
            try:
                _read_reply(channel, data, budget)
            except TimeoutError:
                grace = Budget(_GRACE_S)
                reflex_probe.write(channel, STOP, grace)
                _read_reply(channel, data, grace)
        except (OSError, EOFError):
            self.end()
            return b""
        return bytes(data)

    def receive(self, count: int, budget: Budget, was_sent: bool) -> list[Answer]:
        lines = self._reply(budget).split(b"\n", count)[:count] if was_sent else []
        found = [answers.read(it, self._statements) for it in lines if it]
        return found + [Answer("not_run") for _ in range(count - len(found))]

    def run(
        self,
        scripts: list[str],
        budget: Budget,
        fresh: bool = False,
        limit_s: float = LIMIT_S,
        **options: Any,
    ) -> list[Answer]:
        """Runs the scripts in one fork, or each in its own if `fresh`. send() has the options."""
        was_sent = self.send(scripts, budget, fresh, limit_s, **options)
        return self.receive(len(scripts), budget, was_sent)


def run_both(
    case: "Case", scripts: list[str], budget: Budget, fresh: bool = False, **options: Any
) -> list[tuple[Answer, Answer]]:
    """Runs the scripts on both sides at once, and returns the old and the new answer to each."""
    callers = [case.caller("old"), case.caller("new")]
    sent = [it.send(scripts, budget, fresh, **options) for it in callers]
    old, new = (it.receive(len(scripts), budget, was) for it, was in zip(callers, sent))
    return list(zip(old, new))
