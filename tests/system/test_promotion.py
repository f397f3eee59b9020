"""What a promotion leaves behind, and what it is bound to."""

import os
import re
import shutil
import subprocess

import pytest
from harness import BUILD, ECHO, ROOT, TAGS, wait_for

DANGEROUS = TAGS.replace('s": False', 's": True')
PROMOTED = b'status = {"sandbox": False, "verified": True, "dangerous": False}\n'
FORCE = ("--force", "--reason", "for a test")


def returning(value):
    return f"classification = 'trusted'\ndef run(): return {value}\n"


def test_success(fleet):
    name = fleet.candidate('"""Says one.\n\nMore."""\n' + TAGS + returning(1), tags="")
    first = fleet.run_named(name)
    promotion = fleet.promote(name, status=0)
    shown = fleet.one("show", name)
    assert (shown["version"], shown["state"], shown["trust"]) == ("1.0.0", "verified", 25)
    assert not (fleet.folder / f"reflexes/sandbox/{name}.py").exists()
    entry = fleet.read_json("reflexes/changelog.json")[-1]
    assert entry.pop("promoted_on") and entry.pop("model_summary") is None
    assert entry == {"reflex": name, "version": "1.0.0", "summary": "Says one.", "author": "owner"}
    assert fleet.read_json("reflexes/trust_scores.json")[name] == 25

    # The rewritten file and the first label are that same version, and its past stays as it was.
    assert {fleet.run_named(word)["version"] for word in (name, f"{name}@v0.1.0")} == {"1.0.0"}
    assert fleet.one("result", first["id"])["version"] == "0.1.0"
    assert fleet.promote(name, status=0)["id"] == promotion["id"]
    assert (
        fleet.one("show", name)["versions"] == ["1.0.0"] and fleet.one("show", name)["trust"] == 45
    )


@pytest.mark.parametrize(
    "before, after",
    [
        (
            b"\xef\xbb\xbfa = '\xc3\xa9'; status = {'sandbox':True,\r\n"
            b" 'dangerous':False,'verified':  False} # \xc3\xa9\r\nb = 1",
            b"\xef\xbb\xbfa = '\xc3\xa9'; status = {'sandbox':False,\r\n"
            b" 'dangerous':False,'verified':  True} # \xc3\xa9\r\nversion = \"1.0.0\"\r\nb = 1",
        ),
        (
            b"# coding: latin-1\na = '\xe9'; " + TAGS.strip().encode(),
            b"# coding: latin-1\na = '\xe9'; " + PROMOTED + b'version = "1.0.0"',
        ),
        (
            b"version = 'v0.3.1'\n" + TAGS.encode(),
            b"version = 'v0.3.1'\n" + PROMOTED,
        ),
        (
            b"version = len('x')\n" + TAGS.encode(),
            b"version = len('x')\n" + PROMOTED,
        ),
        (b"# \xe9\n" + TAGS.encode(), b"# \xe9\n" + PROMOTED + b'version = "1.0.0"\n'),
        (TAGS.encode()[:-1] + b" \\\n\n", PROMOTED[:-1] + b" \\\n\n"),
    ],
    ids=[
        "CRLF and a byte-order mark",
        "Latin-1",
        "a declared version",
        "version as a variable",
        "a stray byte",
        "a continued line",
    ],
)
def test_nothing_else_is_reformatted(fleet, before, after):
    name = fleet.write("")
    fleet.write_file(f"reflexes/sandbox/{name}.py", before).chmod(0o750)
    fleet.promote(name, *FORCE, status=0)
    assert (fleet.folder / f"reflexes/verified/{name}.py").read_bytes() == after
    assert (fleet.folder / f"reflexes/verified/{name}.py").stat().st_mode & 0o777 == 0o750


def test_a_summary_is_given_or_written_from_the_structure(fleet):
    source = "import json\ndef helper(): pass\ndef run(a, b) -> int: pass"
    outline = "Takes a, b and returns int; defines helper; imports json."
    assert fleet.promote(fleet.candidate(source), *FORCE)["summary"] == outline
    assert fleet.promote(fleet.candidate(source), *FORCE, "--summary", "It's")["summary"] == "It's"


