"""Tries, one edit at a time, the values at which careless changes most often show.

Chance seldom hits the one value on which `>` and `>=` differ. So before the random search, each
literal of a few scripts gets the empty value of its type, the values that the changed statements
hold or were seen to read, and the script's other values.
"""

import ast
import builtins
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from reflex_cell.evidence.behaviour.values import NUMBER, Pool, with_number
from reflex_cell.evidence.behaviour.variation import Constants
from reflex_cell.evidence.calls import literals
from reflex_cell.evidence.calls.answers import Answer
from reflex_cell.evidence.calls.literals import Literal, Script
from reflex_cell.evidence.turns import in_turns

_LITERALS_MAX = 6
_SCRIPTS_EACH = 4  # So many of a function's scripts join the sweep in each round.
_EDITS_MAX = 30
_FAILING = "def fail(*args, **kwargs):\n    raise {}\n"
_FAILING_MIDWAY = "def fail_after(items):\n    yield from items\n    raise {}\n"
_CALLABLE_PARAMETER = re.compile(r"key|pred|func|callback|^fn?$|^op$")


def _around(numbers: list[int]) -> list[int]:
    return [it + step for step in (0, 1, -1) for it in dict.fromkeys(numbers)]


def _with_numbers(text: str, numbers: list[int]) -> Iterator[str]:
    for number in (it for it in _around(numbers) if it >= 0):
        yield from (with_number(it, number) for it in list(NUMBER.finditer(text))[:4])


def _like(value: Any, pool: Pool) -> Iterable[Any]:
    """Returns the values of a value's type that a pool suggests."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return _around(pool.ints + pool.lengths)
    if isinstance(value, float):
        return pool.floats + list(map(float, _around(pool.ints)))
    if isinstance(value, str):
        return in_turns([dict.fromkeys(pool.texts), _with_numbers(value, pool.ints)])
    if isinstance(value, list) and value:
        sized = ((value * 20)[:it] for it in _around(pool.ints) if 0 < it <= 20)
        return in_turns([sized, ([*value[:-1], it] for it in _like(value[-1], pool))])
    return []


def _empties(examples: list[Any]) -> list[Any]:
    """Returns the false value of each example's type. With no example, any type may be meant."""
    kinds = dict.fromkeys(type(it) for it in examples if it is not None and it is not ...)
    return [it() for it in kinds] or [0, "", []]


def _with_characters(value: Any, characters: str) -> Iterator[str]:
    if isinstance(value, str):
        middle = len(value) // 2
        for it in characters:
            yield from (it + value[1:], value + it, it + value)
            yield value[:middle] + it + value[middle:]


def _of_literal(
    script: Script, literal: Literal, hints: Pool, constants: Constants
) -> Iterator[str]:
    known = constants.known(literal.callee, literal.parameter)
    value, others = literal.value, Pool()
    for it in script.literals:
        if it is not literal and not isinstance(it.value, str | list | tuple):
            others.add(it.value)
        elif it is not literal:
            others.lengths.append(len(it.value))
    examples = [it for it in [value, *known] if it is not None]
    marked = _with_characters(value, constants.characters)
    values = in_turns([marked, _like(value, hints), _like(value, others)])
    for it in itertools.chain(_empties(examples) if examples else [], values):
        yield script.edited([(literal.start, literal.end, literals.write(it))])


def _with_keyword(script: Script, call: ast.Call, keyword: str) -> str:
    arguments = ", ".join([*map(script.source, [*call.args, *call.keywords]), keyword])
    return script.edited([(*script.span(call), f"{script.source(call.func)}({arguments})")])


def _of_unexpected(script: Script, constants: Constants) -> Iterator[str]:
    for call in reversed(script.calls):
        if constants.reads_keywords(literals.name_of(call.func)):
            yield _with_keyword(script, call, "unexpected_keyword=1")


def _of_tested(script: Script, constants: Constants) -> Iterator[str]:
    """Gives false values to each parameter that a changed condition reads, passed or not."""
    for call in reversed(script.calls):
        callee = literals.name_of(call.func)
        for parameter in constants.parameters(callee):
            if parameter.name not in constants.tested:
                continue
            passed = [it.value for it in call.keywords if it.arg == parameter.name]
            passed += call.args[parameter.position :][:1] if parameter.position is not None else []
            known = constants.known(callee, parameter.name)
            for text in map(literals.write, _empties(known) + [None] * (None in known)):
                if passed:
                    yield script.edited([(*script.span(passed[0]), text)])
                elif parameter.is_optional:
                    yield _with_keyword(script, call, f"{parameter.name}={text}")


