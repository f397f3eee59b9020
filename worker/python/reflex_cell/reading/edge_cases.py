"""The plan job: the inputs for a promotion's edge_cases stage.

The output has a list of cases for each group that the stage tries, or a `problem` with the
examples. The same source, seed, intensity and given inputs make the same plan.
"""

import ast
import contextlib
import json
import random
from collections.abc import Iterator
from typing import Any

from reflex_cell.reading import awkward_values, proposals, syntax
from reflex_cell.runner import encode_json_loosely

Inputs = dict[str, Any] | list[Any]

_EXAMPLES_MAX = 200
_DERIVED_MAX = 1000
# When nothing tells a parameter's type, a number is tried, and then each of these.
_GUESSES = (("texts", "abc"), ("lists", [1, 2]), ("objects", {"key": 3}))
_SHAPE = '{"inputs": {...}, "output": ...}'


class _BadExample(Exception):
    pass


def run(
    seed: int, intensity: int, bytes_max: int, earlier: list[Any], proposed: str | None = None
) -> dict[str, Any]:
    tree = syntax.parse_own()[1]
    declared = syntax.Declarations(tree)
    is_script = syntax.entry_of(tree) == "script"
    examples = [each for each in declared.get("examples", list) or () if isinstance(each, dict)]
    try:
        if len(examples) > _EXAMPLES_MAX:
            raise _BadExample(f"there may be {_EXAMPLES_MAX} examples; move the rest to the tests")
        planned = [_example(n, each, is_script) for n, each in enumerate(examples, 1)]
    except _BadExample as error:
        return {"problem": syntax.storable(f"line {declared.line}: {error}")}

    call = _Call(syntax.find_run(tree))
    earlier = [each for each in earlier if call.name_arguments(each) is not None]
    plan = _Plan(bytes_max, planned)
    if not examples and declared.mentions("inputs"):
        plan.cases[
            "warning"
        ] = f"line {declared.line}: examples is ignored, because it is not a list of plain literals"
    for inputs in earlier:
        plan.add("earlier", "an earlier run's inputs", inputs)
    known = [*(json.loads(each.get("inputs", "null")) for each in planned), *earlier]
    given: dict[str, Any] = next(filter(None, map(call.name_arguments, known)), {})
    base = call.complete(given)
    plan.add("derived", "ordinary inputs", call.inputs(base))
    for label, guess in _GUESSES:
        plan.add("derived", f"ordinary {label}", call.inputs(call.complete(given, guess)))
    generator = random.Random(seed)
    # Each parameter's first variant comes before any parameter's second, in case the plan fills up.
    variants = [
        (place, name, variant)
        for name, value in base.items()
        for place, variant in enumerate(awkward_values.variants(value, intensity, generator))
    ]
    for _, name, variant in sorted(variants, key=lambda each: each[0]):
        inputs = call.inputs({**base, name: variant.value})
        plan.add("huge" if variant.is_huge else "derived", f"{name}: {variant.label}", inputs)
    if proposed is not None:
        plan.cases["of_model"] = _add_proposed(plan, call, base, proposed)
    return plan.cases


def _add_proposed(plan: "_Plan", call: "_Call", base: dict[str, Any], answer: str) -> str:
    """Adds the inputs that the model proposed, and returns a sentence that says how many. The
    outputs that the model expects are never used."""
    before = len(plan)
    for item in proposals.read(answer):
        values = call.name_arguments(item)
        if values is None and isinstance(item, dict):
            values = call.name_arguments(item.get("inputs"))
        if values is not None:
            purpose = "huge" if proposals.is_huge(values) else "derived"
            plan.add(purpose, "proposed by the model", call.inputs({**base, **values}))
    if len(plan) == before:
        return "the model's edge cases are left out: its answer has no new inputs that fit"
    return f"the model proposed {len(plan) - before}"


def _example(number: int, example: dict[Any, Any], is_script: bool) -> dict[str, str]:
    if "inputs" not in example and example.keys() != {"output"}:
        raise _BadExample(f"write example {number} as {_SHAPE}, or rename the variable")
    if "output" not in example and len(example) > 1:
        raise _BadExample(f'example {number} has no "output"; write it as {_SHAPE}')
    case = {"label": f"example {number}"}
    try:
        if "inputs" in example:
            case["inputs"] = json.dumps(example["inputs"], allow_nan=False)
    except (TypeError, ValueError) as error:
        raise _BadExample(f"the inputs of example {number} must be JSON: {error}") from None
    if is_script and example.get("output") is not None:
        raise _BadExample(
            f'a script has no "output"; remove it from example {number}, or define run'
        )
    if "output" in example and not is_script:
        pieces: Any = encode_json_loosely(example["output"])
        case["expected"] = "".join(pieces).encode("utf-8", "backslashreplace").decode()
    return case


