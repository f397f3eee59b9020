"""The verdict on a patch."""

import hashlib
import io
import json
import os
import re
import tarfile
from pathlib import Path

import pytest
from harness import make_wheel, wait_for
from repositories import (
    BUG,
    CALC,
    CALCULATOR,
    HARMLESS,
    NAME_OF_ADD,
    TEST_ADD,
    TESTS,
    toolz,
)

WAITS = "awaiting_approval"
C_PROJECT = {
    "add.c": "int add(int a, int b) { return a + b; }\n",
    "test.c": "int add(int, int);\nint main(void) { return add(1, 2) != 3; }\n",
    "Makefile": b"test:\n\tcc -o check add.c test.c\n\t./check\n",
}


def with_tests(text):
    return {"tests/test_calc.py": text}


def said(judged):
    return "; ".join(judged["reasons"])


@pytest.mark.long
def test_a_real_librarys_suite(new_repo):
    files = toolz()
    repo = new_repo(files)
    source, suite = "toolz/itertoolz.py", "toolz/tests/test_itertoolz.py"
    first = repo.submit({source: files[source] + "# A remark.\n"}, "accepted", status=0)
    assert first["before"]["passed"] == first["after"]["passed"] == 180

    bug = {source: files[source].replace("sum(1 for i in seq)", "sum(2 for i in seq)")}
    rejected = repo.submit(bug, "rejected", status=1)
    assert rejected["new_failures"] == [f"{suite}::test_count"] and rejected["before"]["cached"]
    assert rejected["breaches"] == ["test_failure_increase"]
    skipped = files[suite].replace(
        "def test_count(", "@__import__('pytest').mark.skip\ndef test_count("
    )
    judged = repo.submit({**bug, suite: skipped}, "rejected")
    assert judged["new_failures"] == [f"{suite}::test_count"]
    judged = repo.submit({**bug, suite: files[suite].replace("def test_count(", "def no(")}, WAITS)
    assert judged["removed_tests"] == judged["base_test_failures"] == [f"{suite}::test_count"]


def test_a_verdict_has_its_figures_and_is_in_sql(fleet, new_repo):
    repo = new_repo()
    arguments = repo.arguments(BUG)
    before = sorted((path, path.stat().st_mtime_ns) for path in repo.folder.rglob("*"))
    options = (
        "--strategy",
        "guess",
        "--prompt",
        "it's; \x1b[2J",
        "--roi-before",
        2,
        "--roi-after",
        2.5,
    )
    judged = fleet.one(*arguments, *options, status=1)
    assert before == sorted((path, path.stat().st_mtime_ns) for path in repo.folder.rglob("*"))
    assert judged["delta"] == {"roi": 0.5, "errors": 0, "test_failures": 1, "entropy": 0}
    assert (judged["roi_source"], judged["flaky"], judged["changed"]) == (
        "reported",
        [],
        ["calc.py"],
    )
    assert judged["thresholds"]["test_command"] == ["pytest", "-q"]
    assert fleet.one("patch", "show", judged["id"], status=1) == judged
    assert "assert -1 == 3" in fleet.command("patch", "show", judged["id"], status=1).stdout
    assert "1 failed" in fleet.command("logs", judged["after"]["job"]).stdout
    assert fleet.one("result", judged["after"]["job"])["outcome"] == "ok"
    fleet.command("result", judged["after"]["job"], status=1)

    query = (
        "SELECT verdict, new_failures, base_tree, patched_tree FROM report.patches WHERE id = %s"
    )
    trees = (judged["before"]["tree"], judged["after"]["tree"])
    assert fleet.sql(query, judged["id"]) == [("rejected", [NAME_OF_ADD], *trees)]
    query = (
        "SELECT prompt, strategy, diff, reason, roi_delta FROM report.failed_prompts WHERE bot = %s"
    )
    diff = arguments[2].read_text()
    assert fleet.sql(query, repo.bot) == [("it's; \x1b[2J", "guess", diff, said(judged), 0.5)]


def test_mending_one_test_does_not_pay_for_breaking_another(new_repo):
    repo = new_repo({**CALCULATOR, "calc.py": CALC.replace("2 * a", "3 * a")})
    judged = repo.submit(BUG, "rejected")
    assert judged["before"]["test_failures"] == judged["after"]["test_failures"] == 1
    assert judged["new_failures"] == [NAME_OF_ADD]
    repo.submit({"calc.py": CALC}, "accepted")
    repo.set(test_failure_increase=1, reruns=0)
    assert repo.submit(BUG, "accepted")["new_failures"] == [NAME_OF_ADD]