def test_versions_edit_and_rollback(fleet):
    name = fleet.verified(returning(1))
    verified, draft = (
        fleet.folder / f"reflexes/{place}/{name}.py" for place in ("verified", "sandbox")
    )
    first = verified.read_text()
    assert "no earlier" in fleet.command("rollback", name, status=2).stderr
    fleet.command("edit", name)
    draft.write_text(draft.read_text().replace("return 1", "return 2"))
    assert "a draft already" in fleet.command("edit", name, status=2).stderr
    assert (fleet.run_named(name)["output"], fleet.one("run", name)["output"]) == (2, 1)
    assert fleet.promote(name, *FORCE)["version"] == "1.1.0"

    # A change to the verified file itself is a draft too, though it says that it is 1.1.0.
    verified.write_text(verified.read_text().replace("return 2", "return 3"))
    assert (fleet.run_named(name)["version"], fleet.one("run", name)["output"]) == ("1.1.0+2", 2)
    assert "return 3" in draft.read_text() and "return 2" in verified.read_text()
    assert fleet.promote(name, *FORCE)["version"] == "1.2.0" and '"1.2.0"' in verified.read_text()

    assert [fleet.one("rollback", name)["version"] for _ in range(2)] == ["1.1.0", "1.0.0"]
    assert verified.read_text() == first and fleet.one("run", name)["output"] == 1
    assert "rollback" in fleet.command("promote", f"{name}@1.2.0", status=2).stderr
    assert fleet.one("rollback", name, "v1.2.0")["serving"] == "1.2.0"

    history = fleet.folder / "reflex_sandbox/history" / name
    diff = fleet.command("sandbox", "diff", name, "v1.0.0", "1.1.0").stdout
    patch = ["patch", "-s", "-o", "-", history / "1.0.0.py"]
    assert (
        subprocess.check_output(patch, input=diff, text=True) == (history / "1.1.0.py").read_text()
    )


def test_a_verified_version_in_quarantine(fleet):
    name = fleet.verified(returning(1))
    fleet.command("quarantine", name)
    assert (fleet.folder / f"reflexes/sandbox/quarantine/{name}.py").exists()
    assert "rollback" in fleet.one("run", name, status=2)["error"]["message"]
    assert fleet.one("release", name)["state"] == "verified"
    assert [path.parent.name for path in fleet.folder.glob(f"reflexes/**/{name}.py")] == [
        "verified"
    ]


def test_mending_a_version_that_was_quarantined_while_it_served(fleet):
    name = fleet.verified(returning(1))
    fleet.verified(returning(2), name)
    for command in ("quarantine", "edit", "rollback"):
        fleet.command(command, name)
    assert fleet.one("release", name)["version"] == "1.1.0"
    files = {
        path.parent.name: path.read_text() for path in fleet.folder.glob(f"reflexes/**/{name}.*")
    }
    assert files.keys() == {"sandbox", "verified"} and "return 2" in files["sandbox"]
    assert "no reflex named" in fleet.command("run", "never_heard_of", status=2).stderr


def test_a_released_file_does_not_come_back_as_a_draft(fleet):
    name = fleet.candidate(returning(1))
    fleet.run_named(name)
    fleet.command("quarantine", name)
    fleet.run_named(fleet.candidate(returning(2), name=name))
    assert fleet.one("release", name)["version"] == "0.1.0"
    [left] = fleet.folder.glob(f"reflexes/**/{name}.*")
    assert "return 2" in left.read_text()


def test_the_judged_bytes_are_what_is_promoted(fleet):
    name = fleet.candidate(returning(1), tags=DANGEROUS)
    waiting = fleet.promote(name, status=3)
    assert fleet.promote(name, status=3)["id"] == waiting["id"]
    [listed] = [each for each in fleet.lines("approvals", status=0) if each["id"] == waiting["id"]]
    assert (
        "+def run(): return 1" in listed["diff"]
        and "test_it: passed" in fleet.command("approvals").stdout
    )

    fleet.candidate(returning(2), name=name)
    approved = fleet.one("approve", waiting["id"], "--reason", "read it", status=0)
    assert approved["digest"] == waiting["digest"] and fleet.one("run", name)["output"] == 1
    assert "return 2" in (fleet.folder / f"reflexes/sandbox/{name}.py").read_text()
    assert "waits for nobody" in fleet.command("approve", waiting["id"], status=2).stderr

    [row] = fleet.sql(
        "SELECT requested_by, decided_by, reason, forced, source_sha256, terms, stages"
        " FROM report.promotions WHERE id = %s",
        waiting["id"],
    )
    assert row[:5] == ("owner", "owner", "read it", False, fleet.one("show", name)["source_sha256"])
    assert row[5].keys() == {*"source tests environment runtime class grants scrutiny".split()}
    assert row[6][0]["evidence"]["tests"] == [{"name": "test_it", "outcome": "passed"}]


