"""Explains the sandbox's rules when Python's own calls would break one.

runner.c's audit hook calls explain() in the job process. The kernel enforces the rules, but without
this module the same act would fail with a bare errno or, like os.system(), fail in silence.
"""

from __future__ import annotations

import _posixsubprocess
import errno
import os
import sys

from reflex_cell import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any, NoReturn

_SUPPORT = os.path.dirname(os.path.dirname(__file__)) + "/"
_STDLIB = os.path.dirname(os.__file__) + "/"
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
MAIN_MEMORY = "main_memory.sqlite"
MAIN_MEMORY_PATH = f"/memory/{MAIN_MEMORY}"
SANDBOX_MEMORY_PATH = "/sandbox/sandbox_memory.sqlite"
_SOURCE_FOLDER = "/reflex/"
WRITABLE = ("/sandbox/", "/tmp/", "/dev/shm/")
_AF_UNIX, _AF_INET, _AF_INET6 = 1, 2, 10
_LOOPBACK_HOSTS = ("", "localhost", "cell", "::", "::1", "0.0.0.0")

# In these places a library tries a blocked act, and carries on if it fails.
_PROBING_MODULES = ("uuid", "platform", "ctypes.util", "matplotlib.font_manager")
_PROBING_FUNCTIONS = ("getfqdn", "_get_default_tempdir")

# install() notes what the zygote's profile grants. The numbers are those of network_t in
# worker/channel.h.
_NO_NETWORK, _LOOPBACK, _EXTERNAL = range(3)
_network_granted = _NO_NETWORK
_binaries: list[str] = []
_warned: set[str] = set()
has_proxy = False  # grants.py sets this for a reflex that names its hosts.


class Violation(PermissionError):
    """An act that the sandbox blocks."""

    @property
    def rule(self) -> str:
        return str(self.strerror)


Violation.__module__ = "builtins"  # It is shown and pickled under its bare name.


def install(network: int) -> None:
    global _network_granted, _binaries
    _network_granted = network
    _binaries = os.listdir("/usr/bin") if os.path.isdir("/usr/bin") else []
    setattr(sys.modules["builtins"], "Violation", Violation)
    if not _binaries:
        # multiprocessing starts programs through this, which has no audit event.
        setattr(_posixsubprocess, "fork_exec", _program)


def has_main_memory() -> bool:
    return os.path.isdir(os.path.dirname(MAIN_MEMORY_PATH))


def explain(event: str, arguments: tuple[Any, ...]) -> None:
    check = _CHECKS.get(event)
    if check:
        check(*arguments)


def is_fleet_code(filename: str) -> bool:
    return filename.startswith(_SUPPORT)


def is_reflex(code: CodeType) -> bool:
    return code.co_filename == sys.argv[0] or code.co_filename.startswith(_SOURCE_FOLDER)


def _block(rule: str) -> NoReturn:
    if rule not in _warned and not _is_probing():
        _warned.add(rule)
        warn(rule)
    raise Violation(errno.EPERM, rule)


def _is_probing() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals.get("__name__") in _PROBING_MODULES:
            return True
        if not frame.f_code.co_filename.startswith((_SUPPORT, _STDLIB, "<frozen ")):
            return False
        if frame.f_code.co_name in _PROBING_FUNCTIONS:
            return True
        frame = frame.f_back
    return False


def _program(command: object, *rest: object) -> None:
    if isinstance(command, (list, tuple)) and command:
        command = command[0]
    if isinstance(command, (bytes, os.PathLike)):
        command = os.fsdecode(command)
    folder, name = os.path.split(str(command))
    if name not in _binaries or folder not in ("", "/bin", "/usr/bin"):
        but = f" other than {', '.join(sorted(_binaries))}" if _binaries else ""
        _block(f"the sandbox blocks starting programs{but}: {str(command)[:200]!r}")


def _shell(command: object) -> None:
    if "sh" not in _binaries:
        _program("/bin/sh" if _binaries else command)


def _network(what: str) -> NoReturn:
    _block(f"the sandbox blocks the network: {what}")