def boundaries(text: str, constants: Constants, operands: list[Any]) -> Iterator[str]:
    """`operands` are the values that the changed statements read when the script ran."""
    script, hints = literals.parse(text), Pool()
    hints.add(constants.changed)
    for it in operands:
        hints.add(it)
    latest = script.literals[::-1][:_LITERALS_MAX]
    each = [_of_literal(script, it, hints, constants) for it in latest]
    return in_turns([_of_unexpected(script, constants), _of_tested(script, constants), *each])


def ending_with(text: str, name: str) -> str:
    """Repeats the set-up's call of a function at the end, when there is some state to act on."""
    script = literals.parse(text)
    for statement in reversed(script.statements):
        match statement:
            case ast.Expr(ast.Call(callee)) if literals.name_of(callee) == name:
                is_last = statement is script.statements[-1]
                return text if is_last else f"{text}\n{script.source(statement)}"
    return text


def _error(name: str) -> str | None:
    """Returns a built-in exception that a handler of that class would catch."""
    found = getattr(builtins, name, None)
    if not (isinstance(found, type) and issubclass(found, BaseException)):
        return None
    return "RuntimeError" if issubclass(RuntimeError, found) else name


def failures(text: str, constants: Constants, caught: set[str]) -> Iterator[str]:
    """Has a function or an iterable that the script passes raise what the changed code catches."""
    script = literals.parse(text)
    own = {it.name for it in script.statements if isinstance(it, ast.FunctionDef)}
    own |= {
        literals.name_of(it.targets[0])
        for it in script.statements
        if isinstance(it, ast.Assign) and isinstance(it.value, ast.Lambda)
    }
    edits = []
    for call in reversed(script.calls):
        parameters = constants.parameters(literals.name_of(call.func))
        names = {it.position: it.name for it in parameters}
        passed = [(names.get(at, ""), it) for at, it in enumerate(call.args)]
        for name, node in passed + [(it.arg or "", it.value) for it in call.keywords]:
            is_function = isinstance(node, ast.Lambda) or literals.name_of(node) in own
            if is_function or _CALLABLE_PARAMETER.search(name) and literals.name_of(node):
                edits.append((_FAILING, node, "fail"))
            elif isinstance(node, ast.List) or "iter" in name:
                edits.append((_FAILING_MIDWAY, node, f"fail_after({script.source(node)})"))
                edits.append((_FAILING_MIDWAY, node, "fail_after([])"))
    errors = sorted(set(filter(None, map(_error, caught))))
    for (helper, node, source), error in itertools.product(edits, errors):
        yield helper.format(error) + script.edited([(*script.span(node), source)])


class Sweep:
    """Takes, for each changed function, a few scripts that differ in their calls or route."""

    def __init__(self, constants: Constants, caught: set[str]) -> None:
        self._constants, self._caught = constants, caught
        self._offered: dict[str, list[tuple[str, Answer, Answer]]] = {}
        self._taken: set[tuple[str, Any]] = set()
        self._pending: dict[str, Iterator[str]] = {}

    def offer(self, script: str, old: Answer, new: Answer) -> None:
        for key in old.reached | new.reached:
            text = ending_with(script, re.split(r"[:.]", key)[-1])
            self._offered.setdefault(key, []).append((text, old, new))

    def _edits(self, script: str, old: Answer, new: Answer) -> Iterator[str]:
        values = boundaries(script, self._constants, [*old.operands, *new.operands])
        every = in_turns([failures(script, self._constants, self._caught), values])
        return itertools.islice(every, _EDITS_MAX)

    def _chosen(self, key: str) -> Iterator[Iterator[str]]:
        """The best script runs changed lines without an error, has values, and is short."""

        def rank(offer: tuple[str, Answer, Answer]) -> tuple[Any, ...]:
            script, old, new = offer
            has_values = bool(literals.parse(script).literals) or "lambda" in script
            return -len(old.lines | new.lines), bool(old.classes), not has_values, len(script)

        ranked = sorted(self._offered.pop(key, []), key=rank)
        # The script with the most steps comes second, since it has the most state to lose.
        fullest = sorted(ranked, key=lambda it: (bool(it[1].classes), -it[0].count("\n")))[:1]
        for script, old, new in ranked[:1] + fullest + ranked[1:]:
            passed = frozenset((it.callee, it.parameter) for it in literals.parse(script).literals)
            if (kind := (key, (passed, old.route, script.count("\n") // 4))) not in self._taken:
                self._taken.add(kind)
                yield self._edits(script, old, new)

    def scripts(self, keys: list[str]) -> Iterator[str]:
        """Goes on from where the last round stopped, with the functions taking turns."""
        for key in keys:
            chosen = list(itertools.islice(self._chosen(key), _SCRIPTS_EACH))
            self._pending[key] = in_turns([self._pending.get(key, ()), in_turns(chosen)])
        return in_turns(self._pending[it] for it in keys)
