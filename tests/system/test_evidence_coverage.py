"""The check `coverage`, and what it stands on: reach, the two sides, and the job's report."""

import json
import textwrap
import traceback
import types

import pytest

import sides
from reflex_cell.evidence import Budget, Finding, Section, change, job
from reflex_cell.evidence.checks import coverage
from reflex_cell.evidence.coverage import statements, tracing
from reflex_cell.evidence.subject import File
from reflex_cell.evidence.subjects import mirror
from reflex_runners import entry_probes
from repositories import write


def text(source):
    return textwrap.dedent(source).lstrip("\n")


def marked(files, mark="# missed"):
    lines = ((path, enumerate((it or "").splitlines(), 1)) for path, it in files.items())
    return sorted((path, n) for path, numbered in lines for n, line in numbered if mark in line)


def places(evidence, key="missed"):
    return [(it["path"], it["line"]) for it in evidence[key]]


def judge(folder, old, new, seconds=60, **terms):
    with sides.case_of(folder, old, new, checks=["coverage"], coverage_min=1, **terms) as case:
        return coverage.check(case, Budget(seconds))


def coverage_of(judged):
    (found,) = (it for it in judged.get("checks") or judged["stages"] if it["name"] == "coverage")
    return found


EVERY_KIND = text(
    '''
    import os
    from typing import Any
    try:
        import json
    except ImportError:  # missed
        json = None  # missed


    def long(a: Any,
             b=1):
        """A docstring counts for nothing."""
        note: int
        total = (a +
                 b)
        if total > 100:  # pragma: no cover
            raise ValueError(  # missed
                total
            )
        try:
            return 1 / total
        except ZeroDivisionError:  # missed
            pass


    def chosen(x):
        match x:
            case 1:
                return "one"
            case 2:  # missed
                return "two"  # missed
            case _:
                return os.sep


    def short(): return 1
    def short_and_untested(): return 2  # missed


    def untested():
        def inner():
            return 1  # missed
        return inner  # missed


    def in_thread(found):
        found.append(1)


    def in_fork():
        os._exit(0)


    class Shape:
        sides = 4

        def abstract(self): ...
    '''
)
TESTS_OF_EVERY_KIND = text(
    """
    import os, threading
    import m

    def test_calls():
        assert m.long(1) and m.chosen(1) and m.chosen(3) and m.short()

    def test_thread():
        thread = threading.Thread(target=m.in_thread, args=([],))
        thread.start()
        thread.join()

    def test_fork():
        os.waitpid(os.fork() or m.in_fork(), 0)
    """
)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_statement_counts_once_and_only_if_it_is_code(tmp_path, line_end):
    new = {"m.py": EVERY_KIND.replace("\n", line_end), "test_m.py": TESTS_OF_EVERY_KIND}
    new[".coveragerc"] = "[run]\nomit = m.py\n"
    section = judge(tmp_path, None, new)
    assert (places(section.evidence), section.not_checked) == (marked(new), [])
    assert "No test runs the added lines 41, 42 of untested() in m.py." in [
        it.message for it in section.findings
    ]


def share_of(old, new, ran):
    module = change.read(File("m.py", text(old).encode(), text(new).encode(), False))
    found = statements.of(module, "new", is_ever_main=True)
    return statements.share([(it, "ran" if ran(it.scope[1]) else "missed") for it in found], "ran")


TESTED, UNTESTED = "def tested(a):\n{}    return a\n", "def untested():\n    return {}\n"


@pytest.mark.parametrize(
    "outside, inside",
    [
        ("import os\nimport sys\nLIMIT = 1\nclass A:\n    b = 2\n", ""),
        ("", "    x = 1\n    y = [a, 2]\n    a + 1\n    assert True\n    import os\n"),
        ("def one(): pass\ndef two():\n    '''Nothing.'''\n", ""),
    ],
)
def test_padding_does_not_raise_the_share(outside, inside):
    old = TESTED.format("") + UNTESTED.format(1)
    new = outside + TESTED.format(inside) + UNTESTED.format(2)
    assert share_of(old, new, lambda it: it != "untested") == 0


def test_a_repeated_statement_counts_once():
    old = TESTED.format("") + UNTESTED.format(1)
    new = TESTED.format("    a = int(a)\n" * 9) + UNTESTED.format(2)
    assert share_of(old, new, lambda it: it != "untested") == 0.5


CHECKED = "def f(x):\n    if x < 0:\n        raise ValueError\n    return x\n"
UNCHECKED = "def f(x):\n    return x\n"
TEST_F = "import m, os, sys, time\n\ndef test_f():\n    assert m.f(1) == 1\n"


