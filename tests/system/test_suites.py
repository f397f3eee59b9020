"""reflex sandbox test"""

import textwrap
from xml.etree import ElementTree

import pytest


def suite(fleet, tests, *options):
    name = fleet.write("def run(n): return n + 1")
    if tests is not None:
        header = f"import os, pytest\nfrom {name} import run\nimport reflexes.sandbox.{name}\n"
        fleet.write_file(f"tests/reflex/{name}_tests.py", header + textwrap.dedent(tests))
    done = fleet.one("sandbox", "test", name, *options)
    assert fleet.command("result", done["id"], status=None).returncode == (not done["passed"])
    assert fleet.one("show", name)["trust"] == 0
    return done


def test_a_suite_has_its_conftest_and_data(fleet):
    fleet.write_file("tests/reflex/data/number.txt", "41")
    fleet.write_file(
        "tests/reflex/conftest.py",
        textwrap.dedent(
            """
        import pathlib, pytest
        @pytest.fixture
        def number():
            return int((pathlib.Path(__file__).parent / "data/number.txt").read_text())
    """
        ),
    )
    done = suite(fleet, "def test_adds(number, tmp_path): assert run(number) == 42")
    assert done["passed"] and [test["name"] for test in done["tests"]] == ["test_adds"]


def test_a_configuration_may_use_its_conftests_options(new_fleet):
    fleet = new_fleet(1)
    fleet.write_file("tests/reflex/pytest.ini", "[pytest]\naddopts = --n 3")
    fleet.write_file(
        "tests/reflex/conftest.py", "def pytest_addoption(parser): parser.addoption('--n')"
    )
    assert suite(fleet, "def test_it(request): assert request.config.option.n == '3'")["passed"]


@pytest.mark.parametrize(
    "tests, reason",
    [
        ("def test_a(): os._exit(0)\ndef test_b(): assert False", "did not finish"),
        ("def test_a(): pytest.exit('bye', 0)\ndef test_b(): assert False", "stopped"),
        ("def check_a(): pass", "no test was collected"),
        ("def test_a(): pytest.skip()", "every test was skipped"),
        ("import no_such_module", "could not be loaded"),
        (None, "there is no suite"),
    ],
)
def test_a_suite_that_proves_nothing_has_not_passed(fleet, tests, reason):
    done = suite(fleet, tests, "--junit", "nothing.xml")
    assert not done["passed"] and reason in done["reason"]
    assert ElementTree.parse(fleet.folder / "nothing.xml").find("testsuite").get("errors") == "1"


def test_each_test_has_a_result_in_json_and_junit(fleet):
    done = suite(
        fleet,
        """
        def test_good(): pass
        def test_bad(): raise ValueError("<&\\x00\\x1b\\uffff>")
        def test_skipped(): pytest.skip("later")
        def test_broken(no_such_fixture): pass
    """,
        "--junit",
        "reports/each.xml",
    )
    assert [test["outcome"] for test in done["tests"]] == ["passed", "failed", "skipped", "error"]
    cases = ElementTree.parse(fleet.folder / "reports/each.xml").findall("testsuite/testcase")
    assert [[part.tag for part in case] for case in cases] == [
        [],
        ["failure"],
        ["skipped"],
        ["error"],
    ]
    assert "<&" in cases[1][0].text


def test_async_tests_run(fleet):
    tests = "async def test_a(tmp_path): pass\n@pytest.mark.asyncio\nasync def test_b(): assert 0"
    assert [test["outcome"] for test in suite(fleet, tests)["tests"]] == ["passed", "failed"]


def test_a_suite_that_is_cut_short_shows_how_far_it_came(fleet):
    done = suite(fleet, "def test_a(): pass\ndef test_last(): os.kill(os.getpid(), 9)")
    assert "test_last" in fleet.command("result", done["id"], status=1).stdout


@pytest.mark.parametrize("name", ["statistics", "cmd", "json"])
def test_a_reflex_named_after_a_module(fleet, name):
    fleet.candidate(
        f"import {name} as real\ndef run(): return real.__file__",
        "def test_it(): assert run().startswith('/usr/lib/')",
        name,
    )
    assert fleet.one("sandbox", "test", name)["passed"]