def _socket(socket: object, family: int, *rest: object) -> None:
    wraps_descriptor = family == -1
    if not (
        wraps_descriptor
        or family == _AF_UNIX
        or (_network_granted and family in (_AF_INET, _AF_INET6))
    ):
        _network("opening a socket")


def _host(host: object, *rest: object) -> None:
    name = os.fsdecode(host) if isinstance(host, bytes) else str(host or "")
    is_own = name in _LOOPBACK_HOSTS or name.startswith("127.")
    if not is_own and _network_granted != _EXTERNAL:
        but = " except through the proxy in https_proxy, as urllib, requests and httpx do"
        _network(f"reaching {name[:200]!r}{but if has_proxy else ''}")


def _address(socket: object, address: object) -> None:
    if isinstance(address, tuple) and address:
        _host(address[0])


def _named_path(path: object) -> str | None:
    """Returns the path as text; or None for a descriptor, or for what the call will itself
    refuse."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        return None
    text = os.fsdecode(path)
    if os.path.basename(text) == MAIN_MEMORY:
        _block(f"the sandbox blocks {MAIN_MEMORY}: use reflex_sandbox.memory()")
    return None if "\0" in text else text


def _check_write(path: object, follows_links: bool = True) -> None:
    text = _named_path(path)
    if text is None:
        return
    absolute = os.path.abspath(text)
    if absolute.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return
    folder, name = os.path.split(absolute)
    real = os.path.realpath(absolute) if follows_links else f"{os.path.realpath(folder)}/{name}"
    devices = ("/dev/null", "/dev/zero", "/dev/urandom")
    if real not in devices and not f"{real}/".startswith(WRITABLE):
        _block(
            f"the sandbox blocks writing outside /sandbox, /tmp and /dev/shm: {absolute[:200]!r}"
        )


def _open(path: object, mode: object, flags: int) -> None:
    if flags & _WRITE_FLAGS:
        _check_write(path)
    else:
        _named_path(path)


def _change(path: object, *rest: object) -> None:
    _check_write(path)


def _entry(path: object, dir_fd: object) -> None:
    # A name that is relative to a descriptor does not say where the file is.
    if dir_fd in (None, -1):
        _check_write(path, follows_links=False)


def _mkdir(path: Any, mode: int, dir_fd: object) -> None:
    if not os.path.isdir(path):  # makedirs(exist_ok=True) asks for those that exist too
        _entry(path, dir_fd)


def _rename(source: object, target: object, source_fd: object, target_fd: object) -> None:
    _entry(source, source_fd)
    _entry(target, target_fd)


def _database(path: object) -> None:
    if path == MAIN_MEMORY_PATH and has_main_memory():
        return
    if isinstance(path, str) and path.startswith("file:"):
        _named_path(path.removeprefix("file:").partition("?")[0])
    elif path not in ("", ":memory:"):
        # SQLite opens a database that the reflex has declared for reading only.
        if not os.path.realpath(_named_path(path) or "/").startswith(_SOURCE_FOLDER):
            _check_write(path)


_CHECKS: dict[str, Callable[..., None]] = {
    **dict.fromkeys(("os.exec", "os.posix_spawn", "pty.spawn"), _program),
    "os.system": _shell,
    "os.spawn": lambda mode, path, *rest: _program(path),
    "subprocess.Popen": lambda executable, *rest: _program(executable),
    "socket.__new__": _socket,
    **dict.fromkeys(("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"), _host),
    **dict.fromkeys(("socket.connect", "socket.sendto", "socket.sendmsg"), _address),
    "open": _open,
    **dict.fromkeys(("os.chmod", "os.chown", "os.truncate", "os.utime"), _change),
    **dict.fromkeys(("os.remove", "os.rmdir"), _entry),
    "os.mkdir": _mkdir,
    "os.rename": _rename,
    "os.link": _rename,
    "os.symlink": lambda source, target, dir_fd: _entry(target, dir_fd),
    "sqlite3.connect": _database,
}