def test_removed_lines_are_measured_on_the_old_side_and_replayed(tmp_path):
    old, new = {"m.py": CHECKED, "test_m.py": TEST_F}, {"m.py": UNCHECKED}
    section = judge(tmp_path / "judged", old, new)
    missed = places(section.evidence, "missed_removed")
    assert (section.share, missed) == (0, [("m.py", 2), ("m.py", 3)])
    for name, more, words in [
        ("same", "", "no test runs lines 2, 3 of m.py"),
        ("tested", "def test_g():\n    m.f(-1)\n", "the tests run lines 2, 3 of m.py"),
    ]:
        with sides.case_of(tmp_path / name, old | {"test_m.py": TEST_F + more}, new) as case:
            replay = coverage.replay(case, section.findings[0].witness)
        assert (replay.reproduces, replay.before) == (not more, words)


@pytest.mark.parametrize(
    "body, why",
    [
        ("time.sleep(600)", "took too long"),
        ("os._exit(3)", "crashed"),
        ("assert False", "did not pass"),
        ("old = sys.gettrace(); sys.settrace(None); m.f(0); sys.settrace(old)", "the tracer"),
    ],
)
def test_a_test_that_cannot_be_traced_causes_no_finding(tmp_path, monkeypatch, body, why):
    monkeypatch.setattr(tracing, "_ONE_TESTS_SHARE", 1 / 15 if "sleep" in body else 0.5)
    tests = TEST_F.replace("def test_f", f"def test_bad():\n    {body}\n\ndef test_f")
    old = {"m.py": UNCHECKED, "test_m.py": tests}
    section = judge(tmp_path, old, {"m.py": CHECKED})
    assert (section.findings, section.share, section.skipped) == ([], None, section.doubt)
    assert "reaches 100%: 1 of 2 changed statements ran, and 1 was not checked" in section.doubt
    assert "line 3 of f() in m.py: test_m.py::test_bad" in section.not_checked[0]
    assert why in section.not_checked[0]


def test_there_is_no_doubt_if_the_statements_that_ran_reach_the_minimum(tmp_path):
    tests = TEST_F.replace("def test_f", "def test_bad():\n    assert False\n\ndef test_f")
    old = {"m.py": UNCHECKED, "test_m.py": tests}
    with sides.case_of(tmp_path, old, {"m.py": CHECKED}, coverage_min=0.5, budget_s=60) as case:
        section = coverage.check(case, Budget(60))
    assert section.share >= 0.5 and not section.doubt and not section.skipped
    assert section.summary == "1 of 2 changed statements ran, and 1 was not checked"


@pytest.mark.parametrize("seconds", [0.001, 1])
def test_quick_tests_are_traced_beyond_the_minimum(tmp_path, monkeypatch, seconds):
    monkeypatch.setattr(tracing, "_EXTRA_S", 0)
    tests = TEST_F + "def test_g():\n    m.f(2)\ndef test_h():\n    m.f(3)\n"
    old, new = {"m.py": UNCHECKED, "test_m.py": tests}, {"m.py": CHECKED}
    with sides.case_of(tmp_path, old, new, checks=["coverage"], coverage_min=0.5) as case:
        case.time_of = lambda test: seconds
        section = coverage.check(case, Budget(60))
    assert section.evidence["share"] == 0.5
    if seconds < 1:
        assert (places(section.evidence), section.not_checked) == ([("m.py", 3)], [])
    else:
        assert "raise coverage_min" in section.not_checked[0]


def test_with_no_time_or_no_way_to_measure_it_is_skipped(tmp_path):
    old = {"m.py": UNCHECKED, "test_m.py": TEST_F, "a.go": "a := 1\n"}
    late = judge(tmp_path / "time", old, {"m.py": CHECKED}, seconds=0)
    assert "raise evidence_budget_s" in late.skipped
    assert "-coverprofile" in judge(tmp_path / "go", old, {"a.go": "a := 2\n"}).skipped
    comment = {"m.py": f"# A comment.\n{UNCHECKED}"}
    assert judge(tmp_path / "comment", old, comment).skipped == "no executable line has changed"


def test_the_old_code_runs_under_the_new_tests(tmp_path):
    old = {"m.py": UNCHECKED, "test_m.py": TEST_F}
    raises = "import pytest\ndef test_negative():\n    pytest.raises(ValueError, m.f, -1)\n"
    new = {"m.py": CHECKED + "g = f\n", "test_m.py": TEST_F + raises}
    new["test_g.py"] = "from m import g\ndef test_g():\n    pass\n"
    tests = ["test_m.py::test_f", "test_m.py::test_negative", "test_g.py::test_g"]
    with sides.case_of(tmp_path, old, new) as case:
        outcomes = [
            list(map(case.run_tests(side, tests, Budget(60), with_new_tests).get, tests))
            for side, with_new_tests in [("new", False), ("old", False), ("old", True)]
        ]
        assert sorted(case.tests_reaching(case.functions[0])) == tests[:2]
    assert outcomes == [["passed"] * 3, ["passed", None, None], ["passed", "failed", "error"]]


