"""reflex up, down, status and doctor."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ECHO, Fleet, install, is_alive, wait_for

NOBODY = 65534
NAMELESS = 54321
IS_ROOT = os.geteuid() == 0


@pytest.mark.long
def test_up_status_down_and_the_data_stays(new_fleet):
    fleet = new_fleet(slots=None)
    assert fleet.one("status", status=4)["processes"] == []
    assert fleet.lines("doctor", status=0) and not fleet.one("down")["changed"]
    astray = fleet.command("list", env={"REFLEX_TOKEN": "rfx_0"}, status=2)
    assert "has no fleet" in astray.stderr and "REFLEX_BROKER" in astray.stderr
    assert not (fleet.folder / ".reflex").exists()

    status = fleet.one("up", "--slots", 3)
    assert [each["role"] for each in status["processes"]] == [
        "postgres",
        "broker",
        "scheduler",
        "gateway",
        "worker",
    ]
    assert (
        status["workers"][0]["slots"] == 3 and fleet.one("up")["processes"] == status["processes"]
    )
    assert "already up, and keeps the settings" in fleet.command("up").stderr
    assert fleet.sql("SHOW fsync") == [("on",)] and fleet.sql("SHOW listen_addresses") == [("",)]
    run = fleet.run(ECHO, [1])

    assert fleet.one("down")["changed"]
    assert not any(is_alive(each["pid"]) for each in status["processes"])
    assert not Path(status["broker"].removeprefix("ipc://")).parent.parent.exists()
    assert fleet.one("result", run["id"]) == run


@pytest.mark.long
def test_commands_that_start_together_share_one_fleet(new_fleet):
    fleet = new_fleet(slots=None)
    name = fleet.write(ECHO)
    commands = [fleet.start("sandbox", "run", name, "--json") for _ in range(4)]
    scores = [json.loads(each.communicate(timeout=90)[0])["trust"]["score"] for each in commands]
    assert sorted(scores) == [10, 20, 30, 40]


@pytest.mark.long
def test_a_deep_folder_with_an_odd_name(new_fleet, tmp_path):
    folder = tmp_path / ('it\'s "deep", é $HOME ' * 8) / ("x" * 150)
    folder.mkdir(parents=True)
    assert new_fleet(folder=folder).output(ECHO, [1]) == 1


@pytest.mark.long
def test_the_fleet_goes_with_its_supervisor_and_a_waiting_command_brings_it_back(new_fleet):
    fleet = new_fleet()
    fleet.expected_errors = ["process_ended"]
    run = fleet.start_hanging()
    processes = fleet.one("status")["processes"]
    waiting = fleet.start("logs", run, "--follow")
    assert waiting.stdout.readline() == "started\n"
    os.kill(json.loads((fleet.folder / ".reflex/state.json").read_text())["supervisor"], 9)
    wait_for(lambda: not any(is_alive(each["pid"]) for each in processes))
    assert waiting.stdout.readline() == "started\n"
    assert fleet.one("cancel", run)["cancelled"]
    assert "starting the fleet again" in waiting.communicate(timeout=60)[1]


def test_an_existing_server_and_another_fleets_broker(new_fleet, tmp_path):
    host = new_fleet()
    subprocess.run(
        ["psql", "-qc", "CREATE DATABASE guest", host.one("status")["database_url"]], check=True
    )
    url = host.one("status")["database_url"].replace("@/postgres", ":hunter2@/guest")
    guest = new_fleet(REFLEX_DATABASE_URL=url)
    assert "postgres" not in [each["role"] for each in guest.one("status")["processes"]]

    client = Fleet(tmp_path, REFLEX_BROKER=guest.one("status")["broker"])
    assert client.output(ECHO, [1]) == 1 and not (tmp_path / ".reflex").exists()
    assert [each.value("SELECT count(*) FROM report.runs") for each in (host, guest)] == [0, 1]
    assert "hunter2" not in guest.log() + guest.command("status").stdout


@pytest.mark.parametrize(
    "settings, status, words",
    [
        ({"REFLEX_BROKER": "ipc:///nonexistent/broker", "REFLEX_PATIENCE_S": 1}, 4, "cannot reach"),
        ({"REFLEX_BROKER": "nowhere"}, 2, "ipc://"),
        ({"REFLEX_LEASE_MS": "soon"}, 2, "REFLEX_LEASE_MS must be a whole number"),
        ({"REFLEX_DATABASE_URL": "hunter2"}, 4, "a PostgreSQL URL"),
        ({"REFLEX_DATABASE_URL": "postgresql:///x?host=/nonexistent"}, 4, "/nonexistent"),
        ({"REFLEX_CGROUP": "maybe"}, 4, "auto, delegated or off"),
        ({"REFLEX_POSTGRES_BIN": "/nonexistent"}, 2, "no initdb"),
    ],
)
@pytest.mark.long
def test_a_bad_setting_is_named_and_leaves_nothing_running(tmp_path, settings, status, words):
    said = Fleet(tmp_path, **settings).command("list", status=status).stderr
    assert words in said and "hunter2" not in said
    assert Fleet(tmp_path).one("status", status=4)["processes"] == []


@pytest.fixture
def open_folder():
    """Unlike pytest's own, one that another user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.mark.long
