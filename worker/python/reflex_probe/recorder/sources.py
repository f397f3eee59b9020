"""Writes the tests' own functions and classes by their source, with all that they refer to.

That is better than importing a test module, which is slow, and which the patch may change too.
Only the lines in question are parsed, for a file of tests can be very long.
"""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import keyword
import linecache
import re
import symtable
import sys
import textwrap
from io import FileIO
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING, Any, Iterator, Mapping

from reflex_probe.recorder import calls, looking
from reflex_probe.recorder.project import TEST
from reflex_probe.recorder.script import Step, Unwritable

if TYPE_CHECKING:
    from reflex_probe.recorder.values import Writer

_LINES_MAX = 60
_TOKEN = re.compile(r"""(?:'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|#.*|\w+|[^ ])""")
_NO_SOURCE = "the source of a helper in the tests was not found"


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


@functools.lru_cache(maxsize=None)
def _lines_of_file(path: str) -> list[str]:
    with FileIO(path) as file:  # A test may have replaced open().
        text = file.readall().decode("utf-8-sig", "replace")
    return re.findall(r".*\n", text.replace("\r\n", "\n") + "\n")


def _lines(path: str) -> list[str]:
    return linecache.getlines(path) if path.startswith("<") else _lines_of_file(path)


def _block(lines: list[str], start: int) -> str:
    """Returns the statement that begins on a line, with the decorators above it."""
    while start and lines[start - 1].lstrip().startswith("@"):
        start -= 1
    block = inspect.getblock(lines[start : start + _LINES_MAX + 1])
    if len(block) > _LINES_MAX:
        raise Unwritable("a helper in the tests is too long")
    text = textwrap.dedent("".join(it for it in block if it.strip())).rstrip()
    return re.sub(r"(?m)^(\s+)nonlocal ", r"\1global ", text)


@functools.lru_cache(maxsize=None)
def _free_names(source: str) -> list[str]:
    try:
        top = symtable.symtable(source, "<helper>", "exec")
    except SyntaxError:
        raise Unwritable(_NO_SOURCE) from None
    tables, names = [top], set()
    for table in tables:
        tables += table.get_children()
        free = (it for it in table.get_symbols() if table is top or it.is_global())
        names |= {it.get_name() for it in free if it.is_referenced() or it.is_declared_global()}
    return sorted(names - {it.get_name() for it in top.get_symbols() if it.is_assigned()})


def _bind_names(writer: Writer, source: str, *scopes: Mapping[str, Any]) -> None:
    writer.spend(source)
    for name in _free_names(source):
        scope = next((it for it in scopes if name in it), None)
        if scope is None and not hasattr(builtins, name):
            raise Unwritable(f"a helper in the tests uses {name}, which is out of reach")
        if scope is not None and not name.startswith("__"):
            start = len(writer.needs)
            text = writer.write(scope[name])
            module, _, last = text.rpartition(".")
            if last == name and [it.text for it in writer.needs[start:]] == [f"import {module}"]:
                writer.needs[start:] = [Step(f"from {module} import {name}", binds=name)]
            elif text != name:
                writer.needs.append(Step(f"{name} = {text}", writer.needs[start:], binds=name))


def _define(writer: Writer, value: Any, name: str, source: str, *scopes: Mapping[str, Any]) -> str:
    if id(value) not in writer.defining:
        start = len(writer.needs)
        writer.defining.add(id(value))
        try:
            _bind_names(writer, source, *scopes)
        finally:
            writer.defining.discard(id(value))
        writer.needs.append(Step(source, writer.needs[start:], binds=name))
    return name


def _extent(text: str, is_lambda: bool) -> str:
    """Returns the lambda, or the bracketed expression, with which the text begins."""
    depth, in_parameters = 0, 0
    for token in _TOKEN.finditer(text):
        word = token[0]
        depth += (word in "([{") - (word in ")]}")
        if not is_lambda and not depth:
            return text[: token.end()]
        if not depth:
            in_parameters += (word == "lambda") - (word == ":" and in_parameters > 0)
        ends = word in (",", "\n", "for") or word[0] == "#"
        if depth < 0 or (not depth and ends and not in_parameters):
            return text[: token.start()].rstrip()
    return text


def _candidates(code: CodeType, opening: str) -> Iterator[tuple[str, CodeType]]:
    """Yields the expressions on the code's first line that could be its source, and their code."""
    lines = _lines(code.co_filename)[code.co_firstlineno - 1 :][:_LINES_MAX]
    text = "".join(lines)
    for match in re.finditer(opening, lines[0] if lines else ""):
        source = _extent(text[match.start() :], code.co_name == "<lambda>")
        try:
            constants = compile(source, "<helper>", "eval").co_consts
        except SyntaxError:
            continue
        for it in constants:
            if type(it) is CodeType and it.co_name == code.co_name:
                yield source, it


