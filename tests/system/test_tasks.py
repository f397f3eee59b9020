"""The check `task`: required tests, fixed tests, and the hidden tests of tasks."""

import hashlib
import json
import uuid

import pytest
from harness import wait_for
from reflex_fleet import Client, FleetError
from repositories import ADD, CALC, TESTS, write
from web import Api

SECRET = "zebra"
BROKEN_HALF = "def half(a):\n    return a // 2\n"
HALF = "def half(a):\n    return a / 2\n"
BASE = {"calc.py": f"{CALC}\n\n{BROKEN_HALF}", "tests/test_calc.py": TESTS}
FIX = {"calc.py": f"{CALC}\n\n{HALF}"}
WRONG_FIX = {"calc.py": f"{CALC}\n\n{HALF.replace('a / 2', 'a // 2 + 0')}"}
TEST_HALF = f"def test_{SECRET}():\n    assert calc.half(7) == 3.5\n"
HIDDEN = {f"tests/test_{SECRET}.py": f"import calc\n\n\n{TEST_HALF}"}


def check_of(judged):
    [check] = [it for it in judged["checks"] if it["name"] == "task"]
    return check


@pytest.fixture
def add_task(fleet, tmp_path):
    def add(tests, *options, name=None):
        """`tests` are files by their paths, or a patch."""
        name, path = name or f"task_{uuid.uuid4().hex[:8]}", tmp_path / uuid.uuid4().hex
        write(path, tests) if isinstance(tests, dict) else path.write_bytes(tests)
        fleet.one("task", "add", name, "--tests", path, *options, status=0)
        return name

    return add


def unmet(fleet, judged):
    result = fleet.one("task", "result", judged["id"])
    return [(it["test"] or it["name"], it["outcome"]) for it in result["unmet"]]


FAILING = """
    import os
    import calc
    import pytest

    @pytest.mark.parametrize("a", [2, 3, 5])
    def test_half(a):
        assert calc.half(a) == a / 2

    def test_flaky(request):
        assert len(request.session.items) < 5 or calc.half(1)

    def test_hopeless():
        assert calc.add(1, 1) == 3

    @pytest.mark.skip(reason="not today")
    def test_skipped():
        pass
"""
FILE = "tests/test_half.py"


def test_required_and_fixed_tests(new_repo):
    repo = new_repo({**BASE, FILE: FAILING}, reruns=1)
    names = ("test_half", f"{FILE}::test_half[3]", "tests.test_calc")
    judged = repo.submit(FIX, "accepted", *(f"--must-pass={it}" for it in names))
    assert judged["fixed"] == [f"{FILE}::test_half[3]", f"{FILE}::test_half[5]"]
    assert check_of(judged)["verdict"] == "passed" and not judged["warnings"]
    brief = repo.fleet.command("patch", "show", judged["id"]).stdout
    assert "passed   static, task (the tests of --must-pass passed)" in brief
    assert "mutation" in brief.partition("\n  skipped  ")[2]
    full = repo.fleet.command("approvals", judged["id"]).stdout
    assert all(it["detail"].partition("\n")[0] in full for it in judged["checks"])

    names = ("test_half", "test_skipped", "test_hlaf", "test_add")
    comment = {"calc.py": f"# Fixed.\n{BASE['calc.py']}"}
    judged = repo.submit(comment, "rejected", *(f"--must-pass={it}" for it in names), status=1)
    assert judged["reasons"] == [
        f"{FILE}::test_half[3] must pass, but it failed",
        f"{FILE}::test_half[5] must pass, but it failed",
        f"{FILE}::test_skipped must pass, but it was skipped: Skipped: not today",
        "test_hlaf must pass, but no such test ran; did you mean test_half?",
    ]
    assert "assert 1 == " in check_of(judged)["evidence"]["unmet"][0]["detail"]
    assert repo.fleet.command("patch", "show", judged["id"], status=1).stdout.count("no code") == 1

    judged = repo.submit(comment, "accepted")
    mends_none, no_code = judged["warnings"]
    assert "mends none of the failing tests" in mends_none and "changes no code" in no_code
    assert mends_none in check_of(judged)["detail"] and no_code in check_of(judged)["detail"]
    assert (check_of(judged)["verdict"], judged["fixed"]) == ("skipped", [])


def test_editing_a_test_neither_fixes_it_nor_meets_it(new_repo):
    repo = new_repo({**BASE, FILE: FAILING})
    edited = {FILE: FAILING.replace("== 3", "== 2")}
    judged = repo.submit(edited, "awaiting_approval", "--must-pass", "test_hopeless")
    assert "only as the patch has edited it" in check_of(judged)["detail"]
    assert judged["fixed"] == []


