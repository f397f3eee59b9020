"""What a busy or short host does to a run is not held against it, and what the run does is."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import HANG, MIB, Fleet, descendants, wait_for

CORE = max(os.sched_getaffinity(0))
PIN = f"import os, time\nos.sched_setaffinity(0, [{CORE}])\n"
WORK = """
def work(seconds):
    start = time.process_time()
    while time.process_time() - start < seconds: pass
"""


@contextlib.contextmanager
def busy_core():
    """Each has a session of its own, since the kernel may share a core out by session."""
    command = ["taskset", "-c", str(CORE), "timeout", "60", "sh", "-c", "while :; do :; done"]
    spinners = [subprocess.Popen(command, start_new_session=True) for _ in range(6)]
    try:
        yield
    finally:
        for spinner in spinners:
            os.killpg(spinner.pid, signal.SIGKILL)
            spinner.wait()


@pytest.mark.long
def test_waiting_for_a_core_does_not_count(fleet):
    limits = 'limits = {"timeout_s": 0.4}\n'
    bodies = {
        "work(0.15)": "ok",
        "for _ in range(12): os.wait() if os.fork() else os._exit(work(0.005) or 0)": "ok",
        "work(600)": "timeout",
        "time.sleep(600)": "timeout",
    }
    names = [fleet.write(limits + PIN + WORK + body) for body in bodies]
    suite = fleet.candidate(limits + "def run(): pass", PIN + WORK + "def test_it(): work(0.1)")
    with busy_core():
        runs = fleet.lines("sandbox", "run", *names)
        tested = fleet.one("sandbox", "test", suite, "--timeout", 0.5)
    assert [run["outcome"] for run in runs] == list(bodies.values())
    assert tested["passed"], tested["error"]


def test_a_run_gains_nothing_by_crowding_its_own_core(fleet):
    crowd = PIN + "for _ in range(4): os.fork()\nwhile True: pass"
    run = fleet.run(crowd, None, "--timeout", 0.3)
    assert run["outcome"] == "timeout" and run["metrics"]["cpu_ms"] < 3 * 300


def test_promotion_does_not_judge_waiting(fleet):
    """It may take 90% of its limit, and waits for several times that."""
    source = f'limits = {{"timeout_s": 0.2}}\nexamples = [[]]\n{PIN}{WORK}def run(): work(0.05)'
    name = fleet.candidate(source)
    promotion = fleet.start("promote", name, "--json")
    has_begun = (
        "SELECT 1 FROM fleet.task JOIN fleet.job ON job.id = job_id"
        " JOIN fleet.reflex ON reflex.id = reflex_id WHERE name = %s AND kind = 'trial'"
    )
    wait_for(lambda: promotion.poll() is not None or fleet.sql(has_begun, name))
    with busy_core():
        shown, _ = promotion.communicate()
    [stage] = [each for each in json.loads(shown)["stages"] if each["name"] == "resources"]
    assert stage["verdict"] == "passed", stage


@pytest.fixture(scope="module")
def sampled(prepare):
    with contextlib.closing(Fleet(prepare("sampled"), REFLEX_CGROUP="off")) as fleet:
        fleet.command("up", "--slots", 1)
        yield fleet


def process_named(fleet, name):
    for pid in descendants(fleet.pid("worker")):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{pid}/comm").read_text().strip() == name:
                return pid


@pytest.mark.parametrize("which", ["sampled", "fleet"])
def test_a_kill_from_outside_is_tried_again(request, which):
    fleet = request.getfixturevalue(which)
    name = fleet.write(
        """
        import ctypes, os, signal
        def run():
            if (child := os.fork()) == 0:
                signal.pause()
            os.kill(child, signal.SIGKILL)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            ctypes.CDLL(None).prctl(15, b"to-be-killed")
            signal.sigwait([signal.SIGUSR1])
    """
    )
    [run] = fleet.submit(name)
    first = wait_for(lambda: process_named(fleet, "to-be-killed"))
    os.kill(first, signal.SIGKILL)

    def second():
        assert not fleet.value("SELECT outcome FROM report.runs WHERE id = %s", run)
        return (pid := process_named(fleet, "to-be-killed")) != first and pid

    os.kill(wait_for(second), signal.SIGUSR1)
    [result] = fleet.results([run])
    assert (result["outcome"], result["attempts"], result["trust"]["delta"]) == ("ok", 2, 10)


@pytest.mark.parametrize(
    "act",
    [
        "os.kill(os.getpid(), 9)",
        "signal.raise_signal(9)",
        "os.killpg(0, 9)",
        "os.fork() or os.kill(os.getppid(), 9)",
        "os.fork() or os.kill(-1, 9)",
        "signal.pidfd_send_signal(os.pidfd_open(os.getpid()), 9)",
        "resource.setrlimit(resource.RLIMIT_CPU, (0, 0))",
    ],
)
def test_a_run_that_kills_itself_has_crashed(sampled, act):
    run = sampled.run(f"import os, resource, signal\n{act}\nwhile True: pass")
    assert (run["outcome"], run["attempts"]) == ("crashed", 1)


@pytest.mark.long
def test_the_hosts_kill_of_a_child_for_memory_costs_no_trust(one_slot, new_fleet):
    """A small cgroup around the worker stands for the host."""
    if "cgroup v1" not in one_slot.one("status")["workers"][0]["isolation"]:
        pytest.skip("there is no version 1 cgroup to stand for the host")
    host = Path(tempfile.mkdtemp(dir=one_slot.cgroup().parent, prefix="test-"))
    inside = ["sh", "-c", 'echo 0 >"$0/tasks" && exec "$@"', host]
    fleet = new_fleet(None, REFLEX_CGROUP="off", REFLEX_ATTEMPTS=2)
    try:
        fleet.command("up", "--slots", 1, through=inside)
        name = fleet.write(
            """
            import os
            limits = {"memory_mb": 4096}
            def run(mib):
                if os.fork() == 0:
                    os._exit(not b"x" * (mib << 20))
                assert os.wait()[1] == 0
        """
        )
        assert fleet.run_named(name, [1])["outcome"] == "ok"
        room = int((host / "memory.usage_in_bytes").read_text()) + 32 * MIB
        (host / "memory.swappiness").write_text("0")
        (host / "memory.limit_in_bytes").write_text(str(room))
        run = fleet.run_named(name, [room // MIB + 1])
        assert (run["outcome"], run["attempts"], run["trust"]["delta"]) == ("lost", 2, 0)
        assert "host ran out of memory" in run["error"]["message"]
    finally:
        fleet.command("down")
        wait_for(lambda: not (host / "tasks").read_text())
        host.rmdir()


def test_no_process_adds_to_the_load_average_by_waiting(fleet):
    """Any process may be in state D for a moment, so one look that finds none is enough."""
    box = fleet.one("box", "create")["sandbox_id"]
    [run] = fleet.submit(fleet.write(HANG))
    fleet.wait_for_log(run)

    def states():
        for pid in descendants(fleet.pid("worker")):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                yield Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]

    try:
        wait_for(lambda: "D" not in states())
    finally:
        fleet.command("cancel", run)
        fleet.command("box", "kill", box)


@pytest.mark.long
def test_a_busy_host_hides_no_change_of_behaviour(new_fleet):
    """On the wall clock, importing the two versions alone would take longer than the budget."""
    fleet = new_fleet(REFLEX_SCRUTINY="standard", REFLEX_EVIDENCE_BUDGET_S=2)
    source = "classification = 'trusted'\n{}\ndef run(n: int):\n    return n if n < {} else 0\n"
    slow_import = PIN + WORK + "work(0.15)"
    tests = "def test_it(): assert (run(3), run(50)) == (3, 0)"
    others = ("--force", "--reason", "for a test", "--skip")
    others += ("tests,edge_cases,resources,security,regression",)
    name = fleet.candidate(source.format(slow_import, 10), tests)
    fleet.promote(name, *others, status=0)
    fleet.candidate(source.format(slow_import, 11), tests, name)
    with busy_core():
        promotion = fleet.promote(name, *others, status=3)
    assert [it["check"] for it in promotion["findings"]] == ["behaviour"]
    assert promotion["coverage"]["verdict"] == promotion["speed"]["verdict"] == "passed"


def test_a_run_cannot_reach_the_clock(fleet):
    assert "Bad file descriptor" in fleet.run("import os\nos.fstat(64)")["error"]["message"]
