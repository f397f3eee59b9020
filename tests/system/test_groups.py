"""What shares a transaction or a statement: many workers' syncs, and the runs of a large batch."""

import contextlib
import os

import msgpack
import psycopg2
from harness import ECHO, wait_for

WAITING = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE %s"
CANCELLING = "% those of the jobs $1 that are unfinished%"


def in_one_group(fleet, syncs):
    """They gather while the broker's transaction for another waits for a lock."""
    with fleet.peer("workers") as peer:

        def send(number, **arguments):
            sync = {"name": "w", "sequence": 1, **arguments}
            peer.send("worker.sync", {"id": bytes([number]) * 16}, **sync)

        with contextlib.closing(psycopg2.connect(fleet.database_url())) as stall:
            stall.cursor().execute("LOCK fleet.worker IN EXCLUSIVE MODE")
            send(255, worker=int.from_bytes(os.urandom(7)))
            wait_for(lambda: fleet.sql(WAITING, "%Renews every lease%"))
            for number, sync in enumerate(syncs):
                send(number, **sync)
            assert peer.ask("no.such")["error"]  # so those before it have been taken in
        replies = {}
        while len(replies) <= len(syncs):
            if "id" in (reply := msgpack.unpackb(peer.socket.recv())):
                replies[reply["id"][0]] = reply
    return [replies[number] for number in range(len(syncs))]


def echo_with_no_worker(fleet):
    """A reflex whose runs stay queued, for a test to lease."""
    name = fleet.write(ECHO)
    fleet.run_named(name)
    fleet.command("worker", "drain", fleet.one("worker", "list")["name"])
    return name


def test_one_claim_is_dealt_by_credit_and_offers(new_fleet):
    fleet = new_fleet(1, REFLEX_LEASE_MS=60_000)
    name = echo_with_no_worker(fleet)
    plain = fleet.submit(name, [[n] for n in range(5)])
    choosy = fleet.one("sandbox", "run", name, "--on", "gpu", "--no-wait")["id"]
    replies = in_one_group(
        fleet,
        [
            {"worker": 1, "credit": 1},
            {"worker": 2, "credit": 9},
            {"worker": 2, "credit": 9, "sequence": 2},
            {"worker": 3, "credit": 0, "held": [{"job": plain[0], "attempt": 9}]},
            {"worker": 4, "credit": 9, "offers": ["label:gpu"]},
        ],
    )
    assert replies.pop(1)["error"]["code"] == "conflict"
    one, four, none, labelled = ([job["job"] for job in it["ok"]["jobs"]] for it in replies)
    assert (len(one), sorted(one + four), none, labelled) == (1, plain, [], [choosy])
    assert [len(it["ok"]["revoked"]) for it in replies] == [0, 0, 1, 0]


def test_a_large_batch_shares_its_first_runs_fate(fleet):
    inputs = fleet.write_inputs([n] for n in range(100))
    restricted = fleet.verified(ECHO, given="restricted")
    ids = [run["id"] for run in fleet.lines("run", restricted, "--inputs", inputs, "--no-wait")]
    states = "SELECT state, count(*) FROM report.runs WHERE id = ANY (%s) GROUP BY state"
    assert fleet.sql(states, ids) == [("awaiting_approval", 100)]
    fleet.command("cancel", *ids)

    name = fleet.write(ECHO)
    fleet.run_named(name)
    batch = ("sandbox", "run", name, "--inputs", inputs, "--key", name)
    runs = fleet.lines(*batch)
    assert [run["output"] for run in runs] == list(range(100)) and fleet.lines(*batch) == runs
    fleet.command("quarantine", name)
    assert [run["outcome"] for run in fleet.lines(*batch[:-2])] == ["refused"] * 100


@contextlib.contextmanager
def holding_up_the_log(fleet, run):
    """The broker waits in the middle of storing the run's next chunk."""
    with contextlib.closing(psycopg2.connect(fleet.database_url())) as stall:
        stall.cursor().execute(
            "INSERT INTO fleet.log (job_id, attempt, sequence, stream, data)"
            " SELECT %s, 1, generate_series(1, 9999), 1, '' ON CONFLICT DO NOTHING",
            [run],
        )
        yield stall


