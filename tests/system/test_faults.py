"""Acknowledged means committed, and recorded once, whatever is killed."""

import json
import os
import signal
from pathlib import Path

import psycopg2
import pytest
from harness import ECHO, MIB, descendants, install, is_alive, wait_for
from repositories import BUG, HARMLESS

LEASE_MS = 1000
FINISHED = "SELECT count(*) FROM report.runs WHERE outcome IS NOT NULL"


def assert_recorded_once(fleet, count):
    runs = fleet.sql("SELECT id, outcome, inputs, output FROM report.runs ORDER BY id")
    expected = [("ok", f"[{n}]", str(n)) for n in range(count)]
    assert [run[1:] for run in runs] == expected
    events = fleet.sql(
        "SELECT run_id, number, delta, score FROM report.trust_events ORDER BY number"
    )
    assert sorted(event[0] for event in events) == [run[0] for run in runs]
    assert [event[1:] for event in events] == [
        (n, 10, min(10 * n, 100)) for n in range(1, count + 1)
    ]


@pytest.mark.parametrize("role", ["broker", "worker", "scheduler", "postgres"])
def test_a_batch_rides_out_kill_9(new_fleet, role):
    fleet = new_fleet(REFLEX_LEASE_MS=LEASE_MS)
    fleet.expected_errors = ["process_ended"] if role == "postgres" else []
    count = 1500
    inputs = fleet.write_inputs([n] for n in range(count))
    with open(fleet.folder / "results", "w+") as results:
        waiting = fleet.start(
            "sandbox", "run", fleet.write(ECHO), "--inputs", inputs, "--json", stdout=results
        )

        def finished():
            try:
                return fleet.value(FINISHED)
            except psycopg2.OperationalError:
                return 0

        for progress in (100, 600):
            wait_for(lambda: finished() >= progress)
            fleet.kill(role)
        assert waiting.communicate(timeout=90) == (None, "") and waiting.returncode == 0
        results.seek(0)
        assert [json.loads(line)["output"] for line in results] == list(range(count))
    assert_recorded_once(fleet, count)


def test_a_killed_workers_cells_die_with_it_and_its_job_runs_again(new_fleet):
    fleet = new_fleet(REFLEX_LEASE_MS=LEASE_MS)
    run = fleet.start_hanging()
    cells = descendants(fleet.pid("worker"))
    fleet.kill("worker")
    wait_for(lambda: not any(map(is_alive, cells)))
    fleet.wait_for_log(run, attempts=2)
    fleet.command("cancel", run)
    result = fleet.one("result", run)
    assert (result["attempts"], result["stdout"]) == (2, "started\n")


def test_a_healthy_run_of_five_leases_has_one_attempt(new_fleet):
    fleet = new_fleet(REFLEX_LEASE_MS=LEASE_MS)
    run = fleet.run(f"import time\ntime.sleep({5 * LEASE_MS / 1000})")
    assert (run["outcome"], run["attempts"]) == ("ok", 1)


def cell_of(worker):
    """The process of the run that is in AWAIT_SIGNAL."""
    for pid in descendants(worker):
        with open(f"/proc/{pid}/comm") as name:
            if name.read() == "waiting\n":
                return pid


# Names itself, so that the test can find it, and returns when the test signals it.
AWAIT_SIGNAL = """
    import ctypes, random, signal
    def run():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        ctypes.CDLL(None).prctl(15, b"waiting")
        mark = random.random()
        print(mark)
        signal.sigwait([signal.SIGUSR1])
        return mark
"""


def test_a_paused_workers_late_result_is_dropped(new_fleet):
    fleet = new_fleet(REFLEX_LEASE_MS=LEASE_MS)
    [run] = fleet.submit(fleet.write(AWAIT_SIGNAL))
    fleet.wait_for_log(run)
    worker = fleet.pid("worker")
    first = cell_of(worker)
    os.kill(worker, signal.SIGSTOP)
    os.kill(first, signal.SIGUSR1)
    wait_for(lambda: not is_alive(first) and fleet.one("result", run)["state"] == "queued")
    os.kill(worker, signal.SIGCONT)

    fleet.wait_for_log(run, attempts=2)
    os.kill(cell_of(worker), signal.SIGUSR1)
    [result] = fleet.results([run])
    marks = [
        float(text)
        for text, in fleet.sql("SELECT text FROM report.logs WHERE text ~ '\\d' ORDER BY attempt")
    ]
    assert result["attempts"] == 2 and result["output"] == marks[1] != marks[0]
    assert fleet.value("SELECT count(*) FROM report.trust_events") == 1


