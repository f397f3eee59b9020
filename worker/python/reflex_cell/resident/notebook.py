"""The main loop of a Python context, in a child process of a box's agent.

For each line {code, variables, count} from contexts.py, it answers with a line {result, error}.
notebook.js does the same for JavaScript.
"""

import ast
import importlib
import json
import linecache
import os
import sys
import types
from typing import Any

from reflex_cell import clip, failure
from reflex_cell.resident import agent, processes
from reflex_cell.resident.agent import Json

_TEXT_BYTES_MAX = 1 << 20
_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
_IS_COROUTINE = 0x80
_event_loop: Any = None


def error(name: str, value: str, trace: str) -> Json:
    parts = {"name": name, "value": value, "traceback": trace}
    return {key: clip(text, 64 << 10).decode() for key, text in parts.items()}


def _evaluate(tree: Any, name: str, mode: str, scope: Json) -> object:
    global _event_loop
    code = compile(tree, name, mode, _FLAGS, dont_inherit=True)
    value = eval(code, scope)
    if not code.co_flags & _IS_COROUTINE:
        return value
    import asyncio

    _event_loop = _event_loop or asyncio.new_event_loop()
    return _event_loop.run_until_complete(value)


def _execute(code: str, name: str, scope: Json) -> str | None:
    """Returns the repr of a final expression."""
    linecache.cache[name] = (len(code), None, code.splitlines(True), name)
    tree = compile(code, name, "exec", _FLAGS | ast.PyCF_ONLY_AST, dont_inherit=True)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    _evaluate(tree, name, "exec", scope)
    value = last and _evaluate(ast.Expression(last.value), name, "eval", scope)
    if value is None or code.rstrip().endswith(";"):
        return None
    scope["_"] = value
    return clip(repr(value), _TEXT_BYTES_MAX).decode()


def _describe(raised: BaseException) -> Json:
    return error(type(raised).__name__, failure.text_of(raised), failure.format_traceback(raised))


def _execute_with(variables: dict[str, str], code: str, name: str, scope: Json) -> str | None:
    before = {variable: os.environ.get(variable) for variable in variables}
    try:
        os.environ.update(variables)
        with processes.interruptible():
            return _execute(code, name, scope)
    finally:
        for variable, value in before.items():
            os.environ.pop(variable, None)
            if value is not None:
                os.environ[variable] = value


def serve() -> None:
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    sys.argv = [""]
    sys.path[:0] = ["", *filter(None, os.environ.get("PYTHONPATH", "").split(":"))]
    own = os.getpid()
    for line in processes.requests():
        request = json.loads(line)
        importlib.invalidate_caches()  # a module may just have been uploaded
        code, name = request["code"].removeprefix("\ufeff"), f"<cell {request['count']}>"
        try:
            said: Json = {"result": _execute_with(request["variables"], code, name, vars(main))}
        except BaseException as raised:
            said = {"error": _describe(raised)}
        processes.respond(agent.encode(said), own)
