"""Runs scripts in a fork of the server, and writes an answer to each."""

from __future__ import annotations

import ast
import json
import opcode
import os
import resource
import signal
import sys
from types import CodeType, FrameType
from typing import Any

from reflex_probe import scripts, surroundings
from reflex_probe.confinement import Confinement
from reflex_probe.description import Describer
from reflex_probe.singletons import Singletons
from reflex_probe.steps import Tracer

# A fork writes this line when it ends on purpose, having answered the script that it had begun.
LEAVING = b"leaving"
_SCRIPT = "<script>"
_RAISE = opcode.opmap["RAISE_VARARGS"]
_encode = json.JSONEncoder(separators=(",", ":")).encode


def _cpu_s() -> float:
    """While a CPU timer is set, time.process_time() moves only at the kernel's ticks."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime


def _compiled(statements: list[ast.stmt]) -> CodeType:
    code: CodeType = compile(ast.Module(statements, []), _SCRIPT, "exec", dont_inherit=True)
    return code


class Runner:
    def __init__(self, config: dict[str, Any], confinement: Confinement) -> None:
        self._top, self._sees_printed = config["top"], config["sees_printed"]
        self._confinement = confinement
        # A script names the tree in which it was recorded, which may be the other side's.
        self._masked_tops = dict.fromkeys(sorted(config["tops"], key=len, reverse=True), "<top>")
        self._tracer = Tracer(config)
        self.singletons = Singletons(self._top)
        self._pipe = -1
        self._start = 0.0
        self._step: int | None = None  # The statement of the set-up that is running.

    def _is_refusal(self, error: BaseException) -> bool:
        """Tells whether the judged code itself exited, raised or asserted."""
        if isinstance(error, SystemExit):
            return True
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        if not trace:
            return False
        code = trace.tb_frame.f_code
        is_own = surroundings.path_in(self._top, code.co_filename) is not None
        return is_own and code.co_code[trace.tb_lasti] == _RAISE

    def _run(self, script: str, request: dict[str, Any]) -> dict[str, Any]:
        names: dict[str, Any] = {"__name__": "script"}
        masks = {self._confinement.folder: "<scratch>", **self._masked_tops}
        describer = Describer(self._top, masks, request["items_max"])
        answer: dict[str, Any] = {"kind": "returned"}
        parts: dict[str, Any] = {}
        self._start = began = _cpu_s()
        self._step = 0
        try:
            setup, call = scripts.split(script)
            steps = [_compiled([it]) for it in setup]
            arguments, last = _compiled(call[:-1]), _compiled(call[-1:])
            self._tracer.begin(request["events_max"])
            for self._step, code in enumerate(steps):
                exec(code, names)
            self._step = None
            exec(arguments, names)
            self._start, slept_s = _cpu_s(), surroundings.slept_s()
            exec(last, names)
            result = describer.finish(names.get("result"), answer)
            answer["cpu_s"] = _cpu_s() - self._start
            if self._sees_printed:
                answer["slept_s"] = round(surroundings.slept_s() - slept_s, 6)
            describer.tracer = sys.gettrace()
            sys.settrace(None)
            parts["result"] = describer.describe(result)
            error = describer.interruption
        except BaseException as raised:
            error = raised
            answer["cpu_s"] = _cpu_s() - self._start
            describer.tracer = sys.gettrace()
            sys.settrace(None)
        if error is None:
            if self._sees_printed:
                parts["printed"] = describer.describe(surroundings.printed())
            parts["written_files"] = describer.describe(self._confinement.written())
        else:
            answer["is_refusal"] = self._is_refusal(error)
            answer["kind"] = "refused" if answer["is_refusal"] else "raised"
            answer["error"] = describer.describe_error(error)
            if isinstance(error, MemoryError):
                answer["kind"] = "memory"
            elif self._step is not None:
                answer.update(kind="unbuilt", step=self._step)
        # A call that is refused must not have done half of its work.
        if answer["kind"] in ("returned", "refused"):
            for name in filter(names.__contains__, scripts.variables(setup + call)):
                parts[name] = describer.describe_state(names[name])
        return {**answer, "parts": parts, "spent_s": _cpu_s() - began}

    def _write(self, answer: dict[str, Any], is_last: bool) -> None:
        if self._confinement.denied:
            answer = {"kind": "not_run", "denied": self._confinement.denied}
        data = _encode({**answer, **self._tracer.report()}).encode() + b"\n"
        if is_last:
            data += LEAVING + b"\n"
        while data:
            data = data[os.write(self._pipe, data) :]
        if is_last:
            os._exit(0)

    def _on_timeout(self, number: int, frame: FrameType | None) -> None:
        sys.settrace(None)
        module = None
        while frame:
            if frame.f_code.co_name == "_find_and_load":
                module = frame.f_locals.get("name")
            frame = frame.f_back
        if module:
            os.write(self._pipe, f"import {module}\n".encode())
            os._exit(0)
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
            self._tracer.clear()
            answer = self._run(script, request)
            sys.settrace(None)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.setitimer(signal.ITIMER_PROF, 0)
            self._write(answer, answer["kind"] == "memory" or self._confinement.has_written)
            self._confinement.denied = None
            self.singletons.restore()
