"""Finds which lines of the changed files run.

The tests' process uses the C tracer of coverage.py, without the rest of that package. So nothing in
the repository configures it, a copy that the repository installs is left alone, and it starts at
once. That tracer keeps its lines in its own memory. A process that a test starts may be killed at
any time, so it has a plain tracer that writes to shared memory. So has a Python for which the
worker has no C tracer.
"""

from __future__ import annotations

import os
import sys
import threading
from importlib import machinery, util
from types import MemberDescriptorType
from typing import Any

from reflex_runners.marks import Marks

MARKS = "lines"
_SYSTEM_PACKAGES = "/usr/lib/python3/dist-packages"
_settrace, _gettrace = sys.settrace, sys.gettrace


def _load_c_tracer() -> Any:
    name = "coverage.tracer"
    # The plainer suffixes would also fit a file that was built for another Python.
    path = f"{_SYSTEM_PACKAGES}/coverage/tracer{machinery.EXTENSION_SUFFIXES[0]}"
    if name in sys.modules or not os.path.exists(path):
        return sys.modules.get(name)
    loader = machinery.ExtensionFileLoader(name, path)
    module = util.module_from_spec(machinery.ModuleSpec(name, loader, origin=path))
    sys.modules.pop(name, None)
    return module


_c_tracer = _load_c_tracer()


class _Tracer:
    def __init__(self, folder: str, top: str, line_counts: dict[str, int]) -> None:
        self._marks = Marks(f"{folder}/{MARKS}", line_counts)
        self._paths = {os.path.realpath(f"{top}/{it}"): it for it in line_counts}
        self._file_names = tuple({os.path.basename(it) for it in line_counts})
        self._followers: dict[str, Any] = {}
        self._data: dict[str, set[int]] = {}
        self._function: Any = None
        self._was_displaced = False
        self.uses_c = False

    def _path_of(self, file: str) -> str | None:
        return self._paths.get(os.path.realpath(file)) if file.endswith(self._file_names) else None

    def _disposition(self, file: str, frame: Any) -> Any:
        it, path = _c_tracer.CFileDisposition(), self._path_of(file)
        it.trace, it.source_filename = path is not None, path
        it.file_tracer, it.has_dynamic_filename = None, False
        return it

    def _follower(self, path: str) -> Any:
        array, offset = self._marks.array, self._marks.offsets[path]
        count = self._marks.line_counts[path]

        def follow(frame: Any, event: str, argument: Any) -> Any:
            if event == "line" and frame.f_lineno <= count:
                array[offset + frame.f_lineno] = 1
            return follow

        return follow

    def _on_call(self, frame: Any, event: str = "call", argument: Any = None) -> Any:
        file = frame.f_code.co_filename
        if file not in self._followers:
            path = self._path_of(file)
            self._followers[file] = path and self._follower(path)
        return self._followers[file]

    def start(self, uses_c: bool) -> None:
        self.uses_c = uses_c and bool(_c_tracer)
        threading.settrace(self._on_call)
        if self.uses_c:
            tracer = _c_tracer.CTracer()
            # Its members start as NULL, on which it would crash. None turns each feature off.
            for name, member in vars(type(tracer)).items():
                if isinstance(member, MemberDescriptorType):
                    setattr(tracer, name, None)
            tracer.data, tracer.trace_arcs = self._data, False
            tracer.should_trace, tracer.should_trace_cache = self._disposition, {}
            tracer.start()
        else:
            _settrace(self._on_call)
        self._function = _gettrace()

    def go_on_in_fork(self) -> None:
        if self.uses_c and _gettrace() is self._function:
            self.start(uses_c=False)
            frame: Any = sys._getframe()
            while frame:
                frame.f_trace, frame = self._on_call(frame), frame.f_back

    def settrace(self, function: Any) -> None:
        """It stands for sys.settrace(), by which a test may hide some lines for a while."""
        self._was_displaced |= function is not self._function and function != self._on_call
        _settrace(function)

    def take(self) -> tuple[dict[str, list[int]], bool]:
        is_whole = not self._was_displaced and _gettrace() is self._function
        if not is_whole:
            self._was_displaced = False
            self.start(self.uses_c)
        found = self._marks.take()
        for path, numbers in self._data.items():
            found.setdefault(path, []).extend(numbers)
            numbers.clear()
        return found, is_whole


_tracer: _Tracer | None = None


def begin(folder: str, top: str, line_counts: dict[str, int]) -> None:
    global _tracer
    _tracer = _Tracer(folder, top, line_counts)
    _tracer.start(uses_c=False)
    setattr(sys, "settrace", _tracer.settrace)
    os.register_at_fork(after_in_child=_tracer.go_on_in_fork)


def speed_up() -> None:
    """Changes to the C tracer, in a process that will call take() before it ends."""
    if _tracer:
        _tracer.start(uses_c=True)


def take() -> tuple[dict[str, list[int]], bool]:
    """Returns the lines that have run since the last call, and whether they are all there."""
    return _tracer.take() if _tracer else ({}, True)
