"""Where the calls of evidence come from: the recorder, and the source of the code and its tests."""

import array
import collections
import datetime
import decimal
import fractions
import functools
import io
import itertools
import operator
import os
import pathlib
import random
import re
import types
import uuid

import numpy
import pytest
import sides

from reflex_cell.evidence import Budget, seeds
from reflex_probe.recorder import script
from reflex_probe.recorder.histories import Histories
from reflex_probe.recorder.project import Project
from reflex_probe.recorder.values import Writer


@pytest.fixture
def written(monkeypatch):
    """Returns the script for a value. This file is the project's one file of tests."""
    monkeypatch.chdir(os.path.dirname(__file__))
    tests = [it for it in os.listdir() if it.endswith(".py")]
    project = Project(dict(tests=tests, changed_tests=tests, modules={}, spans={}, globals={}))

    def write(value):
        writer = Writer(project, Histories())
        return script.render(writer.write(value), writer.needs)

    return write


def evaluated(text):
    before, _, last = text.rpartition("\n")
    names = {}
    exec(before, names)
    return eval(last, names)


LEAVES = [
    *(None, True, ..., 0, -7, 2**80, -0.0, 1e-320, float("nan"), float("-inf"), 2 - 3j),
    *("", "it's \"\\\n\0\ud800\u202e", b"\xff'", bytearray(b"a"), range(9, 1, -2), slice(1, None)),
    *(datetime.date(2020, 2, 29), datetime.time(1, 2, 3, 4), datetime.timedelta(-1, 2, 3)),
    datetime.datetime(2020, 1, 1, 1, tzinfo=datetime.timezone.utc, fold=1),
    datetime.datetime(2020, 1, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=2), "X")),
    *(decimal.Decimal("1.10"), fractions.Fraction(-1, 3), uuid.UUID(int=5), re.I, re.I | re.M),
    *(pathlib.PurePosixPath("a/b"), pathlib.Path("/c"), re.compile(b"a+", re.I), KeyError("k")),
    *(int, len, str.upper, operator.add, os.path.join, collections.OrderedDict, type(None)),
    *(operator.itemgetter(1, 2), operator.methodcaller("f", 1, k=2), array.array("b", [1])),
    *(numpy.array([[1.5, numpy.nan]]), numpy.zeros((0, 2), "int8"), numpy.float32(2), numpy.add),
]
HASHABLE = [None, 1, "a", 2.5, b"", (1, ("b",)), frozenset([3]), datetime.date.min]


def random_value(generator, depth):
    if not depth or generator.random() < 0.25:
        return generator.choice(LEAVES)
    items = [random_value(generator, depth - 1) for _ in range(generator.randrange(4))]
    pairs = dict(zip(generator.sample(HASHABLE, len(items)), items))
    return generator.choice(
        [
            *(items, tuple(items), pairs, set(list(pairs)[:1]), frozenset(list(pairs)[:1])),
            *(collections.deque(items, 5), collections.OrderedDict(pairs), pairs.items()),
            *(collections.defaultdict(list, pairs), collections.Counter(list(pairs))),
            *(functools.partial(max, *items, key=abs), types.SimpleNamespace(a=items)),
        ]
    )


def test_any_value_is_written_as_source_that_makes_it_again(written):
    generator = random.Random(17)
    for value in [*LEAVES, *(random_value(generator, 3) for _ in range(500))]:
        again = evaluated(written(value))
        assert (type(again), repr(again)) == (type(value), repr(value))


def countdown(n):
    yield from range(n, 0, -1)


def test_an_iterator_is_written_from_where_it_is_and_loses_nothing(written):
    step = 2
    makers = [
        lambda: iter([1, 2, 3]),
        lambda: iter("abc"),
        lambda: iter(range(4)),
        lambda: iter({1: 2, 3: 4}.items()),
        lambda: iter(collections.deque([1, 2, 3])),
        lambda: reversed([1, 2, 3]),
        lambda: map(lambda a, b: a * b + step, [1, 2], (3, 4)),
        lambda: enumerate(zip("ab", itertools.count(5, 2))),
        lambda: itertools.chain([1, 2], "ab"),
        lambda: itertools.repeat("x", 3),
        lambda: (it * step for it in [1, 2, 3] if it),
        lambda: io.StringIO("a\nb\n"),
    ]
    for make, taken in [*itertools.product(makers, (0, 1)), (lambda: countdown(3), 0)]:
        iterator = make()
        list(itertools.islice(iterator, taken))
        text = written(iterator)
        assert list(evaluated(text)) == list(iterator) == list(make())[taken:], text


