"""The check `speed`. Each slowdown here is by orders of magnitude, or there is none at all."""

import json

import pytest
import sides
from reflex_cell.evidence import Budget
from reflex_cell.evidence.checks import speed
from reflex_cell.evidence.seeds import Seed
from reflex_cell.evidence.speed import growth, timing
from reflex_cell.evidence.speed.scaling import Inside
from reflex_cell.evidence.speed.timing import Timing

# Each has a function's parameters, its old and its new body, and the arguments of its one seed.
SLOWER = {
    "unique": ("xs", "return len(set(xs))", "return sum(xs.index(it) >= 0 for it in xs)", "[1, 2]"),
    "words": (
        "s",
        "return len(set(s.split()))",
        "return sum(s.split().count(it) for it in s.split())",
        "'a b'",
    ),
    "values": (
        "d",
        "return max(d.values())",
        "return max(k for k in d.values() if all(k >= it for it in sorted(d.values())))",
        "{'a': 1}",
    ),
    "record": (
        "order",
        "return sum(order['items'])",
        "return [sum(order['items'][: n + 1]) for n, _ in enumerate(order['items'])][-1]",
        "{'items': [1, 2], 'name': 'x'}",
    ),
    "total": ("n", "return n * n", "return sum(1 for _ in range(n) for _ in range(n))", "3"),
    "lazy": (
        "xs",
        "yield from xs",
        "xs = list(xs); yield from (xs[xs.index(it)] for it in xs)",
        "range(3)",
    ),
    "sleeps": ("n", "return n", "time.sleep(2); return n", "1"),
    "hangs": ("xs", "return 0", "return sum(1 for _ in iter(lambda: len(xs) < 9, True))", "[1]"),
}
HARMLESS = {
    "checked": ("n", "return n + 1", "assert isinstance(n, int) and n == n; return n + 1", "1"),
    "rewritten": ("xs", "return [it for it in xs]", "return [each for each in xs]", "[1, 2]"),
    "quicker": ("xs", "return [xs.index(it) for it in xs]", "return list(range(len(xs)))", "[1]"),
    "slow_already": ("n", "return 2 ** 2 ** n > 0", "return 0 < 2 ** 2 ** n", "2"),
    "does_more": ("n", "return None", "time.sleep(2); return [n]", "1"),
}


def case_of(folder, table):
    old, new = (
        "import time\n"
        + "".join(f"def {name}({row[0]}):\n    {row[side]}\n" for name, row in table.items())
        for side in (1, 2)
    )
    return sides.case_of(folder, {"m.py": old}, {"m.py": new}, budget_s=120)


def seed(name, script):
    return Seed(script, "test", None, frozenset([f"m.py::{name}"]))


def seeds_of(table):
    return [seed(name, f"import m\nm.{name}({row[3]})") for name, row in table.items()]


def test_slowdowns_are_found_on_inputs_far_larger_than_the_tests(tmp_path):
    with case_of(tmp_path, SLOWER) as case:
        case.seeds = seeds_of(SLOWER)
        section = speed.check(case, Budget(120))
        found = {it.message.split()[0]: it for it in section.findings}
        assert found.keys() == SLOWER.keys() and section.not_checked == []
        replay = speed.replay(case, json.loads(json.dumps(found["sleeps"].witness)))
    assert replay.reproduces and replay.after == "takes 2.0 s, most of it asleep"
    assert not any("took 0 ms" in it.message for it in section.findings)
    assert "Remove the wait" in found["sleeps"].advice
    assert "does not finish" in found["hangs"].message
    assert found["unique"].line == 3 and "input_size = " in found["unique"].witness["call"]


def test_harmless_changes_are_no_finding_and_what_was_not_timed_is_listed(tmp_path):
    with case_of(tmp_path, HARMLESS) as case:
        case.seeds = seeds_of(HARMLESS)
        section = speed.check(case, Budget(120))
        assert (section.findings, section.skipped) == ([], None)
        assert [it.partition(":")[0] for it in section.not_checked] == ["the speed of does_more"]
        witness = {"call": case.seeds[0].script, "size": 0, "warm_up": ""}
        assert not speed.replay(case, witness).reproduces

        section = speed.check(case, Budget(0))
        assert section.skipped and "the speed of checked: the budget ran out" in section.not_checked


