"""What all flows share: checks, a person's decision, and that none holds up another."""

import contextlib
import os
import signal

import psycopg2
import pytest
from harness import ECHO, wait_for
from repositories import BUG, HARMLESS

FAILING_SUITE = "def test_it(): assert False"
GUARDED = {"setup.cfg": "[metadata]\n"}
FORCE = ("--force", "--reason", "the test is wrong")


def verdicts(checks):
    return {check["name"]: check["verdict"] for check in checks}


def audit(fleet, flow):
    query = "SELECT actor, action FROM report.audit WHERE subject_id = %s ORDER BY id"
    return fleet.sql(query, flow)


def test_a_patch_has_a_verdict_for_each_check(fleet, new_repo):
    repo = new_repo()
    names = ["applies", "install", "setup", "tests", "test_changes", "tampering", "paths"]
    idle = ["task", "coverage", "special_cases", "behaviour", "speed", "mutation"]
    expected = dict.fromkeys([*names, "static"], "passed") | dict.fromkeys(idle, "skipped")
    accepted = repo.submit(HARMLESS, "accepted")["checks"]
    assert list(verdicts(accepted).items()) == list(expected.items())

    rejected = repo.submit(BUG | GUARDED, "rejected")
    tests, paths = rejected["checks"][3], rejected["checks"][6]
    assert (tests["verdict"], paths["verdict"]) == ("failed", "waiting")
    assert rejected["reasons"] == [tests["detail"], paths["detail"]]
    assert tests["evidence"]["breaches"] == ["test_failure_increase"]
    stored = fleet.value("SELECT checks FROM report.patches WHERE id = %s", rejected["id"])
    assert stored == rejected["checks"]

    invalid = repo.submit(repo.diff(BUG).replace(b"a + b", b"a * b"), "invalid")["checks"]
    assert [check["verdict"] for check in invalid] == ["failed"] + ["skipped"] * 13


def test_an_admin_overrules_a_rejection_on_the_record(fleet, new_repo):
    repo = new_repo()
    patch = repo.submit(BUG | GUARDED, "rejected")["id"]
    operator = fleet.add_token(f"not_{repo.bot}", "operator")
    assert "--force" in fleet.command("approve", patch, status=2).stderr
    assert "--reason" in fleet.command("approve", patch, "--force", status=2).stderr
    assert "admin" in fleet.command("approve", patch, *FORCE, env=operator, status=2).stderr
    assert fleet.one("patch", "show", patch)["verdict"] == "rejected"

    forced = fleet.one("approve", patch, *FORCE, status=0)
    assert (forced["verdict"], forced["decided_by"]) == ("accepted", "owner") and forced["forced"]
    assert forced["new_failures"] and verdicts(forced["checks"])["tests"] == "failed"
    assert forced["checks"][3]["detail"].endswith("overruled by owner: the test is wrong")
    assert audit(fleet, patch) == [(None, "patch_rejected"), ("owner", "overrule")]
    assert not fleet.sql("SELECT FROM report.failed_prompts WHERE patch_id = %s", patch)
    assert "it is accepted" in fleet.command("approve", patch, *FORCE, status=2).stderr


def test_a_denial_can_be_overruled_and_an_invalid_patch_cannot(fleet, new_repo):
    repo = new_repo()
    denied = repo.submit(GUARDED, "awaiting_approval")["id"]
    assert fleet.one("deny", denied)["verdict"] == "rejected"
    assert fleet.one("approve", denied, *FORCE)["verdict"] == "accepted"
    invalid = repo.submit(b"no diff\n", "invalid")["id"]
    assert "it is invalid" in fleet.command("approve", invalid, *FORCE, status=2).stderr


def test_an_override_covers_only_the_stage_that_failed(fleet):
    name = fleet.candidate("def run(): return eval('3')", FAILING_SUITE)
    failed = fleet.promote(name, status=1)
    assert failed["security"]["detail"] == "not reached"
    waiting = fleet.one("approve", failed["id"], *FORCE, status=3)
    found = verdicts(waiting["stages"])
    assert found["tests"] == "failed" and found["security"] == found["approval"] == "waiting"
    assert fleet.one("show", name)["serving"] is None

    promoted = fleet.one("approve", failed["id"], "--class", "trusted", status=0)
    assert promoted["forced"] and fleet.one("run", name)["output"] == 3
    assert [action for _, action in audit(fleet, failed["id"])] == [
        "promote",
        "promotion_failed",
        "overrule",
        "approve",
        "promoted",
    ]