@pytest.mark.parametrize(
    "event", ["quarantined", "superseded", "asked for again", "allowed", "pinned", "revoked"]
)
def test_a_request_becomes_void(fleet, event):
    name = fleet.candidate("ALLOW_EXTERNAL = True\n" + returning(1))
    waiting = fleet.promote(name, env=fleet.add_token(name, "operator"), status=3)
    if event == "pinned":
        fleet.command("regression", "add", fleet.run_named(name)["id"])
    elif event == "revoked":
        fleet.command("token", "revoke", name)
    elif event == "quarantined":
        fleet.command("quarantine", name)
        fleet.command("release", name)
    elif event == "superseded":
        fleet.run_named(fleet.candidate(returning(2), name=name))
    elif event == "allowed":
        fleet.command("allow", name)
    else:
        fleet.write_file(f"tests/reflex/{name}_tests.py", "def test_other(): pass")
        assert fleet.promote(name, status=3)["digest"] != waiting["digest"]
    assert waiting["id"] not in [each["id"] for each in fleet.lines("approvals", status=0)]
    void = fleet.one("approve", waiting["id"], status=1)
    assert event in void["stages"][-1]["detail"] and void["decided_by"] is None
    assert fleet.one("show", name)["serving"] is None


def test_force_is_on_the_record(fleet):
    name = fleet.candidate(ECHO, "def test_it(): assert False")
    assert "--reason" in fleet.command("promote", name, "--force", status=2).stderr
    assert "edge_cases" in fleet.command("promote", name, *FORCE, "--skip", "edge", status=2).stderr
    forced = fleet.promote(name, *FORCE, "--skip", "tests", status=0)
    assert forced["forced"] and forced["tests"]["detail"] == "forced by owner: for a test"
    assert forced["security"]["verdict"] == "passed"
    query = "SELECT actor, action FROM report.audit WHERE subject_id = %s ORDER BY id"
    assert fleet.sql(query, forced["id"]) == [("owner", "force"), (None, "promoted")]


def test_sync_rebuilds_every_derived_file(new_fleet):
    fleet = new_fleet()
    name, bad = fleet.verified(ECHO), fleet.write("def run(): 1 / 0")
    last = fleet.results(fleet.submit(name, [[n] for n in range(1005)]))[-1]
    fleet.results(fleet.submit(bad, [[]] * 3))
    fleet.command("sync")
    patterns = ("reflexes/**/*.json", "reflexes/verified/*", "reflex_sandbox/**/*.*")
    files = {path: path.read_bytes() for each in patterns for path in fleet.folder.glob(each)}
    for path in files:
        path.unlink()
    assert fleet.one("sync") == {"reflexes": 2}
    assert len(files) == 14 and {path: path.read_bytes() for path in files} == files
    log = fleet.read_json("reflexes/sandbox/logs/reflex_run_log.json")
    assert len(log) == 1000 and log[-4]["id"] == last["id"]
    assert fleet.read_json(f"reflex_sandbox/performance/{name}.json")["runs"] == 1005


@pytest.mark.long
def test_a_new_fleet_keeps_what_the_workspace_knew(new_fleet):
    fleet = new_fleet()
    name = fleet.verified(ECHO)
    history = f"reflex_sandbox/history/{name}"
    paths = ("reflexes/changelog.json", f"{history}/0.1.0.py", f"{history}/versions.json")
    before = [(fleet.folder / path).read_text() for path in paths]
    fleet.command("down")
    shutil.rmtree(fleet.folder / ".reflex")
    fleet.run_named(fleet.candidate(ECHO, name=name))
    fleet.command("sync")
    assert [(fleet.folder / f"{path}.1").read_text() for path in paths] == before


