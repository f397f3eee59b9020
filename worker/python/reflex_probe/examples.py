"""Runs doctests and a reflex's examples, for reflex_cell/evidence/behaviour/claims.py."""

from __future__ import annotations

import importlib
import json
import sys
from typing import Any


def doctests(module: str | None, text: str, traced: int = -1) -> list[bool]:
    """Tells which examples of a docstring pass. Only the one whose index is given is traced."""
    import doctest

    tracer = sys.gettrace()
    sys.settrace(None)
    names = dict(vars(importlib.import_module(module))) if module else {"__name__": "__main__"}
    test = doctest.DocTestParser().get_doctest(text, names, "examples", None, None)
    passed = [False] * len(test.examples)

    class Runner(doctest.DocTestRunner):
        def report_start(self, out: Any, test: Any, example: Any) -> None:
            sys.settrace(tracer if test.examples.index(example) == traced else None)

        def report_success(self, out: Any, test: Any, example: Any, got: str) -> None:
            passed[test.examples.index(example)] = True

    for number, example in enumerate(test.examples):
        example.lineno = number  # Examples with the same text would otherwise be equal.
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL
    Runner(verbose=False, optionflags=flags).run(test, out=len)
    return passed


def output_of(module: str, inputs: dict[str, Any]) -> Any:
    """Returns what a reflex answers, as its caller would get it."""
    from reflex_probe import surroundings

    result = importlib.import_module(module).run(**inputs)
    if hasattr(result, "__await__"):
        result = surroundings.wait_for(result)
    return json.loads(json.dumps(result, default=str))
