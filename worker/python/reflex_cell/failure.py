"""Turns the exception that ended a run into its outcome and its error.

runner.c calls it in the job process. Boxes and services describe their errors with it too.
"""

from __future__ import annotations

import errno
import sys

from reflex_cell import clip
from reflex_cell.rules import Violation, is_fleet_code, is_reflex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from traceback import TracebackException
    from types import CodeType
    from typing import Any

_FILES_HINT = "A run may write {files_mb} MiB (REFLEX_FILES_MB), in at most 4096 files."
_PROCESSES_HINT = "A run may have {processes_max} processes and threads (REFLEX_PROCESSES_MAX)."
_IMPORT_HINT = (
    'A reflex must declare a file beside it, as in files = ["{path}.py"], and a package that the'
    " worker lacks in `requires`."
)
_DATA_HINT = 'If that file lies beside the reflex, declare it, as in files = ["{path}"].'

# runner.prepare() fills in the zygote's limits, for the hints to quote.
limits: dict[str, int] = {}
has_failed = False


class BadEnvironment(Exception):
    """A file of the run's environment cannot be used."""


def describe_failure(
    error: BaseException,
    is_script: bool,
    function: Any,
    arguments: tuple[object, ...] | None,
    keywords: dict[str, object] | None,
) -> tuple[bytes | None, bytes | None, bytes | None, bytes]:
    """Returns the error's type, message and traceback, and the outcome."""
    global has_failed
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000))
    if isinstance(error, SystemExit) and is_script and error.code in (None, 0):
        return None, None, None, b"ok"
    has_failed = True
    if isinstance(error, BadEnvironment):
        return b"BadEnvironment", clip(str(error), 8000), None, b"refused"
    if function is not None and arguments is not None:
        why = input_mismatch(error, function, arguments, keywords or {})
        if why:
            return b"InputMismatch", clip(why, 8000), None, b"refused"

    shown = _escaped_violation(error) or error
    outcome = _outcome(shown)
    message = _message(shown, is_script)
    hint = _limit_hint(shown) or _import_hint(shown) or _data_hint(shown)
    if hint:
        message += f"\n{hint}"
    on_purpose = outcome == b"rejected" or (is_script and isinstance(error, SystemExit))
    trace = None if on_purpose else clip(format_traceback(error, hint), 16000)
    return clip(type(shown).__name__, 200), clip(message, 8000), trace, outcome


def child_status(error: BaseException) -> int:
    """Returns the exit status of a forked child that `error` ended."""
    if not isinstance(error, SystemExit):
        print(format_traceback(error), end="", file=sys.stderr)
    elif error.code is None or isinstance(error.code, int):
        return (error.code or 0) & 0xFF
    else:
        print(error.code, file=sys.stderr)
    return 1


def _outcome(error: BaseException) -> bytes:
    if isinstance(error, Violation):
        return b"violation"
    if isinstance(error, getattr(sys.modules.get("reflex_sandbox"), "Reject", ())):
        return b"rejected"
    return b"memory" if isinstance(error, MemoryError) else b"error"


def _message(error: BaseException, is_script: bool) -> str:
    if isinstance(error, Violation):
        return error.rule
    if isinstance(error, SystemExit):
        if error.code is not None and not isinstance(error.code, int):
            return text_of(error)
        early = "" if is_script else " before run returned"
        return f"exited with status {int(error.code or 0)}{early}"
    if isinstance(error, MemoryError):
        return text_of(error) or "asked for more memory than there is"
    return text_of(error)


def _limit_hint(error: BaseException) -> str | None:
    number = error.errno if isinstance(error, OSError) else None
    if number in (errno.ENOSPC, errno.EFBIG):
        return _FILES_HINT.format_map(limits)
    if text_of(error) == "can't start new thread" or (
        number == errno.EAGAIN and _is_out_of_processes()
    ):
        return _PROCESSES_HINT.format_map(limits)
    return None


