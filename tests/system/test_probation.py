"""A new version is on probation for its first runs."""

import contextlib
import os
import signal

import pytest
from harness import Fleet, wait_for

GOOD = "def run(n): return 100 // n"
BREAKS = """
    def run(n):
        if n > 10:
            raise OverflowError("a private word")
        return 100 // n
"""
REMEMBERS = """
    from reflex_sandbox import memory
    def run(n):
        {}
        memory().execute("CREATE TABLE IF NOT EXISTS seen (n UNIQUE)")
        memory().execute("INSERT INTO seen VALUES (?)", (n,))
        return memory().execute("SELECT count(*) FROM seen").fetchone()[0]
"""
PASSES_NEEDED = 4


@pytest.fixture(scope="module")
def fleet(prepare):
    settings = {"REFLEX_PROBATION_RUNS": PASSES_NEEDED}
    with contextlib.closing(Fleet(prepare("probation"), **settings)) as own:
        own.command("up", "--slots", 1)
        yield own


def replaced(fleet, old, new):
    return fleet.verified(new, name=fleet.verified(old))


def run(fleet, name, *numbers, options=(), **keywords):
    """Runs the serving version on each number in turn, since the fleet has one slot."""
    inputs = fleet.write_inputs([{"n": n} for n in numbers])
    return fleet.lines("run", name, "--inputs", inputs, *options, **keywords)


def settled(fleet, name):
    """Returns version 1.1.0 as `reflex show` has it, once no check is under way."""
    running = "SELECT id FROM report.probation_checks WHERE reflex = %s AND state = 'running'"
    wait_for(lambda: not fleet.sql(running, name))
    return fleet.one("show", f"{name}@1.1.0")


def told(fleet, name, event):
    text = "SELECT message FROM report.notifications WHERE message ~ %s AND event = %s"
    return [message for [message] in fleet.sql(text, name, event)]


def test_three_regressions_restore_the_earlier_version_and_bad_inputs_do_not(fleet):
    name, bot = replaced(fleet, GOOD, BREAKS), fleet.add_token("caller", "bot")
    assert fleet.one("show", f"{name}@1.0.0")["probation"] is None
    assert "(on probation)" in fleet.command("history", name).stdout

    # Both versions fail on 0 and on text. A pass ends a row, and the sandbox is no part of it.
    run(fleet, name, 0, 0, "x", 0, 11, 12, 1, env=bot)
    for n in (11, 12, 13):
        assert fleet.run_named(f"{name}@1.1.0", {"n": n})["outcome"] == "error"
    shown = settled(fleet, name)
    assert (shown["state"], shown["serving"]) == ("verified", "1.1.0")
    assert "open, 1 of 4 runs passed" in fleet.command("show", name).stdout

    # Neither a bad input nor a pass in the sandbox breaks a row.
    first, _, second = run(fleet, name, 11, 0, 12, env=bot)
    assert settled(fleet, name)["serving"] == "1.1.0"
    assert fleet.run_named(f"{name}@1.1.0", {"n": 1})["outcome"] == "ok"
    os.kill(fleet.pid("scheduler"), signal.SIGSTOP)
    try:
        third, _ = run(fleet, name, 13, 1, env=bot)
        assert fleet.one("show", name)["probation"]["state"] == "checking"
    finally:
        fleet.kill("scheduler")

    shown = settled(fleet, name)
    assert (shown["serving"], shown["probation"]["state"]) == ("1.0.0", "failed")
    runs = f"runs {first['id']}, {second['id']}, {third['id']}"
    assert runs in shown["probation"]["detail"]
    assert [each["output"] for each in run(fleet, name, 20)] == [5]
    [message] = told(fleet, name, "rolled_back")
    assert runs in message and "1.0.0 serves again" in message
    audit = "SELECT action, version FROM report.audit WHERE reflex = %s AND actor IS NULL"
    assert fleet.sql(f"{audit} AND action <> 'promoted' ORDER BY id", name) == [
        ("probation_failed", "1.1.0"),
        ("rollback", "1.0.0"),
    ]
    history = fleet.lines("history", name)
    assert [(it["probation"], it["rolled_back"]) for it in history] == [
        (None, False),
        ("failed", True),
    ]
    assert fleet.value("SELECT state FROM report.probations WHERE reflex = %s", name) == "failed"

    evidence = "SELECT evidence FROM report.probation_checks WHERE reflex = %s AND state = 'failed'"
    job = fleet.value(evidence, name)["runs"][0]["job"]
    assert fleet.one("result", job)["output"] == 9
    fleet.command("result", job, env=bot, status=2)
    assert "private" not in fleet.command("show", name, "--json", env=bot).stdout