def test_lambdas_on_one_line_are_told_apart(written):
    functions = [lambda x: x + 1, lambda x: x - 1, lambda x, y=3: (x, y), lambda x: "a,)"]
    sources = ["lambda x: x + 1", "lambda x: x - 1", "lambda x, y=3: (x, y)", 'lambda x: "a,)"']
    assert list(map(written, functions)) == sources


def test_what_has_no_end_is_refused_or_cut_short(written):
    cycle = []
    cycle.append(cycle)
    wide = functools.reduce(lambda it, _: [it] * 9, range(9), 0)
    for value, reason in [(cycle, "holds itself"), (wide, "too long")]:
        with pytest.raises(script.Unwritable, match=reason):
            written(value)
    assert evaluated(written(list(range(10**5)))) == list(range(100))


# The line `CHANGED` is what the patch adds to a function.
SHOP = """
import contextlib, dataclasses, enum, functools

class Size(enum.Enum):
    SMALL = 1

@dataclasses.dataclass
class Item:
    name: str
    size: Size

def label(item):
    CHANGED
    return item.name

def drain(items, keep=0):
    CHANGED
    del items[keep:]

def _double(n):
    CHANGED
    return 2 * n

def doubled(numbers):
    return map(_double, numbers)

def pairs(text):
    CHANGED
    yield from zip(text, text[1:])

def scaled(factor):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*args):
            return _scale(function(*args), factor)
        return wrapper
    return decorate

def _scale(n, factor):
    CHANGED
    return n * factor

@contextlib.contextmanager
def opened(name):
    yield name
    _close()

def _close():
    CHANGED

def trim(text):
    CHANGED
    return text.strip()

def first_line(stream):
    return trim(stream.readline())

def _size(stream):
    CHANGED

def size_of(stream):
    return _size(stream)

class Cart:
    def __init__(self, owner):
        self._owner, self._counts, self.note = owner, {}, ""
    @classmethod
    def empty(cls):
        CHANGED
        return cls("nobody")
    def __setitem__(self, name, count):
        self._counts[name] = count
    def __getitem__(self, name):
        return self._counts[name]
    def __len__(self):
        CHANGED
        return len(self._counts)
    def __lt__(self, other):
        CHANGED
        return self._owner < other._owner
    @property
    def owner(self):
        return self._owner
    @owner.setter
    def owner(self, name):
        CHANGED
        self._owner = name
    async def fill(self, name):
        self._counts[name] = 1
    async def total(self):
        CHANGED
        return sum(self._counts.values())
"""
SHOP_TESTS = """
import asyncio, gc, sys, weakref
from unittest import mock
import pytest
from shop import *

def test_values():
    assert label(Item("tea", Size.SMALL)) == "tea"
    drain(list("abc"))

def test_lazy():
    assert list(doubled(range(3))) == [0, 2, 4]
    assert len(list(pairs("abc".upper()))) == 2

def test_decorator():
    @scaled(3)
    def add(a, b):
        return a + b
    assert add(1, 2) == 9

def test_context():
    with opened("door".title()):
        pass

def test_files():
    with open(__file__) as file:
        first_line(file)
        size_of(file)

def test_history():
    cart = Cart("ann")
    cart["tea"] = 2
    assert cart["tea"] == 2
    with pytest.raises(KeyError):
        cart["jam"]
    cart.note = "soon"
    assert len(cart) == 1

def test_methods():
    cart = Cart.empty()
    cart.owner = "bob"
    assert cart < Cart("cy")

def test_async():
    async def main():
        cart = Cart("di")
        await cart.fill("tea")
        return await cart.total()
    assert asyncio.run(main()) == 1

def test_nothing_is_disturbed():
    class Touchy:
        def __getattribute__(self, name=None):
            touched.append(name)
        __repr__ = __eq__ = __hash__ = __getattribute__
    touched, cart = [], Cart("ed")
    with mock.patch("builtins.open") as opener:
        drain([Touchy(), lambda: 1, cart])
    reference = weakref.ref(cart)
    del cart
    assert (touched, opener.call_count, reference()) == ([], 0, None)
"""
RECORDED = {
    "label": "from shop import Item, Size, label\nitem = Item('tea', Size.SMALL)\nlabel(item)",
    "drain": "from shop import drain\ndrain(['a', 'b', 'c'])",
    "_double": "from shop import doubled\ndoubled(range(0, 3))",
    "pairs": "from shop import pairs\npairs('ABC')",
    "_scale": "decorate = scaled(3)\ndef add(a, b):\n    return a + b\n"
    "wrapper = decorate(add)\nwrapper(1, 2)",
    "_close": "within(opened('Door'))",
    "trim": "from shop import trim\ntrim('\\n')",
    "Cart.empty": "from shop import Cart\nCart.empty()",
    "Cart.__len__": "\ncart = Cart('ann')\ncart['tea'] = 2\ncart.note = 'soon'\nlen(cart)",
    "Cart.__lt__": "cart = Cart.empty()\ncart.owner = 'bob'\ncart2 = Cart('cy')\ncart < cart2",
    "Cart.owner": "cart = Cart.empty()\nsetattr(cart, 'owner', 'bob')",
    "Cart.total": "cart = Cart('di')\nasyncio.run(cart.fill('tea'))\ncart.total()",
}


