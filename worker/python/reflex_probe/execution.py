"""Runs scripts in a fork of the server, and writes an answer to each."""

from __future__ import annotations

import ast
import json
import opcode
import os
import signal
import sys
import time
from types import FrameType
from typing import Any

from reflex_probe import scripts, surroundings
from reflex_probe.confinement import Confinement
from reflex_probe.description import Describer

# A fork writes this line when it ends on purpose, having answered the script that it had begun.
LEAVING = b"leaving"
_SCRIPT = "<script>"
_RAISE = opcode.opmap["RAISE_VARARGS"]
_cpu_s = time.process_time


class _Tracer:
    """Sees which changed functions a script enters, and by what route it goes through them.

    It stops after a number of events, so that a long call runs at its full speed.
    """

    def __init__(self, config: dict[str, Any]) -> None:
        self._top = config["top"]
        self._spans = config["functions"]  # For each path: [first line, last line, key]
        self._paths: dict[str, str | None] = {}
        self._keys: dict[tuple[str, int], str | None] = {}
        self.begin(0)

    def begin(self, events_max: int) -> None:
        self.steps: dict[str, set[tuple[int, int]]] = {}
        self.raised_at: set[tuple[str, int]] = set()
        self._left = events_max
        sys.settrace(self._on_call if events_max else None)

    def _key_of(self, file: str, line: int) -> str | None:
        if file not in self._paths:
            self._paths[file] = surroundings.path_in(self._top, file)
        spans = self._spans.get(self._paths[file], ())
        return next((key for first, last, key in spans if first <= line <= last), None)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        place = (code.co_filename, code.co_firstlineno)
        if place not in self._keys:
            self._keys[place] = self._key_of(*place)
        key = self._keys[place]
        self._left -= 1
        if self._left < 0:
            sys.settrace(None)
        if key is None:
            return None
        steps, previous = self.steps.setdefault(key, set()), 0

        def on_step(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal previous
            if event == "line":
                line = frame.f_lineno
                steps.add((previous, line))
                previous = line
            elif event == "exception":
                self.raised_at.add((str(key), previous))
            self._left -= 1
            if self._left < 0:
                sys.settrace(None)
            return on_step

        return on_step

    def report(self) -> dict[str, Any]:
        return {
            "ran": {key: list({it[1] for it in steps}) for key, steps in self.steps.items()},
            "route": hash(tuple(map(frozenset, self.steps.values()))),
            "raised_at": list(self.raised_at),
        }


class Runner:
    def __init__(self, config: dict[str, Any], confinement: Confinement) -> None:
        self._top = config["top"]
        self._confinement = confinement
        self._tracer = _Tracer(config)
        self._pipe = -1
        self._start = 0.0
        self._step: int | None = None  # The statement of the set-up that is running.

    def _is_refusal(self, error: BaseException) -> bool:
        """Tells whether a `raise` or an `assert` of the judged code began the exception."""
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        if not trace:
            return False
        code = trace.tb_frame.f_code
        is_own = surroundings.path_in(self._top, code.co_filename) is not None
        return is_own and code.co_code[trace.tb_lasti] == _RAISE

    def _run(self, script: str, items_max: int) -> dict[str, Any]:
        names: dict[str, Any] = {"__name__": "script"}
        describer = Describer(self._top, self._confinement.folder, items_max)
        answer: dict[str, Any] = {"kind": "returned"}
        parts: dict[str, Any] = {}
        self._start = _cpu_s()
        self._step = 0
        try:
            setup, call = scripts.split(script)
            for self._step, statement in enumerate(setup):
                exec(compile(ast.Module([statement], []), _SCRIPT, "exec"), names)
            self._step = None
            *arguments, last = (compile(ast.Module([it], []), _SCRIPT, "exec") for it in call)
            for code in arguments:
                exec(code, names)
            self._start = _cpu_s()
            exec(last, names)
            result = describer.finish(names.get("result"), answer)
            answer["cpu_s"] = _cpu_s() - self._start
            parts["result"] = describer.describe(result)
            error = describer.interruption
        except BaseException as raised:
            error = raised
            answer["cpu_s"] = _cpu_s() - self._start
        if error is None:
            parts["printed"] = describer.describe(surroundings.printed())
            for name in scripts.variables(setup + call):
                parts[name] = describer.describe_state(names.get(name))
        else:
            answer["is_refusal"] = self._is_refusal(error)
            answer["kind"] = "refused" if answer["is_refusal"] else "raised"
            answer["error"] = describer.describe_error(error)
            if isinstance(error, MemoryError):
                answer["kind"] = "memory"
            elif self._step is not None:
                answer.update(kind="unbuilt", step=self._step)
        return {**answer, "parts": parts}

    def _write(self, answer: dict[str, Any], is_last: bool) -> None:
        sys.settrace(None)
        if self._confinement.denied:
            answer = {"kind": "not_run", "denied": self._confinement.denied}
        data = json.dumps({**answer, **self._tracer.report()}).encode() + b"\n"
        if is_last:
            data += LEAVING + b"\n"
        while data:
            data = data[os.write(self._pipe, data) :]
        if is_last:
            os._exit(0)

    def _on_timeout(self, number: int, frame: object) -> None:
        self._write({"kind": "timeout", "cpu_s": _cpu_s() - self._start}, is_last=True)

    def run_all(self, work: list[Any], request: dict[str, Any], pipe: int) -> None:
        self._pipe = pipe
        self._confinement.enter()
        signal.signal(signal.SIGVTALRM, self._on_timeout)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        for script, seed in work:
            surroundings.reset(seed)
            # The second timer kills, for a loop in C or in the kernel never runs the handler.
            signal.setitimer(signal.ITIMER_VIRTUAL, request["limit_s"])
            signal.setitimer(signal.ITIMER_PROF, request["limit_s"] * 1.25 + 0.02)
            self._tracer.begin(request["events_max"])
            answer = self._run(script, request["items_max"])
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.setitimer(signal.ITIMER_PROF, 0)
            self._write(answer, answer["kind"] == "memory" or self._confinement.has_written)
            self._confinement.denied = None