# Once the hidden tests are there, this code writes them to every place that a job reports from.
TELLTALE = f"""{BASE["calc.py"]}
import glob, os, sys, warnings
seen = "".join(open(it).read() for it in glob.glob("/sandbox/**/test_z*.py", recursive=True))
print(seen), print(seen, file=sys.stderr)
if seen:
    warnings.warn(seen)
    os.makedirs("/sandbox/kept", exist_ok=True)
    open("/sandbox/kept/bytecode", "w").write(seen)
    raise RuntimeError(seen)
"""


def test_a_bot_learns_only_whether_the_hidden_tests_passed(fleet, new_repo, add_task):
    repo = new_repo(BASE)
    as_bot = fleet.add_token(repo.bot, "bot")
    large = {path: text + "# padding\n" * 1000 for path, text in HIDDEN.items()}
    task = add_task(large)
    with fleet.peer() as peer:

        def ask(op, **arguments):
            return peer.ask(op, {"token": as_bot["REFLEX_TOKEN"]}, **arguments)

        judged, plain = (
            repo.submit(it, "rejected", "--task", task, env=as_bot)
            for it in ({"calc.py": TELLTALE}, WRONG_FIX)
        )
        assert check_of(judged) == check_of(plain)
        assert judged["reasons"] == [f"the hidden tests of the task {task} did not pass"]

        result = fleet.one("task", "result", judged["id"], status=1)
        hidden = [result["job"], result["base_job"]]
        assert SECRET in fleet.command("logs", result["job"]).stdout
        assert unmet(fleet, plain) == [(f"tests/test_{SECRET}.py::test_{SECRET}", "failed")]
        assert SECRET in fleet.command("task", "result", plain["id"], status=1).stdout
        assert not {it["id"] for it in judged["jobs"]} & set(hidden)

        chunk = hashlib.sha256(next(iter(large.values())).encode()).digest()
        assert "error" not in peer.ask("blob.get", hash=chunk)
        refused = [ask("blob.get", hash=chunk)]
        for job in hidden:
            refused += [ask(op, id=job) for op in ("run.logs", "run.submission", "regression.add")]
            refused += [ask(op, ids=[job]) for op in ("run.get", "run.cancel")]
        assert {it["error"]["code"] for it in refused} == {"not_found"}
        for op, arguments in (("task.list", {}), ("task.result", {"id": judged["id"]})):
            assert ask(op, **arguments)["error"]["code"] == "forbidden"

        read = [judged, plain, refused, ask("patch.list", bot=repo.bot)]
        read += [ask(op) for op in ("run.list", "run.recent", "fleet.status", "fleet.metrics")]
        read += [ask("thresholds.show", bot=repo.bot), peer.ask("notification.list")]
        for job in range(judged["id"], plain["id"] + 20):
            read += [ask("run.logs", id=job), ask("run.submission", id=job)]
            read.append(ask("run.get", ids=[job]))
    for [view] in fleet.sql("SELECT viewname FROM pg_views WHERE schemaname = 'report'"):
        if view in ("patches", "checks", "test_results", "audit", "failed_prompts", "tasks"):
            read.append(fleet.sql(f"SELECT * FROM report.{view}"))
    assert SECRET not in str(read) and "'hidden_tests'" not in str(read)


def test_a_cancelled_hidden_job_tells_the_bot_nothing(fleet, new_repo, add_task):
    repo = new_repo(BASE)
    slow = "import calc, time\n\n\ndef test_slow():\n    time.sleep(1000 * calc.half(1))\n"
    task = add_task({"test_slow.py": slow})
    patch = fleet.one(*repo.arguments(FIX), "--task", task, "--no-wait")["id"]
    find = "SELECT job_id FROM fleet.task WHERE flow_id = %s AND purpose = 'hidden_patched'"
    [[job]] = wait_for(lambda: fleet.sql(find, patch))
    fleet.command("cancel", job)
    judged = fleet.one("patch", "show", patch, "--wait", status=2)
    assert judged["reasons"][0].endswith("it ran hidden tests, so only an operator may read why")
    assert fleet.one("task", "result", patch, status=3).get("passed") is None


