"""A repository's plan and its reflex.yaml, and how the patch gate sets up the two trees."""

import json
import random
from pathlib import Path

import pytest
from outside import fresh_imports
from repositories import BUG, CALCULATOR, HARMLESS

WHOLE = """\
tools: [python=3.10, nodejs]
setup: pip install -e . -r deps.txt   # It is cached.

setup_inputs: [deps.txt]
build:
  - ./configure
  - make -j2
test: pytest -q -k 'a or b'
artifacts: dist/*
caches: [~/.cache/go-build]
secrets: [PAYMENTS_KEY]
hosts: [pay.example]
matrix: {tools: [[python=3.11], [python=3.13]]}
"""
# The set-up copies deps.txt into the layer, and the test compares that with the tree's.
WITH_SETUP = CALCULATOR | {
    "reflex.yaml": "setup: sh install.sh deps.txt\nbuild: cp calc.py built.py\ntest: pytest -q\n",
    "install.sh": 'if grep absent "$1"; then exit 7; fi; cp "$1" ~/installed\n',
    "deps.txt": "old\n",
    "tests/test_setup.py": """
        from pathlib import Path

        def test_layer():
            assert (Path.home() / "installed").read_text() == Path("deps.txt").read_text()

        def test_build():
            assert Path("built.py").read_text() == Path("calc.py").read_text()
    """,
}


@pytest.fixture(scope="module")
def config():
    """The reader is pure, so it is imported here without the cell's built-in module."""
    with fresh_imports():
        from reflex_cell.repository import config

        yield config


def verdicts(patch):
    return {check["name"]: check["verdict"] for check in patch["checks"]}


def test_the_file_is_read_as_users_save_it(config):
    clean = config.parse(WHOLE.encode())
    assert clean.values["tools"] == ["python=3.10", "nodejs"]
    assert clean.values["build"] == "./configure\nmake -j2"
    assert clean.values["test"] == ["pytest", "-q", "-k", "a or b"]
    assert config.parse(b"test: a && b").values["test"] == ["sh", "-ec", "a && b"]
    for saved in (
        WHOLE.replace("\n", "\r\n").encode("utf-8-sig"),
        WHOLE.encode("utf-16"),
        WHOLE.replace("setup_inputs", "Setup-Inputs").replace("test:", "TEST:").encode(),
    ):
        assert config.parse(saved) == clean


