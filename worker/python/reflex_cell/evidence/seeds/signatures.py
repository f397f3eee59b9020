"""Makes calls from a function's signature, for all that its other seeds leave untried."""

import ast
import itertools
import re
from collections.abc import Iterator

from reflex_cell.evidence.seeds import annotations, doctests, guesses, slices
from reflex_cell.evidence.seeds.outline import CONSTRUCTORS, Outline, Target
from reflex_cell.evidence.seeds.suites import Suite
from reflex_cell.reading.syntax import Parameter
from reflex_probe.recorder.calls import COPYING, FOR_PYTHON_ALONE, FORMS, operand

_Example = tuple[str, ast.Call]  # This is a script, with its last line apart.

_CALLS_MAX = 8
_OPTIONS_MAX = 12
_SIBLINGS_MAX = 6
_RECEIVERS_MAX = 3
# A short call has next to no data, and a long one is hard to read and to vary.
_GOOD_CALL_CHARACTERS, _GOOD_SCRIPT_CHARACTERS = 50, 160
_EMPTY = {"[]", "''", "{}", "()", "None", "set()"}
_FILLERS = {"__setitem__": "{0}[{1}] = {2}", "add": "{0}.add({2})", "append": "{0}.append({2})"}


def bind(call: ast.Call, target: Target) -> dict[str, ast.expr]:
    placed = itertools.takewhile(lambda it: it.name.isidentifier(), target.parameters)
    given = itertools.takewhile(lambda it: not isinstance(it, ast.Starred), call.args)
    named = {it.arg: it.value for it in call.keywords if it.arg}
    return {it.name: value for it, value in zip(placed, given)} | named


def _call_of(node: ast.AST, target: Target) -> ast.Call | None:
    called = getattr(node, "func", None)
    is_it = (getattr(called, "id", None) or getattr(called, "attr", None)) == target.called_as
    return node if is_it and isinstance(node, ast.Call) else None


def passed_on(outline: Outline, target: Target, name: str) -> Iterator[tuple[Target, Parameter]]:
    """Yields the parameters of this file's functions that are given one of the target's own."""
    for node in ast.walk(target.node):
        if isinstance(node, ast.Call):
            callee = outline.definitions.get(getattr(node.func, "id", ""))
            if target.owner and ast.unparse(node.func).startswith("self."):
                callee = outline.method(target.owner, getattr(node.func, "attr", ""))
            if callee and callee is not target:
                given = bind(node, callee)
                for it in callee.parameters:
                    if getattr(given.get(it.name), "id", None) == name:
                        yield callee, it


