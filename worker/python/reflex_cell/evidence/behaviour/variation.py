"""Makes a script that is near another, by changing one to three of its values.

A value keeps its type, unless a seed, an annotation or the old code shows that its parameter is
meant for another type too. A difference on an input that nobody intends would waste a person's
time.
"""

import ast
import functools
from collections.abc import Iterator
from random import Random
from typing import TYPE_CHECKING, Any

from reflex_cell.evidence import Side, syntax
from reflex_cell.evidence.behaviour import parameters
from reflex_cell.evidence.behaviour.parameters import Parameter
from reflex_cell.evidence.behaviour.values import Pool, Varier
from reflex_cell.evidence.calls import literals
from reflex_cell.evidence.calls.literals import Literal, Script

if TYPE_CHECKING:
    from reflex_cell.evidence.case import Case

_KNOWN_MAX = 30
_CHARACTERS_MAX = 6
_SEEDS_READ_MAX = 100
_OF_EVERY_TYPE: list[Any] = [None, "a", "", 1, -1, 1.5, True, b"a", [], [1], (1,), {}]
Edit = tuple[int, int, str]


class Constants:
    """What the code and the seeds say about the inputs that matter."""

    def __init__(self, trees: list[ast.Module]) -> None:
        self.pool = Pool()
        self.changed: list[Any] = []  # The constants of the changed statements.
        self.characters = ""  # Those that only one side's changed texts have.
        self.tested: set[str] = set()  # The names that the changed conditions read.
        self.read: set[str] = set()  # The names that the changed statements read.
        self._definitions = [parameters.definitions(it) for it in trees]
        self._passed: dict[tuple[str, int | str], list[Any]] = {}
        self.parameters = functools.cache(self._parameters)

    def _parameters(self, callee: str) -> list[Parameter]:
        """Returns none if several functions of that name disagree about them."""
        found = [parameters.read(*it) for each in self._definitions for it in each.get(callee, [])]
        names = {tuple(it.name for it in each) for each in found}
        return found[-1] if len(names) == 1 else []

    def reads_keywords(self, callee: str) -> bool:
        """Tells whether a function has `**kwargs` that the changed statements may be checking."""
        found = [it for each in self._definitions for it, _ in each.get(callee, [])]
        return any(it.args.kwarg and it.args.kwarg.arg in self.read for it in found)

    def _parameter(self, callee: str, place: int | str) -> Parameter | None:
        return next((it for it in self.parameters(callee) if place in (it.name, it.position)), None)

    def learn(self, script: str) -> None:
        for literal in literals.parse(script).literals:
            parameter = self._parameter(literal.callee, literal.parameter)
            place = parameter.name if parameter else literal.parameter
            known = self._passed.setdefault((literal.callee, place), [])
            if literal.callee and len(known) < _KNOWN_MAX and literal.value not in known:
                known.append(literal.value)

    def known(self, callee: str, place: int | str) -> list[Any]:
        """Returns values that are fit for a parameter."""
        if parameter := self._parameter(callee, place):
            return self._passed.get((callee, parameter.name), []) + parameter.samples
        return self._passed.get((callee, place), [])


def _constants_in(node: ast.AST, left_out: tuple[str, ...]) -> Iterator[Any]:
    if isinstance(node, ast.Constant):
        yield node.value
    elif isinstance(node, ast.UnaryOp) and type(getattr(node.operand, "value", None)) is int:
        yield -getattr(node.operand, "value")
    elif not isinstance(node, ast.Raise) and not isinstance(getattr(node, "value", 0), str):
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        for name, value in () if is_docstring else ast.iter_fields(node):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST) and name not in left_out:
                    yield from _constants_in(child, left_out)


def _conditions(statement: ast.AST) -> Iterator[ast.AST]:
    for node in syntax.walk_header(statement):
        if isinstance(node, ast.If | ast.IfExp | ast.While | ast.Assert):
            yield node.test
        elif isinstance(node, ast.BoolOp | ast.Compare):
            yield node


def _tables(tree: ast.Module, read: set[str]) -> Iterator[ast.AST]:
    """Yields the assignments, in a module and in its classes, of the names that are read."""
    for node in tree.body:
        for it in node.body if isinstance(node, ast.ClassDef) else [node]:
            if syntax.names_assigned(it) & read:
                yield it


def _changed_characters(case: "Case") -> str:
    """A text is often a set of characters, as in `strip(" \\t")` or a regular expression."""
    found: dict[Side, set[str]] = {"old": set(), "new": set()}
    for module in case.modules:
        for side, statements in module.statements.items():
            every = (it for node, _ in statements for it in _constants_in(node, ("body", "orelse")))
            found[side].update(*(it for it in every if isinstance(it, str)))
    differing = found["old"] ^ found["new"]
    return "".join(sorted(differing)) if len(differing) <= _CHARACTERS_MAX else ""


def constants_of(case: "Case") -> Constants:
    """Those of the changed statements count three times. Those of the rest of their functions, and
    of the tables that these read, count once."""
    side: Side = "old" if case.subject.has_old else "new"
    constants = Constants([it.trees[side] for it in case.modules])
    changed = [it for module in case.modules for it in module.statements.values()]
    headers = [statement for each in changed for statement, _ in each]
    bodies: list[ast.AST] = [it for each in case.functions for it in each.old + each.new]
    read = {name for it in bodies for name in syntax.names_read(it)}
    bodies += [it for module in case.modules for it in _tables(module.trees[side], read)]
    constants.changed = [it for node in headers for it in _constants_in(node, ("body", "orelse"))]
    constants.characters = _changed_characters(case)
    conditions = (it for statement in headers for it in _conditions(statement))
    constants.tested = {name for it in conditions for name in syntax.names_read(it)}
    constants.read = {name for it in headers for name in syntax.names_read(it)}
    for nodes, left_out, weight in ((headers, ("body", "orelse"), 3), (bodies, (), 1)):
        found = [it for node in nodes for it in _constants_in(node, left_out)]
        for _, value in dict.fromkeys((type(it), it) for it in found):
            constants.pool.add([value] * weight)
    for seed in case.seeds[:_SEEDS_READ_MAX]:
        if seed.is_valid:
            constants.learn(seed.script)
    return constants


