"""The main loop of a Python context, in a child process of a box's agent.

For each line {code, variables, count, shown_bytes_max} from contexts.py, it answers with a line
{result, displays, error}. The result and each display are bundles, as in displays.py. notebook.js
does the same for JavaScript.
"""

import ast
import builtins
import importlib
import inspect
import json
import linecache
import os
import sys
import types

from reflex_cell import clip, failure
from reflex_cell.resident import agent, displays, event_loop, plots, processes, shell_lines
from reflex_cell.resident.agent import Json

_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


def error(name: str, value: str, trace: str) -> Json:
    parts = {"name": name, "value": value, "traceback": trace}
    return {key: clip(text, 64 << 10).decode() for key, text in parts.items()}


def _compile(code: str, name: str) -> list[types.CodeType]:
    """Returns the code's statements, and then its final expression if it ends with one."""
    linecache.cache[name] = (len(code), None, code.splitlines(True), name)
    python = shell_lines.translate(code)
    tree = compile(python, name, "exec", _FLAGS | ast.PyCF_ONLY_AST, dont_inherit=True)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    parts = [compile(tree, name, "exec", _FLAGS, dont_inherit=True)]
    if last:
        parts.append(compile(ast.Expression(last.value), name, "eval", _FLAGS, dont_inherit=True))
    return parts


def _awaits(part: types.CodeType) -> bool:
    return bool(part.co_flags & inspect.CO_COROUTINE)


async def _await_parts(parts: list[types.CodeType], scope: Json) -> object:
    for part in parts:
        value = await eval(part, scope) if _awaits(part) else eval(part, scope)
    return value


def _execute(code: str, name: str, scope: Json) -> Json | None:
    """Returns the bundle of a final expression. Plots are shown even if the code fails."""
    parts = _compile(code, name)
    try:
        if any(map(_awaits, parts)):
            value = event_loop.run(_await_parts(parts, scope))
        else:
            with event_loop.as_if_running():
                value = [eval(part, scope) for part in parts][-1]
        if value is None or code.rstrip().endswith(";"):
            return None
        scope["_"] = value
        return displays.describe_result(value)
    finally:
        plots.show_rest()


def _describe(raised: BaseException) -> Json:
    return error(type(raised).__name__, failure.text_of(raised), failure.format_traceback(raised))


def _execute_with(variables: dict[str, str], code: str, name: str, scope: Json) -> Json | None:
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
    vars(builtins).update({"display": displays.display, shell_lines.FUNCTION: shell_lines.run})
    event_loop.install()
    plots.install(displays.display)
    own = os.getpid()
    for line in processes.requests(lambda: event_loop.run_until_readable(processes.LINE_FD)):
        request = json.loads(line)
        importlib.invalidate_caches()  # a module may just have been uploaded
        code, name = request["code"].removeprefix("\ufeff"), f"<cell {request['count']}>"
        displays.begin(request["shown_bytes_max"])
        try:
            said: Json = {"result": _execute_with(request["variables"], code, name, vars(main))}
        except BaseException as raised:
            said = {"error": _describe(raised)}
        processes.respond(agent.encode({**said, "displays": displays.take()}), own)
