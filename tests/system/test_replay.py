"""reflex replay, which runs the witness of a finding again."""

import careless
import pytest
from harness import wait_for
from reflex_fleet import Client, FleetError

STANDING = """
    SELECT (SELECT jsonb_agg(verdict ORDER BY place) FROM fleet.verdict WHERE flow_id = %s),
           (SELECT count(*) FROM report.trust_events)"""


def test_a_replay_reproduces_its_finding_and_changes_nothing(fleet):
    patch = careless.patch(fleet)
    before, found = fleet.sql(STANDING, patch["id"]), careless.finding(patch, "mutation")
    replay = fleet.one("replay", patch["id"], found["number"], status=0)
    assert all(replay[key] == found[key] for key in ("number", "check", "path", "line", "message"))
    assert replay["subject_id"] == patch["id"] and replay["reproduces"] and replay["error"] is None
    assert fleet.sql(STANDING, patch["id"]) == before
    assert fleet.one("patch", "show", patch["id"], status=1) == patch


def test_a_person_sees_the_call_and_both_answers_as_text(fleet):
    patch = careless.patch(fleet)
    number = careless.finding(patch, "behaviour", "label")["number"]
    said = fleet.command("replay", patch["id"], number).stdout
    assert f"finding {number}  reproduces" in said and said.count("reproduces") == 1
    call, before, after = said.splitlines()[-3:]
    assert "label('')" in call and "before" in before and "''" in before
    assert "after" in after and "<img" in after and "\x1b" not in said


def test_what_cannot_be_replayed(fleet):
    patch = careless.patch(fleet)
    clean = fleet.promote(fleet.candidate("def run(): pass"), "--force", "--reason", "x")["id"]
    for arguments, words in {
        (2**60,): "there is no patch or promotion",
        (patch["jobs"][0]["id"],): "there is no patch or promotion",
        (clean,): "has no findings",
        (patch["id"], 99): f"its last is {len(patch['findings'])}",
        (patch["id"], 0): "a finding's number",
        (patch["id"], "one"): "a finding's number",
    }.items():
        assert words in fleet.command("replay", *arguments, status=2).stderr


def test_a_bot_replays_only_its_own_over_http(fleet):
    patch, url = careless.patch(fleet), fleet.one("status")["http_url"]
    tokens = [fleet.add_token(patch["bot"] + end, "bot")["REFLEX_TOKEN"] for end in ("", "2")]
    with Client(url, tokens[0]) as own, Client(url, tokens[1]) as other:
        first = own.patch(patch["id"]).findings[0]
        [replay] = own.replay(patch["id"], first.number)
        assert replay.reproduces and replay.message == first.message
        assert replay.before != replay.after
        with pytest.raises(FleetError, match="no patch or promotion"):
            other.replay(patch["id"])
        with pytest.raises(FleetError, match="no replay"):
            other.request("GET", f"/v1/replays/{replay.id}")
        with pytest.raises(FleetError, match="no finding 0"):
            own.replay(patch["id"], 0)


def test_a_promotion_is_replayed_against_the_version_that_served(fleet):
    promotion = careless.promotion(fleet)
    id, name = promotion["id"], promotion["reflex"]
    fleet.command("deny", id)
    fleet.verified("def run(count: int): return 40", name)
    replay = fleet.one("replay", id, status=0)
    assert replay["call"].endswith("10)") and "40" in replay["before"] and "50" in replay["after"]

    # The two versions agree on 11, so a witness that has that number no longer shows anything.
    change = """UPDATE fleet.verdict SET evidence = replace(evidence::text, '10)', '11)')::jsonb
                WHERE flow_id = %s AND name = 'behaviour'"""
    fleet.sql(change, id)
    assert "does not reproduce" in fleet.command("replay", id, status=1).stdout
    fleet.command("quarantine", f"{name}@{promotion['version']}")
    refused = fleet.one("replay", id, status=2)
    assert "quarantined" in refused["error"] and refused["reproduces"] is None


def test_a_bot_gets_no_copy_of_an_operators_job(fleet):
    name = fleet.candidate("def run(): return undefined", "def test_it(): pass")
    bot = fleet.add_token(name, "bot")
    fleet.command("sandbox", "simulate", name, env=bot)
    promotion = fleet.promote(name, status=1)
    assert fleet.one("approvals", promotion["id"], env=bot)["findings"]
    assert "another token's" in fleet.command("replay", promotion["id"], env=bot, status=2).stderr
    assert fleet.one("replay", promotion["id"], status=0)["check"] == "static"


@pytest.mark.long
def test_a_replay_outlasts_the_worker_but_not_retention_and_keeps_to_the_queue(new_fleet, new_repo):
    fleet = new_fleet()
    patch = new_repo(on=fleet).submit({"unused.py": "def f(): return one + two\n"}, "rejected")
    assert [it["number"] for it in fleet.lines("replay", patch["id"], status=0)] == [1, 2]
    fleet.command("down")
    # The new worker has none of the old one's trees.
    settings = {"REFLEX_KEEP_RUNS_DAYS": "1", "REFLEX_QUEUED_MAX": "1"}
    fleet.command("up", env={**settings, "REFLEX_WORK_DIR": fleet.folder / "elsewhere"})
    assert "REFLEX_QUEUED_MAX" in fleet.command("replay", patch["id"], status=2).stderr
    assert fleet.one("replay", patch["id"], 2, status=0)["reproduces"]

    fleet.sql("UPDATE fleet.result SET finished_at = finished_at - interval '9 days'")
    fleet.sql("UPDATE fleet.job SET submitted_at = submitted_at - interval '9 days'")
    fleet.sql("DELETE FROM fleet.cached_job")
    fleet.command("down")
    fleet.command("up", env=settings)
    wait_for(lambda: not fleet.sql("SELECT kind FROM fleet.job"))
    assert "retention has removed" in fleet.command("replay", patch["id"], 1, status=2).stderr
    assert len(fleet.one("patch", "show", patch["id"])["findings"]) == 2
