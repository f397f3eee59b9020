"""Each stage of a promotion stops what it should, there and only there, and says what to change."""

import pytest
from harness import TAGS

STAGES = ["tests", "edge_cases", "resources", "security", "regression", "static"]
STAGES += ["coverage", "special_cases", "behaviour", "speed", "mutation", "memory"]
STAGES += ["replay", "approval"]
ADD_ONE = """
    examples = [{"inputs": {"n": 1}, "output": 2}]
    def run(n: int): return n + 1
"""


def assert_fails_at(promotion, failed, *words):
    verdicts = [stage["verdict"] for stage in promotion["stages"]]
    place = STAGES.index(failed)
    assert [stage["name"] for stage in promotion["stages"]] == STAGES
    assert (promotion["state"], verdicts[place]) == ("failed", "failed"), promotion["stages"]
    assert {*verdicts[:place]} <= {"passed", "skipped"} and {*verdicts[place + 1 :]} <= {"skipped"}
    assert all(word in promotion[failed]["detail"] for word in words), promotion[failed]["detail"]


def only(stage):
    others = ",".join(each for each in STAGES if each not in (stage, "approval"))
    return "--force", "--reason", "for a test", "--skip", others


@pytest.mark.parametrize(
    "tests, words",
    [
        ("def test_a(): assert run(1) == 3", ["1 of 1 tests", "test_a", "assert 2 == 3"]),
        ("def test_a(): import os; os._exit(0)", ["did not finish"]),
        ("def test_a(): raise ValueError('\\0\\ud800')", ["test_a"]),
        ("def helper(): pass", ["name each one test_"]),
    ],
)
def test_tests(fleet, tests, words):
    name = fleet.candidate(ADD_ONE, tests)
    assert_fails_at(fleet.promote(name, status=1), "tests", *words)
    assert (fleet.folder / f"reflexes/sandbox/{name}.py").exists()
    assert [fleet.one("show", name)[key] for key in ("state", "trust")] == ["sandbox", 0]


def test_no_suite(fleet):
    name = fleet.write(ADD_ONE)
    assert_fails_at(fleet.promote(name), "tests", f"write tests/reflex/{name}_tests.py")


def test_a_file_that_is_refused(fleet):
    name = fleet.candidate(ADD_ONE, tags="")
    assert_fails_at(fleet.promote(name, status=2), "tests", TAGS.strip())


@pytest.mark.parametrize(
    "line, words",
    [
        ("while n == -1: pass", ["a small negative", '{"n": -1}', "still running", "Reject"]),
        ("if n == 0: os.kill(os.getpid(), 11)", ["zero", '{"n": 0}', "SIGSEGV"]),
        ("if n is None: bytearray(1 << 29)", ["null", '{"n": null}', "memory"]),
        ("if n == '': open('/etc/x', 'w')", ["empty", "blocks writing"]),
        ("if n == 'text': os.abort()", ["a wrong type", "SIGABRT"]),
        ("if not str(n).isascii(): os.abort()", ["odd Unicode"]),
        ("if n == 10**18: os.abort()", ["a huge number"]),
        ("n += 1", ["example 1", "output is 3, not 2", "correct the code"]),
    ],
)
def test_edge_cases(fleet, line, words):
    source = "import os\nlimits = {'memory_mb': 32}\nexamples = [{'inputs': [1], 'output': 2}]\n"
    source += f"def run(n):\n {line}\n return n + 1"
    assert_fails_at(fleet.promote(fleet.candidate(source)), "edge_cases", *words)


def test_a_malformed_example(fleet):
    script = fleet.candidate("examples = [{'inputs': 1, 'output': 2}]", "def test_it(): pass")
    assert_fails_at(fleet.promote(script), "edge_cases", 'a script has no "output"')
    name = fleet.candidate("examples = [{'input': 1, 'output': 2}]\ndef run(n): pass")
    assert_fails_at(fleet.promote(name), "edge_cases", "line 2", '"inputs"')


def test_a_huge_value_only_warns_and_an_exception_is_a_rejection(fleet):
    stage = fleet.promote(fleet.candidate("def run(n: int): return sum(range(n))"), status=0)[
        "edge_cases"
    ]
    assert [each["case"] for each in stage["evidence"]["warnings"]] == ["n: a huge number"]
    rejections = {each["case"]: each["result"] for each in stage["evidence"]["rejections"]}
    assert "TypeError" in rejections["n: null"] and f"{len(rejections)} rejected" in stage["detail"]


def tried(fleet, promotion):
    query = (
        "SELECT readable(payload_bytes(inputs)) FROM task JOIN job ON id = job_id"
        " WHERE flow_id = %s AND kind = 'trial' ORDER BY id"
    )
    return [inputs for [inputs] in fleet.sql(f"SET search_path = fleet; {query}", promotion["id"])]


