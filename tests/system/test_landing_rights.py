"""The way into a project's queue: who may land, which verdicts count, and what is refused."""

import pytest
from harness import wait_for
from landings import change, feature, shop_files, use
from remotes import Remote, set_secret

LIST = "".join(f"{word}\n" for word in "a b c one two three four five six seven x y z".split())


def refusal(fleet, *arguments, **options):
    done = fleet.command(*arguments, status=None, **options)
    assert done.returncode != 0, done.stdout
    return done.stderr


def on_own_base(shop, files, *options, verdict="accepted", base="", **keywords):
    """Submits a patch along with its base, which is the tip or `base`, and returns its id."""
    diff = shop.remote.diff(files, base=base) if isinstance(files, dict) else files
    id = shop.send(diff, "--repo", shop.remote.check_out(base), *options, **keywords)
    return shop.judged(id, verdict)["id"]


def approved(shop, files, *options, **keywords):
    id = on_own_base(shop, files, *options, verdict="awaiting_approval", **keywords)
    shop.fleet.command("approve", id)
    return id


def retest_that_waits(shop, id, **keywords):
    [landing] = shop.land(id, status=3, **keywords)
    assert (landing["state"], landing["waits_for"], landing["position"]) == (
        "queued",
        "approval",
        None,
    )
    return shop.judged(landing["retest"], "awaiting_approval")


def waiting_ids(fleet):
    return [it["id"] for it in fleet.lines("approvals", status=0)]


def test_a_bot_needs_a_grant_to_send_and_may_land_to_land(fleet, new_project):
    shop = new_project()
    bot = fleet.add_token(shop.bot, "bot")
    submit = shop.arguments(feature("x"))
    for arguments in (submit, ("queue", shop.name), ("ci", "--project", shop.name, "--tip")):
        assert f"project set {shop.name} bots=" in refusal(fleet, *arguments, env=bot)
    assert shop.name not in fleet.command("queue", env=bot).stdout

    assert fleet.one("project", "set", shop.name, f"bots={shop.bot}")["bots"] == [shop.bot]
    assert "may_land=true" in refusal(fleet, *submit, "--land", env=bot)
    patch = fleet.one(*submit, env=bot, status=0)
    assert (patch["base_chosen_by"], patch["base_commit"]) == ("branch", shop.remote.tip())
    assert (patch["project"], patch["landing"]) == (shop.name, None)
    assert "may_land=true" in refusal(fleet, "land", patch["id"], env=bot)
    run = fleet.one("ci", "--project", shop.name, "--tip", env=bot, status=0)
    assert (run["commit"], run["passed"]) == (shop.remote.tip(), 1)
    assert fleet.value("SELECT may_install FROM fleet.ci_run WHERE id = %s", run["id"])

    fleet.command("thresholds", "set", shop.bot, "may_land=true")
    fleet.command("project", "set", shop.name, "bots=another")
    assert "may not work on" in refusal(fleet, "land", patch["id"], env=bot)
    fleet.command("project", "set", shop.name, "bots=")
    others = shop.judged(shop.send(feature("y"), bot=f"{shop.bot}_2"))["id"]
    assert f"no patch {others}" in refusal(fleet, "land", patch["id"], others, env=bot)
    assert shop.landing(patch["id"]) is None
    assert shop.land(patch["id"], env=bot)[0]["commit"] == shop.remote.tip()
    assert "role operator" in refusal(fleet, "revert", patch["id"], "--reason", "No", env=bot)

    shop.land(others)
    listed = fleet.lines("land", "list", "--project", shop.name, env=bot)
    assert [it["id"] for it in listed] == [patch["id"]]


@pytest.mark.parametrize("loss", ["may not land", "has been revoked"])
def test_a_right_that_is_lost_before_the_verdict_stops_the_landing(fleet, new_project, loss):
    shop = new_project(may_land="true", protected_paths="parts/a")
    id = shop.send(change("a"), "--land", env=fleet.add_token(shop.bot, "bot"))
    assert shop.judged(id, "awaiting_approval")["landing"]["waits_for"] == "approval"
    if loss == "may not land":
        fleet.command("thresholds", "set", shop.bot, "may_land=false")
    else:
        fleet.command("token", "revoke", shop.bot)
    fleet.command("approve", id)
    landing = shop.ended(id)
    assert landing["state"] == "cancelled" and loss in landing["reason"]
    assert len(shop.remote.log()) == 1