def test_the_statements_that_build_an_object_grow_too(tmp_path):
    bag = "class Bag:\n def __init__(self, room):\n  self.room, self.items = room, []\n"
    bag += " def add(self, it):\n  self.items.append(it)\n  del self.items[: -self.room]\n"
    slower = bag + "  self.items = [each for each in self.items if each is not None]\n"
    with sides.case_of(tmp_path, {"m.py": bag}, {"m.py": slower}) as case:
        case.seeds = [seed("Bag.add", "from m import Bag\nb = Bag(2)\nb.add('x')\nlen(b.items)")]
        [finding] = speed.check(case, Budget(120)).findings
    assert finding.message.startswith("Bag.add is slower")


REPORT = """
def report(rows):
    return [sum(range(1500)) + it for it in _kept(rows)]
def _same(it):
    return it
def _kept(rows):
"""
KEPT = "    return [it for it in rows]"


@pytest.mark.parametrize(
    "body, is_slower",
    [
        ("    for it in rows:\n        yield [each for each in rows if each is it][0]", True),
        ("    for it in rows:\n        yield _same(_same(it))", False),
    ],
)
def test_a_helper_that_is_a_small_part_of_a_costly_call_is_judged(tmp_path, body, is_slower):
    with sides.case_of(tmp_path, {"m.py": REPORT + KEPT}, {"m.py": REPORT + body}) as case:
        case.seeds = [seed("_kept", "import m\nm.report([1, 2])")]
        findings = speed.check(case, Budget(120)).findings
        assert [it.message.split()[0] for it in findings] == ["_kept"] * is_slower


@pytest.mark.parametrize(
    "old_s, new_s, expected",
    [
        (8, 200, True),
        (8, 32, False),  # It is slower by the same factor at each size.
        (1, 32, False),  # Work that was put off is now done inside.
        (64, 256, False),  # It was quadratic already.
    ],
)
def test_only_faster_growth_inside_the_changed_code_is_pursued(old_s, new_s, expected):
    assert Inside(536, old_s, new_s).scales_worse(Inside(67, 1, 4)) == expected


def test_a_slow_import_that_moves_into_a_function_is_no_finding(tmp_path):
    heavy = "import time\nwhile time.thread_time() < 0.25:\n    pass\n"
    old = {"heavy.py": heavy, "m.py": "def f():\n    return 1\n"}
    new = {"m.py": "def f():\n    import heavy\n    return 1\n"}
    with sides.case_of(tmp_path, old, new) as case:
        case.seeds = [seed("f", "import m\nm.f()")]
        section = speed.check(case, Budget(120))
    assert (section.findings, section.skipped) == ([], None)


def test_a_first_version_is_skipped(tmp_path):
    with sides.case_of(tmp_path, None, {"m.py": "def f(): return 1"}) as case:
        assert "no earlier version" in speed.check(case, Budget(10)).skipped


@pytest.mark.parametrize(
    "argument",
    ["[1, 1]", "[]", "(2.5,)", "{'a'}", "{'k': 1}", "{}", "[(1, 'a')]", "[{'id': 1}]", "range(2)"],
)
def test_a_grown_collection_has_distinct_items(argument):
    names = {}
    *setup, call = growth.at(growth.recipes(f"list({argument})")[0], 67).split("\n")
    exec("\n".join(setup), names)
    assert len(set(map(repr, eval(call, names)))) == 67


@pytest.mark.parametrize(
    "old_s, new_s, size, expected",
    [
        (1e-7, 1e-4, 0, False),  # A thousand times slower, by too little to matter.
        (1e-3, 5e-3, 0, True),
        (1e-2, 2.9e-2, 0, False),
        (1e-3, 8e-3, 32771, False),  # Each item is now checked.
        (1e-4, 2e-2, 4099, True),
        (1e-6, 4e-3, 262147, True),  # Constant time has become linear.
    ],
)
def test_a_slowdown_must_matter(old_s, new_s, size, expected):
    old, new = Timing("a number", old_s), Timing("a number", new_s)
    assert timing.is_slower(old, new, size, 3) == expected