def _import_hint(error: BaseException) -> str | None:
    """This is only advice. An inspect job refuses what is known to be an undeclared file."""
    name = error.name if type(error) is ModuleNotFoundError else None
    if type(name) is not str or not any(map(is_reflex, list(_codes(error))[-1:])):
        return None
    return _IMPORT_HINT.format(path=name[:100].replace(".", "/"))


def _data_hint(error: BaseException) -> str | None:
    path = error.filename if type(error) is FileNotFoundError else None
    if type(path) is not str or not any(map(is_reflex, _codes(error))):
        return None
    path = path.removeprefix(sys.argv[0].rpartition("/")[0] + "/").removeprefix("./")
    return _DATA_HINT.format(path=path[:200]) if path and path[0] not in "/.~" else None


def _is_out_of_processes() -> bool:
    import _thread

    try:
        _thread.start_new_thread(int, ())
    except RuntimeError:
        return True
    return False


def text_of(error: BaseException) -> str:
    try:
        return str.__str__(str(error))  # A subclass of str could have methods that fail too.
    except BaseException:
        return "<its __str__ failed>"


def _codes(error: BaseException) -> Iterator[CodeType]:
    entry = error.__traceback__
    while entry:
        yield entry.tb_frame.f_code
        entry = entry.tb_next


def _escaped_violation(error: BaseException) -> Violation | None:
    """Returns the violation that caused `error`, if only libraries stood between the two. For
    example, urllib wraps a violation in an error of its own."""
    seen = set()
    current: BaseException | None = error
    while current is not None and id(current) not in seen:
        if isinstance(current, Violation):
            handled = current is not error and any(map(is_reflex, list(_codes(current))[:1]))
            return None if handled else current
        raisers = list(_codes(current))
        if raisers and is_reflex(raisers[-1]):
            return None
        seen.add(id(current))
        current = current.__context__ if current.__cause__ is None else current.__cause__
    return None


def input_mismatch(
    error: BaseException,
    function: Any,
    arguments: tuple[object, ...],
    keywords: dict[str, object],
    name: str = "run",
) -> str | None:
    """Returns why the inputs do not fit the function, if that is what `error` is about."""
    if not isinstance(error, TypeError):
        return None
    import inspect

    try:
        if getattr(inspect.unwrap(function), "__code__", None) in list(_codes(error)):
            return None  # The function was entered, so its arguments did fit.
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return None
    try:
        signature.bind(*arguments, **keywords)
    except TypeError:
        return (
            f"the inputs do not fit {name}{signature}: {text_of(error)}; the inputs must be a"
            " JSON object of its parameters, or an array"
        )
    return None


def format_traceback(error: BaseException, note: str | None = None) -> str:
    """Formatting reads the exception's attributes, which can be anything. If that fails, the
    traceback still has the frames, the type and the message."""
    import traceback

    try:
        text = _format_chain(traceback.TracebackException.from_exception(error))
    except BaseException:
        frames = traceback.extract_tb(error.__traceback__)
        lines = traceback.format_list([each for each in frames if not is_fleet_code(each.filename)])
        last = summary(type(error).__name__, text_of(error))
        text = f"Traceback (most recent call last):\n{''.join(lines)}{last}\n"
    return f"{text}{note}\n" if note else text


def summary(kind: str, message: str) -> str:
    """Returns the error on one line, as a traceback ends."""
    return f"{kind}: {message}" if message else kind


def _format_chain(described: TracebackException) -> str:
    """Formats the traceback from the reflex's first frame on, without the fleet's frames."""
    pending = [described]
    while pending:
        each = pending.pop()
        each.stack[:] = [frame for frame in each.stack if not is_fleet_code(frame.filename)]
        pending += filter(None, (each.__cause__, each.__context__))
        pending += getattr(each, "exceptions", None) or ()
    names = [frame.filename for frame in described.stack]
    if sys.argv[0] in names:
        del described.stack[: names.index(sys.argv[0])]
    return "".join(described.format())