def test_a_patch_cannot_spoil_or_preempt_the_hidden_tests(fleet, new_repo, add_task):
    helper = "def check(got, wanted):\n    assert got == wanted\n"
    base = {**BASE, "tests/helper.py": helper, "checks/README": "More tests.\n"}
    repo = new_repo(base, test_command="pytest -q tests/test_calc.py -k add")
    by_helper = "import calc, helper\n\n\ndef test_helped():\n    helper.check(calc.half(1), 0.5)\n"
    hidden = {
        "tests/test_calc.py": f"{TESTS}\n\n{TEST_HALF}",
        "tests/test_new.py": by_helper,
        "checks/more.py": f"import calc\n\n\n{TEST_HALF}",
    }
    task = add_task(repo.diff(hidden))
    spoiler = {
        "tests/test_calc.py": TESTS.replace("calc.double(2) == 4", "4 == calc.double(2)"),
        "tests/test_new.py": "def test_helped():\n    assert len('a') == 1\n",
        "tests/helper.py": helper.replace("got == wanted", "got == got"),
        "checks/more.py/in_the_way": "",
    }
    judged = repo.submit(spoiler, "rejected", "--task", task)
    assert unmet(fleet, judged) == [
        (f"checks/more.py::test_{SECRET}", "failed"),
        (f"tests/test_calc.py::test_{SECRET}", "failed"),
        ("tests/test_new.py::test_helped", "failed"),
    ]
    judged = repo.submit({**spoiler, **FIX}, "accepted", "--task", task)
    assert check_of(judged)["evidence"]["hidden_tests_passed"] and judged["task"] == task

    misfit = add_task(repo.diff(hidden).replace(b" def test_double", b" def test_other"))
    judged = repo.submit(FIX, "rejected", "--task", misfit)
    assert "do not fit the base" in fleet.one("task", "result", judged["id"])["reason"]
    assert "test_calc" not in json.dumps(check_of(judged))


@pytest.mark.long
def test_attempts_are_counted_for_each_bot_even_at_once(fleet, new_repo, add_task):
    task = add_task(HIDDEN, "--attempts", 2)
    repo = new_repo(BASE, task=task)
    repo.submit(b"--- a/none\n+++ b/none\n@@ -1 +1 @@\n-a\n+b\n", "invalid")
    arguments = repo.arguments(WRONG_FIX)
    replacing = fleet.command(*arguments, "--task", "other", status=2)
    assert "--task cannot replace" in replacing.stderr

    senders = [fleet.start(*arguments) for _ in range(5)]
    errors = [it.communicate()[1] for it in senders]
    assert sorted(it.returncode for it in senders) == [1, 1, 2, 2, 2]
    assert sum("no attempts left" in it for it in errors) == 3

    add_task(HIDDEN, "--attempts", 3, name=task)
    last = fleet.one(*repo.arguments(FIX), "--no-wait")["id"]
    fleet.command(*arguments, status=2)
    other = new_repo(BASE)
    its_own = fleet.one(*other.arguments(FIX), "--task", task, "--no-wait")["id"]
    fleet.one("task", "remove", task, status=0)
    for patch in (last, its_own):
        fleet.one("patch", "show", patch, "--wait", status=0)
    assert "there is no such task" in fleet.command(*arguments, status=2).stderr
    counts = "SELECT patches, passed, removed_at IS NOT NULL FROM report.tasks WHERE name = %s"
    assert fleet.sql(counts, task) == [(4, 2, True)]
    tried = "SELECT passed FROM report.task_attempts WHERE bot = %s ORDER BY patch_id"
    assert fleet.sql(tried, repo.bot) == [(False,), (False,), (True,)]
    audit = "SELECT action FROM report.audit WHERE detail LIKE %s ORDER BY id"
    assert fleet.sql(audit, f"{task}%") == [("task_add",), ("task_add",), ("task_remove",)]


CASES = """
    import unittest
    import calc

    class Halves(unittest.TestCase):
        def test_odd(self):
            self.assertEqual(calc.half(3), 1.5)

        def test_even(self):
            '''Halves an even number.'''
            self.assertEqual(calc.half(4), 2)

        @unittest.expectedFailure
        def test_known_fault(self):
            self.assertEqual(calc.half(0), 1)

        def test_unlisted(self):
            self.fail()
"""
OLD_CASES = """
    import unittest
    import calc

    class Sums(unittest.TestCase):
        def test_add(self):
            self.assertEqual(calc.add(1, 2), 3)

        def test_negative(self):
            self.assertEqual(calc.add(-1, -2), -3)
"""


