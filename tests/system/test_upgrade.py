"""A daemon works only on the schema of its own release, and the `report` views outlast upgrades."""

import contextlib
import json
import re
import uuid

import pytest
from harness import BUILD, DEADLINE_S, ECHO, ROOT, events, query, wait_for
from hosts import Process
from psycopg2.extensions import make_dsn

OUTDATED = 78
NEXT_IS_APPLIED = "SELECT 1 FROM fleet.migration WHERE name LIKE '%9999_next.sql'"
ADD_NEWER = "INSERT INTO fleet.migration VALUES ('9999_later.sql')"


@pytest.fixture
def database(fleet):
    """Gives the address of an empty database, on the shared fleet's server."""
    name = f"upgrade_{uuid.uuid4().hex}"
    fleet.sql(f"CREATE DATABASE {name}")
    yield make_dsn(fleet.database_url(), dbname=name)
    fleet.sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def start_daemons(database, new_daemon, tmp_path_factory):
    """Starts a broker and a scheduler of this release."""

    def start():
        socket = f"ipc://{tmp_path_factory.mktemp('s')}/b"
        settings = {"REFLEX_DATABASE_URL": database, "REFLEX_CLIENT_ENDPOINT": socket}
        return [new_daemon(role, ["newer_schema"], **settings) for role in ("broker", "scheduler")]

    return start


def start_next_release(database, folder):
    program = BUILD / "tests/next_release/next-scheduler"
    return contextlib.closing(
        Process([program], folder / "next.log", [("REFLEX_DATABASE_URL", database)])
    )


def check_stopped(daemon, cause):
    assert daemon.process.wait(DEADLINE_S) == OUTDATED
    [error] = [entry for entry in events(daemon.log()) if entry["level"] == "error"]
    assert error["event"] == "newer_schema"
    assert cause in error["message"] and "install the newer release" in error["message"]


def test_a_migration_waits_until_the_older_daemons_have_stopped(database, start_daemons, tmp_path):
    broker, scheduler = start_daemons()
    broker.await_event("ready")
    scheduler.await_event("ready")
    wait_for(lambda: query(database, "SELECT 1 FROM fleet.broker"))
    waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"

    with contextlib.ExitStack() as stack:
        with broker.paused():
            newer = stack.enter_context(start_next_release(database, tmp_path))
            check_stopped(scheduler, "is migrating")
            assert query(database, waiting) and not query(database, NEXT_IS_APPLIED)
            assert re.search("older_daemons.*reflex-broker", newer.log())
        check_stopped(broker, "is migrating")
        wait_for(lambda: '"ready"' in newer.log())
        assert query(database, NEXT_IS_APPLIED)

        for daemon in start_daemons():
            check_stopped(daemon, "9999_next.sql")
            assert '"ready"' not in daemon.log()
        assert newer.process.poll() is None


def test_a_daemon_that_was_cut_off_during_a_migration_writes_nothing(database, start_daemons):
    daemons = start_daemons()
    for daemon in daemons:
        daemon.await_event("ready")
    last_beat = "SELECT max(seen_at) FROM fleet.broker"
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    others += " AND backend_type = 'client backend'"
    with daemons[0].paused(), daemons[1].paused():
        wait_for(lambda: not query(database, f"SELECT pg_terminate_backend(pid) {others}"))
        query(database, ADD_NEWER)
        before = query(database, last_beat)
    for daemon in daemons:
        check_stopped(daemon, "9999_later.sql")
    assert query(database, last_beat) == before


@pytest.mark.long
def test_a_local_fleet_stops_and_its_next_start_says_why(database, new_fleet, tmp_path):
    fleet = new_fleet(slots=1, REFLEX_DATABASE_URL=database)
    fleet.expected_errors = ("newer_schema", "process_ended")
    assert fleet.output(ECHO, [1]) == 1
    with start_next_release(database, tmp_path):
        wait_for(lambda: "the fleet has stopped" in fleet.log())
        wait_for(lambda: query(database, NEXT_IS_APPLIED))
    refusals = [each["program"] for each in events(fleet.log()) if each["event"] == "newer_schema"]
    assert refusals and len(refusals) == len(set(refusals)), "a daemon was started again"

    said = fleet.command("up", "--slots", 1, status=4).stderr
    assert "9999_next.sql" in said and "install the newer release" in said


def test_systemd_does_not_restart_an_outdated_daemon():
    unit = (ROOT / "deploy/systemd/common.conf").read_text()
    assert f"RestartPreventExitStatus={OUTDATED}" in unit.splitlines()


def test_the_report_views_keep_the_columns_of_every_release(fleet):
    released = {
        (view, column)
        for path in ROOT.glob("tests/releases/*/views.jsonl")
        for view, row in map(json.loads, path.read_text().splitlines())
        for column in row
    }
    present = fleet.sql(
        "SELECT table_name, column_name FROM information_schema.columns"
        " WHERE table_schema = 'report'"
    )
    assert released and released - set(present) == set()