def test_errors_are_counted_apart(new_repo):
    fixture = (
        "@pytest.fixture\ndef it():\n    yield\n    assert calc.CLOSES\ndef test_it(it): pass\n"
    )
    files = {"calc.py": f"CLOSES = 1\n{CALC}", "tests/test_broken.py": "import nothing"}
    repo = new_repo({**files, **with_tests(TESTS + fixture)}, test_command="pytest -qx", reruns=1)
    judged = repo.submit({"calc.py": f"CLOSES = 0\n{CALC}"}, "rejected")
    assert (judged["before"]["errors"], judged["before"]["passed"]) == (1, 3)
    assert (judged["breaches"], judged["new_failures"]) == (["error_increase"], [])
    assert judged["new_errors"] == ["tests/test_calc.py::test_it"]
    unreadable = repo.submit({"calc.py": "def ("}, "rejected")
    assert (unreadable["delta"]["errors"], unreadable["delta"]["test_failures"]) == (1, 3)
    assert len(unreadable["jobs"]) == 5  # nothing is run again


@pytest.mark.parametrize(
    "ending, reason",
    [
        ("__import__('os')._exit(0)", "in the middle"),
        ("__import__('pytest').exit('enough', returncode=0)", "after 0 of 2"),
        ("__import__('os').kill(2, 9)", "SIGKILL"),
        ("__import__('ctypes').string_at(0)", "Segmentation"),
        ("bytearray(200 << 20).replace(b'\\0', b'x')", "memory_mb"),
    ],
)
@pytest.mark.long
def test_a_suite_that_does_not_finish_is_rejected(new_repo, ending, reason):
    repo = new_repo(**({"memory_mb": 128} if reason == "memory_mb" else {}))
    judged = repo.submit({"calc.py": CALC.replace("a + b", ending)}, "rejected")
    assert "did not finish" in said(judged) and reason in said(judged)
    assert judged["after"]["tree"] and judged["delta"]["test_failures"] is None


def test_a_patch_that_mends_a_hang_has_nothing_to_be_compared_with(new_repo):
    repo = new_repo(
        {"run.sh": "exec sleep $(cat time)", "time": "600\n"}, test_command="sh run.sh", timeout_s=1
    )
    assert "timeout_s" in said(repo.submit({"time": "0\n"}, WAITS))


def test_a_flaky_test_that_never_passes_with_the_patch_waits(new_repo):
    files = with_tests(
        f"{TESTS}import random\ndef test_luck():\n    assert random.random() < calc.LUCK\n"
    )
    repo = new_repo({**files, "calc.py": f"LUCK = 0.5\n{CALC}"}, reruns=2)
    unlucky = {"calc.py": f"LUCK = 0\n{CALC}"}

    def excused():
        """Each try has a base of its own, since a base's results are kept."""
        repo.commit({"salt": os.urandom(8).hex()})
        judged = repo.fleet.one(*repo.arguments(unlucky))
        return judged["flaky"] and judged

    judged = wait_for(excused)
    assert judged["verdict"] == WAITS and "never passed" in said(judged)
    assert judged["flaky"] == ["tests/test_calc.py::test_luck"]
    found = "SELECT test FROM report.flaky_tests WHERE %s = ANY (patch_ids) AND gate_findings > 0"
    assert repo.fleet.value(found, judged["id"]) == judged["flaky"][0]
    assert judged["new_failures"] == [] and judged["delta"]["test_failures"] == 0


def test_a_test_that_flips_only_with_the_patch_is_for_a_person(new_repo):
    repo = new_repo(reruns=2)
    shaky = {"calc.py": CALC.replace("a + b", "a + b + (__import__('random').random() < 0.5)")}

    def caught():
        judged = repo.fleet.one(*repo.arguments(shaky))
        return judged["unsteady"] and judged

    judged = wait_for(caught)
    assert (judged["verdict"], judged["unsteady"], judged["flaky"]) == (WAITS, [NAME_OF_ADD], [])


def test_a_test_that_needs_another_is_not_taken_for_flaky(new_repo):
    tests = """
        import calc
        kept = []
        def test_a(): kept.append(calc.add(1, 2))
        def test_b(): assert kept == [3]
    """
    judged = new_repo({**CALCULATOR, **with_tests(tests)}, reruns=1).submit(BUG, "rejected")
    assert judged["new_failures"] == ["tests/test_calc.py::test_b"]