def test_a_moved_installation_works_for_an_ordinary_user(open_folder, new_fleet):
    install(open_folder / "first")
    (open_folder / "first").rename(open_folder / "moved")
    home = open_folder / "home"
    home.mkdir()
    if IS_ROOT:
        shutil.chown(home, NAMELESS, NAMELESS)
    fleet = new_fleet(
        folder=home, program=open_folder / "moved/bin/reflex", user=NAMELESS if IS_ROOT else None
    )
    fleet.command("init")
    assert fleet.run_named("summarize_invoice", [[1, 2]])["output"]["total"] == 3
    assert fleet.promote("summarize_invoice")["state"] == "promoted"
    assert fleet.run('limits = {"memory_mb": 64}\nkeep = b"x" * (1 << 30)')["outcome"] == "memory"
    assert fleet.run("import os\nos.system('true')")["outcome"] == "violation"
    [memory] = [line for line in fleet.lines("doctor", status=0) if line["check"] == "memory"]
    assert ("sampling" in fleet.one("status")["workers"][0]["isolation"]) == bool(memory["fix"])

    # Only root's fleet acts as the owner of a path, so this one names the fix.
    (open_folder / "closed").mkdir(mode=0)
    fleet.command("project", "add", "shop")
    fleet.command("project", "set", "shop", f"url={open_folder}/closed/shop.git")
    fleet.command("ci", "--project", "shop", "--tip", "--no-wait")
    wait_for(lambda: "chown -R" in (fleet.one("queue")["trouble"] or ""))


@pytest.mark.skipif(not IS_ROOT, reason="only root can act as another user")
def test_other_users_cannot_reach_the_sockets(fleet):
    private = Path(fleet.one("status")["broker"].removeprefix("ipc://")).parent
    worker = Path(f"/proc/{fleet.pid('worker')}/status").read_text().split("Uid:")[1].split()[0]

    def reaches(user, path):
        script = (
            "import socket, sys; sys.exit(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]))"
        )
        command = ["/usr/bin/python3", "-c", script, path]
        return (
            subprocess.run(command, user=user, group=user, extra_groups=[], cwd="/").returncode == 0
        )

    paths = [private / "broker", private / ".s.PGSQL.5432", private.parent / "workers/broker"]
    assert [reaches(0, path) for path in paths] == [True, True, True]
    assert [reaches(NOBODY, path) for path in paths] == [False, False, False]
    assert [reaches(int(worker), path) for path in paths] == [False, False, True]


def test_without_namespaces_the_worker_refuses_to_start():
    script = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$0" doctor --json'
    confine = ["unshare", "--user", "--map-user=1000", "--map-group=1000", "--keep-caps"]
    done = subprocess.run(
        [*confine, "sh", "-c", script, BUILD / "bin/reflex"],
        capture_output=True,
        env={"PATH": "/usr/bin:/bin", "REFLEX_CGROUP": "off"},
    )
    first = json.loads(done.stdout.splitlines()[0])
    assert (done.returncode, first["state"]) == (1, "failed")
    assert "cannot create namespaces" in first["detail"] and "max_user_namespaces" in first["fix"]


@pytest.mark.long
def test_doctor_reports_the_running_fleets_memory_limit(new_fleet):
    fleet = new_fleet(slots=None)
    fleet.command("up", env={"REFLEX_CGROUP": "off"})
    [memory] = [line for line in fleet.lines("doctor") if line["check"] == "memory"]
    assert memory["state"] == "warning" and "REFLEX_CGROUP=delegated" in memory["fix"]
