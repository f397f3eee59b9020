"""Pickles the state of a service's child, and restores it in the service's next start.

Some parts of a state cannot be pickled, such as a lock or a connection. The pickle has only the
*path* of such a part: the keys and attributes that lead to it. The next start calls init() as
usual, and takes the part from the same path in the state which that makes.
"""

import collections
import copyreg
import functools
import importlib
import io
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

from reflex_cell.resident.state import is_shared

# A step is (True, attribute) or (False, key).
Path = tuple[tuple[bool, Any], ...]

_ATOMS = {str, bytes, int, float, bool, type(None)}
_NAMED_TYPES = (type, types.FunctionType)
# Parts of these types hold no data, so nothing is lost when init() makes them again.
_WITHOUT_DATA = {
    *("lock", "RLock", "Lock", "Condition", "Thread", "Timer", "ThreadPoolExecutor", "Logger"),
    *("function", "module"),
}
_ABSENT = object()
_SHOWN_MAX = 10


def _parts(value: Any) -> Iterator[tuple[tuple[bool, Any], object]]:
    if isinstance(value, (dict, list, tuple)):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield (False, key), part
    if isinstance(value, collections.defaultdict):
        yield (True, "default_factory"), value.default_factory
    for name, part in getattr(value, "__dict__", {}).items():
        yield (True, name), part


def _walk(state: object) -> Iterator[tuple[Path, object]]:
    """Yields each part of the state with its path, the nearest first, and once for each holder."""
    pending: collections.deque[tuple[Path, object]] = collections.deque([((), state)])
    seen = {id(state)}
    yield pending[0]
    while pending:
        path, value = pending.popleft()
        for step, part in () if is_shared(value) else _parts(value):
            if type(part) in _ATOMS:
                continue
            yield (*path, step), part
            if id(part) not in seen:
                seen.add(id(part))
                pending.append(((*path, step), part))


def _follow(value: Any, path: Path) -> object:
    try:
        for is_attribute, key in path:
            value = getattr(value, key) if is_attribute else value[key]
    except (LookupError, AttributeError, TypeError):
        return _ABSENT
    return value


def _describe(path: Path) -> str:
    return "state" + "".join(f".{key}" if is_name else f"[{key!r}]" for is_name, key in path)


def _has_own_way(value: Any) -> bool:
    """Returns whether pickle can write a value that a copy would share: by its name, or by a
    function that is registered for its type."""
    if isinstance(value, types.BuiltinFunctionType) or type(value) in copyreg.dispatch_table:
        return True
    try:
        return isinstance(value.__reduce_ex__(pickle.HIGHEST_PROTOCOL), str)
    except Exception:
        return False


def _find(module: str, name: str) -> object:
    found = sys.modules.get(module) or importlib.import_module(module)
    return functools.reduce(getattr, name.split("."), found)


def _renew(path: Path, kind: str) -> object:
    """A pickle names this function, and _Reader puts its own method in its place."""
    raise AssertionError


class _Writer(pickle.Pickler):
    def __init__(self, file: "_Bounded", state: object, folder: str) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._folder, self._walk = folder, _walk(state)
        self._paths: dict[int, Path] = {}

    def _path_of(self, value: object) -> Path:
        while id(value) not in self._paths:
            path, part = next(self._walk, ((), _ABSENT))
            if part is _ABSENT:
                raise pickle.PicklingError(f"it holds a {type(value).__name__}")
            if is_shared(part):
                self._paths.setdefault(id(part), path)
        return self._paths[id(value)]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _NAMED_TYPES) and "<" not in value.__qualname__:
            # After a reload an object may have its old class, which pickle itself would refuse.
            file = getattr(sys.modules.get(value.__module__), "__file__", None) or ""
            is_own = file.startswith(f"{self._folder}/")
            return (_find, (value.__module__, value.__qualname__)) if is_own else NotImplemented
        if not is_shared(value) or _has_own_way(value):
            return NotImplemented
        return _renew, (self._path_of(value), type(value).__name__)


class _Reader(pickle.Unpickler):
    def __init__(self, saved: memoryview, fresh: object) -> None:
        super().__init__(io.BytesIO(saved))
        self._fresh = fresh
        self.absent: list[Path] = []
        self.left_out: list[str] = []

    def _renew(self, path: Path, kind: str) -> object:
        part = _follow(self._fresh, path)
        if kind not in _WITHOUT_DATA or type(part).__name__ != kind:
            self.left_out.append(f"{_describe(path)} ({kind})")
        if part is _ABSENT:
            self.absent.append(path)
        return None if part is _ABSENT else part

    def find_class(self, module: str, name: str) -> Any:
        is_renewal = (module, name) == (__name__, _renew.__name__)
        return self._renew if is_renewal else super().find_class(module, name)


class _Bounded:
    def __init__(self, bytes_max: int) -> None:
        self.data, self._bytes_max = bytearray(), bytes_max

    def write(self, data: Any) -> None:
        if len(self.data) + memoryview(data).nbytes > self._bytes_max:
            raise ValueError(f"it is larger than the {self._bytes_max >> 10} KiB that are left")
        self.data += data


def save(state: object, folder: str, bytes_max: int) -> memoryview:
    """`folder` has the service's modules."""
    sys.setswitchinterval(3600)  # The service's threads are not to change the state meanwhile.
    file = _Bounded(bytes_max)
    _Writer(file, state, folder).dump(state)
    return memoryview(file.data)


def restore(saved: memoryview, fresh: object) -> tuple[object, list[str]]:
    """Returns the saved state, and the parts of it that were lost. `fresh` is what init() made."""
    reader = _Reader(saved, fresh)
    state = reader.load()
    for path in reader.absent:
        holder = _follow(state, path[:-1])
        if isinstance(holder, dict) and not path[-1][0]:
            holder.pop(path[-1][1], None)
    # init() may have given its dict to a thread or a global, so that dict is filled if it can be.
    is_dict = type(state) is dict and type(fresh) is dict
    if is_dict and not any(path and part is state for path, part in _walk(state)):
        assert isinstance(fresh, dict)
        fresh.update(state)
        for key in fresh.keys() - state.keys():
            del fresh[key]
        state = fresh
    return state, reader.left_out[:_SHOWN_MAX]