class _Plan:
    """The cases of each group. Each case is there once, and all fit in this job's output."""

    def __init__(self, bytes_max: int, examples: list[dict[str, str]]) -> None:
        self.cases: dict[str, Any] = {"example": examples, "earlier": [], "derived": [], "huge": []}
        self._seen = {each.get("inputs") for each in examples}
        self._bytes_left = bytes_max * 3 // 4 - len(json.dumps(examples))

    def __len__(self) -> int:
        return len(self._seen)

    def add(self, purpose: str, label: str, inputs: Inputs) -> None:
        try:
            text = json.dumps(inputs, allow_nan=False)
        except ValueError:
            return  # An earlier run had a number that Python cannot write back.
        case = {"label": syntax.storable(label), "inputs": text}
        size = len(json.dumps(case))
        if text not in self._seen and size <= self._bytes_left and len(self._seen) < _DERIVED_MAX:
            self._seen.add(text)
            self._bytes_left -= size
            self.cases[purpose].append(case)


class _Call:
    """Converts between a run's inputs and a value for each parameter. A script's parameters are the
    keys of its inputs."""

    def __init__(self, function: syntax.Function | None) -> None:
        self._parameters = syntax.parameters(function) if function else []
        self._named = [each for each in self._parameters if each.name.isidentifier()]
        self._is_open = not function or len(self._named) < len(self._parameters)
        self._by_place = any(each.only_by_place for each in self._named)

    def name_arguments(self, inputs: object) -> dict[str, Any] | None:
        """Returns the inputs by parameter name, or None if they are for another signature."""
        if isinstance(inputs, list):
            names = [each.name for each in self._named if not each.only_by_name]
            if len(inputs) > len(names) and not self._is_open:
                return None
            names += [f"argument {place + 1}" for place in range(len(names), len(inputs))]
            return dict(zip(names, inputs))
        if isinstance(inputs, dict):
            fits = self._is_open or inputs.keys() <= {each.name for each in self._named}
            return dict(inputs) if fits else None
        return None

    def complete(self, given: dict[str, Any], guess: Any = 3) -> dict[str, Any]:
        """Returns a value for every parameter. `guess` is used where value and type are unknown."""
        values = {each.name: given.get(each.name, _ordinary(each, guess)) for each in self._named}
        takes_more = any(each.name.count("*") == 1 for each in self._parameters)
        if not given and takes_more and not any(each.only_by_name for each in self._named):
            given = {f"argument {len(values) + 1}": guess}
        return {**values, **given}

    def inputs(self, values: dict[str, Any]) -> Inputs:
        if not self._by_place and not any(name.startswith("argument ") for name in values):
            return values
        by_name = {each.name for each in self._named if each.only_by_name}
        return [value for name, value in values.items() if name not in by_name]


def _ordinary(parameter: syntax.Parameter, guess: Any) -> Any:
    try:
        default = ast.literal_eval(parameter.default) if parameter.default else None
        if default is not None:
            return json.loads(json.dumps(default, allow_nan=False))
    except (TypeError, ValueError):
        pass
    return next(_of_type(parameter.annotation), guess)


def _of_type(annotation: ast.expr | None) -> Iterator[Any]:
    """Yields a value for each type that the annotation allows and that JSON has."""
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        with contextlib.suppress(SyntaxError, ValueError):
            annotation = ast.parse(annotation.value, mode="eval").body
    if isinstance(annotation, ast.BinOp):
        yield from (*_of_type(annotation.left), *_of_type(annotation.right))
        return
    inner: list[ast.expr] = []
    if isinstance(annotation, ast.Subscript):
        inner = getattr(annotation.slice, "elts", [annotation.slice])
        annotation = annotation.value
    name = str(getattr(annotation, "id", None) or getattr(annotation, "attr", "")).lower()
    values = [value for each in inner for value in _of_type(each)]
    if name in ("optional", "union", "annotated"):
        yield from values
    elif name == "literal":
        yield from (
            each.value
            for each in inner
            if isinstance(each, ast.Constant) and isinstance(each.value, (str, int))
        )
    elif name in ("list", "sequence", "iterable", "set", "tuple"):
        yield values if len(values) > 1 else (values or [3])[:1] * 2
    elif name in ("dict", "mapping"):
        yield {"key": values[-1] if len(values) > 1 else 3}
    elif name in awkward_values.ORDINARY:
        yield awkward_values.ORDINARY[name]