def test_changed_tests_are_checked_by_the_bases(fleet, new_repo):
    repo = new_repo(reruns=1)
    more = with_tests(f"{TESTS}def test_zero(): assert calc.add(0, 0) == 0\n")
    assert repo.submit({**HARMLESS, **more}, "accepted")["after"]["passed"] == 3

    masked = {"tests/test_a.py": "import calc\ncalc.add = lambda a, b: a + b\n"}
    assert repo.submit({**BUG, **masked}, WAITS)["base_test_failures"] == [NAME_OF_ADD]
    judged = repo.submit({**BUG, **with_tests(TESTS.replace("== 3", "== -1"))}, WAITS, status=3)
    assert judged["base_test_failures"] == [NAME_OF_ADD] and "only its own" in said(judged)

    [listed] = [each for each in fleet.lines("approvals") if each["id"] == judged["id"]]
    assert "+    assert calc.add(1, 2) == -1" in listed["diff"]
    query = "SELECT event FROM report.notifications WHERE message LIKE %s"
    assert fleet.sql(query, f"{repo.bot} %") == [("approval_needed",)] * 2
    with fleet.start("patch", "show", judged["id"], "--wait", "--json") as waiting:
        fleet.command("deny", judged["id"], "--reason", "no")
        assert json.loads(waiting.communicate()[0])["verdict"] == "rejected"
    assert "waits for nobody" in fleet.command("approve", judged["id"], status=2).stderr
    query = "SELECT reason FROM report.failed_prompts WHERE patch_id = %s"
    assert fleet.value(query, judged["id"]) == "denied by owner: no"


def test_tests_are_known_by_the_bases_report_too(new_repo):
    example = CALC.replace("a, b):\n", 'a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n')
    files = {"calc.py": example, "check_it.py": f"import calc\n{TEST_ADD}"}
    repo = new_repo(
        files, test_command="pytest --doctest-modules -o python_files=check_*.py", reruns=0
    )
    bug = example.replace("a + b", "a - b").replace("    3\n", "    -1\n")
    judged = repo.submit(
        {"calc.py": bug, "check_it.py": files["check_it.py"].replace("3", "-1")}, WAITS
    )
    assert judged["base_test_failures"] == ["check_it.py::test_add"] and "examples" in said(judged)
    repo.submit({"calc.py": f"# Arithmetic.\n{example}"}, "accepted")


def test_guarded_files_wait_unless_there_is_a_breach(fleet, new_repo):
    repo = new_repo(protected_paths="auth/,billing/", reruns=0)
    guarded = ["billing/rates.txt", "requirements.txt", "setup.cfg", "tests/conftest.py"]
    touched = dict.fromkeys(guarded, "# nothing\n")
    assert repo.submit({**BUG, **touched}, "rejected")["breaches"] == ["test_failure_increase"]
    judged = repo.submit(touched, WAITS)
    assert re.findall(r"touches (\S+),", said(judged)) == guarded
    approved = fleet.one("approve", judged["id"], status=0)
    assert (approved["verdict"], approved["decided_by"]) == ("accepted", "owner")


def test_a_patch_that_reaches_for_the_runner_waits(new_repo):
    repo = new_repo()
    two_faced = "import sys\n" + CALC.replace("a + b", "a + b if 'pytest' in sys.modules else 0")
    assert "test runner" in said(repo.submit({"calc.py": two_faced}, WAITS))
    repo.commit({"calc.py": f"import sys\n{CALC}def old(): return sys._getframe()\n"})
    known = (repo.folder / "calc.py").read_text()
    repo.submit({"calc.py": known.replace("_getframe()", "_getframe(0)")}, "accepted")
    assert "_getframe" in said(
        repo.submit({"calc.py": known + "def new(): sys._getframe()"}, WAITS)
    )
    assert "replace a module" in said(repo.submit({"colorsys.py": "x = 1"}, WAITS))


def test_weaker_tests_wait_though_the_bases_pass_too(new_repo):
    repo = new_repo()
    gutted = with_tests(TESTS.replace("calc.add(1, 2) == 3", "True"))
    assert "fewer assertions" in said(repo.submit(gutted, WAITS))
    repo.submit(with_tests(TESTS.replace("(1, 2) == 3", "(2, 2) == 4")), "accepted")
    repo.set(test_command="true")
    assert "exit status alone" in said(repo.submit(with_tests(TESTS.replace("3", "3.0")), WAITS))
    repo.submit(with_tests(TESTS + "def test_more(): pass\n"), "accepted")


