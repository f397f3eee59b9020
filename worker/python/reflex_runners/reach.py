"""Notes which tests enter which functions of the files that the command job watches.

Each Python of the command calls begin() as it starts. It then loads those files with entry probes,
which write to a lane: an array of marks. A process that runs tests has a lane of its own, and logs
the marks after each test. Any other process writes to the lane of its nearest ancestor, so what a
test starts counts as the test's. reflex_cell/repository/reach.py reads the logs.

This module imports next to nothing, since a test may check what a new Python has imported.
"""

from __future__ import annotations

import builtins
import marshal
import os
import sys
from io import FileIO
from time import perf_counter

from reflex_runners import WATCH, entry_probes, marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

# importlib.machinery has this class too, but would import more.
_Loader: Any = sys.modules["_frozen_importlib_external"].SourceFileLoader

FOLDER = os.path.dirname(WATCH)
LANE, LOG, NAME = ".lane", ".log", ".name"
# A module with one of these may look at its own bytecode, so it gets no probes.
_SIGNS_OF_READING_BYTECODE = (b".co_code", b"import dis\n", b"from dis import")


def _read(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()


def _write(path: str, content: bytes) -> None:
    with FileIO(f"{path}.{os.getpid()}", "w") as file:
        file.write(content)
    os.rename(f"{path}.{os.getpid()}", path)


def _lane_of_ancestor() -> str | None:
    pid = os.getppid()
    try:
        while not os.path.exists(f"{FOLDER}/{pid}{LANE}"):
            pid = int(_read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[1])
    except OSError:
        return None
    return f"{FOLDER}/{pid}{LANE}"


class _Watch:
    def __init__(
        self, top: str, line_counts: dict[str, int], has_probes: bool, blocks: dict[str, list[int]]
    ) -> None:
        self._top, self._line_counts, self._has_probes = top, line_counts, has_probes
        self._blocks = blocks
        self._file_names = tuple({os.path.basename(it) for it in line_counts})
        self._probed: list[CodeType] = []
        self.use_lane(_lane_of_ancestor())

    def use_lane(self, path: str | None) -> None:
        """None stands for this process's own."""
        self.marks = marks.Marks(path or f"{FOLDER}/{os.getpid()}{LANE}", self._line_counts)
        setattr(builtins, entry_probes.ARRAY, self.marks.array)

    def _watched(self, file: str) -> str | None:
        if not file.endswith(self._file_names):
            return None
        real = os.path.realpath(file)
        path = real[len(self._top) + 1 :]
        return path if real == f"{self._top}/{path}" and path in self._line_counts else None

    def _compile(self, file: str, path: str, name: str) -> CodeType | None:
        source, offset = _read(file), self.marks.offsets[path]
        is_as_watched = marks.line_count(source) == self._line_counts[path]
        if not is_as_watched or any(it in source for it in _SIGNS_OF_READING_BYTECODE):
            return None
        # Code with probes stays out of __pycache__. This cache spares each new Python the work.
        cache = f"{FOLDER}/{offset}.{sys.hexversion}.{sys.flags.optimize}"
        if os.path.exists(cache):
            known, code = marshal.loads(_read(cache))
            if known == (file, source):
                return code  # type: ignore[no-any-return]
        code = entry_probes.compile_with_probes(source, file, offset, set(self._blocks[path]))
        _write(cache, marshal.dumps(((file, source), code)))
        _write(f"{FOLDER}/{offset}{NAME}", name.encode())
        return code  # type: ignore[no-any-return]

    def code_of(self, loader: Any, name: str) -> CodeType | None:
        """Returns None for a module that is to be loaded as usual, as one with an error is."""
        try:
            is_usual = type(loader) is _Loader and self._has_probes
            path = is_usual and self._watched(os.fspath(loader.path))
            code = self._compile(os.fspath(loader.path), path, name) if path else None
        except Exception:
            return None
        if code:
            self._probed.append(code)
        return code

    def note_run(self, code: CodeType, is_script: bool) -> None:
        if path := self._watched(code.co_filename):
            other = marks.RAN_AS_SCRIPT if is_script else marks.RAN_UNWATCHED
            mark = marks.LOADED if any(code is it for it in self._probed) else other
            self.marks.array[self.marks.offsets[path] + mark] = 1


_watch: _Watch | None = None


def begin() -> None:
    global _watch
    if _watch:
        return
    try:
        watch = _watch = _Watch(*marshal.loads(_read(WATCH)))
    except OSError:  # Nothing is watched, or a test has started this Python with fewer rights.
        return
    usual = _Loader.get_code

    def get_code(self: Any, fullname: str) -> Any:
        return watch.code_of(self, fullname) or usual(self, fullname)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        """It sees every way of running a file. So a file that has no mark has not run."""
        if event == "exec" and getattr(arguments[0], "co_name", None) == "<module>":
            try:
                watch.note_run(arguments[0], is_script=sys._getframe().f_back is None)
            except Exception:  # A test may have replaced any function of `os`.
                pass

    setattr(_Loader, "get_code", get_code)
    sys.addaudithook(audit)


class Log:
    """Each line is [test, seconds, {path: marks}]. The test is null for what ran outside any."""

    def __init__(self, watch: _Watch) -> None:
        import json

        watch.use_lane(None)
        self._marks, self._encode = watch.marks, json.JSONEncoder().encode
        self._file = FileIO(f"{FOLDER}/{os.getpid()}{LOG}", "a")
        self._last_s = perf_counter()

    def note(self, test: str | None) -> None:
        """Puts all that has run since the last call down to this test."""
        since_s, self._last_s = self._last_s, perf_counter()
        line = self._encode([test, round(self._last_s - since_s, 5), self._marks.take()])
        self._file.write(f"{line}\n".encode())

    def close(self) -> None:
        self._file.close()


def open_log() -> Log | None:
    """A test runner calls this. It returns None if nothing is watched."""
    return Log(_watch) if _watch else None
