"""A box's contexts. Each is a child process that keeps its variables between pieces of code.

This module is the agent's side of them. notebook.py or notebook.js runs in the child.
"""

import contextlib
import json
import os
import shutil
import time

from reflex_cell.resident import commands, files, loop, notebook, processes
from reflex_cell.resident.agent import Call, Json, Refusal, timestamp

_LIFE_S = 3600
_CONTEXTS_MAX = 256
# `results` repeats `logs` at many times the size.
_RESULT_LINES_MAX = 10_000
# With the logs, what the code shows must fit in one frame to the worker.
_SHOWN_MB_MAX = 32
_NAMES = {"python": "python python3 py", "javascript": "javascript js node nodejs"}

# The box's template sets this language.
usual_language = "python"


def read_language(given: str | None) -> str:
    for language, names in _NAMES.items():
        if (given or usual_language).lower() in names.split():
            if language == "javascript" and not shutil.which("node"):
                raise Refusal("invalid", "its worker has no Node.js; install Debian's nodejs there")
            return language
    raise Refusal("invalid", f"language must be python or javascript, not {given!r}")


def _new_id() -> str:
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


class Context:
    def __init__(self, language: str, folder: str) -> None:
        self.id, self.language, self.folder = _new_id(), language, folder
        self.created_at = self.used_at = time.time()
        self._count = 0
        self._child: processes.Child | None = None
        self._turns = loop.Turns()
        self._is_closed = False

    def describe(self) -> Json:
        return {
            "context_id": self.id,
            "language": self.language,
            "cwd": self.folder,
            "created_at": timestamp(self.created_at),
            "expires_at": timestamp(self.used_at + _LIFE_S),
        }

    def close(self) -> None:
        self._is_closed = True
        if self._child:
            self._child.kill()

    def _serve(self) -> None:
        os.chdir(self.folder)
        if self.language == "python":
            notebook.serve()
        else:
            os.set_inheritable(processes.LINE_FD, True)
            script = os.path.splitext(notebook.__file__)[0] + ".js"
            processes.execute(["node", script], dict(os.environ))

    def start(self) -> processes.Child:
        if not self._child or self._child.status is not None:
            self._child = processes.Child(self._serve, captured=True)
        return self._child

    async def run(self, call: Call) -> Json:
        variables = commands.read_variables(call.given.get("environment"), "environment")
        late = f"the code timed out after {call.timeout_s:g} s"
        async with self._turns.take(call.deadline) as has_turn:
            if not has_turn:
                raise Refusal("timeout", f"{late}, unstarted: its context was busy with other code")
            if self._is_closed:
                raise Refusal("not_found", "context not found")
            child = self.start()
            self._count += 1
            self.used_at = time.time()
            for output in child.outputs:
                output.catch_up()  # What was printed between calls goes only to the log.
                output.keep(call)
            request = {"code": call.given["code"], "variables": variables, "count": self._count}
            request["shown_bytes_max"] = min(call.header["output_mb"], _SHOWN_MB_MAX) << 20
            line = await child.ask(request, call.deadline)
            is_late = line is None and child.status is None
            lives = not is_late or await child.interrupt()
            stdout, stderr = (output.take() for output in child.outputs)
        if is_late:
            fate = "keeps its variables" if lives else "starts afresh"
            printed = {"stdout": stdout, "stderr": stderr}
            raise Refusal("timeout", f"{late}; its context {fate}", printed)
        ended = f"the context's process {child.fate}; the next code starts afresh"
        said = json.loads(line) if line else {"error": notebook.error("ContextEnded", ended, "")}
        return self._describe_run(said, {"stdout": _lines(stdout), "stderr": _lines(stderr)})

    def _describe_run(self, said: Json, logs: dict[str, list[str]]) -> Json:
        at = timestamp()
        results: Json = {
            stream: [
                {"type": stream, "line": line, "timestamp": at}
                for line in lines[:_RESULT_LINES_MAX]
            ]
            for stream, lines in logs.items()
        }
        if displays := said.get("displays"):
            results["displays"] = [{"type": "display_data", "data": data} for data in displays]
        if data := said.get("result"):
            results["result"] = {
                "type": "execution_result",
                "data": data,
                "execution_count": self._count,
            }
        return {
            "execution_id": _new_id(),
            "logs": logs,
            "results": results,
            "error": said.get("error"),
        }


_made: dict[str, Context] = {}
_usual: dict[str, Context] = {}


def _expire() -> None:
    for context in [each for each in _made.values() if time.time() > each.used_at + _LIFE_S]:
        _made.pop(context.id).close()


def _find(call: Call) -> Context:
    _expire()
    if context := _made.get(call.given["context_id"].lower()):
        return context
    raise Refusal("not_found", "context not found")


async def create(call: Call) -> Json:
    _expire()
    if len(_made) >= _CONTEXTS_MAX:
        raise Refusal("too_large", f"a box may have {_CONTEXTS_MAX} contexts; delete one")
    folder = commands.read_folder(call.given.get("cwd"), "cwd")
    context = Context(read_language(call.given.get("language")), folder)
    _made[context.id] = context
    return context.describe()


async def get(call: Call) -> Json:
    context = _find(call)
    return {**context.describe(), "status": "active", "last_used": timestamp(context.used_at)}


async def delete(call: Call) -> Json:
    context = _made.pop(_find(call).id)
    context.close()
    return {"message": "Context deleted", "context_id": context.id}


def _usual_for(language: str) -> Context:
    if language not in _usual:
        _usual[language] = Context(language, files.HOME)
    return _usual[language]


async def warm() -> None:
    """Starts the default context while the box's creation is still being reported, so that the
    first code waits for no fork."""
    if usual_language == "python":
        with contextlib.suppress(OSError):
            _usual_for(usual_language).start()


async def run(call: Call) -> Json:
    """A context's own language outranks the call's, since the SDKs always send one."""
    if call.given.get("context_id"):
        return await _find(call).run(call)
    return await _usual_for(read_language(call.given.get("language"))).run(call)