def test_a_log_does_not_grow_after_its_run_is_cancelled(new_fleet):
    """Or else one who follows it would see the end, and miss its last lines."""
    fleet = new_fleet(1, REFLEX_LEASE_MS=60_000)
    [run] = fleet.submit(fleet.write("import time\nwhile True: print(0), time.sleep(0.01)"))
    fleet.wait_for_log(run)
    with holding_up_the_log(fleet, run) as stall:
        wait_for(lambda: fleet.sql(WAITING, "%Stores the chunks%"))
        cancel = fleet.start("cancel", run)
        wait_for(lambda: cancel.poll() == 0 or fleet.sql(WAITING, CANCELLING))
        if cancel.poll() is None:
            stall.rollback()
        cancel.communicate()
        followed = fleet.command("logs", run, "--follow").stdout
    fleet.output(ECHO, [1])  # after which the worker's earlier syncs are all stored
    assert fleet.one("result", run, status=1)["stdout"] == followed


def cancel_during_a_sync(fleet, runs, hindrance, statement, cancelled, **reports):
    """The cancel comes while the sync waits in the statement. Returns the outcomes of the runs."""
    with fleet.peer("workers") as peer:
        leased = peer.ask("worker.sync", worker=7, sequence=1, name="w", credit=len(runs))
        assert len(leased["ok"]["jobs"]) == len(runs)
        with hindrance:
            peer.send("worker.sync", worker=7, sequence=2, name="w", **reports)
            wait_for(lambda: fleet.sql(WAITING, statement))
            cancel = fleet.start("cancel", *cancelled)
            wait_for(lambda: fleet.sql(WAITING, CANCELLING))
        cancel.communicate()
    outcomes = [run["outcome"] for run in fleet.results(runs)]
    assert "deadlock" not in (fleet.folder / ".reflex/postgres.log").read_text()
    return outcomes


def result_of(run):
    return {"job": run, "attempt": 1, "outcome": "ok", "output": "1"}


def test_a_cancel_does_not_deadlock_with_a_log_and_a_result(new_fleet):
    fleet = new_fleet(1, REFLEX_LEASE_MS=60_000)
    first, second = runs = fleet.submit(echo_with_no_worker(fleet), [[0], [1]])
    chunk = {"job": second, "attempt": 1, "sequence": 1, "stream": 1, "data": b"x"}
    hindrance = holding_up_the_log(fleet, second)
    reports = {"logs": [chunk], "results": [result_of(first)]}
    outcomes = cancel_during_a_sync(fleet, runs, hindrance, "%Stores the chunks%", runs, **reports)
    assert outcomes == ["ok", "cancelled"]


@contextlib.contextmanager
def holding_up_the_result(fleet, run):
    with contextlib.closing(psycopg2.connect(fleet.database_url())) as stall:
        stall.cursor().execute("SELECT FROM fleet.queue WHERE job_id = %s FOR UPDATE", [run])
        yield


def test_a_cancel_does_not_deadlock_with_results_that_come_last_first(new_fleet):
    fleet = new_fleet(1, REFLEX_LEASE_MS=60_000)
    first, second, third = runs = fleet.submit(echo_with_no_worker(fleet), [[0], [1], [2]])
    results = [result_of(run) for run in reversed(runs)]
    hindrance = holding_up_the_result(fleet, second)
    assert cancel_during_a_sync(
        fleet, runs, hindrance, "%", [first, third], results=results
    ) == ["ok", "ok", "ok"]


def test_a_cancel_does_not_deadlock_with_a_job_that_is_handed_back(new_fleet):
    """The sync reports on the later job, and no longer lists the earlier one."""
    fleet = new_fleet(1, REFLEX_LEASE_MS=60_000)
    _, second = runs = fleet.submit(echo_with_no_worker(fleet), [[0], [1]])
    chunk = {"job": second, "attempt": 1, "sequence": 1, "stream": 1, "data": b"x"}
    hindrance = holding_up_the_log(fleet, second)
    reports = {"logs": [chunk], "results": [result_of(second)]}
    outcomes = cancel_during_a_sync(fleet, runs, hindrance, "%Stores the chunks%", runs, **reports)
    assert outcomes == ["cancelled", "ok"]