PROBED = text(
    '''
    def documented():
        """Its docstring."""
        global unused
        return 1 / 0


    def depth(n=0):
        try:
            return depth(n + 1)
        except RecursionError:
            return n


    async def never():
        """Only a docstring."""


    def outer():
        @staticmethod
        def inner():
            yield 1
        return inner
    '''
)


def test_an_entry_probe_marks_its_function_and_changes_nothing_else():
    def observe(code, names):
        exec(code, names)
        with pytest.raises(ZeroDivisionError) as raised:
            names["documented"]()
        lines = [it.lineno for it in traceback.extract_tb(raised.tb)]
        docstrings = [names[it].__doc__ for it in ("documented", "depth", "never")]
        return lines, docstrings, names["depth"](), list(names["outer"]()())

    array, probed = bytearray(40), entry_probes.compile_with_probes(PROBED.encode(), "m.py", 10)
    usual = observe(compile(PROBED, "m.py", "exec"), {})
    assert observe(probed, {entry_probes.ARRAY: array}) == observe(probed, {}) == usual
    assert [place - 10 for place, it in enumerate(array) if it] == [1, 7, 18, 20]


def test_a_mirror_has_the_other_sides_files_and_links_what_is_large(tmp_path):
    large = {f"large/{n}.txt": "" for n in range(700)}
    own = {"a.py": "new", "added/b.py": "", "was_a_file/c": "", "small/data": "same", **large}
    write(tmp_path / "top", own | {"node_modules/x": ""})
    write(tmp_path / "base", {"a.py": "old", "was_a_file": "file", "gone/d.py": "gone"})
    others = {it: tmp_path / "base" / it for it in ("a.py", "was_a_file", "gone/d.py")}
    copy = tmp_path / "copy"
    mirror.make(tmp_path / "top", copy, own, others | {"added/b.py": None, "was_a_file/c": None})
    assert {it.name: it.is_symlink() for it in copy.iterdir()} == {
        **dict.fromkeys(["a.py", "was_a_file", "gone", "small"], False),
        **dict.fromkeys(["large", "node_modules"], True),
    }
    assert [(copy / it).read_text() for it in others] == ["old", "file", "gone"]


def test_a_report_is_bounded_and_a_broken_check_stops_no_other(tmp_path, monkeypatch):
    witness = {"call": "f('\0\ud800')", "number": 10**30, "time": 0.123456789}
    findings = [Finding("m.py", 1, "\0" + "x" * 9000, "", witness)] * 12
    section = Section("Done", findings=findings, evidence={"ratio": float("nan")})
    monkeypatch.setattr(coverage, "check", lambda case, budget: section)
    monkeypatch.setattr(coverage, "replay", lambda case, given: job.Section(str(given == witness)))
    # Only a cell has a job's clock.
    monkeypatch.setattr(job, "Clock", lambda: types.SimpleNamespace(now=Budget.clock))
    subject = sides.Folders(tmp_path, {}, {})
    report = job.run(lambda terms: subject, {"checks": ["unheard_of", "coverage"]})["sections"]
    assert "no check named 'unheard_of'" in report["unheard_of"]["failure"]
    assert report["coverage"]["summary"] == "Done (2 more found than are listed)"
    stored = json.dumps(report, allow_nan=False, ensure_ascii=False).encode()
    assert len(stored) < 25_000 and b"\\u0000" not in stored.replace(b"\\\\u0000", b"")
    replay = {"check": "coverage", "witness": report["coverage"]["findings"][0]["witness"]}
    assert job.run(lambda terms: subject, {"replay": replay})["replay"]["summary"] == "True"


# The rest run in cells. Each {} is a number that the patch changes.
LIBRARY = {
    "src/shop/__init__.py": "",
    "src/shop/rate.txt": "{0}",
    "src/shop/core.py": """
        import pathlib


        def tested():
            if (pathlib.Path(__file__).parent / "rate.txt").read_text() == "{0}":
                return {0} * 0
            return -{0}  # missed


        def untested():
            return {0}  # missed


        def in_a_new_python():
            return {0} * 0


        def decorator(function):
            def wrapper():
                return function() + {0} * 0

            wrapper.number = {0} * 0
            return wrapper
    """,
    "src/shop/never_imported.py": "def f():\n    return {0}  # missed\n",
    "tool.py": "import sys\nif len(sys.argv) > 1:\n    print({0})  # missed\nsys.exit({0} * 0)\n",
    "tests/__init__.py": "",
    "tests/test_shop.py": """
        import subprocess, sys, unittest
        from shop import core

        decorated = core.decorator(int)


        class Shop(unittest.TestCase):
            def test_plain(self):
                self.assertEqual(core.tested() + decorated(), 0)

            def test_new_python(self):
                code = "import os; from shop import core; os._exit(core.in_a_new_python())"
                subprocess.run([sys.executable, "-c", code], env={{}}, check=True)

            def test_script(self):
                subprocess.run([sys.executable, "tool.py"], check=True)
    """,
    # It reaches no changed code, and could not pass a second time.
    "tests/test_unrelated.py": """
        import os, unittest


        class Unrelated(unittest.TestCase):
            def test_only_in_the_suites_own_run(self):
                self.assertFalse(os.path.exists("/sandbox/scratch/probe"))
    """,
}


