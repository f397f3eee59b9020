"""The probes of changed blocks, and what the check `coverage` makes of them."""

import pytest

import sides
from reflex_cell.evidence import Budget, change
from reflex_cell.evidence.checks import coverage
from reflex_cell.evidence.coverage import blocks
from reflex_cell.repository.reach_table import OUTSIDE, Reach
from reflex_runners import entry_probes, marks

OLD = """\
def f(x):
    "About it."
    if x < 0:
        x = -x
        x += 1
    elif x == 0:
        return 0
    x += 2
    for _ in range(x - 5):
        x += 3
    try:
        x = 12 // (x - 4)
    except ZeroDivisionError:
        raise ValueError
    return x
"""
INPUTS = (-1, 0, 1, 2, 9)


def module_of(new):
    return change.read(sides.File("m.py", OLD.encode(), new.encode(), False))


def observe(code, x):
    """Returns what f(x) does, and the lines that it marks."""
    names = {entry_probes.ARRAY: (array := bytearray(40))}
    exec(code, names)
    try:
        answer = names["f"](x)
    except Exception as error:
        answer = (repr(error), repr(error.__context__), error.__traceback__.tb_next.tb_lineno)
    return (answer, names["f"].__doc__), [n for n, it in enumerate(array) if it]


@pytest.mark.parametrize(
    "old, new, starts, entering",
    [
        ("x += 1", "x += 4", [4], [-1]),
        ("        x += 1\n", "", [4], [-1]),
        ("x == 0", "x == 1", [6], [0, 1, 2, 9]),
        ("x += 2", "x += 4", [8], [-1, 1, 2, 9]),
        ("x += 3", "x += 4", [10], [9]),
        ("ValueError", "KeyError", [14], [-1, 2]),
        ("except Zero", "except KeyError:\n        pass\n    except Zero", [8, 14], [-1, 1, 2, 9]),
        ("    elif x == 0:\n        return 0\n", "", [], []),
        ("f(x)", "f(x=1)", [], []),
    ],
)
def test_only_the_changed_blocks_get_probes(old, new, starts, entering):
    source = OLD.replace(old, new)
    assert blocks.to_probe(module_of(source)) == starts
    probed = entry_probes.compile_with_probes(source.encode(), "m.py", 0, starts)
    assert [x for x in INPUTS if observe(probed, x)[1] != [1]] == entering
    plain = compile(source, "m.py", "exec")
    assert [observe(probed, x)[0] for x in INPUTS] == [observe(plain, x)[0] for x in INPUTS]


def judge(folder, new, inputs, seconds, minimum=0.5):
    """Returns the section and the traced tests, after a run with probes of a test an input."""
    reach = Reach(marks={"m.py": {marks.LOADED: [OUTSIDE]}})
    starts = reach.blocks["m.py"] = blocks.to_probe(module_of(new))
    probed, tests = entry_probes.compile_with_probes(new.encode(), "m.py", 0, starts), "import m\n"
    for number, x in enumerate(inputs):
        tests += f"def test_{number}():\n    m.f({x})\n"
        reach.tests.append((f"test_m.py::test_{number}", 1.0, "passed"))
        for line in observe(probed, x)[1]:
            reach.marks["m.py"].setdefault(line, []).append(number)
    old = {"m.py": OLD, "test_m.py": tests}
    terms = {"checks": ["coverage"], "coverage_min": minimum}
    with sides.case_of(folder, old, {"m.py": new}, **terms) as case:
        case.reach = reach
        section = coverage.check(case, Budget(seconds))
        return section, [list(case.trace(it).outcomes) for it in ("old", "new")]


def test_a_block_that_no_test_enters_is_missed_with_no_tracing(tmp_path):
    section, _ = judge(tmp_path, "LIMIT = 1\n" + OLD.replace("x += 3", "x += 4"), [1] * 50, 0)
    assert (section.share, section.doubt) == (0, None)
    assert section.evidence["missed"] == [{"path": "m.py", "line": 11}]
    assert section.evidence["missed_removed"] == [{"path": "m.py", "line": 10}]


def test_only_the_test_that_enters_the_block_is_traced(tmp_path):
    new = OLD.replace("x += 3", "x += 4")
    section, traced = judge(tmp_path, new, [1] * 50 + [9], 60, minimum=1)
    assert (section.share, traced) == (1, [["test_m.py::test_50"]] * 2)


def test_what_is_unknown_does_not_hide_what_is_missed(tmp_path):
    new = OLD.replace("x += 3", "x += 4").replace("x += 2", "x += 1 + 1")
    section, _ = judge(tmp_path, new, [1], 0)
    assert section.doubt and not section.skipped
    assert [it.line for it in section.findings] == [10]


def test_the_summary_has_the_counts_that_make_the_share(tmp_path):
    section, _ = judge(tmp_path, OLD.replace("x += 3", "x += 4") + "A = 1\nB = 2\n", [1], 60)
    assert section.summary == "0 of 2 changed statements within functions ran (2 of 4 in all)"


def test_harmless_edits_are_called_so(tmp_path):
    old, new = ({"m.py": f"def f():\n    {it} = g()\n    return {it}\n"} for it in "ab")
    with sides.case_of(tmp_path, old, new, checks=["coverage"]) as case:
        assert "harmless" in coverage.check(case, Budget(0)).skipped