def patched(folder, files, **terms):
    old, new = (
        {path: text.replace("CHANGED", line) for path, text in files.items()}
        for line in ("pass", "changed = 1")
    )
    return sides.case_of(folder, old, new, budget_s=120, **terms)


def reaching(case, key, side="old"):
    """Returns the seeds of a function that really enter it, and that it answers."""
    found = [it for it in case.seeds if key in it.functions]
    answers = case.caller(side).run([it.script for it in found], Budget(60), limit_s=5)
    pairs = zip(found, answers)
    return [it for it, answer in pairs if key in answer.reached and answer.kind == "returned"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    files = {"shop.py": SHOP, "test_shop.py": SHOP_TESTS}
    with patched(tmp_path_factory.mktemp("shop"), files) as case:
        yield case


@pytest.mark.parametrize("name", RECORDED)
def test_a_test_s_call_is_recorded(shop, name):
    scripts = [it.script for it in reaching(shop, f"shop.py::{name}") if it.test]
    assert any(it.endswith(RECORDED[name]) for it in scripts), scripts


def test_the_recorder_changes_nothing_that_a_test_sees(shop):
    outcomes = shop.trace("new").outcomes
    assert outcomes["test_shop.py::test_nothing_is_disturbed"] == "passed"
    assert set(outcomes.values()) == {"passed"}


def test_a_call_that_cannot_be_written_is_counted_with_its_reason(shop):
    assert seeds.why_none(shop, "shop.py::_size") == (
        "the call of it in the tests could not be repeated, because nothing shows how to make a"
        " TextIOWrapper that it needs"
    )


def untraced(case, records=()):
    case.trace = lambda side: types.SimpleNamespace(calls=list(records))
    return case


def last_lines(found):
    return [it.script.rpartition("\n")[2] for it in found]


TOOLS = '''
from dataclasses import dataclass
from typing import Literal, Optional

@dataclass
class Point:
    x: int
    tags: "list[str]"

def typed(points: dict[str, Optional[Point]], mode: Literal["up", "down"], *, deep: bool = False):
    CHANGED
    return [it.x + len(it.tags[0]) for it in points.values() if it and it.tags]

def _inner(n):
    CHANGED
    return n + 1

_STEPS = {"next": _inner}

def outer(n):
    """
    >>> start = 20
    >>> unused = 1
    >>> str(outer(start +
    ...           1))
    '22'
    """
    return _STEPS["next"](n)

def sloppy(words, flag):
    """sloppy(["a)"], true) ➞ 1, and sloppy([], False) == 0, but not sloppy(words, flag).
    Input: words = [12,
                    3.5], flag = -10"""
    CHANGED
    return len(words)

def literal(text, n):
    CHANGED
    return text * n

def guessed(orders, sep, shout):
    CHANGED
    return sep.join(shout(it["name"].upper()) for it in orders)

class Stack:
    """
    >>> stack = Stack()
    >>> stack.push(41)
    """
    def __init__(self):
        self._items = []
    def push(self, item):
        self._items.append(item)
    def peek(self, depth):
        CHANGED
        return self._items[-depth % len(self._items)]
    def __setstate__(self, state):
        CHANGED
        vars(self).update(state)
'''
TOOLS_TESTS = """
import pytest, unittest
from tools import literal

@pytest.mark.parametrize("text, n", [("x", 2), ("y", 5)])
def test_rows(text, n):
    assert literal(text, n)

class Case(unittest.TestCase):
    def setUp(self):
        self.word = "set up"
    def test_attribute(self):
        self.assertTrue(literal(self.word, 9))
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_seeds_are_read_from_source(tmp_path, line_end):
    files = {"tools.py": TOOLS, "test_tools.py": TOOLS_TESTS}
    with patched(tmp_path, {k: v.replace("\n", line_end) for k, v in files.items()}) as case:
        found = {it.name: reaching(untraced(case), it.key) for it in case.functions}
    typed = "\n".join(it.script for it in found["typed"] if it.is_valid)
    assert all(it in typed for it in ("Point(x=", "None", "'up'", "'down'", "deep=True", "{}"))
    assert found["_inner"][0].script == "from tools import outer\nstart = 20\nouter(start + 1)"
    sloppy = [it for it in found["sloppy"] if it.origin == "doctest"]
    calls = ["sloppy(['a)'], True)", "sloppy([], False)", "sloppy([12, 3.5], -10)"]
    assert last_lines(sloppy) == calls
    literal = "\n".join(it.script for it in found["literal"] if it.origin == "test")
    assert all(it in literal for it in ("('x', 2)", "('y', 5)", "'set up'\nliteral(word, 9)"))
    assert any("'name'" in it.script for it in found["guessed"])
    assert not any(it.is_valid for it in found["guessed"])
    assert "stack.push(41)\nstack.peek(" in found["Stack.peek"][0].script
    assert last_lines(found["Stack.__setstate__"]) == ["copy.deepcopy(stack)"]


REFLEX = '''
examples = [{"inputs": {"values": [], "n": 1}, "output": []}, {"inputs": [[], 2]}]

def top(count: int, numbers: list[float]):
    """top(1, [9.5, 8]) => [9.5]"""
    CHANGED
    return sorted(numbers)[-count:]

def run(values, n):
    return top(n, values)
'''


def test_a_reflex_is_entered_through_run(tmp_path):
    proposed = 'Try [{"inputs": {"values": [4], "n": 0}}, {"values": [], "n": 1000000}]'
    path, samples = "reflexes/sandbox/best.py", [{"values": [], "n": 3}, "not inputs"]
    with patched(tmp_path, {path: REFLEX}, samples=samples, proposed=proposed) as case:
        found = reaching(untraced(case), f"{path}::top")
        assert found == case.seeds
    by_origin = collections.defaultdict(list)
    for seed, call in zip(found, last_lines(found)):
        by_origin[seed.origin, seed.is_valid].append(call)
    examples = ["run(values=[], n=1)", "run([], 2)", "run(values=[], n=3)"]
    assert by_origin["example", True] == examples
    assert by_origin["doctest", True] == ["run([9.5, 8], 1)"]
    assert by_origin["model", False] == ["run(values=[4], n=0)"]
    assert sum(bool(re.match(r"run\(\[\d+\.\d", it)) for it in by_origin["annotation", True]) >= 4


def test_a_private_function_that_is_reshaped_is_not_called(tmp_path):
    old, new = ({"m.py": f"def _f({it}):\n    return a\n"} for it in ("a", "b, a"))
    record = {"test": "t", "kind": "direct", "functions": ["m.py::_f"]}
    with sides.case_of(tmp_path, old, new) as case:
        untraced(case, [{**record, "script": it} for it in ("m._f(1)", "m.f(1)")])
        assert last_lines(case.seeds) == ["m.f(1)"]


def test_forged_records_are_passed_over(tmp_path):
    good = {"script": "1", "test": "t", "kind": "direct", "functions": ["m.py::_f", "other", []]}
    wrong = (None, 1, [], {}, "(", "x = 1", "\0", "1" * 10**5)
    forged = [{**good, key: it} for key in ("script", "kind", "functions") for it in wrong]
    counted = {"function": "m.py::_f", "reason": [], "count": "many"}
    with patched(tmp_path, {"m.py": "def _f():\n    CHANGED\n"}) as case:
        untraced(case, [*wrong, *forged, counted, good])
        assert case.seeds == [seeds.Seed("1", "test", "t", frozenset(["m.py::_f"]))]
        assert seeds.why_none(case, "m.py::_f").startswith("no call that reaches it was found")
