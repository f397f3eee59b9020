"""Times a script in a fork of the server, for the check `speed`."""

from __future__ import annotations

import ast
import gc
import sys
from resource import RUSAGE_SELF, getrusage
from typing import Any

from reflex_probe import inner_clock, scripts, surroundings
from reflex_probe.description import Describer

# A script makes its large inputs in variables that are named so, and that work is not timed.
SIZE, GROWN = "input_size", "grown_"
# If the set-up has a loop over this variable, only the call is timed.
FILLING = "grown_step"


def _cpu_s() -> float:
    """While the server's CPU timer is set, time.process_time() moves only at the kernel's ticks."""
    usage = getrusage(RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime


def _is_timed(statement: ast.stmt) -> bool:
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return False
    return not any(it.startswith((SIZE, GROWN)) for it in scripts.variables([statement]))


def _parted(setup: list[ast.stmt]) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """Returns the statements that are not timed, and those that are."""
    for statement in setup:
        if isinstance(statement, ast.For) and getattr(statement.target, "id", "") == FILLING:
            return setup, []
    return [it for it in setup if not _is_timed(it)], list(filter(_is_timed, setup))


def measure(
    script: str, items_max: int, is_traced: bool
) -> tuple[float, float, float, float, str, int]:
    """Returns the CPU time, the last call's part of it, the changed functions' part if it is
    traced, the time asleep, and the class and the length of the result.

    The statements that build objects are timed along with the call. Sleep takes no real time in the
    server, so its figure is what the code asked for, however busy the host is.
    """
    setup, call = scripts.split(script)
    before, along = _parted(setup)
    untimed, timed, last = (
        compile(ast.Module(it, []), "<script>", "exec") for it in (before, along, call)
    )
    names: dict[str, Any] = {"__name__": "script"}
    exec(untimed, names)
    describer = Describer("", {}, items_max)
    # A collection would be charged to whichever side happened to set it off.
    gc.disable()
    clock = inner_clock.clock
    clock.reset()
    try:
        sys.settrace(clock.on_call if is_traced else None)
        slept_s, start = surroundings.slept_s(), _cpu_s()
        exec(timed, names)
        built = _cpu_s()
        exec(last, names)
        result = describer.finish(names.get("result"), {})
        end = _cpu_s()
        times = end - start, end - built, clock.seconds, surroundings.slept_s() - slept_s
    finally:
        sys.settrace(None)
        gc.enable()
    if describer.interruption:
        raise describer.interruption
    items = result.items if type(result).__module__ == Describer.__module__ else result
    if isinstance(items, (str, bytes, list, tuple, set, frozenset, dict)):
        return (*times, "collection", len(items))
    kind = "number" if isinstance(result, (int, float)) else type(result).__name__
    return (*times, kind, 0)
