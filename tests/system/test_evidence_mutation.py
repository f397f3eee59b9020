"""The check `mutation` plants faults in the changed statements, and runs the tests against each."""

import json

import pytest
import sides
from reflex_cell.evidence import Budget, change
from reflex_cell.evidence.checks import mutation
from reflex_cell.evidence.mutation import mutants


def changes(source):
    module = change.read(sides.File("m.py", None, source.encode(), False))
    found = mutants.of(module)
    for mutant in found:
        compile(mutant.order()["source"], "m.py", "exec")
    return [it.fault.change.replace("`", "") for it in found]


@pytest.mark.parametrize(
    "body, expected",
    [
        ("return a + b", ["a + b becomes a - b", "return a + b becomes return None"]),
        ("if a < b: pass", ["a < b is negated", "a < b becomes a <= b"]),
        ("assert a, 'why'", []),
        ("c = not a", ["not a becomes a"]),
        ("a = 'x'", ["'x' becomes 'Xx'", "a = 'x' is left out"]),
        ("c: Literal[3] = a", []),
        ("a.add(b)", ["a.add(b) is left out"]),
        ("return True", ["True becomes False"]),
        ("raise ValueError(a + 'why')", ["raise ValueError(a + 'why') is left out"]),
        ("if a: logger.info('got %d', a + 1)", []),
        ("message = 'bad ' + a", []),
    ],
)
def test_faults(body, expected):
    assert changes(f"def f(a, b):\n    '''Doc.'''\n    {body}\n") == expected


def test_only_constants_that_a_function_reads_get_faults():
    assert changes("A = 1\nB = 5\nC = A\ndef f(): C") == ["1 becomes 2", "C is left out"]


@pytest.mark.parametrize(
    "killed, tried, total, expected",
    [(0, 1, 1, True), (0, 3, 50, False), (3, 3, 50, False), (0, 5, 50, True), (4, 10, 50, False)]
    + [(5, 10, 50, True), (4, 20, 50, True), (0, 3, 4, True), (0, 0, 9, False)],
)
def test_a_small_sample_is_not_held_to_the_minimum(killed, tried, total, expected):
    assert mutation.is_telling(killed, tried, total, 0.5) == expected


CODE = """\
import functools
LIMIT = 3
DOUBLE = LIMIT + LIMIT

def negated(function):
    @functools.wraps(function)
    def wrapper(n):
        return -function(n)
    return wrapper

@negated
@functools.cache
def square(n):
    return n * n

def count_down(n, step=1):
    while n:
        n -= step
    return n is not None and n == 0

class Base:
    def size(self):
        return DOUBLE

class Box(Base):
    __extra = 1

    @property
    def size(self):
        return super().size() + self.__extra

def weak(n):
    if n > 9:
        return True
    return n + n
"""
ASSERTIONS = [
    "square(3) == -9",
    "count_down(3) is True",
    "Box().size == 7",
    "weak(0) == 0",
]
# The last test of the suite passes only after the one before it, which a fork leaves out.
PYTEST = (
    "from m import *\nseen = []\n"
    + "".join(f"def test_{n}():\n assert {it}\n" for n, it in enumerate(ASSERTIONS))
    + "def test_8():\n seen.append(1)\ndef test_9():\n weak(0)\n assert seen\n"
)


@pytest.mark.long
def test_the_survivors_are_the_faults_that_the_tests_miss(tmp_path):
    with sides.case_of(tmp_path, None, {"m.py": CODE, "test_m.py": PYTEST}, budget_s=120) as case:
        section = mutation.check(case, Budget(120))
        assert [(it["line"], it["change"]) for it in section.evidence["survivors"]] == [
            (19, "`n is not None and n == 0` becomes `n is not None or n == 0`"),
            (33, "`9` becomes `10`"),
            (33, "`n > 9` becomes `n >= 9`"),
            (34, "`True` becomes `False`"),
            (35, "`n + n` becomes `n - n`"),
        ]
        total = len(changes(CODE))
        assert section.share == (total - 6) / (total - 1)
        assert "no test runs this line" in section.findings[3].message
        assert section.not_checked == [
            "mutants on line 9 of m.py, which no test could be run against",
            "mutants against test_m.py::test_9, which does not pass on its own",
        ]

        witness = json.loads(json.dumps(section.findings[4].witness))
        assert mutation.replay(case, witness).reproduces
        killed = dict(witness, line=14, change="`n * n` becomes `n // n`")
        assert mutation.replay(case, killed).after.endswith("a test fails")

        section = mutation.check(case, Budget(0))
        assert (section.share, section.findings) == (None, [])
        assert f"only 0 of {total} mutants" in section.skipped


def verdict_of(judged, name):
    return next(it for it in judged.get("checks") or judged["stages"] if it["name"] == name)


def test_a_patch_that_unittest_tests_weakly_is_rejected_at_strict(new_repo):
    suite = "import unittest, m\nclass Test(unittest.TestCase):\n def test_a(self):\n  {}\n"
    files = {"m.py": "", "test_m.py": suite.format("pass")}
    tested = new_repo(files, test_command="python -m unittest", evidence_budget_s=60)
    code = "def area(a, b):\n    return a * b + 1 - 1 + 0\n"
    patch = {"m.py": code, "test_m.py": suite.format("self.assertIsNotNone(m.area(2, 3))")}
    judged = tested.submit(patch, "rejected", "--scrutiny", "strict")
    check = verdict_of(judged, "mutation")
    assert check["verdict"] == "failed" and "1 of 8" in check["detail"], check
    assert {(it["path"], it["line"]) for it in check["evidence"]["survivors"]} == {("m.py", 2)}
    assert tested.fleet.one("replay", judged["id"], 1)["reproduces"]


def test_a_reflex_whose_tests_kill_its_mutants_is_promoted_at_strict(new_fleet):
    fleet = new_fleet(REFLEX_EVIDENCE_BUDGET_S="60")
    source = "RATE = 3\ndef run(n: int):\n    return n * RATE\n"
    name = fleet.candidate(source, "def test_it():\n    assert run(2) == 6\n")
    stage = verdict_of(fleet.promote(name, "--scrutiny", "strict", status=0), "mutation")
    assert stage["verdict"] == "passed" and "3 of 3" in stage["detail"], stage