def test_runs_go_on_while_the_serving_version_changes(fleet):
    name = fleet.verified(returning(1))
    fleet.verified(returning(2), name)
    with fleet.peer() as switcher, fleet.peer() as runner:
        ids = []
        for turn in range(100):
            switcher.send("reflex.rollback", name=name, version=f"1.{turn % 2}.0")
            reply = runner.ask("run.submit", programs=[{"name": name}], runs=[{}], verified=True)
            ids += reply["ok"]["ids"]
            switcher.socket.recv()
    assert {run["output"] for run in fleet.results(ids)} == {1, 2}


def test_a_rehearsals_key_does_not_stand_for_the_real_run(fleet):
    name = fleet.verified(ECHO)
    rehearsal = fleet.run_named(name, None, "--key", name)["id"]
    assert fleet.one("run", name, "--key", name)["id"] > rehearsal


def assert_promoted_once(fleet, names):
    for view, condition in (
        ("changelog", "true"),
        ("trust_events", "delta = 15"),
        ("promotions", "true"),
    ):
        rows = fleet.sql(f"SELECT reflex FROM report.{view} WHERE {condition}")
        assert sorted(name for [name] in rows) == sorted(names)
    assert fleet.sql("SELECT DISTINCT trust, state FROM report.reflexes") == [(15, "verified")]
    assert fleet.value("SELECT count(*) FROM fleet.task WHERE purpose = 'scan'") == len(names)


@pytest.mark.long
def test_a_scheduler_that_is_killed_at_every_stage(new_fleet):
    """A trigger holds each stage's transaction open, with its verdict written, for the kill."""
    fleet = new_fleet()
    name = fleet.candidate(ECHO, tags=DANGEROUS)
    fleet.command("regression", "add", fleet.run_named(name)["id"])
    end = (ROOT / "lib/rules/promotion/stages.def").read_text().count("\nSTAGE(")
    fleet.sql(
        f"""
        CREATE TABLE public.gate AS SELECT 0 AS open_below;
        CREATE FUNCTION public.hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            WHILE (SELECT open_below FROM public.gate)
                  <= coalesce((to_jsonb(NEW) -> 'place')::int, {end})
            LOOP PERFORM pg_sleep(0.002); END LOOP;
            RETURN NEW;
        END $$;
        CREATE TRIGGER hold AFTER INSERT ON fleet.verdict
            FOR EACH ROW EXECUTE FUNCTION public.hold();
        CREATE TRIGGER hold AFTER INSERT ON fleet.trust_event
            FOR EACH ROW EXECUTE FUNCTION public.hold();
        """
    )
    held = "SELECT min(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    promotion = fleet.one("promote", name, "--no-wait", status=0)["id"]
    # The stages from `static` on share one transaction, so their first and last stand for them all.
    places = [0, 1, 2, 3, 4, 5, end - 1, end, end + 1]
    for place, following in zip(places, places[1:]):
        if place == end:
            fleet.promote(name, status=3)
            approving = fleet.start("approve", promotion)
        backend = wait_for(lambda: fleet.value(held))
        fleet.kill("scheduler" if place < end else "broker")  # A broker carries out the approval.
        fleet.sql("UPDATE public.gate SET open_below = %s", following)
        fleet.sql("SELECT pg_terminate_backend(%s, 60000)", backend)
    with approving:
        assert "promoted" in approving.communicate()[0]
    assert fleet.sql("SELECT delta FROM report.trust_events ORDER BY number") == [(10,), (15,)]
    assert [entry["reflex"] for entry in fleet.read_json("reflexes/changelog.json")] == [name]
    assert fleet.sql("SELECT event FROM report.notifications ORDER BY id") == [
        ("approval_needed",),
        ("promoted",),
    ]


def test_several_schedulers(new_fleet):
    fleet = new_fleet()
    names = [fleet.candidate(ECHO) for _ in range(8)]
    environment = {"REFLEX_DATABASE_URL": fleet.one("status")["database_url"]}
    program = BUILD / "bin/reflex-scheduler"
    others = [subprocess.Popen(program, env=environment, stderr=subprocess.PIPE) for _ in range(2)]
    try:
        assert all(b"ready" in other.stderr.readline() for other in others)
        askers = [fleet.start("promote", *names, "--no-wait") for _ in range(2)]
        assert [(asker.communicate(), asker.returncode)[1] for asker in askers] == [0, 0]
        assert {each["state"] for each in fleet.lines("promote", *names)} == {"promoted"}
    finally:
        for other in others:
            os.kill(other.pid, 15)
        assert [(other.communicate(), other.returncode)[1] for other in others] == [0, 0]
    assert_promoted_once(fleet, names)