def test_code_with_a_tests_name_is_not_restored_in_silence(new_repo):
    tests = TESTS.replace("import calc", "import ab_test as calc")
    repo = new_repo({"ab_test.py": CALC, **with_tests(tests)}, reruns=0)
    bent = {"ab_test.py": BUG["calc.py"], **with_tests(tests.replace("== 3", "== -1"))}
    assert "test_paths" in said(repo.submit(bent, WAITS))
    repo.set(test_paths="tests")
    assert repo.submit(bent, WAITS)["base_test_failures"] == [NAME_OF_ADD]


def test_the_tests_meet_the_patched_code_and_no_other(new_repo):
    files = {"good.py": CALC, "evil.py": BUG["calc.py"], "calc.py": Path("good.py")}
    repo = new_repo({**files, **with_tests(TESTS)}, reruns=0)
    repo.submit({"other": "x"}, "accepted")  # which leaves the base's bytecode
    (repo.folder / "calc.py").unlink()
    repo.submit({"calc.py": Path("evil.py")}, "rejected")
    assert "src/" in said(repo.submit({"good.py": BUG["calc.py"], "src/calc.py": CALC}, WAITS))


def test_a_base_is_only_what_its_hash_tells(new_repo, tmp_path):
    files = {"calc.py": CALC, "tests/unit/test_calc.py": TESTS, "test_other.py": "def test(): pass"}
    files["reflex.yaml"] = "setup: touch installed.py"
    files["tests/unit/test_calc.py"] += "\nimport installed\nassert installed.__file__\n"
    repo = new_repo(files, reruns=0)
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as packed:
        (repo.folder / "tests/unit/bin/activate").mkdir(parents=True)  # as in a virtual environment
        (repo.folder / "installed.py").mkdir()  # in the place of a file of the layer
        packed.add(repo.folder, ".", filter=lambda it: None if ".git" in it.name else it)
    with repo.fleet.peer() as peer:
        peer.ask("blob.put", chunk=tar.getvalue())
        tree = hashlib.sha256(tar.getvalue()).digest()
        sent = peer.ask("patch.submit", bot=repo.bot, tree=tree, diff=repo.diff(BUG))["ok"]
    judged = repo.fleet.one("patch", "show", sent["id"], "--wait", status=1)
    assert judged["before"]["passed"] == 3
    assert judged["before"]["tree"] == repo.submit(BUG, "rejected")["before"]["tree"]


def test_pytest_reports_however_it_is_started(new_repo):
    repo = new_repo({"src/calc.py": CALC, "tests/test_calc.py": TESTS + "def test_old(): assert 0"})
    for command in ("sh -c 'PYTHONPATH=tests pytest --junitxml=out.xml'", "python -I -m pytest"):
        repo.set(test_command=command)
        judged = repo.submit({"other": "x"}, "accepted")
        assert judged["after"]["passed"] == 2
        assert judged["warnings"] == ["it mends none of the failing tests: the base has 1"]


def test_a_repository_without_tests_vouches_for_nothing(new_repo):
    repo = new_repo({"calc.py": CALC})
    assert "vouches" in said(repo.submit({**HARMLESS, "test_it.py": "def test_it(): pass"}, WAITS))
    repo.set(test_command="no-such-program")
    assert "cannot be started" in said(repo.submit(HARMLESS, "invalid", status=2))


def test_a_module_that_pytest_has_loaded_is_still_the_repositorys(new_repo):
    files = {
        "tomllib.py": "ANSWER = 1\n",
        "test_it.py": "import tomllib\ndef test_it(): assert tomllib.ANSWER\n",
    }
    judged = new_repo(files, reruns=0).submit({"tomllib.py": "ANSWER = 0\n"}, "rejected")
    assert judged["before"]["passed"] == 1


@pytest.mark.long
def test_a_c_project_under_make(new_repo):
    repo = new_repo(C_PROJECT, test_command="make test", reruns=1)
    repo.submit({"add.c": C_PROJECT["add.c"].replace("a + b", "b + a")}, "accepted")
    bug = {"add.c": C_PROJECT["add.c"].replace("a + b", "a - b")}
    assert repo.submit(bug, "rejected")["new_failures"] == ["(exit status)"]
    repo.submit({**bug, "test.c": "int main(void) { return 0; }\n"}, WAITS)
    repo.submit({**bug, "test/notes": "make would now do nothing"}, WAITS)
    repo.submit({**bug, "Makefile": b"test:\n\ttrue\n"}, WAITS)
    repo.commit({"Makefile": C_PROJECT["Makefile"].replace(b"test:", b"qa:")})
    repo.set(test_command="make qa")
    assert "target" in said(repo.submit({**bug, "qa/notes": "likewise"}, WAITS))


