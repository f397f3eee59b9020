"""The operations on boxes and services, which together are called residents, as plans.

A function that takes an Api is a method of both clients. One that takes a Handle is a method of Box
and AsyncBox. _http.py says what a plan is.
"""

from __future__ import annotations

import io
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from ._http import Api, Plan, Request
from ._plans import folder_files
from ._results import Answer, Command, Execution, Json, read_answer, read_command, read_execution

_BOXES = "v1/agents/sandboxes"
_PAGE = 1000

Variables = Mapping[str, str]


class Handle:
    """The base of Box and AsyncBox: a box's id, and the client to reach it with."""

    def __init__(self, api: Api, id: str) -> None:
        self._api = api
        self.id = id

    def _path(self, rest: str = "") -> str:
        return f"{_BOXES}/{quote(self.id, safe='')}{rest}"

    def _post(self, rest: str, takes_s: float | None = None, /, **given: Any) -> Plan[Json]:
        return self._api._call("POST", self._path(rest), given, takes_s=takes_s or 0)


def create(
    api: Api,
    template: str | None = None,
    *,
    timeout_s: int | None = None,
    env: Variables | None = None,
    metadata: Json | None = None,
    labels: Sequence[str] | None = None,
) -> Plan[str]:
    """Creates a box. A `with` block kills the box when it ends."""
    given = {"provider": "reflex", "region": "any", "template": template, "timeout": timeout_s}
    more = {"env_vars": env and dict(env), "metadata": metadata, "labels": labels}
    return str((yield from api._call("POST", _BOXES, {**given, **more}, takes_s=600))["sandbox_id"])


def _list(api: Api, path: str, limit: int | None = None) -> Plan[list[Json]]:
    found: list[Json] = []
    while limit is None or len(found) < limit:
        size = _PAGE if limit is None else min(_PAGE, limit - len(found))
        reply = yield from api._call("GET", path, {"limit": size, "offset": len(found)})
        if not (page := reply[path.rpartition("/")[2]]):
            break
        found += page
    return found


def boxes(api: Api, *, limit: int | None = None) -> Plan[list[Json]]:
    """Lists this token's boxes, oldest first."""
    return _list(api, _BOXES, limit)


def templates(api: Api) -> Plan[list[Json]]:
    return _list(api, "v1/agents/templates")


def info(box: Handle) -> Plan[Json]:
    return box._api._call("GET", box._path(), {})


def kill(box: Handle) -> Plan[None]:
    yield from box._api._call("DELETE", box._path(), {})


def set_timeout(box: Handle, seconds: int) -> Plan[str]:
    """Has the box end this many seconds from now, and returns that time."""
    return str((yield from box._post("/timeout", timeout=seconds))["timeout_at"])


def metrics(box: Handle) -> Plan[Json]:
    return box._api._call("GET", box._path("/metrics"), {})


def host(box: Handle, port: int) -> Plan[str]:
    """Returns the URL of a server that listens on that port in the box."""
    return str((yield from box._api._call("GET", box._path(f"/host/{port}"), {}))["url"])


def run(
    box: Handle,
    command: str | Sequence[str],
    *,
    cwd: str | None = None,
    env: Variables | None = None,
    timeout_s: float | None = None,
) -> Plan[Command]:
    """Runs a command. A string goes to /bin/sh, and a list is a program and its arguments."""
    words = (
        [command]
        if isinstance(command, str)
        else ["env", "--", *command]
        if len(command) == 1
        else command
    )
    given = {
        "command": words[0],
        "args": list(words[1:]),
        "working_dir": cwd,
        "environment": env and dict(env),
    }
    timeout_ms = timeout_s and math.ceil(timeout_s * 1000)
    return read_command(
        (yield from box._post("/commands/run", timeout_s, **given, timeout=timeout_ms))
    )


def code(
    box: Handle,
    code: str,
    *,
    language: str | None = None,
    context: str | None = None,
    env: Variables | None = None,
    timeout_s: float | None = None,
) -> Plan[Execution]:
    given = {
        "code": code,
        "language": language,
        "context_id": context,
        "environment": env and dict(env),
    }
    seconds = timeout_s and math.ceil(timeout_s)
    return read_execution((yield from box._post("/code/run", timeout_s, **given, timeout=seconds)))


def create_context(box: Handle, language: str | None = None, cwd: str | None = None) -> Plan[str]:
    return str((yield from box._post("/code/contexts", language=language, cwd=cwd))["context_id"])


def context(box: Handle, id: str) -> Plan[Json]:
    return box._api._call("GET", box._path(f"/code/contexts/{quote(id, safe='')}"), {})


def delete_context(box: Handle, id: str) -> Plan[None]:
    yield from box._api._call("DELETE", box._path(f"/code/contexts/{quote(id, safe='')}"), {})


def files(box: Handle, path: str = ".") -> Plan[list[Json]]:
    return list((yield from box._post("/files/list", path=path))["files"])


def delete(box: Handle, path: str) -> Plan[None]:
    yield from box._post("/files/delete", path=path)


def mkdir(box: Handle, path: str) -> Plan[None]:
    yield from box._post("/files/mkdir", path=path)


def _upload(box: Handle, name: str, file: IO[bytes], path: str | None) -> Plan[str]:
    request = Request(
        "POST", box._path("/upload"), {"path": path} if path else {}, form=(name, file)
    )
    return str((yield from box._api._send(request)).json()["path"])


def write(box: Handle, path: str, content: str | bytes) -> Plan[str]:
    """Writes a file in the box, and returns its absolute path there."""
    return _upload(
        box, "file", io.BytesIO(content.encode() if isinstance(content, str) else content), path
    )


def upload(box: Handle, local: str | os.PathLike[str], path: str | None = None) -> Plan[str]:
    with open(local, "rb") as file:
        return (yield from _upload(box, Path(local).name, file, path))


def read(box: Handle, path: str) -> Plan[bytes]:
    return (
        yield from box._api._send(Request("GET", box._path("/download"), {"path": path}))
    ).content


def download(box: Handle, path: str, local: str | os.PathLike[str]) -> Plan[None]:
    """Copies a file out of the box. `local` is replaced only once the whole file has come."""
    part = Path(f"{os.fspath(local)}.{os.urandom(4).hex()}.part")
    try:
        with part.open("wb") as file:
            yield from box._api._send(
                Request("GET", box._path("/download"), {"path": path}, sink=file)
            )
        os.replace(part, local)
    finally:
        part.unlink(missing_ok=True)


def _service(id: str, rest: str = "") -> str:
    return f"v1/services/{quote(id, safe='')}{rest}"


def start_service(
    api: Api,
    id: str,
    folder: str | os.PathLike[str],
    *,
    memory_mb: int | None = None,
    labels: Sequence[str] | None = None,
) -> Plan[Json]:
    given = {"service": id, "files": folder_files(folder), "memory_mb": memory_mb, "labels": labels}
    return api._call("POST", "v1/services", given)


def reload_service(api: Api, id: str, folder: str | os.PathLike[str]) -> Plan[Json]:
    return api._call("POST", _service(id, "/reload"), {"files": folder_files(folder)})


def stop_service(api: Api, id: str) -> Plan[Json]:
    return api._call("DELETE", _service(id), {})


def call_service(
    api: Api, id: str, function: str, inputs: Any = None, *, timeout_s: float | None = None
) -> Plan[Answer]:
    given = {
        "function": function,
        "inputs": inputs,
        "timeout_ms": timeout_s and math.ceil(timeout_s * 1000),
    }
    return read_answer(
        (yield from api._call("POST", _service(id, "/call"), given, takes_s=timeout_s or 0))
    )