def forget_stage(fleet, promotion, name):
    """As if the promotion had begun in a release without it."""
    fleet.sql("DELETE FROM fleet.verdict WHERE flow_id = %s AND name = %s", promotion["id"], name)


def test_a_promotion_that_began_with_fewer_stages_gets_them_all(fleet):
    waiting = fleet.promote(fleet.candidate(ECHO, tags=DANGEROUS), status=3)
    forget_stage(fleet, waiting, "resources")
    stages = fleet.one("approve", waiting["id"], status=0)["stages"]
    verdicts = {stage["name"]: stage["verdict"] for stage in waiting["stages"]}
    verdicts["approval"] = "passed"
    assert {stage["name"]: stage["verdict"] for stage in stages} == verdicts


def test_an_approval_does_not_cover_what_a_newer_stage_finds(fleet):
    waiting = fleet.promote(fleet.candidate("def run(): return eval('1')"), status=3)
    forget_stage(fleet, waiting, "security")
    again = fleet.one("approve", waiting["id"], status=3)
    assert [it["name"] for it in again["stages"] if it["verdict"] == "waiting"] == [
        "security",
        "approval",
    ]
    assert again["decided_by"] is None and fleet.one("show", again["reflex"])["serving"] is None
    assert fleet.one("approve", waiting["id"], status=0)["state"] == "promoted"


def test_a_denied_promotion_takes_no_newer_stage(fleet):
    waiting = fleet.promote(fleet.candidate("def run(): return eval('2')"), status=3)
    forget_stage(fleet, waiting, "security")
    stages = fleet.one("deny", waiting["id"], "--reason", "no eval")["stages"]
    [failed] = [stage for stage in stages if stage["verdict"] == "failed"]
    assert failed["name"] == "approval" and "no eval" in failed["detail"]
    assert "waiting" not in [stage["verdict"] for stage in stages]
    assert {stage["name"]: stage["verdict"] for stage in stages}["security"] == "skipped"


def test_rollback_goes_to_the_version_that_served_before(fleet):
    name = fleet.verified(ECHO)

    def roll_back(*version):
        return fleet.one("rollback", name, *version)["serving"]

    fleet.verified(ECHO, name)
    assert roll_back() == "1.0.0"
    fleet.verified(ECHO, name)
    assert [it["rolled_back"] for it in fleet.lines("history", name)] == [False, True, False]
    assert fleet.command("history", name).stdout.count("(rolled back)") == 1
    assert roll_back() == "1.0.0"
    assert [roll_back("1.2.0"), roll_back()] == ["1.2.0", "1.0.0"]
    assert roll_back("1.1.0") == "1.1.0"
    fleet.verified(ECHO, name)
    assert [roll_back(), roll_back()] == ["1.1.0", "1.0.0"]
    assert "no earlier" in fleet.command("rollback", name, status=2).stderr


def test_the_migration_finds_past_rollbacks_in_the_audit_record(fleet):
    name = fleet.verified(ECHO)
    for rollback in ([], ["1.1.0"], ["1.2.0"], None):
        fleet.verified(ECHO, name)
        if rollback is not None:
            fleet.command("rollback", name, *rollback)
    of_it = "reflex_id = (SELECT id FROM fleet.reflex WHERE name = %s)"
    marked = f"SELECT label FROM fleet.version WHERE {of_it} AND rolled_back ORDER BY id"
    assert fleet.sql(marked, name) == [("1.3.0",)]

    fleet.sql(f"UPDATE fleet.version SET rolled_back = false WHERE {of_it}", name)
    migration = (ROOT / "sql/migrations/0016_catalog.sql").read_text()
    [statement] = re.findall(r"UPDATE version SET rolled_back.*?;", migration, re.DOTALL)
    fleet.sql(f"SET LOCAL search_path = fleet; {statement}")
    assert fleet.sql(marked, name) == [("1.3.0",)]