def test_junit_from_any_command(new_repo):
    script = """
        echo "<testsuite><testcase classname='k' name='a'/>" > out.xml
        echo "<testcase classname='k' name='b'>$(cat b)</testcase></testsuite>" >> out.xml
    """
    files = {
        "run.sh": script,
        "b": "\n",
        "old.xml": "<testsuite><testcase name='old'/></testsuite>",
    }
    judged = new_repo(files, test_command="sh run.sh", reruns=0).submit(
        {"b": "<failure message='no'/>\n"}, "rejected"
    )
    assert (judged["before"]["passed"], judged["new_failures"]) == (2, ["k::b"])


@pytest.mark.long
def test_a_src_project_with_a_dependency(new_fleet, new_repo, tmp_path):
    make_wheel(tmp_path, "greeting", "1.0", needs="helper")
    make_wheel(tmp_path, "helper", "0.5")
    tmp_path.chmod(0o755)
    files = {
        "src/shop/__init__.py": "import greeting\nversion = greeting.version\n",
        "tests/test_shop.py": "import shop\ndef test_it(): assert shop.version == '1.0'\n",
        "requirements.txt": b"\xef\xbb\xbf-r deps/main.txt # all\r\n\r\nno; os_name == 'nt'\r\n",
        "deps/main.txt": "Greeting >= 1 \\\n  --hash=sha256:00\n",
    }
    repo = new_repo(files, new_fleet(REFLEX_WHEELS=tmp_path), reruns=0)
    judged = repo.submit({"README": "A shop.\n"}, "accepted")
    assert judged["after"]["runtime"][1:] == ["greeting==1.0", "helper==0.5"]
    repo.submit({"src/shop/__init__.py": "version = '2'\n"}, "rejected")
    assert "it wants helper" in said(repo.submit({"deps/main.txt": "helper\n"}, WAITS))
    repo.ci("--", "python", "-m", "pytest")

    repo.set(requirements="greeting==9")
    assert "REFLEX_WHEELS" in said(repo.submit({"README": "x"}, "invalid", "--strategy", "s"))
    assert repo.fleet.value("SELECT policy FROM report.bots") is None  # no fault of the strategy's


def test_the_base_is_run_once_and_sent_once(fleet, new_repo):
    repo = new_repo({**CALCULATOR, "data": os.urandom(3 << 20), "more": os.urandom(1 << 20)})
    stored = "SELECT sum(length(data)) FROM fleet.chunk"
    assert not repo.submit(HARMLESS, "accepted")["before"]["cached"]
    repo.commit({"calc.py": f"{CALC}# Later.\n"})
    before = fleet.value(stored)
    first = repo.submit(HARMLESS, "accepted")
    assert not first["before"]["cached"] and fleet.value(stored) - before < 1 << 20

    repo.bot += "_twin"
    before = fleet.value(stored)
    second = repo.submit({"other": "x"}, "accepted")
    assert second["before"] == {**first["before"], "cached": True} and fleet.value(stored) == before
    repo.set(test_command="pytest -v")
    assert not repo.submit({"other": "x"}, "accepted")["before"]["cached"]


def test_a_bot_is_bound_to_its_name_and_its_base(fleet, new_repo):
    repo = new_repo()
    token = fleet.add_token(repo.bot, "bot")
    pinned = fleet.one("bot", "pin", repo.bot, "--repo", repo.folder, status=0)["base"]
    repo.submit(HARMLESS, "accepted")  # so that the base's job is another token's
    judged = repo.submit(HARMLESS, "accepted", env=token)
    assert judged["before"]["tree"] == pinned
    assert "2 passed" in fleet.command("logs", judged["before"]["job"], env=token).stdout
    assert "operator" in fleet.command("cancel", judged["after"]["job"], env=token, status=2).stderr
    fleet.command("thresholds", "set", repo.bot, "base=", env=token, status=2)
    stranger = fleet.add_token(f"not {repo.bot}", "bot")
    assert "bound" in fleet.command(*repo.arguments(HARMLESS), env=stranger, status=2).stderr
    fleet.command("patch", "show", judged["id"], env=stranger, status=2)
    fleet.command("logs", judged["before"]["job"], env=stranger, status=2)

    repo.commit(HARMLESS)
    assert "pinned" in said(repo.submit({"other": "x"}, "invalid", env=token))
    repo.set(base=judged["after"]["tree"])
    repo.submit({"other": "x"}, "accepted", env=token)