@pytest.mark.parametrize(
    "text, words",
    [
        (b"\n\ntset: x", "line 3: the file has no key 'tset'; did you mean `test`?"),
        (b"env: {A: b}", "`reflex ci --setenv NAME=VALUE`, or a secret in `secrets`"),
        (b"script: x", "did you mean `test`?"),
        (b"test: a\ntest: b", "line 2: `test` is given twice"),
        (b"test:", "line 1: `test` is empty"),
        (b"build: x\n\ttest: y", "line 2"),
        (b"artifacts: [*.xml]", "put quotes around"),
        (b"artifacts:\n- a\n- ../b", "line 3: `artifacts` cannot take '../b'"),
        (b"caches: [/etc]", "folders beneath ~"),
        (b"tools: [--channel=other]", "python=3.13"),
        (b"hosts: [https://a.example]", "host names"),
        (b"- test", "must have keys"),
        (b"matrix: {tool: [a]}", "did you mean `tools`?"),
        (b"matrix: {test: [a, b, c, d, e, f], build: [a, b, c, d, e, f]}", "at most 32"),
        (b"test: caf\xe9", "save it as UTF-8"),
        (b"test: " + b"[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_mistake_names_its_line_and_a_fix(config, text, words):
    with pytest.raises(config.Unusable) as refusal:
        config.parse(text)
    assert words in str(refusal.value)


def test_any_file_is_refused_or_can_be_written_back(config):
    chance, read = random.Random(16), 0
    pieces = [*":,[]{}#'\"\\*&!|>-~\n\t\r é\x85\u2028", "\\0", "\\ud800", "null", "  - ", ": "]
    for _ in range(600):
        text = WHOLE
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(pieces) + text[at + chance.randrange(3) :]
        try:
            first = config.parse(text.encode())
        except config.Unusable:
            continue
        again = config.parse(config.write(first.values, first.matrix).encode())
        assert (again.values, again.matrix) == (first.values, first.matrix), text
        read += 1
    assert read > 50


@pytest.mark.long
def test_a_patch_is_tested_by_the_bases_plan(new_repo):
    repo = new_repo(WITH_SETUP)
    accepted = repo.submit(HARMLESS, "accepted")
    assert accepted["after"]["passed"] == 4
    setup = repo.submit(BUG, "rejected")["checks"][2]["evidence"]
    assert setup["before"]["cached"] and not setup["after"]

    bent = repo.submit(BUG | {"reflex.yaml": "test: 'true'\n"}, "rejected")
    assert "it touches reflex.yaml" in bent["reasons"][-1]
    repo.set(test_command="pytest -q tests/test_setup.py")
    assert repo.submit(BUG, "accepted")["after"]["passed"] == 2


@pytest.mark.long
def test_a_patch_that_changes_the_setup_waits_and_then_its_tests_decide(fleet, new_repo):
    repo = new_repo(WITH_SETUP)
    waiting = repo.submit({"deps.txt": "new\n"}, "awaiting_approval")
    assert "through deps.txt" in waiting["reasons"][0]
    assert [job["purpose"] for job in waiting["jobs"]] == ["survey_base", "survey_patch"]
    approved = fleet.one("approve", waiting["id"], status=0)
    assert (approved["verdict"], approved["after"]["passed"]) == ("accepted", 4)

    waiting = repo.submit(BUG | {"deps.txt": "new\n"}, "awaiting_approval")
    assert fleet.one("approve", waiting["id"], status=1)["new_failures"]

    repo.set(may_install="true")
    assert verdicts(repo.submit({"deps.txt": "newer\n"}, "accepted"))["install"] == "passed"
    script = repo.submit({"install.sh": "cp deps.txt ~/installed\n"}, "awaiting_approval")
    assert script["reasons"] == ["it touches install.sh, which the set-up names"]
    broken = repo.submit({"deps.txt": "absent\n"}, "rejected")
    assert (verdicts(broken)["setup"], verdicts(broken)["tests"]) == ("failed", "skipped")
    assert "status 7" in broken["reasons"][0] and not broken["new_failures"]
    assert repo.submit(HARMLESS, "accepted")["after"]["passed"] == 4


def test_a_base_that_cannot_be_set_up_judges_nothing(fleet, new_repo):
    repo = new_repo(WITH_SETUP | {"deps.txt": "absent\n"})
    invalid = repo.submit(HARMLESS, "invalid")
    assert "the base's set-up failed" in invalid["reasons"][0]
    log = fleet.command("logs", invalid["checks"][2]["evidence"]["before"]["job"])
    assert "absent" in log.stdout
    bot = fleet.add_token(repo.bot, "bot")
    assert "may_install" in repo.submit(HARMLESS, "invalid", env=bot)["reasons"][1]

    repo.commit({"reflex.yaml": "setup: ':'\nsetup_inputs: ['**/deps.txt']", "a": Path(".")})
    repo.commit({"b": Path("."), "tests/test_setup.py": None})  # Two circles of links.
    assert "through deps.txt" in repo.submit({"deps.txt": ""}, "awaiting_approval")["reasons"][0]

    repo.commit({"reflex.yaml": "setup: ':'\r\nsetup_inputs: [dep.txt]\r\n"})
    assert "line 2: no file matches 'dep.txt'" in repo.submit(HARMLESS, "invalid")["reasons"][0]


def test_a_patch_keeps_the_bases_ecosystem_and_its_build(new_repo):
    makefile = "all:\n\tcp source built\ntest:\n\tgrep good built\n"
    repo = new_repo({"Makefile": makefile, "source": "good\n"})
    added = {"tools/test_tool.py": "def test_tool():\n    assert 1 + 1 == 2\n"}
    assert verdicts(repo.submit(added, "accepted"))["install"] == "passed"


def test_the_plan_follows_a_setups_files_and_warns_of_tests_that_it_leaves(new_repo):
    repo = new_repo(
        CALCULATOR
        | {
            "reflex.yaml": "setup: make deps\n",
            "Makefile": "deps:\n\tpip install -r deps/test.txt\n",
            "deps/test.txt": "-r base.txt\n",
            "deps/base.txt": "-c test.txt\n",
            "go.mod": "module example\n",
        }
    )
    planned = repo.ci("--plan")
    assert "setup_inputs: [Makefile, deps/test.txt, deps/base.txt]" in planned.stdout
    assert "only `pytest` is run, and not `go test" in planned.stderr


def test_the_gate_reads_the_scripts_behind_npm_test(new_repo):
    scripts = {"test": "npm run unit", "unit": "node --require ./prepare.js --test"}
    tests = "const {test} = require('node:test'); test('a', () => {}); test('old', () => b())"
    files = {"package.json": json.dumps({"scripts": scripts}), "it.test.js": tests}
    repo = new_repo(files | {"prepare.js": "\n"})
    judged = repo.submit({"prepare.js": "// It has changed.\n"}, "awaiting_approval")
    assert judged["reasons"] == ["it touches prepare.js, which the test_command names"]
    assert (judged["after"]["passed"], judged["after"]["test_failures"]) == (1, 1)


@pytest.mark.long
def test_a_bots_low_memory_limit_is_for_its_tests_alone(new_repo):
    setup = """setup: python3 -c 'import time; held = b"x" * (200 << 20); time.sleep(0.1)'\n"""
    new_repo(CALCULATOR | {"reflex.yaml": setup}, memory_mb=128).submit(HARMLESS, "accepted")


def test_a_change_in_a_language_whose_tests_are_not_run_waits(new_repo):
    repo = new_repo(CALCULATOR | {"package.json": '{"scripts": {"test": "node --test"}}'})
    repo.submit(HARMLESS, "accepted")
    waiting = repo.submit({"app.js": "throw 1\n"}, "awaiting_approval")
    assert "app.js, and `npm test` was not run" in waiting["reasons"][0]
