"""What a fleet keeps and tells of landing: views, audit, notifications, metrics and retention."""

import contextlib
import re

import pytest
from harness import ROOT, Fleet, query, wait_for
from landings import change, feature, shop_files, use
from remotes import PROTECTED
from web import Api

EVENTS = "patch_decided, ci_finished,landed,landing_failed"
[RECIPE] = re.findall(r"```sql\n(SELECT landed\..*?)```", (ROOT / "docs/sql.md").read_text(), re.S)


@pytest.fixture(scope="module")
def own(prepare):
    settings = {"REFLEX_NOTIFY_EVENTS": EVENTS, "REFLEX_LEASE_MS": 2000}
    with contextlib.closing(Fleet(prepare("record"), **settings)) as fleet:
        fleet.command("up", "--slots", 2)
        yield fleet


def read(fleet, text, *parameters):
    """Queries as the role that may read only schema `report`."""
    return query(fleet.database_url().replace("reflex@", "reflex_report@"), text, *parameters)


def told(fleet, id):
    events = "SELECT event FROM fleet.notification WHERE subject_id = %s ORDER BY id"
    return [each for each, in fleet.sql(events, id)]


def audited(fleet, id):
    return fleet.sql("SELECT action, actor FROM report.audit WHERE subject_id = %s ORDER BY id", id)


def test_a_landing_a_clash_and_a_revert_are_on_the_record(own, new_project):
    shop = new_project(on=own)
    base = shop.remote.tip()
    first = shop.send(change("a"), "--strategy", "bold", "--message", "\nRenew a\r\n\nIt is old.")
    shop.judged(first)
    [second] = shop.accepted(use("a"))
    shop.land(first, second, status=1)
    commit = shop.remote.tip()
    figures = """SELECT patches, accepted, rejected, reverted, last_verdict,
                        (policy #>> '{none,bold}')::float8 FROM report.bots WHERE name = %s"""
    assert read(own, figures, shop.bot) == [(2, 2, 0, 0, "accepted", 0.5)]

    assert "too bold" in own.command("revert", first, "--reason", "it was too bold").stdout
    assert shop.landing(first, "revert")["revert_reason"] == "it was too bold"
    revert = shop.remote.tip()
    landings = """SELECT patch_id, subject, is_revert, state, commit, clashed_with, clash_commit,
                         tests FROM report.landings WHERE project = %s ORDER BY id"""
    unnamed = f"Apply patch {second} from {shop.bot}"
    assert read(own, landings, shop.name) == [
        (first, "Renew a", False, "landed", commit, None, None, []),
        (second, unnamed, False, "failed", None, first, commit, ["uses/a"]),
        (first, "Renew a", True, "landed", revert, None, None, []),
    ]
    patches = """SELECT verdict, base_commit, base_chosen_by, landing_state, landing_commit,
                        reverted FROM report.patches WHERE project = %s ORDER BY id"""
    assert read(own, patches, shop.name) == [
        ("accepted", base, "branch", "landed", commit, True),
        ("accepted", base, "branch", "failed", None, False),
    ]
    project = "SELECT tip_branch, tip, trouble, queue_length FROM report.projects WHERE name = %s"
    assert read(own, project, shop.name) == [("main", revert, None, 0)]
    assert (shop.name, first, shop.bot, commit, revert, "it was too bold") in read(own, RECIPE)

    # The value moves half of the way from 0.5 to -1 + 0.9 × 0.5.
    assert read(own, figures, shop.bot) == [(2, 1, 1, 1, "rejected", pytest.approx(-0.025))]
    prompts = "SELECT patch_id, reason FROM report.failed_prompts WHERE bot = %s"
    assert read(own, prompts, shop.bot) == [(first, "reverted by owner: it was too bold")]
    assert told(own, first) == ["patch_decided", "landed", "landed"]
    assert told(own, second) == ["patch_decided", "landing_failed"]
    by_the_fleet = [action for action, actor in audited(own, first) if actor is None]
    assert by_the_fleet == ["patch_accepted", "patch_landed", "patch_reverted"]
    assert audited(own, second)[-1] == ("landing_failed", None)

    # A landing's jobs also serve the landings behind it, which may be another bot's.
    jobs = "SELECT max(job_id) FROM fleet.task WHERE flow_id = %s"
    job = own.value(jobs, shop.landing(second)["number"])
    refused = own.command("cancel", job, env=own.add_token(shop.bot, "bot"), status=2)
    assert f"judges patch {second}" in refused.stderr

    run = own.one("ci", "--project", shop.name, "--tip", status=0)["id"]
    assert told(own, run) == ["ci_finished"]


def test_a_retest_is_not_counted_and_frequent_events_are_not_stored(fleet, new_project):
    shop = new_project()
    diff = fleet.write_file(f"{shop.name}.diff", shop.remote.diff(feature("x")))
    clone = shop.remote.check_out()
    id = fleet.one("patch", "submit", diff, "--bot", shop.bot, "--repo", clone)["id"]
    [landed] = fleet.lines("land", id, "--project", shop.name, status=0)

    patches = "SELECT id, base_chosen_by, retest_of FROM report.patches WHERE bot = %s ORDER BY id"
    retest = landed["retest"]
    assert read(fleet, patches, shop.bot) == [(id, "operator", None), (retest, "branch", id)]
    counts = "SELECT patches, accepted FROM report.bots WHERE name = %s"
    assert read(fleet, counts, shop.bot) == [(1, 1)]
    [row] = [each for each in fleet.lines("report", "acceptance") if each["bot"] == shop.bot]
    assert row["patches"] == 1 and told(fleet, id) == []


