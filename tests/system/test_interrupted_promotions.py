"""A job of a promotion or a build that is lost or cancelled says nothing about the reflex."""

import contextlib
import json
import os
import signal
import textwrap

import pytest
from harness import ECHO, descendants, wait_for
from stand_in import Model, draft

RUNNING_SUITE = """
    SELECT min(id) FROM report.queue
    WHERE kind = 'test' AND reflex = %s AND id > %s AND id IN (SELECT job_id FROM fleet.log)
"""
# Passes once a process of its cell has been sent SIGUSR1.
HELD_SUITE = """
    import ctypes, signal
    def test_it(capfd):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        ctypes.CDLL(None).prctl(15, b"held-suite")
        with capfd.disabled():
            print("started", flush=True)
        assert signal.sigwait([signal.SIGUSR1])
"""


def start(fleet, name):
    return fleet.promote(name, "--no-wait", status=0)["id"]


def await_suite(fleet, name, after=0):
    return wait_for(lambda: fleet.value(RUNNING_SUITE, name, after))


def let_suite_pass(fleet):
    for pid in descendants(fleet.pid("worker")):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/{pid}/comm") as name:
            if name.read() == "held-suite\n":
                os.kill(pid, signal.SIGUSR1)


def await_end(fleet, promotion):
    state = "SELECT state FROM report.promotions WHERE id = %s"
    wait_for(lambda: fleet.value(state, promotion) != "running")
    return fleet.one("approvals", promotion)


def assert_not_judged(fleet, promotion, words):
    assert promotion["state"] == "not_judged"
    assert {stage["verdict"] for stage in promotion["stages"]} == {"skipped"}
    assert words in promotion["stages"][0]["detail"]
    query = "SELECT action FROM report.audit WHERE subject_id = %s ORDER BY id"
    assert fleet.sql(query, promotion["id"]) == [("promote",), ("promotion_not_judged",)]


def test_a_cancelled_job_fails_no_stage(fleet):
    name = fleet.candidate(ECHO, HELD_SUITE)
    with fleet.start("promote", name) as command:
        fleet.command("cancel", await_suite(fleet, name))
        assert "could not be judged" in command.communicate()[0] and command.returncode == 1
    first = fleet.value("SELECT id FROM report.promotions WHERE reflex = %s", name)
    assert_not_judged(fleet, await_end(fleet, first), "was cancelled")
    assert "promote" in fleet.command("approve", first, status=2).stderr

    again = start(fleet, name)
    await_suite(fleet, name, again)
    let_suite_pass(fleet)
    assert await_end(fleet, again)["state"] == "promoted"


@pytest.mark.long
def test_a_lost_job_is_tried_again_and_never_blamed(new_fleet):
    fleet = new_fleet(slots=1, REFLEX_ATTEMPTS=1, REFLEX_LEASE_MS=1000)
    name = fleet.candidate(ECHO, HELD_SUITE)

    def lose_suite(after):
        job = await_suite(fleet, name, after)
        fleet.kill("worker")
        return job

    first = start(fleet, name)
    lose_suite(lose_suite(first))
    assert_not_judged(fleet, await_end(fleet, first), "was lost")
    assert fleet.lines("report", "promotion-failures", status=0) == []

    again = start(fleet, name)
    await_suite(fleet, name, lose_suite(again))
    let_suite_pass(fleet)
    assert await_end(fleet, again)["state"] == "promoted"


@pytest.mark.long
def test_a_lost_job_costs_a_build_no_try(new_fleet):
    with contextlib.closing(Model()) as model:
        fleet = new_fleet(slots=1, REFLEX_ATTEMPTS=1, REFLEX_LEASE_MS=1000, **model.settings)

        def build(name, losses):
            model.say(draft(name, "n", "run\n" + textwrap.dedent(HELD_SUITE)))
            with fleet.start("build", "x", "--name", name, "--tries", 1, "--json") as command:
                job = 0
                for _ in range(losses):
                    job = await_suite(fleet, name, job)
                    fleet.kill("worker")
                if losses == 1:
                    await_suite(fleet, name, job)
                    let_suite_pass(fleet)
                ended = json.loads(command.communicate()[0])
            assert [each["problem"] for each in ended["tries"]] == [None] and len(model.asked) == 1
            return ended

        assert build("lost_once", 1)["state"] == "built"
        twice = build("lost_twice", 2)
        assert twice["state"] == "failed" and "could not be judged" in twice["detail"]
