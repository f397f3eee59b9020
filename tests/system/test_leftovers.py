"""What a killed fleet leaves, and what removes it."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import ECHO, descendants, is_alive, wait_for
from hosts import signal_all


@pytest.fixture
def cgroup(one_slot):
    """One beneath ours, so that no other test's worker finds what is left in it."""
    if "cgroup v1" not in one_slot.one("status")["workers"][0]["isolation"]:
        pytest.skip("workers get no version 1 cgroup here")
    one_slot.run(ECHO)
    folder = Path(tempfile.mkdtemp(dir=one_slot.cgroup().parent, prefix="test-"))
    folder.chmod(0o755)
    yield folder

    def is_removed():
        with contextlib.suppress(OSError):
            folder.rmdir()
            return True

    wait_for(is_removed)


def inside(cgroup):
    return ["sh", "-c", 'echo 0 >"$0/tasks" && exec "$@"', cgroup]


def kill_whole(fleet, but=()):
    """All at once. Those spared stay stopped, and so cannot obey the supervisor's death."""
    fleet.expected_errors = ["process_ended"]  # PostgreSQL, until the old one has been reaped
    supervisor = fleet.read_json(".reflex/state.json")["supervisor"]
    os.kill(supervisor, signal.SIGSTOP)
    signal_all(descendants(supervisor), signal.SIGSTOP)
    pids = [pid for pid in [*descendants(supervisor), supervisor] if pid not in but]
    signal_all(pids, signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, pids)))


def kinds(lines):
    return sorted(line["kind"] for line in lines)


def segments():
    return [line.split()[1] for line in Path("/proc/sysvipc/shm").read_text().splitlines()]


@pytest.mark.long
def test_cleanup_removes_what_a_killed_fleet_left_and_nothing_else(cgroup, new_fleet):
    fleet, neighbour = (new_fleet(through=inside(cgroup)) for _ in range(2))
    hanging = neighbour.start_hanging()
    run = fleet.run(ECHO, [7])
    (cgroup / "reflex-worker-of-somebody").mkdir()
    assert fleet.lines("check-resources", status=0) == fleet.lines("cleanup", status=0) == []

    tree, stuck = fleet.cgroup(), fleet.pid("scheduler")
    sockets = Path(fleet.one("status")["broker"].removeprefix("ipc://")).parents[1]
    kill_whole(fleet, but=[stuck])
    left = fleet.lines("check-resources", status=1)
    assert kinds(left) == ["cgroup", "file", "folder", "process", "shared_memory"]
    assert fleet.lines("check-resources", status=1) == left
    [segment] = [line["name"] for line in left if line["kind"] == "shared_memory"]
    assert tree.exists() and sockets.exists() and is_alive(stuck) and segment in segments()

    assert fleet.lines("--cleanup", status=0) == [{**line, "removed": True} for line in left]
    assert not (tree.exists() or sockets.exists() or is_alive(stuck) or segment in segments())
    assert "Nothing is left" in fleet.command("check-resources").stdout
    (cgroup / "reflex-worker-of-somebody").rmdir()
    assert neighbour.one("result", hanging)["state"] == "running"
    assert fleet.one("result", run["id"])["output"] == 7


@pytest.mark.long
def test_a_fleet_and_its_worker_clean_up_as_they_start(cgroup, new_fleet):
    fleet = new_fleet(through=inside(cgroup))
    fleet.run(ECHO)
    tree, stuck = fleet.cgroup(), fleet.pid("broker")
    kill_whole(fleet, but=[stuck])
    fleet.command("up")
    assert not tree.exists() and not is_alive(stuck) and "leftover_removed" in fleet.log()
    fleet.command("down")
    fleet.command("check-resources")


def test_a_process_that_has_since_got_the_same_id_is_left_alone(new_fleet):
    fleet = new_fleet(slots=0)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        process = {"role": "broker", "pid": stranger.pid, "birth": "another boot/1"}
        fleet.write_file(".reflex/state.json", json.dumps({"processes": [process]}))
        assert "process" not in kinds(fleet.lines("cleanup", status=0))
        assert stranger.poll() is None


def copy_data(fleet, to, *options):
    """With PostgreSQL stopped meanwhile, so that the copy is of one instant."""
    server = fleet.pid("postgres")
    signal_all([server], signal.SIGSTOP)
    backends = descendants(server)
    signal_all(backends, signal.SIGSTOP)
    try:
        subprocess.run(["cp", "-a", *options, fleet.folder / ".reflex", to.folder], check=True)
    finally:
        signal_all([server, *backends], signal.SIGCONT)


@pytest.mark.long
def test_commands_on_a_copy_of_the_data_leave_the_original_alone(new_fleet):
    fleet = new_fleet(slots=1)
    run, processes = fleet.run(ECHO, [7]), fleet.one("status")["processes"]
    cleaned, started, linked = (new_fleet(slots=0) for _ in range(3))
    for copy, options in ((cleaned, []), (started, []), (linked, ["--link"])):
        copy_data(fleet, copy, *options)
        assert not copy.one("status", status=4)["up"] and not copy.one("down")["changed"]

    left = [line for line in cleaned.lines("check-resources") if line["kind"] != "cgroup"]
    assert sorted(Path(line["name"]).name for line in left) == ["postmaster.pid", "state.json"]
    cleaned.command("cleanup", status=None)
    assert "hard links" in linked.command("up", status=2).stderr
    started.command("up", "--slots", 1)
    assert started.one("result", run["id"]) == run
    started.command("down")
    assert fleet.one("status")["processes"] == processes