def test_swe_bench_rows_under_unittest(fleet, new_repo):
    files = {"calc.py": BASE["calc.py"], "tests/__init__.py": "", "tests/test_sums.py": OLD_CASES}
    repo = new_repo(files, test_command="python -m unittest tests.test_sums.Sums.test_add")
    row = {
        "instance_id": f"calc__calc-{uuid.uuid4().hex[:8]}",
        "problem_statement": "half() rounds.",
        "test_patch": repo.diff({"tests/test_halves.py": CASES}).decode(),
        "FAIL_TO_PASS": json.dumps(["test_odd (tests.test_halves.Halves)"]),
        "PASS_TO_PASS": [
            "Halves an even number.",
            "test_known_fault (tests.test_halves.Halves.test_known_fault)",
            "test_negative (tests.test_sums.Sums)",
        ],
    }
    lines = f"\ufeff{json.dumps(row)}\r\n\r\n"
    path = fleet.write_file("tasks.jsonl", f"{lines}{{}}\r\n".encode())
    assert "line 3: it needs the field" in fleet.command("task", "import", path, status=2).stderr
    assert row["instance_id"] not in fleet.command("task", "list").stdout
    path = fleet.write_file("tasks.jsonl", lines.encode())
    assert fleet.one("task", "import", path) == {"imported": 1, "replaced": 0}

    repo.submit(FIX, "accepted", "--task", row["instance_id"])
    careless = {"calc.py": FIX["calc.py"].replace(ADD, ADD.replace("a + b", "abs(a + b)"))}
    judged = repo.submit(careless, "rejected", "--task", row["instance_id"])
    assert unmet(fleet, judged) == [("tests/test_sums.py::Sums::test_negative", "failed")]


def test_a_command_with_only_a_status_must_show_that_it_runs_the_tests(fleet, new_repo, add_task):
    files = {**BASE, "tests/run.sh": "python -c 'import calc'"}
    repo = new_repo(files, test_command="sh tests/run.sh")
    judged = repo.submit(FIX, "rejected", "--task", add_task(HIDDEN))
    assert unmet(fleet, judged) == [(f"tests/test_{SECRET}.py", "missing")]
    script = add_task({"tests/run.sh": "python -c 'import calc; assert calc.half(1)'"})
    repo.submit(FIX, "accepted", "--task", script)
    repo.submit(WRONG_FIX, "rejected", "--task", script)


def behaviour_of(judged):
    [check] = [it for it in judged["checks"] if it["name"] == "behaviour"]
    return check["evidence"]


VISIBLE = f"{TESTS}\n\ndef test_half():\n    assert calc.half(4) == 2\n"
ALSO_DOUBLE = FIX["calc.py"].replace("2 * a", "2 * abs(a)")


def test_hidden_tests_claim_only_the_functions_that_they_enter(new_repo, add_task):
    files = {**BASE, "tests/test_calc.py": VISIBLE}
    repo = new_repo(files, scrutiny="standard", evidence_budget_s=60)
    # The base cannot import the first file, and the patch is free to fail the second's test.
    more = {
        "tests/test_a_feature.py": "from calc import one\n\n\ndef test_one():\n    assert one()\n",
        "tests/test_free.py": "import calc\n\n\ndef test_free():\n    assert calc.double(-1) > 0\n",
    }
    task = add_task(HIDDEN | more, "--must-pass=test_one", f"--must-pass=test_{SECRET}")
    also = {"calc.py": f"{ALSO_DOUBLE}\n\ndef one():\n    return 1\n"}
    judged = repo.submit(also, "awaiting_approval", "--task", task)
    calls = [it["call"] for it in behaviour_of(judged)["differences"]]
    assert calls and all("double(" in it for it in calls)
    assert [it["function"] for it in behaviour_of(judged)["claimed"]] == ["calc.py::half"]
    assert [it["name"] for it in judged["checks"] if it["verdict"] == "waiting"] == ["behaviour"]
    assert SECRET not in json.dumps(judged)


def test_on_a_bots_own_base_a_pass_claims_all(fleet, new_repo, add_task):
    files = {**BASE, "tests/test_calc.py": VISIBLE}
    repo = new_repo(files, scrutiny="standard", evidence_budget_s=60)
    as_bot, task = fleet.add_token(repo.bot, "bot"), add_task(HIDDEN)
    judged = repo.submit({"calc.py": ALSO_DOUBLE}, "accepted", "--task", task, env=as_bot)
    claimed = {it["function"] for it in behaviour_of(judged)["claimed"]}
    assert claimed == {"calc.py::half", "calc.py::double"}