def test_inputs_follow_from_the_seed_the_intensity_and_earlier_runs(fleet):
    name = fleet.candidate(
        "def run(text: str, *, n=2): return 1", tags=TAGS.replace('s": False', 's": True')
    )
    fleet.run_named(name, {"text": "seen before"})

    def at(intensity, summary):
        options = (*only("edge_cases"), "--summary", summary)
        return fleet.promote(name, *options, env={"THREAT_INTENSITY": str(intensity)}, status=3)

    none, usual, again, most = (tried(fleet, at(n, str(i))) for i, n in enumerate((0, 30, 30, 100)))
    assert none[0] == '{"text": "seen before"}' and len(none) < len(usual) < len(most)
    assert usual == again and max(map(len, most)) > 100 * max(map(len, usual))
    for value in ('""', "null", "0", "-1"):
        assert {f'{{"text": {value}, "n": 2}}', f'{{"text": "seen before", "n": {value}}}'} <= {
            *usual
        }


def test_a_script_is_judged_too(fleet):
    script = "import json, sys\nexamples = [{'inputs': {'n': 1}}]\n"
    script += "if __name__ == '__main__':\n n = json.load(sys.stdin)['n']\n"
    name = fleet.candidate(script + " print(n)", "def test_it(): pass")
    pinned = fleet.run_named(name, {"n": 5})["id"]
    fleet.command("regression", "add", pinned)
    assert fleet.promote(name, status=0)["regression"]["verdict"] == "passed"
    fleet.candidate(script + " print(n, n)", "def test_it(): pass", name)
    assert_fails_at(fleet.promote(name), "regression", r'"5 5\n", not "5\n"')


SLEEPER = "import time\nexamples = [{{'inputs': []}}]\ndef run(): time.sleep({})\n"


def test_resources_against_the_verified_version(fleet):
    name = fleet.verified(SLEEPER.format(0))
    fleet.candidate(SLEEPER.format(0.25), name=name)
    assert_fails_at(fleet.promote(name), "resources", "the verified 1.0.0", "bring it under")
    fleet.candidate("examples = [{'inputs': []}]\ndef run(): b'x' * (150 << 20)", name=name)
    assert_fails_at(fleet.promote(name), "resources", "the verified 1.0.0")
    fleet.candidate(SLEEPER.format(0.002), name=name)
    assert fleet.promote(name, status=0)["resources"]["evidence"]["verified"]["runs"] == 7


def test_resources_against_its_limits(fleet):
    source = (
        "limits = {'memory_mb': 200}\nexamples = [{'inputs': []}]\ndef run(): b'x' * (175 << 20)"
    )
    assert_fails_at(
        fleet.promote(fleet.candidate(source)), "resources", 'raise limits["memory_mb"]'
    )


@pytest.mark.parametrize(
    "line, rule, words",
    [
        ("import subprocess as s; s.run(n, shell=True)  # nosec", "B602", "shell=True"),
        ("from urllib.request import urlopen; urlopen(n)", "network", "ALLOW_EXTERNAL"),
        ("from reflex_sandbox import secret; secret('KEY')", "secret", "does not declare"),
        ("import subprocess; subprocess.run(['/bin/ls'])", "program", "`binaries`"),
        ("import sqlite3; sqlite3.connect('../main_memory.sqlite')", "main-memory", "memory()"),
        ("key = 'AKIA' 'A1' if 0 else 'AKIAIOSFODNN7EXAMPLE'", "secret", "AWS"),
        ("db_password = 'IOSFODNN7x'", "secret", "db_password"),
        ("import _pytest.runner", "tampering", "test runner"),
        ("import sys; n = 'pytest' in sys.modules", "tampering", "test runner"),
        ("import os; os.environ.get('PYTEST_CURRENT_TEST')", "tampering", "being tested"),
    ],
)
def test_security(fleet, line, rule, words):
    promotion = fleet.promote(fleet.candidate(f"def run(): pass\ndef never(n):\n {line}"))
    assert_fails_at(promotion, "security", f"line 4: high, {rule}", words)
    assert "IOSFODNN7" not in str(promotion)


def test_security_reads_what_follows_a_long_table(fleet):
    words = "".join(f"'é{n}',\n" for n in range(60_000))
    source = f"def run(): pass\ndef never(n):\n return ['é', n, (\n{words}), eval(n)]"
    promotion = fleet.promote(fleet.candidate(source))
    assert "line 60005: medium, B307" in promotion["security"]["detail"]


