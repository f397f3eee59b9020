"""reflex backup, and reflex up --restore."""

import contextlib
import os
import signal
import sqlite3
import subprocess
import sys
import tarfile
from pathlib import Path

import psycopg2
import pytest
from harness import ECHO, Fleet, descendants, wait_for

# Each row has a page or so, to give a copy without locks the time to be torn.
NOTE = """
    from reflex_sandbox import memory
    def run(n=None, mode=None):
        db = memory()
        if mode:
            db.execute(f"PRAGMA journal_mode = {mode}")
            db.execute("CREATE TABLE notes (n, padding)")
        elif n is not None:
            db.execute("INSERT INTO notes VALUES (?, randomblob(4000))", [n])
        else:
            [[check]] = db.execute("PRAGMA integrity_check")
            return [check, [n for [n] in db.execute("SELECT n FROM notes ORDER BY n")]]
"""


def unpack_memory(backup, folder):
    subprocess.run(["tar", "-xf", backup, "-C", folder], check=True)
    return contextlib.closing(sqlite3.connect(folder / "production/main_memory.sqlite"))


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
@pytest.mark.long
def test_a_backup_of_a_busy_fleet_has_the_memory_of_its_runs(new_fleet, tmp_path, mode):
    fleet, backup = new_fleet(), tmp_path / "fleet.tar"
    name = fleet.verified(NOTE)
    fleet.command("run", name, "--input", f'{{"mode": "{mode}"}}')
    inputs = fleet.write_inputs([n] for n in range(4000))
    ids = fleet.command("run", name, "--inputs", inputs, "--no-wait").stdout.split()
    fleet.command("result", "--wait", ids[10])
    made = fleet.one("backup", backup, status=0)
    assert made == {"path": str(backup), "bytes": backup.stat().st_size, "main_memory": True}
    assert backup.stat().st_mode & 0o777 == 0o600 and os.listdir(tmp_path) == ["fleet.tar"]
    fleet.command("down")

    restored = new_fleet(slots=0)
    restored.command("up", "--slots", 1, "--restore", backup)
    restored.command("cancel", *ids)
    wait_for(lambda: restored.value("SELECT count(*) FROM report.queue") == 0)
    check, notes = restored.one("run", name, status=0)["output"]
    runs = restored.sql("SELECT id, outcome, attempts FROM report.runs WHERE id >= %s", ids[0])
    place = {int(id): n for n, id in enumerate(ids)}
    done = {place[id] for id, outcome, _ in runs if id in place and outcome == "ok"}
    started = {place[id] for id, _, attempts in runs if id in place and attempts > 0}
    assert check == "ok" and len(notes) == len(set(notes))
    assert 10 in done and done <= set(notes) <= started and len(started) < len(ids)


@pytest.mark.long
def test_a_write_that_was_killed_is_not_in_the_backup(new_fleet, tmp_path):
    """The memory is where the fleet was told to keep it, which the command is not told."""
    fleet, folder = new_fleet(slots=0), tmp_path / "elsewhere"
    fleet.command("up", "--slots", 1, env={"REFLEX_PRODUCTION_DIR": str(folder)})
    script = """if True:
        import os, sqlite3
        db = sqlite3.connect("main_memory.sqlite")
        db.executescript("CREATE TABLE t AS SELECT 'kept' AS x; PRAGMA cache_size = 1")
        db.execute("UPDATE t SET x = 'half done'")
        db.executemany("INSERT INTO t VALUES (zeroblob(4000))", [()] * 100)
        os._exit(0)
    """
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
    backup = tmp_path / "fleet.tar"
    fleet.command("backup", backup)
    with unpack_memory(backup, tmp_path) as memory:
        assert memory.execute("SELECT x FROM t").fetchall() == [("kept",)]

    other = new_fleet(slots=0)
    mine = other.write_file(".reflex/production/main_memory.sqlite", "mine")
    assert "aside" in other.command("up", "--restore", backup, status=2).stderr
    assert mine.read_text() == "mine"
    mine.unlink()
    with tarfile.open(backup) as whole:
        dump = whole.getmember("reflex.dump")
    for size in (dump.offset, dump.offset_data + dump.size // 2):
        cut = other.write_file("cut.tar", backup.read_bytes()[:size])
        assert "cannot restore" in other.command("up", "--restore", cut, status=2).stderr
    assert [path.name for path in (other.folder / ".reflex").rglob("*")] == ["production"]

    (folder / "main_memory.sqlite").unlink()
    (folder / "main_memory.sqlite").symlink_to(backup)
    assert "regular file" in fleet.command("backup", backup, status=2).stderr


def test_an_interrupted_backup_leaves_the_one_before_and_shows_no_password(new_fleet, tmp_path):
    fleet, backup = new_fleet(slots=1), tmp_path / "fleet.tar"
    fleet.run(ECHO)
    url = fleet.database_url().replace("@/", ":hunter2@/")
    apart = Fleet(tmp_path, REFLEX_DATABASE_URL=url)
    assert not apart.one("backup", backup, status=0)["main_memory"]
    before = backup.read_bytes()

    waits = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'fleet.pin'::regclass"
    with contextlib.closing(psycopg2.connect(url)) as stall:
        stall.cursor().execute("LOCK fleet.pin")
        with apart.start("backup", backup) as stalled:
            try:
                wait_for(lambda: fleet.value(waits))
                [dump] = descendants(stalled.pid)
                assert "hunter2" not in Path(f"/proc/{dump}/cmdline").read_text()
            finally:
                stalled.send_signal(signal.SIGINT)
    assert os.listdir(tmp_path) == ["fleet.tar"] and backup.read_bytes() == before


@pytest.mark.parametrize(
    "settings, words",
    [({}, "there is no fleet"), ({"REFLEX_BROKER": "ipc:///nonexistent"}, "REFLEX_DATABASE_URL")],
)
def test_no_backup_is_made_of_a_fleet_that_is_not_here(tmp_path, settings, words):
    assert words in Fleet(tmp_path, **settings).command("backup", "fleet.tar", status=2).stderr
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("path, words", [(".", "regular file"), ("no/such", "cannot write")])
def test_a_backup_needs_a_place(fleet, path, words):
    assert words in fleet.command("backup", path, status=2).stderr