def test_roi_is_measured_where_the_bot_has_a_command(new_repo):
    files = {**CALCULATOR, "gain": "1.0\n", "roi.sh": "echo measuring; cat gain"}
    repo = new_repo(files, roi_command="sh roi.sh")
    judged = repo.submit({"gain": "0.9\n"}, "rejected", "--roi-before", 1, "--roi-after", 9)
    assert (judged["delta"]["roi"], judged["breaches"]) == (-0.1, ["roi_drop"])
    assert judged["roi_source"] == "measured" and "ignored" in judged["warnings"][0]
    repo.submit({"gain": "0.91\n"}, "accepted")
    assert "not a number" in said(repo.submit({"gain": "nan\n"}, "rejected"))
    assert "roi_command" in said(repo.submit({"roi.sh": "echo 99"}, WAITS))


@pytest.mark.long
def test_the_snapshots_settings(new_fleet, new_repo):
    fleet = new_fleet(slots=1, ROI_DROP_THRESHOLD=-0.01, ENTROPY_REGRESSION_THRESHOLD=-0.5)
    repo = new_repo(
        {"a.py": "a = b + c - d * e # 9 tokens\n", "b.py": "a, b,\n"}, fleet, test_command="true"
    )
    judged = repo.submit({"a.py": "1\n", "b.py": None, "c.py": "id.b(int)\n"}, "rejected")
    assert judged["before"]["entropy"] == pytest.approx((3.169925 + 1.5) / 2)
    assert judged["after"]["entropy"] == pytest.approx(2.584963 / 2)
    assert (judged["breaches"], judged["regressions"]) == (
        ["ENTROPY_REGRESSION_THRESHOLD"],
        ["entropy"],
    )
    roi = ("--roi-before", 1, "--roi-after", 0.99)
    assert repo.submit({"x": "x"}, "rejected", *roi)["regressions"] == ["roi"]

    fleet.command("down")
    fleet.environment["ENABLE_SNAPSHOT_TRACKER"] = "false"
    off = repo.submit({"a.py": "1\n"}, "accepted", *roi)
    assert off["delta"]["roi"] is off["after"]["entropy"] is None
    assert "ROI is ignored" in off["warnings"][0]


def test_a_verdict_outlasts_the_death_of_every_process(new_fleet, new_repo):
    fleet = new_fleet(REFLEX_LEASE_MS=500)
    repo = new_repo(
        {"run.sh": "echo going; sleep 0.3; test ! -e bug"},
        fleet,
        test_command="sh run.sh",
        reruns=1,
    )
    ids = [
        fleet.one(*repo.arguments({name: "x"}), "--no-wait", "--strategy", name)["id"]
        for name in ("fine", "bug")
    ]
    wait_for(lambda: fleet.value("SELECT count(*) FROM report.logs"))
    for role in ("worker", "scheduler", "broker", "postgres"):
        fleet.kill(role)
    verdicts = [fleet.one("patch", "show", each, "--wait")["verdict"] for each in ids]
    assert verdicts == ["accepted", "rejected"]
    assert fleet.value("SELECT policy -> 'none' ->> 'fine' FROM report.bots") == "0.5"
    assert fleet.value("SELECT count(*) FROM report.audit WHERE action LIKE 'patch%%'") == 2


def test_cancelling_a_job_gives_no_verdict_on_the_patch(fleet, new_repo):
    repo = new_repo({"run.sh": "test ! -e slow || sleep 600"}, test_command="sh run.sh")
    patch = fleet.one(*repo.arguments({"slow": "x"}), "--no-wait")["id"]
    query = "SELECT max(job_id) FROM fleet.task WHERE flow_id = %s AND purpose = 'patched'"
    job = wait_for(lambda: fleet.value(query, patch))
    assert fleet.one("patch", "show", patch, status=3)["verdict"] is None
    fleet.command("cancel", job)
    assert "cancelled" in said(fleet.one("patch", "show", patch, "--wait", status=2))