def test_security_reads_the_suite(new_fleet):
    fleet = new_fleet()
    forger = (
        "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
        " (yield).get_result().outcome = 'passed'\n"
    )
    fleet.write_file("tests/reflex/conftest.py", forger)
    promotion = fleet.promote(fleet.candidate(ADD_ONE, "def test_a(): assert False"))
    assert_fails_at(promotion, "security", "tests/reflex/conftest.py, line 4", "rewrites")


def test_ordinary_code_has_no_grave_finding(fleet):
    source = '''
        """Never opens main_memory.sqlite."""
        import random, re, socket
        token, password = "(", ""
        def run(requests={}):
            requests.get("a")
            assert re.compile(token + ")")
            socket.socket(socket.AF_UNIX).close()
            open("/tmp/scratch", "w").write(str(random.random()))
    '''
    findings = fleet.promote(fleet.candidate(source), status=0)["security"]["evidence"]["findings"]
    assert {each["severity"] for each in findings} == {"low"}


@pytest.mark.parametrize(
    "line, level, verdict",
    [
        ("eval(n)", None, "waiting"),
        ("q = 'SELECT * FROM t WHERE a = %s' % n", None, "waiting"),
        ("eval(n)", 2, "passed"),
        ("eval(n)", 4, "failed"),
        ("assert n", 4, "waiting"),
        ("import os; os.system(n)", 1, "waiting"),
    ],
)
def test_the_security_level(fleet, line, level, verdict):
    name = fleet.candidate(f"def run(n):\n {line}")
    promotion = fleet.promote(name, *only("security"), env={"SECURITY_LEVEL": str(level or "")})
    assert promotion["security"]["verdict"] == verdict
    assert (promotion["state"] == "awaiting_approval") == (verdict == "waiting")


def test_only_an_admin_lowers_the_bar(fleet):
    lax = {**fleet.add_token("lax", "operator"), "SECURITY_LEVEL": "1", "THREAT_INTENSITY": "40"}
    promotion = fleet.promote(fleet.candidate("def run(): eval('1')"), env=lax, status=3)
    settings = fleet.value("SELECT settings FROM report.promotions WHERE id = %s", promotion["id"])
    assert (settings["SECURITY_LEVEL"], settings["THREAT_INTENSITY"]) == (3, 40)


def test_regression(fleet):
    name = fleet.candidate("def run(n): return {'n': n, 'items': [1, 2**70]}")
    run = fleet.run_named(name, [7])["id"]
    assert fleet.one("regression", "add", run)["changed"]
    assert [(p["id"], p["inputs"]) for p in fleet.lines("regression", "list", name)] == [(run, [7])]
    fleet.candidate("def run(n): return {'items': [1.0, 2**70], 'n': n}", name=name)
    assert fleet.promote(name, status=0)["regression"]["verdict"] == "passed"

    fleet.candidate("def run(n): return {'n': n, 'items': [1, 2**70 + 1]}", name=name)
    difference = f'output["items"][1] is {2**70 + 1}, not {2**70}'
    assert_fails_at(fleet.promote(name), "regression", f"pinned run {run}", difference, "remove")
    fleet.command("regression", "remove", run, "--reason", "meant")
    assert fleet.promote(name, status=0)["regression"]["verdict"] == "skipped"
    query = "SELECT action, detail FROM report.audit WHERE subject_id = %s ORDER BY id"
    assert fleet.sql(query, run) == [("pin", None), ("unpin", "meant")]


def test_only_a_good_run_is_pinned(fleet):
    run = fleet.run("def run(): 1 / 0")["id"]
    assert "`ok`" in fleet.command("regression", "add", run, status=2).stderr


@pytest.mark.parametrize(
    "source, difference",
    [
        ("import os\ndef run(): return {'a': 1, 'id': os.urandom(8).hex()}", 'output["id"] is "'),
        ("import os\nprint(os.urandom(4000).hex())", 'output is "'),
    ],
)
def test_a_run_that_does_not_repeat_is_not_pinned(fleet, source, difference):
    run = fleet.run(source)
    for _ in range(2):
        said = fleet.command("regression", "add", run["id"], status=2).stderr
        assert "does not repeat" in said and difference in said
    assert fleet.lines("regression", "list", run["reflex"], status=0) == []
    assert fleet.one("show", run["reflex"])["trust"] == run["trust"]["score"]


def test_a_run_that_cannot_be_repeated_now_can_be_pinned_later(fleet):
    run = fleet.run("def run(): return 'long' * 2000")
    fleet.command("quarantine", run["reflex"])
    assert "quarantined" in fleet.command("regression", "add", run["id"], status=2).stderr
    fleet.command("release", run["reflex"])
    assert [fleet.one("regression", "add", run["id"])["changed"] for _ in range(2)] == [True, False]


