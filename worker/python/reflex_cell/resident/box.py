"""The agent of a box. It is the job process of the box's cell, and run() lists its operations."""

import json
import os
from typing import NoReturn

from reflex_cell.resident import agent, box_proxy, commands, contexts, files, loop
from reflex_cell.resident.agent import Call, Handler, Json, Refusal

_MIB = 1 << 20
_RUNTIME = "/runtime"

_standing = {"calls": 0, "errors": 0}
_memory_mb = 0


async def _create(call: Call) -> Json:
    global _memory_mb
    toolchains = [f"{folder}/bin" for folder in os.environ.pop("REFLEX_TOOLCHAINS").split(":")[1:]]
    path = ["/fleet/bin", f"{_RUNTIME}/bin", *toolchains, "/usr/local/bin", "/usr/bin", "/usr/sbin"]
    os.environ.update(HOME=files.HOME, USER="user", PATH=":".join(path), PYTHONUNBUFFERED="1")
    if os.path.isdir(_RUNTIME):
        os.environ["PYTHONPATH"] = _RUNTIME
    contexts.usual_language = contexts.read_language(call.extra["language"])
    os.environ.update(commands.read_variables(json.loads(call.data), "env_vars"))
    _memory_mb = call.extra["memory_mb"]
    loop.spawn(contexts.warm())
    return {}


async def _metrics(call: Call) -> Json:
    disk = os.statvfs(files.HOME)  # The box's files are in memory.
    used = call.header["memory_bytes"] + (disk.f_blocks - disk.f_bfree) * disk.f_frsize
    return {
        "timestamp": agent.timestamp(),
        "cpu_usage": min(call.header["cpu_percent"], 100.0),
        "memory_usage": round(used / _MIB, 2),
        "memory_total": float(_memory_mb),
        **files.moved,
        **box_proxy.moved,
    }


def _counted(handler: Handler) -> Handler:
    """Wraps a handler so that its calls and errors are counted and reported to the worker."""
    async def count(call: Call) -> Json | bytes:
        has_failed = True
        try:
            result = await handler(call)
            assert isinstance(result, dict)
            has_failed = bool(result.get("exit_code") or result.get("error"))
            return result
        except Refusal as refusal:
            has_failed = refusal.code == "timeout"
            raise
        finally:
            _standing["calls"] += 1
            _standing["errors"] += has_failed
            agent.tell_standing(_standing)

    return count


def run() -> NoReturn:
    agent.serve(
        {
            "box.create": _create,
            "box.metrics": _metrics,
            "box.visit": box_proxy.forward,
            "box.read": files.read,
            "box.write": files.write,
            "box.files": files.list_folder,
            "box.delete": files.delete,
            "box.mkdir": files.make_folder,
            "box.upload": files.upload,
            "box.download": files.download,
            "box.run": _counted(commands.run),
            "box.code": _counted(contexts.run),
            "context.create": contexts.create,
            "context.get": contexts.get,
            "context.delete": contexts.delete,
        }
    )