def test_a_worker_that_lost_its_lease_kills_the_cell(new_fleet):
    fleet = new_fleet(REFLEX_LEASE_MS=LEASE_MS, REFLEX_ATTEMPTS=1)
    [run] = fleet.submit(fleet.write(AWAIT_SIGNAL))
    fleet.wait_for_log(run)
    worker = fleet.pid("worker")
    cell = cell_of(worker)
    os.kill(worker, signal.SIGSTOP)
    assert fleet.results([run])[0]["outcome"] == "lost"
    os.kill(worker, signal.SIGCONT)
    wait_for(lambda: not is_alive(cell))


def test_an_outage_of_the_broker_expires_nothing(new_fleet):
    fleet = new_fleet(REFLEX_LEASE_MS=LEASE_MS)
    run = fleet.start_hanging()
    broker = fleet.pid("broker")
    os.kill(broker, signal.SIGSTOP)
    silence = (
        "SELECT max(extract(epoch FROM now() - seen_at)) * 1000 FROM fleet.worker WHERE present"
    )
    wait_for(lambda: fleet.value(silence) > 3 * LEASE_MS)
    os.kill(broker, signal.SIGCONT)
    wait_for(lambda: fleet.value(silence) < LEASE_MS)
    fleet.command("cancel", run)
    assert fleet.one("result", run)["attempts"] == 1


def test_a_job_that_kills_every_worker_is_lost_and_its_neighbour_is_not(new_fleet):
    fleet = new_fleet(REFLEX_LEASE_MS=LEASE_MS)
    poison = fleet.start_hanging()
    [neighbour] = fleet.submit(fleet.write(AWAIT_SIGNAL))
    for attempt in (1, 2):
        fleet.wait_for_log(poison, attempt)
        fleet.wait_for_log(neighbour, attempt)
        fleet.kill("worker")
    fleet.wait_for_log(poison, 3)
    assert fleet.one("result", neighbour)["state"] == "last_attempt"
    fleet.kill("worker")

    fleet.wait_for_log(neighbour, 3)
    os.kill(cell_of(fleet.pid("worker")), signal.SIGUSR1)
    lost, spared = fleet.results([poison, neighbour])
    assert (lost["outcome"], lost["attempts"], lost["trust"]["delta"]) == ("lost", 3, 0)
    assert (spared["outcome"], spared["attempts"]) == ("ok", 3)
    assert fleet.sql("SELECT run_id FROM report.trust_events") == [(neighbour,)]
    assert fleet.output(ECHO, [1]) == 1


def test_a_row_that_postgresql_refuses_holds_up_no_other(new_fleet):
    fleet = new_fleet(REFLEX_LEASE_MS=LEASE_MS)
    fleet.expected_errors = ["result_refused", "log_refused", "request_failed"]
    fleet.sql(
        """
        ALTER TABLE fleet.result ADD CONSTRAINT not_fifty CHECK (output <> '50');
        ALTER TABLE fleet.log ADD CONSTRAINT not_sixty CHECK (data <> E'60\\n');
        ALTER TABLE fleet.job ADD CONSTRAINT not_minus CHECK (inputs <> '[-1]')
    """
    )
    name = fleet.write("def run(n):\n    print(n)\n    return n")
    runs = fleet.results(fleet.submit(name, [[n] for n in range(100)]))
    assert [run["outcome"] for run in runs] == ["ok"] * 50 + ["lost"] + ["ok"] * 49
    assert "not_fifty" in runs[50]["error"]["message"]
    assert (runs[60]["stdout"], runs[61]["stdout"]) == ("", "61\n")
    assert "not_minus" in fleet.command("sandbox", "run", name, "--input", "[-1]", status=1).stderr


def kill_zygotes(fleet):
    worker = fleet.pid("worker")
    os.kill(worker, signal.SIGSTOP)  # so that it starts no new one meanwhile
    for slot in set(os.listdir(f"/proc/{worker}/task")) - {str(worker)}:
        for launcher in Path(f"/proc/{worker}/task/{slot}/children").read_text().split():
            cells = descendants(int(launcher))
            os.kill(int(launcher), signal.SIGKILL)
            wait_for(lambda: not any(map(is_alive, cells)))
    os.kill(worker, signal.SIGCONT)