@functools.lru_cache(maxsize=256)
def _nearby(script: Script) -> Pool:
    pool = Pool()
    for literal in script.literals:
        pool.add(literal.value)
        if isinstance(literal.value, str | list | tuple):
            pool.lengths.append(len(literal.value))
    return pool


class _Editor:
    def __init__(self, script: Script, constants: Constants, random: Random) -> None:
        self._script, self._constants, self._random = script, constants, random
        self._varier = Varier(random, constants.pool, _nearby(script))

    def _value(self, literal: Literal) -> Any:
        value, chance = literal.value, self._random.random()
        is_blank = value is None or value in ([], (), {})
        if is_blank or chance < 0.12:
            known = self._constants.known(literal.callee, literal.parameter)
            if others := [it for it in known if it != value]:
                other = self._random.choice(others)
                return self._varier.vary(other) if self._random.random() < 0.5 else other
        value = self._varier.vary(value)
        return self._varier.vary(value) if chance > 0.8 else value

    def _values(self) -> list[Edit]:
        every = self._script.literals
        favoured = [it for it in every if it.is_in_call] or every
        literal = self._random.choice(favoured if self._random.random() < 0.5 else every)
        text, alike = literals.write(self._value(literal)), [literal]
        # A key that the set-up stores and the call looks up has to change in both places.
        if len(every) > 1 and self._random.random() < 0.3:
            alike = [it for it in every if it.value == literal.value]
        return [(it.start, it.end, text) for it in alike]

    def _optional(self) -> list[Edit]:
        """Passes an optional parameter that the call leaves out, or leaves out one it passes."""
        call = self._random.choice(self._script.calls)
        callee = literals.name_of(call.func)
        optional = [it for it in self._constants.parameters(callee) if it.is_optional]
        if not optional or any(isinstance(it, ast.Starred) for it in call.args):
            return []
        parameter = self._random.choice(optional)
        keywords = [it for it in call.keywords if it.arg != parameter.name]
        kept: list[ast.AST] = [*call.args, *keywords]
        if parameter.position is not None and parameter.position < len(call.args):
            del kept[parameter.position : len(call.args)]
        texts = list(map(self._script.source, kept))
        if len(kept) == len(call.args) + len(call.keywords):
            known = [it for it in self._constants.known(callee, parameter.name) if it is not None]
            value = self._random.choice(known or [None])
            value = self._varier.vary(value) if self._random.random() < 0.7 else value
            texts.append(f"{parameter.name}={literals.write(value)}")
        start, end = self._script.span(call.func)[1], self._script.span(call)[1]
        return [(start, end, f"({', '.join(texts)})")]

    def _statement(self) -> list[Edit]:
        """Drops a step of the set-up, or takes one again just before the call."""
        steps = [it for it in self._script.statements if _is_step(it)]
        if not steps:
            return []
        step, last = self._random.choice(steps), self._script.statements[-1]
        if step is not last and self._random.random() < 0.5:
            return [(*self._script.span(step), "")]
        start = self._script.span(last)[0]
        return [(start, start, self._script.source(step) + "\n")]

    def _swap(self) -> list[Edit]:
        """Has two values of one type change places."""
        a, b = self._random.sample(self._script.literals, 2)
        if not isinstance(a.value, int | float | str) or a.value.__class__ != b.value.__class__:
            return []
        return [(x.start, x.end, literals.write(y.value)) for x, y in ((a, b), (b, a))]

    def edits(self) -> list[Edit]:
        chance = self._random.random()
        if chance < 0.15 and self._script.calls and (edits := self._optional()):
            return edits
        if chance > 0.88 and len(self._script.statements) > 2 and (edits := self._statement()):
            return edits
        if 0.45 < chance < 0.5 and len(self._script.literals) > 1 and (edits := self._swap()):
            return edits
        return self._values() if self._script.literals else []


def _is_step(statement: ast.stmt) -> bool:
    """Tells whether a statement acts on an object, and binds no name that others may need."""
    if isinstance(statement, ast.Assign):
        return not isinstance(statement.targets[0], ast.Name)
    return isinstance(statement, ast.Expr | ast.Delete | ast.AugAssign)


def vary(script: str, constants: Constants, random: Random) -> str:
    parsed = literals.parse(script)
    editor = _Editor(parsed, constants, random)
    count = random.choice((1, 1, 1, 2, 2, 3))
    return parsed.edited([it for _ in range(count) for it in editor.edits()])


def mistype(script: str, random: Random) -> str:
    """Gives one argument a value of any type, to see whether the code still refuses it."""
    parsed = literals.parse(script)
    if not (passed := [it for it in parsed.literals if it.callee]):
        return script
    literal, value = random.choice(passed), random.choice(_OF_EVERY_TYPE)
    if isinstance(literal.value, list) and random.random() < 0.3:
        value = [*literal.value, value]
    return parsed.edited([(literal.start, literal.end, literals.write(value))])