def test_a_base_that_the_bot_chose_is_retested_on_the_tip(fleet, new_project):
    shop = new_project(may_land="true")
    bot = fleet.add_token(shop.bot, "bot")
    old = shop.remote.tip()
    tip = shop.remote.push(use("a"))
    breaking = on_own_base(shop, change("a"), "--land", "--strategy", "s", base=old, env=bot)
    landing = shop.ended(breaking)
    assert (landing["state"], landing["tests"]) == ("failed", ["uses/a"])
    retest = shop.judged(landing["retest"], "rejected")
    assert (retest["retest_of"], retest["base_commit"]) == (breaking, tip)
    assert shop.judged(breaking)["base_chosen_by"] == "bot"
    assert fleet.value("SELECT last_verdict FROM fleet.bot WHERE name = %s", shop.bot) == "accepted"

    harmless = on_own_base(shop, change("b"), base=old, env=bot)
    [landing] = shop.land(harmless, env=bot)
    assert landing["commit"] == shop.remote.tip() and shop.remote.read("parts/b") == b"new\n"
    assert f"land patch {harmless} instead" in refusal(fleet, "land", landing["retest"])


def test_an_approval_holds_for_the_same_change_and_for_no_new_reason(fleet, new_project):
    files = shop_files() | {"list": LIST}
    shop = new_project(files=files, protected_paths="list,parts/a")
    same = approved(shop, {"list": LIST.replace("four", "4")})
    more = approved(shop, change("a") | change("b"))
    shop.remote.push({"list": f"zero\n{LIST}"})
    retest = shop.judged(shop.land(same)[0]["retest"])
    [paths] = [it for it in retest["checks"] if it["name"] == "paths"]
    assert f"approved this in patch {same}" in paths["detail"]
    assert "Approved-By: owner" in shop.remote.log()[-1].message

    fleet.command("thresholds", "set", shop.bot, "protected_paths=parts/a,parts/b")
    retest = retest_that_waits(shop, more)
    assert any("parts/b" in it for it in retest["reasons"]) and retest["id"] in waiting_ids(fleet)
    fleet.command("land", "cancel", more)
    assert retest["id"] not in waiting_ids(fleet)
    fleet.command("approve", retest_that_waits(shop, more)["id"])
    assert shop.ended(more)["commit"] == shop.remote.tip()


def test_an_approval_does_not_follow_a_hunk_to_another_place(fleet, new_project):
    shop = new_project(files=shop_files() | {"list": LIST}, protected_paths="list", may_land="true")
    bot = fleet.add_token(shop.bot, "bot")
    diff = shop.remote.diff({"list": LIST.replace("four", "4")})
    honest = approved(shop, diff)
    shop.remote.diff({"list": f"These are only examples:\n{LIST}"})  # This commits in the clone.
    clone = shop.remote.clone
    rigged = shop.judged(shop.send(diff, "--repo", clone, env=bot), "awaiting_approval")["id"]
    fleet.command("approve", rigged)
    retest = retest_that_waits(shop, rigged, env=bot)
    fleet.command("deny", retest["id"], "--reason", "Not there", status=None)
    assert "was denied by owner" in shop.ended(rigged)["reason"]

    shop.remote.push({"list": f"{LIST}and again:\n{LIST}"})
    retest = retest_that_waits(shop, honest)
    assert retest["hunks"][0]["ambiguous"]

    # A denial withdraws the approval, even once the branch is again what the person had seen.
    fleet.command("deny", retest["id"], status=None)
    shop.remote.push({"list": LIST})
    retest_that_waits(shop, honest, env=bot)


def test_a_change_follows_a_rename_but_not_into_a_protected_path(new_project):
    texts = {name: LIST.replace("\n", f" {name}\n") for name in ("plain", "draft")}
    shop = new_project(files=shop_files() | texts, protected_paths="deploy/")
    plain, draft = shop.accepted(*({name: f"{text}more\n"} for name, text in texts.items()))
    moved = {"docs/plain": texts["plain"], "deploy/script": texts["draft"]}
    rename = shop.remote.push(dict.fromkeys(texts) | moved)
    landed, dropped = shop.land(plain, draft, status=1)
    assert landed["commit"] == shop.remote.tip() and b"more" in shop.remote.read("docs/plain")
    assert (dropped["paths"], dropped["clash_commit"]) == (["deploy/script"], rename)