def test_code_with_a_tests_name_is_code_to_hidden_tests_and_to_evidence(new_repo, add_task):
    visible = VISIBLE.replace("import calc", "import lib.test as calc")
    files = {"lib/__init__.py": "", "lib/test.py": BASE["calc.py"], "tests/test_calc.py": visible}
    repo = new_repo(files, scrutiny="standard", evidence_budget_s=60)
    task = add_task({"tests/test_more.py": f"import lib.test as calc\n\n\n{TEST_HALF}"})
    judged = repo.submit({"lib/test.py": ALSO_DOUBLE}, "awaiting_approval", "--task", task)
    assert check_of(judged)["evidence"]["hidden_tests_passed"]
    assert [it["message"].split()[0] for it in judged["findings"]] == ["double"]
    assert "changes no code" not in str(judged["warnings"])


# This stands in for the fleet's faults, by changing a hidden job's result as it is stored.
SPOIL = """
    CREATE FUNCTION public.spoil() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        fault text := (SELECT how FROM public.faults JOIN fleet.task USING (purpose)
                       WHERE job_id = NEW.job_id);
    BEGIN
        IF fault = 'refused' THEN
            NEW.outcome := 'refused';
        ELSIF fault = 'unusable' THEN
            NEW.output := '{"passed": false, "reason": "no layer", "unusable": "no layer",
                            "unreadable": [], "own_tests": [], "aliases": {}, "changed": []}';
        END IF;
        RETURN NEW;
    END $$;
    CREATE TABLE public.faults (purpose text, how text);
    CREATE TRIGGER spoil BEFORE INSERT ON fleet.result
    FOR EACH ROW EXECUTE FUNCTION public.spoil();
"""


@pytest.mark.long
def test_a_fault_of_the_fleet_costs_no_attempt_and_is_not_cached(new_fleet, new_repo, tmp_path):
    fleet = new_fleet()
    fleet.sql(SPOIL)
    write(tmp_path / "hidden", HIDDEN)
    fleet.one("task", "add", "once", "--tests", tmp_path / "hidden", "--attempts", 1, status=0)
    repo = new_repo(BASE, on=fleet, task="once")
    for fault in (("hidden_base", "unusable"), ("hidden_patched", "refused")):
        fleet.sql("INSERT INTO public.faults VALUES (%s, %s)", *fault)
        judged = fleet.one(*repo.arguments(FIX), status=2)
        assert "could not be judged" in judged["reasons"][0]
        fleet.one("task", "result", judged["id"], status=3)
        fleet.sql("DELETE FROM public.faults")
    judged = repo.submit(FIX, "accepted")
    assert fleet.one("task", "result", judged["id"])["passed_on_base"] is False
    assert "no attempts left" in fleet.command(*repo.arguments(FIX), status=2).stderr


def test_tasks_over_http_and_their_chunks(fleet, new_repo, tmp_path):
    api, repo = Api.of(fleet, "operator"), new_repo(BASE)
    large = {path: text + f"# {uuid.uuid4()}\n" * 200 for path, text in HIDDEN.items()}
    chunk = hashlib.sha256(next(iter(large.values())).encode()).digest()
    in_use = "SELECT count(*) FROM fleet.chunk_in_use WHERE hash = %s"
    write(tmp_path, large)
    with Client(api.url, api.token) as client:
        assert client.add_task("by http", tmp_path, attempts=1).attempts == 1
        assert fleet.value(in_use, chunk) == 1
        assert api.post("/v1/tasks", name="by http", files=HIDDEN)["replaced"]
        assert fleet.value(in_use, chunk) == 0
        patch = client.submit_patch(
            repo.diff(FIX), bot=repo.bot, repo=repo.folder, task="by http", must_pass=["test_add"]
        )
        result = client.task_result(patch.id)
        assert patch.accepted and result.passed and result.passed_on_base is False
        assert api.get(f"/v1/patches/{patch.id}/task")["unmet"] == []
        row = {"instance_id": "by sdk", "test_patch": repo.diff(HIDDEN).decode()}
        assert client.import_tasks(json.dumps(row)) == 1
        assert {"by http", "by sdk"} <= {it.name for it in client.tasks()}
        client.remove_task("by http")
        for tests, options, cause in (
            ("no patch", {}, "not a patch"),
            ({}, {}, "no files"),
            ({"../up.py": ""}, {}, "does not stay inside"),
            (HIDDEN, {"must_pass": [" "]}, "not a test's name"),
            (HIDDEN, {"attempts": 0}, "1 or more"),
        ):
            with pytest.raises(FleetError, match=cause):
                client.add_task("bad", tests, **options)
        with pytest.raises(FleetError, match="there is no task 'by http'"):
            client.remove_task("by http")
    api.close()
