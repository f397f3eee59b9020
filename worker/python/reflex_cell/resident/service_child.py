"""The main loop of a service's child, which is the process that holds one module and its state.

It answers each request from service.py with "OUTCOME JSON". New code is first prepared beside the
old, and then committed or dropped.
"""

import binascii
import contextlib
import importlib.machinery
import importlib.util
import inspect
import os
import signal
import sys
from types import ModuleType
from typing import Any, NamedTuple

from reflex_cell import failure, runner
from reflex_cell.resident import agent, pickling, processes, state
from reflex_cell.resident.agent import Json

_LIFECYCLE = ("init", "code_change")
_SURVIVED = 99
_event_loop: Any = None


class Loaded(NamedTuple):
    module: ModuleType
    state: object
    folder: str
    label: str
    functions: list[str]


def _invoke(function: Any, *arguments: object, **keywords: object) -> object:
    global _event_loop
    value = function(*arguments, **keywords)
    if not inspect.iscoroutine(value):
        return value
    import asyncio

    _event_loop = _event_loop or asyncio.new_event_loop()
    return _event_loop.run_until_complete(value)


def _is_in(module: object, folder: str) -> bool:
    own = getattr(module, "__dict__", {})
    places = [own.get("__file__"), *(own.get("__path__") or ())]
    return any(str(place).startswith(f"{folder}/") for place in places)


def _take_modules(folder: str) -> dict[str, ModuleType]:
    """Removes a version's modules from sys.modules, so that an import finds another version's."""
    names = [name for name, module in list(sys.modules.items()) if _is_in(module, folder)]
    sys.path.remove(folder)
    return {name: sys.modules.pop(name) for name in names}


def _import(name: str, path: str) -> ModuleType:
    """Imports a module, under another name if its own is taken by Python's library."""
    if name in sys.modules or name in sys.stdlib_module_names:
        name = f"__service__.{name}"
    loader = importlib.machinery.SourceFileLoader(name, path)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _functions(module: ModuleType) -> list[str]:
    return [
        name
        for name, value in vars(module).items()
        if callable(value)
        and not isinstance(value, type)
        and getattr(value, "__module__", None) == module.__name__
        and not name.startswith("_")
        and name not in _LIFECYCLE
    ]


def _describe(error: BaseException, input_mismatch: str | None = None) -> tuple[str, Json]:
    *parts, outcome = failure.describe_failure(error, False, None, None, None)
    kind, message, trace = (None if part is None else part.decode() for part in parts)
    if input_mismatch:
        return "refused", {"type": "InputMismatch", "message": input_mismatch, "traceback": None}
    return outcome.decode(), {"type": kind, "message": message, "traceback": trace}


def _log(error: Json) -> None:
    """The module may have closed or replaced sys.stderr, so this writes to the descriptor."""
    text = error["traceback"] or failure.summary(error["type"], error["message"])
    with contextlib.suppress(OSError):
        agent.write_all(2, f"{text}\n".encode())


class ModuleHost:
    def __init__(self, name: str, saved: memoryview | None = None) -> None:
        """`saved` is the state that the child had on the service's last worker."""
        self._name, self._saved = name, saved
        self._current: Loaded | None = None
        self._next: Loaded | None = None
        self._next_folder = ""
        self._hidden: dict[str, ModuleType] = {}

    def _load(self, folder: str, path: str) -> ModuleType:
        self._hidden = _take_modules(self._current.folder) if self._current else {}
        self._next_folder = folder
        sys.path.insert(0, folder)
        return _import(self._name, f"{folder}/{path}")

    def _try_loading(self, old: Loaded, folder: str, path: str, migrates: bool) -> None:
        """Loads the new code in a fork first, so that a crash costs this process none of its state.
        The migration is left out, since what it does to a file would be done twice."""
        pid = os.fork()
        if pid == 0:
            try:
                for stream in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
                if hasattr(self._load(folder, path), "code_change") and migrates:
                    state.copy(old.state)
            finally:
                os._exit(_SURVIVED)
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        except KeyboardInterrupt:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            raise
        if status != _SURVIVED:
            raise RuntimeError(f"a trial of loading it {processes.fate(status)}")

    def prepare(self, folder: str, path: str, label: str, migrates: bool) -> Json:
        old = self._current
        if old:
            self._try_loading(old, folder, path, migrates)
        module = self._load(folder, path)
        if not old:
            held = _invoke(module.init)
        elif migrates and hasattr(module, "code_change"):
            declared = getattr(old.module, "version", None)
            version = declared if isinstance(declared, (str, int, float)) else old.label
            copied = state.copy(old.state)
            held = _invoke(module.code_change, version, copied)
            held = copied if held is None else held
        else:
            held = old.state
        self._next = Loaded(module, held, folder, label, _functions(module))
        return {"functions": self._next.functions}

    def restore(self) -> Json:
        """Puts the saved state in the place of what init() has made."""
        assert self._current and self._saved is not None
        saved, self._saved = self._saved, None
        held, left_out = pickling.restore(saved, self._current.state)
        self._current = self._current._replace(state=held)
        return {"left_out": left_out}

    def save(self, bytes_max: int) -> Json:
        """Pickles the state, which the supervisor then takes piece by piece."""
        assert self._current
        self._saved = pickling.save(self._current.state, self._current.folder, bytes_max)
        return {"size": len(self._saved)}

    def piece(self, offset: int) -> Json:
        assert self._saved is not None
        data = self._saved[offset : offset + agent.PIECE_BYTES]
        return {"data": binascii.b2a_base64(data).decode()}

    def commit(self) -> Json:
        self._current, self._next, self._hidden = self._next, None, {}
        self._next_folder = ""
        return {}

    def drop(self) -> Json:
        if not self._next_folder:
            return {}
        _take_modules(self._next_folder)
        if self._current:
            sys.path.insert(0, self._current.folder)
        sys.modules.update(self._hidden)
        self._next, self._hidden, self._next_folder = None, {}, ""
        return {}

    def call(self, function: str, inputs: Any, bytes_max: int) -> tuple[str, bytes]:
        assert self._current
        callee = getattr(self._current.module, function)
        arguments = (self._current.state, *(inputs if isinstance(inputs, list) else ()))
        keywords = inputs if isinstance(inputs, dict) else {}
        try:
            with processes.interruptible():
                value = _invoke(callee, *arguments, **keywords)
        except BaseException as error:
            input_mismatch = failure.input_mismatch(error, callee, arguments, keywords, function)
            outcome, described = _describe(error, input_mismatch)
            if not input_mismatch:
                _log(described)
            return outcome, agent.encode({"outcome": outcome, "output": None, "error": described})
        output = runner.encode_output(value).encode(errors="backslashreplace")
        if len(output) > bytes_max:
            raise ValueError(f"the output is over {bytes_max >> 20} MiB (REFLEX_OUTPUT_MB)")
        return "ok", b'{"outcome":"ok","output":%s,"error":null}' % output

    def serve(self) -> None:
        own = os.getpid()
        for line in processes.requests():
            request: Any = runner.scan_json_without_limits(line.decode())
            step, given = request[0]
            try:
                if step == "call":
                    outcome, said = self.call(**given)
                else:
                    with processes.interruptible():
                        outcome, said = "ok", agent.encode(getattr(self, step)(**given))
            except BaseException as error:
                outcome, described = _describe(error)
                _log(described)
                said = agent.encode({"outcome": outcome, "output": None, "error": described})
            processes.respond(b"%s %s" % (outcome.encode(), said), own)