def test_killed_zygotes_cost_no_trust_and_idle_no_slot(new_fleet):
    fleet = new_fleet(REFLEX_ATTEMPTS=2)
    fleet.expected_errors = ["job_failed"]
    run = fleet.start_hanging()
    kill_zygotes(fleet)
    fleet.wait_for_log(run, attempts=2)
    assert fleet.output(ECHO, [1]) == 1
    assert fleet.one("cancel", run)["cancelled"]
    assert fleet.value("SELECT min(delta) FROM report.trust_events") == 10


def test_a_worker_that_can_start_no_cell_loses_nothing(new_fleet, tmp_path):
    install(tmp_path)
    fleet = new_fleet(program=tmp_path / "bin/reflex", REFLEX_LEASE_MS=LEASE_MS, REFLEX_ATTEMPTS=1)
    fleet.expected_errors = ["cannot_start_cells"]
    name = fleet.write(ECHO)
    fleet.run_named(name)
    cell = tmp_path / "libexec/reflex/reflex-cell"
    cell.chmod(0o644)
    kill_zygotes(fleet)
    ids = fleet.submit(name, [[n] for n in range(50)])
    wait_for(lambda: "It cannot run jobs: cannot start" in fleet.command("status").stdout)
    cell.chmod(0o755)
    assert [run["output"] for run in fleet.results(ids)] == list(range(50))
    assert fleet.one("status")["workers"][0]["trouble"] is None


def test_a_host_that_runs_out_of_memory_costs_no_trust(new_fleet):
    fleet = new_fleet(slots=1)
    if "cgroup v1" not in fleet.one("status")["workers"][0]["isolation"]:
        pytest.skip("this worker has no version 1 cgroup to stand for the host")
    fleet.expected_errors = ["job_failed"]
    (fleet.cgroup() / "memory.limit_in_bytes").write_text(str(60 * MIB))
    run = fleet.run("keep = b'x' * (100 << 20)")
    assert (run["outcome"], run["trust"]["delta"]) == ("lost", 0)
    assert "host ran out of memory" in run["error"]["message"]


def test_a_cell_that_cannot_take_up_its_job_costs_no_trust(new_fleet):
    fleet = new_fleet(REFLEX_SOURCE_MB=2)
    name = fleet.write("#" * (MIB + MIB // 2))
    fleet.run_named(name)
    fleet.command("down")
    fleet.command("up", env={"REFLEX_FILES_MB": "1"})  # no room for the source
    fleet.expected_errors = ["job_failed"]
    run = fleet.run_named(name)
    assert (run["outcome"], run["trust"]["delta"]) == ("lost", 0)


def test_down_hands_runs_back_without_spending_an_attempt(new_fleet):
    fleet = new_fleet(REFLEX_ATTEMPTS=1)
    run = fleet.start_hanging()
    fleet.command("down")
    fleet.command("up")
    fleet.wait_for_log(run, attempts=2)
    fleet.command("cancel", run)
    assert fleet.one("result", run)["attempts"] == 1


def test_sigterm_lets_a_workers_runs_finish(new_fleet):
    fleet = new_fleet()
    [run] = fleet.submit(fleet.write(AWAIT_SIGNAL))
    fleet.wait_for_log(run)
    worker = fleet.pid("worker")
    os.kill(worker, signal.SIGTERM)
    wait_for(lambda: "finishing the running jobs" in fleet.log())
    os.kill(cell_of(worker), signal.SIGUSR1)
    [result] = fleet.results([run])
    assert (result["outcome"], result["attempts"]) == ("ok", 1)
    wait_for(lambda: not is_alive(worker))


@pytest.mark.long
def test_a_flow_that_cannot_be_stored_ends_and_holds_up_no_other(new_fleet, new_repo):
    fleet = new_fleet()
    fleet.sql("ALTER TABLE fleet.verdict ADD CHECK (name <> 'resources' OR verdict <> 'passed')")
    fleet.sql("ALTER TABLE fleet.flow ADD CHECK (state <> 'passed')")
    stopped = fleet.promote(fleet.candidate(ECHO), status=1)
    assert "the fleet could not go on" in stopped["resources"]["detail"]
    repository = new_repo(on=fleet)
    assert "the fleet could not go on" in repository.submit(HARMLESS, "invalid")["reasons"][0]
    repository.submit(BUG, "rejected")