def test_an_approved_set_up_lets_through_no_later_check(fleet, new_project):
    plan = "setup: ':'\nsetup_inputs: [deps]\ntest: sh suite.sh\n"
    shop = new_project(files=shop_files() | {"reflex.yaml": plan, "deps": "few\n"})
    id = approved(shop, {"deps": "more\n"} | change("a"))
    shop.remote.push(use("a"))
    retest = shop.judged(shop.land(id, status=1)[0]["retest"], "rejected")
    checks = {it["name"]: it for it in retest["checks"]}
    assert f"approved this in patch {id}" in checks["install"]["detail"]
    assert checks["tests"]["verdict"] == "failed"


def test_an_overruled_rejection_must_be_overruled_on_the_branch_too(fleet, new_project):
    shop = new_project()
    id = on_own_base(shop, change("first"), verdict="rejected")
    assert "is rejected" in refusal(fleet, "land", id)
    fleet.command("approve", id, "--force", "--reason", "It is meant")
    [failed] = shop.land(id, status=1)
    shop.judged(failed["retest"], "rejected")
    fleet.command("approve", failed["retest"], "--force", "--reason", "It is meant here too")
    [landed] = shop.land(id)
    assert (landed["retest"], landed["commit"]) == (failed["retest"], shop.remote.tip())


def test_a_retest_takes_an_attempt_only_if_the_bot_asks_for_it(fleet, new_project):
    shop = new_project(may_land="true")
    bot = fleet.add_token(shop.bot, "bot")
    tests = fleet.write_file(f"{shop.name}.diff", shop.remote.diff({"uses/a": "new\n"}))
    fleet.command("task", "add", shop.name, "--tests", tests, "--attempts", 1)
    id = on_own_base(shop, change("a"), "--task", shop.name, env=bot)
    assert "no attempts left" in refusal(fleet, "land", id, env=bot)
    assert shop.judged(shop.land(id)[0]["retest"])["task"] == shop.name
    assert fleet.value("SELECT patches FROM report.tasks WHERE name = %s", shop.name) == 1


def test_a_patch_is_cancelled_landed_and_reverted_once_each(fleet, new_project):
    shop = new_project()
    [id] = shop.accepted(feature("x"))
    assert "has not landed" in refusal(fleet, "revert", id, "--reason", "No")
    with shop.without_lander():
        first, again = shop.enqueue(id, id)
        assert first["number"] == again["number"]
        fleet.command("land", "cancel", id, "--reason", "Not yet")
        assert shop.landing(id)["reason"] == "cancelled by owner: Not yet"
    with shop.remote.holding_pushes() as held:
        shop.enqueue(id)
        wait_for(held.exists)
        assert "is being pushed" in refusal(fleet, "land", "cancel", id)
    assert shop.ended(id)["commit"] == shop.land(id)[0]["commit"] == shop.remote.tip()

    assert "needs a reason" in refusal(fleet, "revert", id, "--reason", " ")
    assert fleet.one("revert", id, "--reason", "No", status=0)["commit"] == shop.remote.tip()
    assert "reverted already" in refusal(fleet, "revert", id, "--reason", "No")
    assert "submit it again" in refusal(fleet, "land", id)
    assert len(shop.remote.log()) == 3


def test_a_patch_and_a_ci_run_wait_for_a_remote_and_say_why(fleet, new_project):
    shop = new_project("http")
    set_secret(fleet, shop.name, "GIT_TOKEN", "not-the-right-token")
    id = shop.send(feature("x"))
    run = fleet.one("ci", "--project", shop.name, "--tip", "--no-wait", status=0)["id"]
    with fleet.peer() as peer:
        for op, which in (("patch.get", id), ("ci.get", run)):
            wait_for(lambda: peer.ask(op, id=which)["ok"]["held_by"])
    set_secret(fleet, shop.name, "GIT_TOKEN", shop.remote.token)
    assert shop.judged(id)["held_by"] is None
    wait_for(lambda: fleet.one("ci", "show", run)["state"] == "passed")


