"""Fills a fleet with one of everything, and saves what test_releases.py opens in later releases."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import ECHO, TAGS, Fleet, tcp_address, wait_for
from hosts import POSTGRES
from releases import LARGE, read_migrations, read_views
from repositories import BUG, CALCULATOR, HARMLESS, Repository
from stand_in import Model, draft

KEEPS_A_FILE = """
    def run(text):
        print("é")
        open("kept.txt", "w").write(text)
        return text
"""
SLOW = """
    import time
    print("started")
    time.sleep(2)
"""


def add_runs(fleet):
    large = fleet.run_named(fleet.write(KEEPS_A_FILE, "keeper"), [LARGE])["id"]
    failing = fleet.write("raise ValueError('no')", "failing")
    for _ in range(3):
        fleet.run_named(failing)
    keyed = fleet.run_named("keeper", ["once"], "--key", "kept")["id"]
    [queued] = fleet.submit("keeper", [["later"]], "--on", "later")
    return {"large": large, "keyed": keyed, "queued": queued}


def add_promotions(fleet):
    fleet.command("init")
    run = fleet.one("sandbox", "run", "summarize_invoice", "--env", "prod", status=0)
    fleet.command("regression", "add", run["id"])
    fleet.promote("summarize_invoice", status=0)
    fleet.verified(ECHO, "restricted", "restricted")
    fleet.promote(fleet.candidate(ECHO, "def test_it(): assert False", "untested"), status=1)
    dangerous = TAGS.replace('"dangerous": False', '"dangerous": True')
    waiting = fleet.promote(fleet.candidate(ECHO, name="waiting", tags=dangerous), status=3)
    run = fleet.one("run", "restricted", "--input", "[7]", status=3)
    return {"waiting_promotion": waiting["id"], "waiting_run": run["id"]}


def add_patches(fleet, repository):
    repository.bot = "mender"
    fleet.command("thresholds", "load")
    repository.set(roi_drop=-0.5)
    repository.submit(HARMLESS, "accepted", "--strategy", "comment")
    repository.submit(BUG, "rejected", "--strategy", "flip", "--prompt", "make it faster")
    fleet.command("bot", "report", "mender", "--roi", 1)
    repository.ci("--", "pytest", "-q")
    waiting = repository.submit({"conftest.py": ""}, "awaiting_approval")
    return {"waiting_patch": waiting["id"]}


def add_residents(fleet):
    box = fleet.one("box", "create")["sandbox_id"]
    fleet.command("box", "code", box, "print(1)")
    wait_for(lambda: fleet.sql("TABLE report.resident_samples"))
    fleet.command("box", "kill", box)
    counter = f"{TAGS}def init(): return 5\ndef get(state): return state"
    fleet.write_file("counter/counter.py", counter)
    fleet.command("service", "start", "counter", "counter")
    fleet.command("service", "stop", "counter")


def add_a_build(fleet, model):
    model.say(draft("double_number", "2 * n", "run(2) == 4"))
    fleet.command("build", "Double a number")


def add_unfinished(fleet, repository):
    """With the scheduler stopped: flows whose first jobs have reported, and a run on a worker."""
    promotion = fleet.one("promote", fleet.candidate(ECHO, name="halfway"), "--no-wait")
    repository.bot = "halfway"
    patch = fleet.one(*repository.arguments(HARMLESS), "--no-wait")
    wait_for(lambda: fleet.value("SELECT count(*) FROM report.queue") == 2)  # those that wait
    [run] = fleet.submit(fleet.write(SLOW, "slow"))
    fleet.wait_for_log(run)
    return {"running_promotion": promotion["id"], "running_patch": patch["id"], "leased": run}


def fill(fleet, model, repository):
    """Returns what the test must know of it."""
    add_a_build(fleet, model)
    known = add_runs(fleet) | add_promotions(fleet) | add_patches(fleet, repository)
    add_residents(fleet)
    known["token"] = fleet.add_token("kept", "operator")["REFLEX_TOKEN"]
    known["worker_key"] = fleet.one("worker", "enroll", "kept")["key"]
    known["migrations"] = read_migrations()
    wait_for(lambda: not fleet.one("status")["running"])
    return known


def save(fleet, known, repository):
    views = read_views(fleet)  # before the work that will go on
    assert all(views.values()), [view for view, rows in views.items() if not rows]
    folder = Path(__file__).parent / fleet.command("--version").stdout.split()[1]
    os.kill(fleet.pid("scheduler"), signal.SIGSTOP)
    try:
        known |= add_unfinished(fleet, repository)
        folder.mkdir()  # a release is never made again
        dump = ["-Fc", "-n", "fleet", "-n", "report", "-f", folder / "reflex.dump"]
        subprocess.run([POSTGRES / "pg_dump", *dump, fleet.database_url()], check=True)
    finally:
        os.kill(fleet.pid("scheduler"), signal.SIGCONT)
    (folder / "known.json").write_text(json.dumps(known, indent=1) + "\n")
    lines = [json.dumps([view, row]) for view, rows in views.items() for row in rows]
    (folder / "views.jsonl").write_text("\n".join(lines) + "\n")


def main():
    with tempfile.TemporaryDirectory() as top, tempfile.TemporaryDirectory() as tree:
        Path(top).chmod(0o711)
        with contextlib.closing(Model()) as model:
            settings = {**model.settings, "REFLEX_LISTEN": tcp_address(), "REFLEX_SAMPLE_MS": 500}
            with contextlib.closing(Fleet(Path(top), **settings)) as fleet:
                fleet.command("up", "--slots", 2)
                repository = Repository(fleet, Path(tree), CALCULATOR, {})
                save(fleet, fill(fleet, model, repository), repository)


if __name__ == "__main__":
    main()
