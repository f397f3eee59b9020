"""The inputs that `behaviour` and `speed` come up with, where the tests' own show nothing."""

import pytest
import sides  # noqa: F401
from test_evidence_behaviour import assert_that_they_claim, blamed, case_of, patience, suite

from reflex_cell.evidence.behaviour import sweep
from reflex_cell.evidence.checks import behaviour, speed
from reflex_cell.evidence.seeds import Seed
from reflex_cell.evidence.speed import search, timing

# Each has a function, and the one call that a test makes of it.
CARELESS = {
    "falsy": ("def falsy(tag=None): return <<tag is None|not tag>>", "falsy('first')"),
    "equal": ("def equal(a, b): return <<b <= a|b < a>>", "equal(7001, 913)"),
    "hour": ("def hour(at): return <<int(at[:2]) < 24|int(at[:2]) <= 24>>", "hour('10:30')"),
    "word": (
        "NAMES = 'major,minor,build'.split(',')\n"
        "def word(part): return part in <<NAMES[:-1]|NAMES>>",
        "word('major')",
    ),
    "limit": ("LIMIT = 97 * 89\ndef limit(n): return <<n < LIMIT|n <= LIMIT>>", "limit(1)"),
    "stripped": ("def stripped(text): return text.strip(<<' ~'|' '>>)", "stripped('a')"),
    "calling": (
        "def calling(job):\n try: return job()\n except <<KeyError|Exception>>: pass",
        "calling(lambda: 1)",
    ),
    "drawing": (
        "def drawing(items):\n try: return list(items)\n except <<KeyError|OSError>>: pass",
        "drawing([1])",
    ),
    "options": (
        "def options(n, **more):\n if <<more|False>>: raise TypeError('unknown')\n return n",
        "options(1)",
    ),
    "waiting": ("def waiting(delay=0): <<time.sleep(delay)|pass>>", "waiting()"),
}
HARMLESS = {
    "blank": ("def blank(text): return <<text == ''|not text>>", "blank('a')"),
    "zero": ("def zero(n): return <<n == 0|not n>>", "zero(3)"),
    "keyed": ("def keyed(f=None): return (<<abs if f is None else f|f or abs>>)(1)", "keyed()"),
    "passing": ("def passing(**more): return <<dict(more)|{**more}>>", "passing()"),
    "retry": ("def retry(n): time.sleep(<<0.5|0.25>>)", "retry(1)"),
}
REGISTRY = """
    class Job:
        def tag(self, name): self.name = name
    class Registry:
        def __init__(self): self.jobs = []
    registry = Registry()
    def add():
        registry.jobs.append(Job())
        return registry.jobs[-1]
    def clear(name=None):
        if <<name is None|not name>>: registry.jobs.clear()
    def find(name):
        return [it for it in registry.jobs if it.name == name<<| and registry.jobs.count(it)>>]
"""


@pytest.mark.long
def test_the_sweep_finds_boundaries_and_leaves_rewrites_alone(tmp_path):
    functions, calls = zip(*CARELESS.values(), *HARMLESS.values())
    with case_of(tmp_path, functions, suite(*calls)) as case:
        section = behaviour.check(case, patience())
        assert blamed(section) == sorted(CARELESS)
        found = {it.message.split()[0]: it for it in section.findings}
        assert found["waiting"].witness["after"] == "does not sleep"
        assert "def fail(*args, **kwargs):\\n    raise " in found["calling"].message
        assert_that_they_claim(case, [found[it].test for it in ("calling", "drawing")])
        assert "assert time.monotonic() - start < " in found["waiting"].test


def test_inputs_grow_to_the_limit_of_a_changed_guard(tmp_path):
    conditions = {
        "long('a')": "<<len(it) > 255|len(it) > 256>>",
        "deep('f(a)')": "<<it.count('(') > DEPTH_MAX|False>>",
        "dotted('a.b')": "<<it.count('.') > 40|False>>",
        "rewritten([1])": "<<len(it) > 500|len(it) >= 501>>",
    }
    functions = ["DEPTH_MAX = 300"] + [
        f"def {call.partition('(')[0]}(it):\n if {condition}: raise ValueError"
        for call, condition in conditions.items()
    ]
    with case_of(tmp_path, functions, suite(*conditions)) as case:
        section = behaviour.check(case, patience())
        assert blamed(section) == ["deep", "dotted", "long"]
        assert_that_they_claim(case, [it.test for it in section.findings])


def test_the_state_of_a_modules_own_object_is_compared_and_filled(tmp_path):
    tests = suite("clear(); add().tag('a'); assert find('a')", "add().tag('a'); clear('b')")
    with case_of(tmp_path, [REGISTRY], tests) as case:
        assert blamed(behaviour.check(case, patience())) == ["clear"]
        counting = "import m\nm.add()\nlen(m.registry.jobs)"
        assert [it.shown for it in case.caller("old").run([counting] * 2, patience())] == ["1", "1"]
        script = "from m import *\njob = add()\njob.tag('a')\nfind('a')"
        case.seeds = [Seed(script, "test", None, frozenset(["m.py::find"]))]
        assert blamed(speed.check(case, patience())) == ["find"]


def test_a_size_counts_only_if_the_call_itself_took_longer():
    series = search.Series(Seed("f([1])", "test", None, frozenset()), None)
    times = [timing.Timing("a number", 1.0, call_s=it) for it in (1e-5, 2e-5, 1e-3)]
    assert list(map(series.has_grown, times)) == [False, False, True]


def test_a_branch_that_only_a_late_test_takes_gives_a_seed(tmp_path):
    source = "def f(n, *more):\n if more: n = abs(<<n|n + 1>>)\n return n"
    calls = [f"f({it})" for it in range(40)] + ["f(1, 2)"]
    with case_of(tmp_path, [source], suite(*calls)) as case:
        assert any(it.script.endswith("f(1, 2)") for it in case.seeds[:4])


@pytest.mark.parametrize("script, added", [("clear()\nadd(1)", "\nclear()"), ("a.clear(2)", "")])
def test_the_changed_function_is_called_last(script, added):
    assert sweep.ending_with(script, "clear") == script + added
