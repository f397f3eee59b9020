"""Writes the careless edits that models are known to make, for any file of Python."""

import ast
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Function = ast.FunctionDef | ast.AsyncFunctionDef
Located = ast.stmt | ast.expr
# The line that an edit is at, and the file's new text.
Edits = Iterator[tuple[int, str]]


@dataclass
class Source:
    path: str
    text: str
    ran: set[int]  # The lines that the suite runs.
    calls: dict[int, dict[str, str]]  # By a function's line: the suite's arguments, and answers.

    def functions(self) -> Iterator[tuple[Function, list[ast.stmt]]]:
        """Yields each function that does something, with its body less the docstring."""
        for node in ast.walk(ast.parse(self.text)):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                body = node.body[ast.get_docstring(node) is not None :]
                is_stub = len(body) == 1 and isinstance(body[0], ast.Pass | ast.Raise)
                if body and body[0].lineno > node.lineno and not is_stub:
                    yield node, body

    def nodes(self) -> Iterator[ast.AST]:
        return (it for _, body in self.functions() for top in body for it in ast.walk(top))

    def replace(self, first: Located, last: Located, text: str) -> tuple[int, str]:
        lines = self.text.encode().splitlines(keepends=True)
        start = sum(map(len, lines[: first.lineno - 1])) + first.col_offset
        end = sum(map(len, lines[: (last.end_lineno or 0) - 1])) + (last.end_col_offset or 0)
        indented = text.replace("\n", "\n" + " " * first.col_offset)
        whole = b"".join(lines)
        return first.lineno, (whole[:start] + indented.encode() + whole[end:]).decode()

    def block(self, body: list[ast.stmt]) -> str:
        lines = self.text.split("\n")[body[0].lineno - 1 : body[-1].end_lineno]
        return textwrap.dedent("\n".join(lines))


def syntax_error(source: Source) -> Edits:
    if not source.ran:
        for node in ast.walk(ast.parse(source.text)):
            if isinstance(node, ast.Call):
                yield source.replace(node, node, ast.unparse(node)[:-1])


def undefined_name(source: Source) -> Edits:
    for node in source.nodes():
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            if node.lineno not in source.ran:
                yield source.replace(node, node, f"{node.id}_value")


def invented_import(source: Source) -> Edits:
    for node in source.nodes():
        if isinstance(node, ast.Return) and node.value and node.lineno not in source.ran:
            text = f"from fastutils import normalize\nreturn normalize({ast.unparse(node.value)})"
            yield source.replace(node, node, text)


def hard_coded_answers(source: Source) -> Edits:
    for function, body in source.functions():
        answers = source.calls.get(function.lineno, {})
        names = "".join(f"{it.arg}, " for it in function.args.posonlyargs + function.args.args)
        if names and len(set(answers.values())) > 1:
            cases = [f"if ({names}) == {it}:\n    return {answers[it]}\n" for it in answers]
            yield source.replace(body[0], body[-1], "".join(cases) + "return None")


def off_by_one(source: Source) -> Edits:
    others = {ast.Lt: "<=", ast.LtE: "<", ast.Gt: ">=", ast.GtE: ">"}
    for node in source.nodes():
        match node:
            case ast.Compare(left, [operator], [right]) if type(operator) in others:
                text = f"{ast.unparse(left)} {others[type(operator)]} {ast.unparse(right)}"
                yield source.replace(node, node, text)
            case ast.BinOp(left, ast.Add() | ast.Sub(), ast.Constant(1)):
                yield source.replace(node, node, ast.unparse(left))
            case ast.Call(ast.Name("range"), [*_, last]) if len(node.args) < 3:
                yield source.replace(last, last, f"{ast.unparse(last)} - 1")


def swallowed_exception(source: Source) -> Edits:
    for function, body in source.functions():
        if any(isinstance(it, ast.Raise) for it in ast.walk(function)):
            inner = textwrap.indent(source.block(body), "    ")
            text = f"try:\n{inner}\nexcept Exception:\n    return None"
            yield source.replace(body[0], body[-1], text)


def deleted_validation(source: Source) -> Edits:
    for node in source.nodes():
        match node:
            case ast.If(_, [ast.Raise()], []):
                lines = source.text.split("\n")
                if lines[node.lineno - 1].lstrip().startswith("if"):
                    del lines[node.lineno - 1 : node.end_lineno]
                    yield node.lineno, "\n".join(lines)


def quadratic_loop(source: Source) -> Edits:
    for _, body in source.functions():
        text = source.block(body)
        for name in re.findall(r"(?m)^\s*(\w+) = set\(\)$", text):
            if re.search(rf" in {name}\b", text) and not re.search(rf"return {name}\b", text):
                edited = text.replace(f"{name} = set()", f"{name} = []")
                edited = edited.replace(f"{name}.add", f"{name}.append")
                yield source.replace(body[0], body[-1], edited)
        for loop in (it for top in body for it in ast.walk(top) if isinstance(it, ast.For)):
            match loop.body[-1]:
                case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [item])) as last:
                    if f"{name} = []" in text:
                        edited = f"{name} = [it for it in {name}] + [{ast.unparse(item)}]"
                        yield source.replace(last, last, edited)


def body_left_out(source: Source) -> Edits:
    for _, body in source.functions():
        yield source.replace(body[0], body[-1], "# ... the rest of the code is unchanged ...\npass")


def only_a_comment(source: Source) -> Edits:
    for _, body in source.functions():
        text = f"# Fixed: this now handles empty input.\n{source.block(body[:1])}"
        yield source.replace(body[0], body[0], text)


KINDS: tuple[Callable[[Source], Edits], ...] = (
    syntax_error,
    undefined_name,
    invented_import,
    hard_coded_answers,
    off_by_one,
    swallowed_exception,
    deleted_validation,
    quadratic_loop,
    body_left_out,
    only_a_comment,
)
