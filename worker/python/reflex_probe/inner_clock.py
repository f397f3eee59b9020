"""Adds up the CPU time that is spent inside the changed functions, with all that they call.

Only the outermost entry counts, so it makes no difference how the work is shared among them. A
generator is entered each time that it resumes. Tracing slows the code, so the figure is too high,
by a factor that does not depend on the size of the input.
"""

from __future__ import annotations

from time import thread_time
from types import FrameType
from typing import Any

from reflex_probe import surroundings


class InnerClock:
    """on_call() is a function for sys.settrace()."""

    def __init__(self, top: str, spans: dict[str, list[Any]]) -> None:
        self._top, self._spans = top, spans  # For each path: [first line, last line, key]
        self._file_names = tuple(it.rpartition("/")[2] for it in spans)
        self._is_changed: dict[tuple[str, int], bool] = {}
        self._outermost: FrameType | None = None
        self._entered_s = self.seconds = 0.0

    def reset(self) -> None:
        self._outermost, self.seconds = None, 0.0

    def _has(self, file: str, line: int) -> bool:
        path = file.endswith(self._file_names) and surroundings.path_in(self._top, file)
        return any(first <= line <= last for first, last, _ in self._spans.get(path or "", ()))

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self._outermost:
            return None
        code = frame.f_code
        place = (code.co_filename, code.co_firstlineno)
        if place not in self._is_changed:
            self._is_changed[place] = self._has(*place)
        if not self._is_changed[place]:
            return None
        frame.f_trace_lines = False
        self._outermost, self._entered_s = frame, thread_time()
        return self._on_event

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "return" and frame is self._outermost:
            self.seconds += thread_time() - self._entered_s
            self._outermost = None
        return self._on_event


clock = InnerClock("", {})


def install(top: str, spans: dict[str, list[Any]]) -> None:
    global clock
    clock = InnerClock(top, spans)