def test_an_unknown_event_is_refused(new_fleet):
    settings = {"REFLEX_NOTIFY_EVENTS": "landed,lnded"}
    refused = new_fleet(slots=0).command("up", env=settings, status=2)
    assert "'lnded'" in refused.stderr and "landing_failed" in refused.stderr


def test_a_push_that_turns_up_after_a_cancel_has_landed(own, new_project):
    shop = new_project(on=own)
    [id] = shop.accepted(feature("x"))
    keeps_and_refuses = 'cp -r "$GIT_QUARANTINE_PATH"/* objects/; exit 1'
    refused = """SELECT landing_push.commit FROM fleet.landing_push
                 JOIN fleet.landing ON id = landing_id WHERE patch_id = %s AND is_refused"""
    with shop.remote.hook("pre-receive", keeps_and_refuses):
        shop.enqueue(id)
        [[commit]] = wait_for(lambda: own.sql(refused, id))
        own.command("approve", shop.landing(id)["number"], status=2)  # Nobody decides on a landing.
        # A cancel is refused while the lander is trying the push again.
        wait_for(lambda: own.command("land", "cancel", id, status=None).returncode == 0)
    with shop.without_lander():
        shop.enqueue(id)
        shop.remote.git("update-ref", "refs/heads/main", commit)

    assert shop.ended(id)["commit"] == commit == shop.remote.tip()
    states = "SELECT state FROM report.landings WHERE patch_id = %s ORDER BY id"
    assert own.sql(states, id) == [("landed",), ("cancelled",)]
    assert told(own, id) == ["patch_decided", "landed"]


def test_a_remote_that_stays_down_is_measured_and_told_of_once(own, new_project):
    def gauges():
        text = api.send("GET", "/metrics", 200).text
        return dict(re.findall(r"(?m)^reflex_((?:landing|project)\S+) (\S+)$", text))

    def have_trouble_for_long(project):
        long_ago = """UPDATE fleet.project SET troubled_since = now() - interval '6 minutes'
                      WHERE name = %s AND trouble IS NOT NULL RETURNING true"""
        wait_for(lambda: own.sql(long_ago, project.name))

    def messages(project):
        text = "SELECT message FROM fleet.notification WHERE event = 'remote_troubled'"
        return [each for each, in own.sql(text) if project.name in each]

    shop, other = new_project(on=own), new_project(on=own)
    [id] = shop.accepted(feature("x"))
    with contextlib.closing(Api.of(own)) as api:
        with shop.remote.protected(), other.remote.down():
            shop.enqueue(id)
            wait_for(lambda: PROTECTED in (shop.queue()["trouble"] or ""))
            have_trouble_for_long(shop)
            [message] = wait_for(lambda: messages(shop))
            assert f"`reflex queue {shop.name}`" in message
            held = gauges()
            # Once the other project has been told of, the first has been looked at again.
            other.send(feature("x"))
            have_trouble_for_long(other)
            wait_for(lambda: messages(other))
            assert messages(shop) == [message]
        assert held['projects{state="troubled"}'] == held['landings{state="testing"}'] == "1"
        assert float(held['landing_oldest_age_seconds{state="testing"}']) > 0
        own.command("project", "remove", shop.name)
        shop.ended(id)
        assert gauges()['landings{state="testing"}'] == "0"


@pytest.mark.long
def test_a_queue_outlasts_retention_and_a_restore(new_fleet, new_project, new_daemon, tmp_path):
    def retain(fleet):
        """Runs retention twice, as if all had ended long ago, and a day had passed in between."""
        fleet.sql("DELETE FROM fleet.cached_job")
        fleet.sql("UPDATE fleet.result SET finished_at = finished_at - interval '9 days'")
        for _ in range(2):
            fleet.sql("UPDATE fleet.chunk SET unused_since = unused_since - interval '2 days'")
            settings = {"REFLEX_DATABASE_URL": fleet.database_url(), "REFLEX_KEEP_RUNS_DAYS": 1}
            scheduler = new_daemon("scheduler", **settings)
            scheduler.await_event("retention")
            scheduler.close()

    def large(name):
        return feature(name) | {f"large/{name}": f"{name} is large\n" * 1000}

    fleet, backup = new_fleet(), tmp_path / "fleet.tar"
    shop = new_project(files=shop_files() | large("base"), on=fleet)
    queued, idle = shop.accepted(large("queued"), large("idle"))
    with shop.without_lander():
        shop.enqueue(queued)
        shop.await_all_waiting_for("candidate")
        retain(fleet)
        tested = "SELECT flow_id FROM fleet.task JOIN fleet.job ON id = job_id WHERE purpose = %s"
        assert fleet.sql(tested, "patched") == [(queued,)]
        fleet.command("backup", backup)
        fleet.command("project", "remove", shop.name)
    fleet.command("down")

    shop.fleet = restored = new_fleet(slots=0)
    restored.command("up", "--slots", 2, "--restore", backup)
    restored.sql("UPDATE fleet.lander SET claimed_until = NULL")
    landings = shop.land(queued, idle)
    assert [bool(each["retest"]) for each in landings] == [False, True]
    assert shop.remote.read("large/queued") == b"queued is large\n" * 1000

    record = restored.sql("TABLE report.landings")
    retain(restored)
    assert restored.sql("TABLE report.landings") == record
    assert restored.value("SELECT count(*) FROM fleet.job") == 0
    restored.command("revert", queued, "--reason", "long after")
    assert "large/queued" not in shop.remote.modes()
