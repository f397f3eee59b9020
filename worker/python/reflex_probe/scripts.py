"""A script is imports, statements that build objects, and last the call.

The server and the writer of ready tests both take a script apart here, so they use the same names.
"""

from __future__ import annotations

import ast


def _place(node: ast.AST) -> dict[str, int]:
    return {"lineno": getattr(node, "lineno"), "col_offset": 0}


def name_arguments(call: ast.expr) -> list[ast.stmt]:
    """Moves a call's receiver and arguments into variables, and returns their assignments.

    That lets them be looked at after the call, which may have changed them.
    """
    assignments: list[ast.stmt] = []

    def named(value: ast.expr, name: str) -> ast.expr:
        if isinstance(value, (ast.Constant, ast.Name, ast.Lambda, ast.Attribute, ast.UnaryOp)):
            return value
        if isinstance(value, ast.Starred):
            value.value = named(value.value, name)
            return value
        place = _place(value)
        assignments.append(ast.Assign([ast.Name(name, ast.Store(), **place)], value, **place))
        return ast.Name(name, ast.Load(), **place)

    if isinstance(call, ast.Call):
        if isinstance(call.func, ast.Attribute):
            call.func.value = named(call.func.value, "receiver")
        call.args = [named(it, f"argument_{n}") for n, it in enumerate(call.args, 1)]
        for keyword in call.keywords:
            keyword.value = named(keyword.value, f"argument_{keyword.arg}")
    return assignments


def split(script: str) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """Returns the set-up, and the statements of the call, which leave its value in `result`."""
    *setup, last = ast.parse(script).body
    if not isinstance(last, ast.Expr):
        return setup, [last]
    place = _place(last)
    result = ast.Assign([ast.Name("result", ast.Store(), **place)], last.value, **place)
    return setup, [*name_arguments(last.value), result]


def variables(statements: list[ast.stmt]) -> list[str]:
    """Returns the names that the statements assign, other than `result`."""
    targets = [it for each in statements if isinstance(each, ast.Assign) for it in each.targets]
    names = [it.id for it in targets if isinstance(it, ast.Name) and it.id != "result"]
    return list(dict.fromkeys(names))