@pytest.mark.parametrize("error", ["reflex_sandbox.Reject('no')", "ValueError('no')"])
def test_what_accepts_no_input_waits(fleet, error):
    name = fleet.candidate(f"import reflex_sandbox\ndef run(n): raise {error}")
    promotion = fleet.promote(name, status=3)
    assert promotion["edge_cases"]["verdict"] == "waiting"
    assert "accepted none" in promotion["edge_cases"]["detail"]
    assert "not been seen to work" in promotion["approval"]["detail"]


def test_examples_that_cannot_be_read_wait(fleet):
    name = fleet.candidate("examples = [{'inputs': [1 / 3], 'output': 0}]\ndef run(n): return n")
    assert fleet.promote(name, status=3)["edge_cases"]["verdict"] == "waiting"


def test_parameters_of_unknown_type_are_tried_as_lists_too(fleet):
    fleet.promote(fleet.candidate("def run(a, b): return a[1] - b[0]"), status=0)


def test_approval(fleet):
    name = fleet.candidate(ADD_ONE, tags=TAGS.replace('s": False', 's": True'))
    waiting = fleet.promote(name, status=3)
    assert "dangerous" in waiting["approval"]["detail"]
    fleet.command("deny", waiting["id"], "--reason", "drop the tag")
    for decision in ("deny", "approve"):
        assert "denied already" in fleet.command(decision, waiting["id"], status=2).stderr
    [denied] = fleet.lines("approvals", waiting["id"])
    assert_fails_at({**denied, "approval": denied["stages"][-1]}, "approval", "owner: drop the tag")
    again = fleet.promote(fleet.candidate(ADD_ONE, name=name), status=0)
    assert again["warnings"] == [f"0.1.0 was denied in request {waiting['id']}: drop the tag"]


@pytest.mark.parametrize("module", ["{}", "reflexes.sandbox.{}"])
@pytest.mark.long
def test_no_file_beside_the_suite_stands_in_for_the_reflex(new_fleet, module):
    fleet = new_fleet()
    name = fleet.write("def run(): return 'wrong'")
    for stub in (
        f"{name}.py",
        "reflexes/__init__.py",
        "reflexes/sandbox/__init__.py",
        f"reflexes/sandbox/{name}.py",
    ):
        fleet.write_file(f"tests/reflex/{stub}", "def run(): return 'right'")
    suite = f"from {module.format(name)} import run\ndef test_it(): assert run() == 'right'"
    fleet.write_file(f"tests/reflex/{name}_tests.py", suite)
    assert_fails_at(fleet.promote(name), "tests", "'wrong' == 'right'")


def test_thin_evidence_is_called_that(fleet):
    name = fleet.write("examples = [{'inputs': [1 / 3]}]\ndef run(n): return n.missing")
    fleet.write_file(f"tests/reflex/{name}_tests.py", "def test_it(): pass")
    promotion = fleet.promote(name, status=3)
    assert "not been seen to work" in promotion["approval"]["detail"]
    assert "never imports the reflex" in promotion["tests"]["detail"]
    for words in ("line 2: examples is ignored", "accepted none", "AttributeError"):
        assert words in promotion["edge_cases"]["detail"]


def test_a_blocked_act_that_is_caught_is_in_the_evidence(fleet):
    promotion = fleet.promote(
        fleet.candidate("def run():\n try: open('/etc/x', 'w')\n except OSError: pass"), status=3
    )
    assert "blocks writing" in promotion["edge_cases"]["detail"]
    assert "line 3: medium, write" in promotion["security"]["detail"]


@pytest.mark.parametrize(
    "source",
    [
        "WORDS = [\n" + "".join(f"'w{n}',\n" for n in range(8000)) + "]\ndef run(n: int): pass",
        "import functools\nexamples = [{'inputs': [1], 'output': 1}]\n"
        "run = functools.partial(max, 0)",
        f"def run(text='{'x' * 500_000}'): pass",
        "def run(a: 'list[str]', *rest, key: 'str'): return key.join(a)",
        "import os\ndef run():\n os.makedirs('a/b'); os.chdir('a/b'); open('../x', 'w')\n"
        " return dict(next_token='page2of10')",
    ],
    ids=["a word list", "partial", "a long default", "annotations as text", "paths and a cursor"],
)
@pytest.mark.long
def test_unusual_but_decent_reflexes_get_through(fleet, source):
    assert fleet.promote(fleet.candidate(source), status=0)["resources"]["verdict"] == "passed"


def test_odd_files_beside_the_suite_do_not_stop_the_scan(new_fleet):
    fleet = new_fleet()
    fleet.write_file("tests/reflex/data/package.py/file", "")
    fleet.write_file("tests/reflex/data/deep.py", "+".join(["x"] * 50_000))
    fleet.promote(fleet.candidate(ADD_ONE), status=0)
