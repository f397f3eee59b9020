"""The parts of a run that are off its fast path. runner.c looks these functions up by name.

prepare() runs once in the zygote, and the rest run in the job process.
"""

from __future__ import annotations

import _json
import builtins  # noqa: F401
import gc
import sys
import warnings

from reflex_cell import failure, preload, python_warnings, rules, warn
from reflex_cell.failure import child_status, describe_failure  # noqa: F401
from reflex_cell.rules import explain  # noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine, Sequence
    from types import CodeType
    from typing import Any

# This is deeper than the worker allows, so that the worker refuses the output and names its limit.
_DEPTH_MAX = 1000
_REPR_WARNINGS_MAX = 3


class _Decoding:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def _not_json(value: object) -> object:
    raise TypeError


# These are the C halves of the json module. Importing the rest would bring `re` into every zygote.
_accelerator: Any = _json
scan_json = _accelerator.make_scanner(_Decoding)
encode_json = _accelerator.make_encoder(
    None, _not_json, _accelerator.encode_basestring, None, ":", ",", False, False, False
)


def prepare(modules: str, files_mb: int, processes_max: int, network: int) -> None:
    """Installs the hooks and imports `modules`, as the zygote's last step before it forks cells."""
    failure.limits.update(files_mb=files_mb, processes_max=processes_max)
    rules.install(network)
    python_warnings.install()
    preload.load(modules.split())
    sys.path.append("/sandbox")
    gc.freeze()


def enter_grants(frame: str) -> None:
    from reflex_cell import grants

    grants.enter(frame)


def enter_environment(name: str, is_script: bool) -> None:
    from reflex_cell import environment

    environment.enter(name, is_script)


def enter_files(paths: str, runs_reflex: bool) -> None:
    from reflex_cell import own_files

    own_files.paths += paths.split("\n")
    if runs_reflex:
        own_files.enter(own_files.FOLDER, own_files.paths)


def with_default_inputs(function: Any, arguments: Any, keywords: Any) -> object:
    from reflex_cell import environment

    return environment.with_default_inputs(function, arguments, keywords)


def compile_source(source: bytes, path: str) -> CodeType:
    # Only a version's first run on a slot compiles it. The inspect job has the warnings for all.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code: CodeType = compile(source, path, "exec", dont_inherit=True)
    return code


def collect_garbage() -> None:
    """Collects only as far as is needed, because a full collection also empties Python's free
    lists, which touches pages all over."""
    gc.collect(2 if gc.get_objects(2) else 1)


def await_result(coroutine: Coroutine[Any, Any, object]) -> object:
    import asyncio

    return asyncio.run(coroutine)


def _without_limits(work: Callable[[], Any]) -> Any:
    digits, depth = sys.get_int_max_str_digits(), sys.getrecursionlimit()
    sys.set_int_max_str_digits(0)
    sys.setrecursionlimit(max(depth, 4 * _DEPTH_MAX))
    try:
        return work()
    finally:
        sys.set_int_max_str_digits(digits)
        sys.setrecursionlimit(depth)


def scan_json_without_limits(text: str) -> object:
    return _without_limits(lambda: scan_json(text, 0))


def encode_json_loosely(value: object) -> object:
    """Encodes as encode_json does, but what JSON cannot hold becomes its repr, with a warning."""
    return _without_limits(lambda: encode_json(_Loosener().loosen(value, ()), 0))


def encode_output(value: object) -> str:
    """Encodes the output of a service's call, as runner.c does that of a run."""
    try:
        pieces = encode_json(value, 0)
    except Exception:
        pieces = encode_json_loosely(value)
    return "".join(pieces)


class _Loosener:
    """Copies a value, with a repr in place of each part that JSON cannot hold."""

    def __init__(self) -> None:
        self._open: set[int] = set()
        self._warnings = 0

    def loosen(self, value: object, path: Sequence[object]) -> object:
        value = _from_numpy(value)
        if _is_scalar(value):
            return value
        if len(path) > _DEPTH_MAX:
            return None
        if not isinstance(value, (dict, list, tuple)):
            return self._as_repr(value, path, f"of type {type(value).__name__}")
        if id(value) in self._open:
            return self._as_repr(value, path, "a container that holds itself")
        self._open.add(id(value))
        loose: object
        if isinstance(value, dict):
            loose = {self._key(k, path): self.loosen(v, (*path, k)) for k, v in value.items()}
        else:
            loose = [self.loosen(item, (*path, index)) for index, item in enumerate(value)]
        self._open.remove(id(value))
        return loose

    def _key(self, key: object, path: Sequence[object]) -> object:
        plain = _from_numpy(key)
        if _is_scalar(plain):
            return plain
        return self._as_repr(key, path, f"keyed by type {type(key).__name__}")

    def _as_repr(self, value: object, path: Sequence[object], what: str) -> str:
        text = repr(value)
        self._warnings += 1
        if self._warnings <= _REPR_WARNINGS_MAX:
            place = "output" + "".join(f"[{step!r}]" for step in path)
            what = text if isinstance(value, float) else what
            warn(f"{place} is {what}, which JSON cannot hold; its repr was returned instead")
        return text


def _from_numpy(value: Any) -> Any:
    """Converts NumPy's numbers and arrays, which JSON can hold and whose repr would lose data."""
    numpy = sys.modules.get("numpy")
    return value.tolist() if numpy and isinstance(value, (numpy.generic, numpy.ndarray)) else value


def _is_scalar(value: object) -> bool:
    if isinstance(value, float):
        return float.__sub__(value, value) == 0  # neither NaN nor infinite
    return value is None or isinstance(value, (str, int))
