"""Puts a mutant into a fork of a test session, in which the judged code is imported already.

A function gets new code in place, so decorators, bound methods and the names that tests have
imported all lead to the mutant. evidence/mutation/mutants.py describes the mutants.
"""

from __future__ import annotations

import gc
import signal
import sys
from types import CodeType, FunctionType
from typing import Any, Iterator


def _inner(code: CodeType) -> list[CodeType]:
    return [it for it in code.co_consts if isinstance(it, CodeType)]


def _pairs(old: CodeType, new: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    """Pairs the nested code too, since a decorator makes its wrappers while it is imported."""
    yield old, new
    left = _inner(new)
    for before in _inner(old):
        after = next((it for it in left if it.co_name == before.co_name), None)
        if after:
            left.remove(after)
            yield from _pairs(before, after)


def _compiled(mutant: dict[str, Any], path: str) -> CodeType:
    """Returns the code of the innermost scope, which is a function, a class or the module."""
    code: CodeType = compile(mutant["source"], path, "exec", dont_inherit=True)
    for name in mutant["scopes"]:
        code = next(it for it in _inner(code) if it.co_name == name)
    return code


def _is_of(space: dict[str, Any], module: str) -> bool:
    # A reflex can be imported under two names.
    return f".{space.get('__name__')}".endswith(f".{module}")


def _replace_function(mutant: dict[str, Any]) -> None:
    gc.unfreeze()
    functions = [it for it in gc.get_objects() if type(it) is FunctionType]
    functions = [it for it in functions if _is_of(it.__globals__, mutant["module"])]
    place = (mutant["scopes"][-1], mutant["first_line"])
    found = [it for it in functions if (it.__code__.co_name, it.__code__.co_firstlineno) == place]
    if not found:
        raise LookupError("the function is not loaded")
    for function in found:
        new = _compiled(mutant, function.__code__.co_filename)
        replacements = {id(old): it for old, it in _pairs(function.__code__, new)}
        for each, code in [(it, replacements.get(id(it.__code__))) for it in functions]:
            if code and code.co_freevars == each.__code__.co_freevars:
                each.__code__ = code
        if function.__code__ is not new:
            raise ValueError("the function cannot take the new code")
        if "default" in mutant:
            _set_default(function, mutant["default"][0], eval(mutant["default"][1]))


def _set_default(function: Any, place: int | str, value: object) -> None:
    if isinstance(place, str):
        function.__kwdefaults__[place] = value
    else:
        values = function.__defaults__
        function.__defaults__ = (*values[:place], value, *values[place + 1 :])


def _assign_again(mutant: dict[str, Any]) -> None:
    modules = [it for it in list(sys.modules.values()) if type(it) is type(sys)]
    found = [it for it in modules if _is_of(vars(it), mutant["module"])]
    if not found:
        raise LookupError("the module is not loaded")
    for module in found:
        owner: object = module
        for name in mutant["scopes"]:
            owner = getattr(owner, name)
        before = dict(vars(owner))
        after = vars(module) if owner is module else dict(before)
        exec(_compiled(mutant, "<mutant>"), vars(module), after)
        for name, old in before.items():
            if after[name] is not old:
                importers = [it for it in modules if vars(it).get(name, it) is old]
                for holder in [owner, *(importers if owner is module else [])]:
                    setattr(holder, name, after[name])


def apply(mutant: dict[str, Any]) -> None:
    """Raises an exception if the mutant cannot take effect."""
    (_replace_function if "first_line" in mutant else _assign_again)(mutant)
    # The kernel ends a mutant that loops for ever, even inside a call of C.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, mutant["cpu_s"])