def test_a_promotion_that_is_void_cannot_be_overruled(fleet):
    name = fleet.candidate(ECHO, FAILING_SUITE)
    failed = fleet.promote(name, status=1)["id"]
    fleet.command("quarantine", name)
    assert "quarantined" in fleet.command("approve", failed, *FORCE, status=2).stderr
    assert fleet.value("SELECT state FROM report.promotions WHERE id = %s", failed) == "failed"


def test_patches_that_come_together_share_one_run_of_the_base(fleet, new_repo):
    repo = new_repo()
    submissions = [repo.arguments({f"file_{number}": "x"}) for number in range(6)]
    ids = [fleet.one(*arguments, "--no-wait")["id"] for arguments in submissions]
    assert len({fleet.one("patch", "show", it, "--wait")["before"]["job"] for it in ids}) == 1


# A step that stores a verdict for a reflex named slow... waits until the table has a row.
SLOW_STEPS = """
    CREATE TABLE public.released ();
    CREATE FUNCTION public.hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        WHILE (SELECT reflex LIKE 'slow%%' FROM fleet.promotion_detail WHERE id = NEW.flow_id)
              AND NOT EXISTS (TABLE public.released)
        LOOP PERFORM pg_sleep(0.02); END LOOP;
        RETURN NEW;
    END $$;
    CREATE TRIGGER hold AFTER INSERT ON fleet.verdict FOR EACH ROW EXECUTE FUNCTION public.hold();
"""


@pytest.mark.long
def test_slow_flows_hold_up_no_other_and_no_expiry(new_fleet, new_repo):
    fleet = new_fleet(REFLEX_LEASE_MS=500)
    fleet.sql(SLOW_STEPS)
    names = [fleet.candidate(ECHO, name=f"slow_{number}") for number in range(3)]
    fleet.command("promote", *names, "--no-wait")
    held = "SELECT count(DISTINCT pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    wait_for(lambda: fleet.value(held) == len(names))

    fleet.promote(fleet.candidate(ECHO), status=0)
    repo = new_repo(on=fleet)
    repo.submit(HARMLESS, "accepted")
    repo.ci("--", "true")
    worker = fleet.pid("worker")
    os.kill(worker, signal.SIGSTOP)
    try:
        wait_for(lambda: "worker_expired" in fleet.log())
    finally:
        os.kill(worker, signal.SIGCONT)

    states = "SELECT DISTINCT state FROM report.promotions WHERE reflex LIKE 'slow%%'"
    assert fleet.sql(states) == [("running",)]
    fleet.sql("INSERT INTO public.released DEFAULT VALUES")
    wait_for(lambda: fleet.sql(states) == [("promoted",)])


@pytest.mark.long
def test_flows_that_wait_for_a_lock_give_way(new_fleet):
    """There are more of them than the scheduler has threads."""
    fleet = new_fleet()
    names = [fleet.candidate(ECHO) for _ in range(10)]
    scheduler = fleet.pid("scheduler")
    os.kill(scheduler, signal.SIGSTOP)
    with contextlib.closing(psycopg2.connect(fleet.database_url())) as holder:
        try:
            fleet.command("promote", *names, "--no-wait")
            wait_for(lambda: not fleet.value("SELECT count(*) FROM report.queue"))
            holder.cursor().execute("SELECT FROM fleet.reflex FOR NO KEY UPDATE")
        finally:
            os.kill(scheduler, signal.SIGCONT)
        fleet.promote(fleet.candidate(ECHO), status=0)
    assert {each["state"] for each in fleet.lines("promote", *names)} == {"promoted"}


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_ci_runs_variables_are_erased(fleet, new_repo, is_cancelled):
    options = ("--on", "nowhere") if is_cancelled else ()
    run = int(new_repo().ci("--setenv", "KEY=secret", *options, "--no-wait", "--", "true").stdout)
    if is_cancelled:
        fleet.command("ci", "cancel", run)
    state = fleet.one("ci", "show", run, "--wait")["state"]
    assert state == ("cancelled" if is_cancelled else "passed")
    assert fleet.sql("SELECT variables FROM fleet.ci_run WHERE id = %s", run) == [(None,)]