def library(number):
    return {path: text(it).format(number) for path, it in LIBRARY.items()}


@pytest.mark.parametrize(
    "command", ["pytest", "sh -c 'true && pytest -n 2 && true'", "python -m unittest"]
)
@pytest.mark.long
def test_a_patchs_missed_lines_are_found_whatever_runs_the_tests(new_repo, command):
    terms = {"scrutiny": "standard", "coverage_min": 0.9, "evidence_budget_s": 60}
    repository = new_repo(library(1), test_command=command, **terms)
    check = coverage_of(repository.submit(library(2), "awaiting_approval"))
    evidence = check["evidence"]
    assert (check["verdict"], evidence["not_checked"]) == ("waiting", []), check
    assert places(evidence) == places(evidence, "missed_removed") == marked(library(2))


# It stands for the finder of an editable install, which knows a module by its whole path.
FINDER = """
import importlib.util, sys

class Finder:
    def find_spec(self, name, *rest):
        if name == "m":
            return importlib.util.spec_from_file_location(name, "/sandbox/repo/lib/m.py")

sys.meta_path.append(Finder())
"""


def test_each_side_imports_its_own_code_and_what_its_own_build_made(new_repo):
    source = text(
        """
        import built


        def f(x):
            if built.NUMBER == {0}:
                return x + {0}
            return -{0}  # missed
        """
    )
    site = "/sandbox/env/python/lib/python3*/site-packages"
    recipe = {
        "setup": f"cp finder.py {site} && cd {site} && echo 'import finder' > finder.pth",
        "build": "cp number built.py",
    }
    files = {"reflex.yaml": json.dumps(recipe), "finder.py": FINDER, "requirements.txt": ""}
    files["test_m.py"] = "import m\n\ndef test_f():\n    assert m.f(5) > 0\n"
    old, new = ({"lib/m.py": source.format(n), "number": f"NUMBER = {n}\n"} for n in (1, 2))
    terms = {"scrutiny": "standard", "coverage_min": 0.9, "evidence_budget_s": 60}
    # With this variable a fork cannot stand in for a new Python.
    repository = new_repo(files | old, test_command="PYTHONHASHSEED=1 pytest", **terms)
    judged = repository.submit(new, "awaiting_approval")
    evidence = coverage_of(judged)["evidence"]
    assert places(evidence) == places(evidence, "missed_removed") == marked(new), evidence
    assert {it["check"] for it in judged["findings"]} == {"coverage", "behaviour"}, judged["checks"]


def test_a_reflex_is_measured_against_the_version_that_serves(new_fleet):
    fleet = new_fleet(REFLEX_EVIDENCE_BUDGET_S="60")
    source = text(
        """
        import reflex_sandbox


        def run(x):
            reflex_sandbox.memory().execute("CREATE TABLE once (a)")
            if x > 10 * {0}:
                x += {0}  # missed
                x *= {0}  # missed
                return x - {0}  # missed
            return x


        if __name__ == "__main__":
            print(run({0}))
        """
    )
    tests = "def test_it(): assert run(1) == 1"
    name = fleet.candidate(source.format(1), tests)
    fleet.promote(name, status=0)
    fleet.candidate(source.format(2), tests, name)
    check = coverage_of(fleet.promote(name, "--scrutiny", "standard"))
    found = [[it["line"] for it in check["evidence"][key]] for key in ("missed", "missed_removed")]
    written = (fleet.folder / f"reflexes/sandbox/{name}.py").read_text()
    assert found == [[line for _, line in marked({"": written})]] * 2, check["detail"]
    assert check["verdict"] == "waiting"

    # A bot is held to its own scrutiny, which here is higher than the fleet's.
    fleet.command("thresholds", "set", "author", "scrutiny=strict")
    name = fleet.candidate(source.format(3), tests)
    asked = fleet.one("promote", name, "--no-wait", env=fleet.add_token("author", "bot"))
    assert asked["scrutiny"] == "strict"