def test_a_caller_cannot_fail_a_version_with_a_short_time_limit(fleet):
    name = replaced(fleet, GOOD, "import time\ndef run(n): time.sleep(n)")
    runs = run(fleet, name, 20, 20, 20, options=("--timeout", 0.02))
    assert [each["outcome"] for each in runs] == ["timeout"] * 3
    assert settled(fleet, name)["serving"] == "1.1.0"
    assert not fleet.sql("SELECT id FROM report.probation_checks WHERE reflex = %s", name)


def test_it_ends_after_enough_good_runs_or_when_a_person_chooses(fleet):
    name = replaced(fleet, GOOD, BREAKS)
    run(fleet, name, *[1] * PASSES_NEEDED)
    assert fleet.one("show", name)["probation"]["state"] == "passed"
    run(fleet, name, 11, 12, 13)
    shown = settled(fleet, name)
    assert (shown["serving"], shown["probation"]["state"]) == ("1.1.0", "passed")

    fleet.verified(BREAKS, name=name)
    assert fleet.one("rollback", name, "1.2.0")["probation"]["state"] == "ended"
    run(fleet, name, 11, 12, 13)
    assert settled(fleet, name)["serving"] == "1.2.0"


def test_a_failure_that_may_be_owed_to_the_main_memory_goes_to_a_person(fleet):
    name = replaced(fleet, REMEMBERS.format(""), REMEMBERS.format("assert n < 10, 'too large'"))
    # The earlier version takes a repeated key in an empty memory, but would not in the main one.
    for _ in range(2):
        run(fleet, name, 1, 1, 1, 1)
        shown = settled(fleet, name)
    assert (shown["serving"], shown["probation"]["state"]) == ("1.1.0", "open")
    [message] = told(fleet, name, "probation_doubt")
    assert "without the main memory" in message and "main memory" in shown["probation"]["detail"]

    run(fleet, name, 11, 12, 13)
    assert settled(fleet, name)["serving"] == "1.0.0"
    # The earlier version has passed on 11, and that left no row in the main memory.
    assert [each["output"] for each in run(fleet, name, 11)] == [2]


def test_a_version_that_has_lost_its_secret_is_not_restored(fleet):
    old = "from reflex_sandbox import secret\nsecrets = ['KEY']\ndef run(n): return secret('KEY')"
    name = replaced(fleet, old, BREAKS)
    run(fleet, name, 11, 12, 13)
    assert settled(fleet, name)["serving"] == "1.1.0"
    [message] = told(fleet, name, "probation_doubt")
    assert "without the secret KEY" in message

    with fleet.write_file("value", "a-real-value-of-a-key").open() as value:
        fleet.command("secret", "set", "KEY", "--reflex", name, stdin=value)
    run(fleet, name, 11, 12, 13)
    assert settled(fleet, name)["serving"] == "1.0.0"
    outputs = "SELECT evidence FROM report.probation_checks WHERE reflex = %s AND state = 'failed'"
    assert fleet.one("result", fleet.value(outputs, name)["runs"][0]["job"])["output"] == "mock-KEY"