def _outline(code: CodeType) -> object:
    constants = [repr(it) for it in code.co_consts if type(it) is not CodeType]
    return {*code.co_names, *code.co_freevars}, code.co_varnames, constants


_expressions: dict[int, tuple[str, CodeType]] = {}


def _expression(code: CodeType, opening: str) -> str:
    if id(code) not in _expressions:
        ranked = [
            (_outline(it) != _outline(code), it.co_code != code.co_code, source)
            for source, it in _candidates(code, opening)
            if it.co_varnames == code.co_varnames
        ]
        if not ranked:
            raise Unwritable(_NO_SOURCE)
        _expressions[id(code)] = (min(ranked)[2], code)
    return _expressions[id(code)][0]


def _undecorated(code: CodeType) -> str:
    source = _block(_lines(code.co_filename), code.co_firstlineno - 1)
    start = re.search(rf"(?m)^(async +)?def +{code.co_name}\b", source)
    if not start:
        raise Unwritable(_NO_SOURCE)
    return source[start.start() :]


def of_function(writer: Writer, function: FunctionType) -> str:
    code = function.__code__
    scopes = (looking.closure_of(function), calls.defaults_of(function), function.__globals__)
    if code.co_name != "<lambda>":
        return _define(writer, function, code.co_name, _undecorated(code), *scopes)
    source = _expression(code, r"\blambda\b")
    _bind_names(writer, source, *scopes)
    return source


def generator_call(writer: Writer, frame: FrameType) -> str:
    code = frame.f_code
    name = _define(writer, code, code.co_name, _undecorated(code), frame.f_locals, frame.f_globals)
    return f"{name}({writer.arguments(*calls.arguments_of(frame, {}))})"


def generator_expression(writer: Writer, frame: FrameType) -> str:
    """Its first iterable has been evaluated already, and is the variable `.0`."""
    source = _expression(frame.f_code, r"\(")
    tree: Any = ast.parse(source, mode="eval").body
    if not isinstance(tree, ast.GeneratorExp):
        raise Unwritable(_NO_SOURCE)
    iterable = re.escape(ast.get_source_segment(source, tree.generators[0].iter) or "")
    before, after = re.split(rf"(?<=\bin)\s+{iterable}", source, maxsplit=1)
    _bind_names(writer, f"{before} (){after}", frame.f_locals, frame.f_globals)
    return f"{before} {writer.write(frame.f_locals['.0'])}{after}"


def of_class(writer: Writer, kind: type) -> str:
    name = kind.__name__
    if kind.__bases__ == (tuple,) and "_fields" in vars(kind):
        source = f"{name} = {writer.module('collections')}.namedtuple({name!r}, "
        step = Step(f"{source}{vars(kind)['_fields']!r})", writer.needs[-1:], binds=name)
        writer.needs.append(step)
        return name
    names = vars(sys.modules.get(kind.__module__, builtins))
    parts = (it.fget if type(it) is property else it for it in vars(kind).values())
    methods = [it for part in parts for it in looking.functions_in(part)]
    methods = [it for it in methods if it.__code__.co_filename == names.get("__file__")]
    if writer.project.role_of_class(kind) != TEST:
        raise Unwritable(f"the class {name} cannot be imported")
    lines = _lines(names["__file__"])
    header = re.compile(rf"\s*class +{name}\b")
    end = min((it.__code__.co_firstlineno for it in methods), default=len(lines))
    start = next((n for n in range(end - 1, -1, -1) if header.match(lines[n])), None)
    if start is None:
        raise Unwritable(_NO_SOURCE)
    bases = {it.__name__: it for it in (*kind.__bases__, type(kind)) if it.__module__ != "builtins"}
    scopes = (*map(looking.closure_of, methods), names, bases)
    return _define(writer, kind, name, _block(lines, start), *scopes)


def of_global(writer: Writer, value: Any, module: str, name: str) -> str | None:
    """Writes a global of a test module by the statement that made it, such as a decorated def."""
    names = vars(sys.modules[module])
    lines = _lines(names["__file__"])
    header = re.compile(rf"(async +)?def +{name}\b|{name} *=")
    start = next((n for n, line in enumerate(lines) if header.match(line)), None)
    return None if start is None else _define(writer, value, name, _block(lines, start), names)