def test_requests_that_are_refused(fleet, new_project):
    shop, other = new_project(), new_project()
    [id] = shop.accepted(feature("x"))
    said = refusal(fleet, "land", id, "--project", other.name)
    assert f"is for the project '{shop.name}'" in said
    fleet.command("project", "set", other.name, "url=")
    patch = {"bot": shop.bot, "diff": b"x"}
    with fleet.peer() as peer:
        for op, arguments, words in [
            ("patch.submit", patch, "needs a base"),
            ("patch.submit", patch | {"land": True}, "needs --project"),
            ("patch.submit", patch | {"project": "none"}, "no project 'none'"),
            ("patch.submit", patch | {"project": other.name}, "has no repository"),
            ("patch.submit", patch | {"project": shop.name, "message": " \n"}, "is empty"),
            ("patch.submit", patch | {"project": shop.name, "message": "x" * 16385}, "16384"),
            ("ci.submit", {}, "needs a `tree`"),
            ("ci.submit", {"project": other.name}, "has no repository"),
            ("landing.request", {"ids": []}, "is empty"),
            ("landing.get", {"id": id}, "nobody has asked"),
            ("landing.list", {"state": "done"}, "no state 'done'"),
            ("landing.queue", {"project": other.name}, "has no repository"),
        ]:
            assert words in peer.ask(op, **arguments)["error"]["message"], (op, words)


@pytest.mark.long
def test_a_full_queue_and_an_unanswered_push(new_fleet, new_project):
    """The fetches are so rare that a slow push never counts as the remote's trouble."""
    fleet = new_fleet(REFLEX_LANDING_QUEUE_MAX="1", REFLEX_LANDING_FETCH_MS="600000")
    shop = new_project(on=fleet)
    diff = fleet.write_file("x.diff", shop.remote.diff(feature("x")))
    clone = shop.remote.check_out()
    stray = fleet.one("patch", "submit", diff, "--bot", shop.bot, "--repo", clone, status=0)["id"]
    [id] = shop.accepted(feature("y"))
    assert "REFLEX_LANDING_QUEUE_MAX" in refusal(fleet, "land", stray, id)
    assert shop.queue()["length"] == 0
    assert shop.land(stray)[0]["project"] == shop.name  # It is the only project.
    with shop.without_lander():
        waiting = shop.send(feature("z"))
        for more in (shop.arguments(feature("w")), ("ci", "--project", shop.name, "--tip")):
            assert "may wait for the tip" in refusal(fleet, *more)
    fleet.sql("UPDATE fleet.lander SET due_at = now()")
    shop.judged(waiting)

    with shop.remote.holding_pushes() as held:
        shop.enqueue(id)
        wait_for(held.exists)
        assert "is being pushed" in refusal(fleet, "project", "remove", shop.name)
        fleet.sql("UPDATE fleet.project SET trouble = 'it is down', troubled_since = now()")
        fleet.command("project", "remove", shop.name)
        assert "never said whether it had taken commit" in shop.ended(id)["reason"]


@pytest.mark.long
def test_nothing_that_was_judged_for_one_remote_lands_on_the_next(fleet, new_project, tmp_path):
    shop = new_project(protected_paths="parts/a")
    queued, idle = shop.accepted(feature("x"), feature("y"))
    seen = shop.judged(shop.send(change("a")), "awaiting_approval")["id"]
    fleet.command("approve", seen)
    with Remote(tmp_path, "path", shop_files("abcde")) as moved:
        with shop.without_lander():
            shop.enqueue(queued)
            waiting = shop.send(feature("z"), "--land")
            fleet.command("project", "set", shop.name, f"url={moved.url}")
        assert "URL or branch was changed" in shop.ended(queued)["reason"]
        assert shop.ended(waiting)["commit"] == moved.tip()
        assert shop.judged(waiting)["base_commit"] == moved.log()[0].id
        [landing] = shop.land(idle)
        assert landing["retest"] and landing["commit"] == moved.tip()
        retest_that_waits(shop, seen)
        assert (len(shop.remote.log()), len(moved.log())) == (1, 3)


def test_removing_a_project_leaves_nothing_waiting(fleet, new_project):
    shop = new_project()
    [accepted] = shop.accepted(feature("x"))
    chosen = on_own_base(shop, feature("y"))
    with shop.without_lander():
        retest = shop.enqueue(accepted, chosen)[1]["retest"]
        waiting = shop.send(feature("z"), "--land")
        run = fleet.one("ci", "--project", shop.name, "--tip", "--no-wait", status=0)["id"]
        fleet.command("project", "remove", shop.name)
    for id in (accepted, chosen, waiting):
        assert shop.ended(id)["reason"] == "the project was removed"
    assert "was removed" in shop.judged(waiting, "invalid")["reasons"][0]
    assert "was cancelled" in shop.judged(retest, "invalid")["reasons"][0]
    assert "was removed" in wait_for(lambda: fleet.one("ci", "show", run)["reason"])
    assert "has been removed" in refusal(fleet, "land", accepted)