class Signatures:
    """Each call comes with whether its arguments are known to be of the right types."""

    def __init__(self, outline: Outline, suite: Suite, scripts: list[str]) -> None:
        self._outline, self._suite, self._scripts = outline, suite, scripts

    def _resolve(self, name: str) -> ast.stmt | None:
        is_standard = name in annotations.MODULES
        return ast.Import([ast.alias(name)]) if is_standard else self._outline.import_of(name)

    def _script(self, text: str) -> str:
        """Adds the imports that the text lacks."""
        missing = map(self._resolve, sorted(slices.free_names(slices.parse(text))))
        return "\n".join([*(ast.unparse(it) for it in missing if it), text.strip()])

    def _examples_of(self, target: Target) -> Iterator[_Example]:
        family = self._outline.family(target.owner.name) if target.owner else []
        for script in self._scripts:
            if family and not any(it.name in script for it in family):
                continue
            before, _, last = script.rpartition("\n")
            parsed = slices.parse(last) if f"{target.called_as}(" in last else []
            if parsed and (call := _call_of(getattr(parsed[0], "value", parsed[0]), target)):
                yield before, call

    def _of_siblings(self, name: str) -> list[str]:
        """Returns what the file's examples give to other parameters of this name."""
        siblings = self._outline.definitions.values()
        alike = (it for it in siblings if any(arg.arg == name for arg in it.node.args.args))
        blocks = ((it, doctests.block_of(it.node)) for it in alike)
        found = []
        for sibling, block in itertools.islice((it for it in blocks if it[1]), _SIBLINGS_MAX):
            for node in (node for statement in block for node in ast.walk(statement)):
                value = (call := _call_of(node, sibling)) and bind(call, sibling).get(name)
                if value and doctests.is_literal(value):
                    found.append(ast.unparse(value))
        return list(dict.fromkeys(found))[:4]

    def _values(
        self, target: Target, parameter: Parameter, seen: list[str]
    ) -> tuple[list[str], bool]:
        name, outline = parameter.name.lstrip("*"), self._outline
        places = [(target, parameter), *itertools.islice(passed_on(outline, target, name), 4)]
        modes = [it for at, own in places for it in guesses.compared_with(at.node, own.name)]
        for _, it in places:
            typed = annotations.values(it.annotation, outline)
            if typed not in ([], ["None"]) and not (annotations.is_vague(it.annotation) and seen):
                return modes + typed, not annotations.is_vague(it.annotation)
        if seen:
            return modes + seen, True
        if like := guesses.like(parameter.default):
            return modes + like, True
        at, own = places[-1]
        guessed = guesses.values(at.node, own.name.lstrip("*"))
        return modes + self._of_siblings(name) + guessed, False

    def _arguments(self, target: Target, count: int) -> tuple[list[list[str]], bool]:
        """Returns values for the parameters that must be given, or nothing if none would be new."""
        examples = [bind(call, target) for _, call in self._examples_of(target)]
        columns, is_known, is_new = [], True, not examples
        for it in target.parameters:
            if it.default or it.name.startswith("**") or (it.name[0] == "*" and examples):
                continue
            given = (each[it.name] for each in examples if it.name in each)
            texts = map(ast.unparse, filter(doctests.is_literal, given))
            seen = [text for text in dict.fromkeys(texts) if text not in _EMPTY]
            if examples and not any(it.name in each for each in examples):
                return [], False  # A decorator has given the function another signature.
            values, is_sure = self._values(target, it, seen)
            is_known, is_new = is_known and is_sure, is_new or values != seen
            if it.name[0] == "*":
                values = [", ".join(pair) for pair in zip(values, values[1:] + values)]
            columns.append([f"{it.name}={text}" for text in values] if it.only_by_name else values)
        is_worthwhile = is_new and (is_known or len(examples) < 3 or self._outline.is_reflex)
        return annotations.rows(columns, count) if is_worthwhile else [], is_known

    def _options(self, target: Target, examples: list[_Example]) -> Iterator[tuple[str, bool]]:
        """Yields an example again with each optional parameter that no example gives."""
        given = {name for _, call in examples for name in bind(call, target)}
        untried = [it for it in target.parameters if it.default and it.name not in given]
        for turn, parameter in itertools.product(range(3), untried):
            values, is_known = self._values(target, parameter, [])
            default = parameter.default and ast.unparse(parameter.default)
            values = [it for it in values if it != default]
            if examples and values and not parameter.only_by_place:
                before, call = examples[turn % len(examples)]
                start = ast.unparse(call)[:-1] + ", " * bool(call.args or call.keywords)
                yield f"{before}\n{start}{parameter.name}={values[turn % len(values)]})", is_known

    def _receivers(self, owner: ast.ClassDef) -> tuple[list[str], bool]:
        """Returns scripts that end in an instance of the class."""
        outline = self._outline
        family = [it for it in outline.family(owner.name) if outline.is_public_class(it.name)]
        names = {it.name for it in family}
        found = []
        for script in self._scripts:
            if made := re.search(rf"(?m)^(\w+) = ({'|'.join(names)})\(", script):
                found.append(f"{script.rpartition(chr(10))[0]}\n{made[1]}")
        for kind in family[:_RECEIVERS_MAX]:
            parts: list[doctests.Documented] = [kind]
            parts += (it for it in kind.body if isinstance(it, ast.FunctionDef))
            for block in map(doctests.block_of, parts) if len(found) < 8 else ():
                found += slices.instances(block, names, outline.import_of)
            for _, block, resolve in self._suite.blocks(kind.name) if len(found) < 8 else ():
                found += slices.instances(block, names, resolve)
        best = sorted(dict.fromkeys(found), key=lambda it: abs(len(it) - _GOOD_SCRIPT_CHARACTERS))
        if best:
            return best[:_RECEIVERS_MAX], True
        return [it for kind in family[:2] for it in self._built(kind)], False

    def _built(self, kind: ast.ClassDef) -> Iterator[str]:
        outline = self._outline
        constructor = outline.method(kind, "__init__") or outline.method(kind, "__new__")
        rows = self._arguments(constructor, 2)[0] if constructor else []
        made = [f"{kind.name}({', '.join(it)})" for it in rows]
        form = next((text for name, text in _FILLERS.items() if outline.method(kind, name)), "")
        filling = [form.format("subject", *it) for it in (("'abc'", 3), ("'a'", 1))] if form else []
        made = made or annotations.values(ast.Name(kind.name), outline)[:2]
        for it in made or [f"{kind.name}()"]:
            yield "\n".join([f"subject = {it}", *filling, "subject"])

    def _calls(self, target: Target) -> Iterator[tuple[str, bool]]:
        name, owner = target.node.name, target.owner
        rows, is_known = self._arguments(target, _CALLS_MAX)
        if not owner:
            yield from ((f"{name}({', '.join(it)})", is_known) for it in rows)
        elif name in CONSTRUCTORS or target.has_decorator("staticmethod", "classmethod"):
            family = self._outline.family(owner.name)
            kind = next(it for it in family if self._outline.is_public_class(it.name))
            callee = kind.name if name in CONSTRUCTORS else f"{kind.name}.{name}"
            if name == "__post_init__":
                made = annotations.values(ast.Name(callee), self._outline)
                yield from ((it, True) for it in made)
            else:
                yield from ((f"{callee}({', '.join(it)})", is_known) for it in rows)
        elif name in (*COPYING, "__setstate__"):
            receivers, are_known = self._receivers(owner)
            for before, _, subject in (it.rpartition("\n") for it in receivers):
                yield f"{before}\ncopy.deepcopy({subject})", are_known
        elif rows and name not in FOR_PYTHON_ALONE:
            receivers, are_known = self._receivers(owner)
            for turn, (row, receiver) in enumerate(zip(rows, itertools.cycle(receivers))):
                before, _, subject = receiver.rpartition("\n")
                if row and not is_known and turn % 2:
                    row = [_related(target, subject, receiver) or row[0], *row[1:]]
                yield f"{before}\n{_method_call(target, subject, row)}", is_known and are_known

    def scripts(self, target: Target) -> Iterator[tuple[str, bool]]:
        made = [(self._script(text), is_known) for text, is_known in self._calls(target)]
        yield from made
        has_examples = any(self._examples_of(target))
        self._scripts = self._scripts + [script for script, _ in made if not has_examples]
        examples = list(self._examples_of(target))
        examples.sort(key=lambda it: abs(len(ast.unparse(it[1])) - _GOOD_CALL_CHARACTERS))
        is_sure = has_examples or all(known for _, known in made)
        for text, is_known in itertools.islice(self._options(target, examples), _OPTIONS_MAX):
            yield self._script(text), is_known and is_sure


def _related(target: Target, subject: str, script: str) -> str | None:
    """A method most often takes another object of its class, or a key that its object holds."""
    if target.parameters[0].name in ("other", "rhs", "that"):
        return subject
    literals = re.findall(r"'\w+'|\b\d+\b", script)
    return literals[0] if literals and not target.parameters[0].only_by_name else None


def _method_call(target: Target, subject: str, arguments: list[str]) -> str:
    name = target.node.name
    if target.has_decorator("property"):
        return f"{subject}.{name}"
    if name in FORMS and f"{{{len(arguments) + 1}}}" not in FORMS[name]:
        return FORMS[name].format(subject, *map(operand, arguments))
    return f"{subject}.{name}({', '.join(arguments)})"
