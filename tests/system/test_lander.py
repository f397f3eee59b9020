"""The scheduler's landers: what they do when a remote, the fleet or the lander itself fails."""

import contextlib

import pytest
from harness import Fleet, wait_for
from landings import change, feature
from remotes import PROTECTED, set_secret

SHARED_CONNECTIONS = 4
PROJECT_ID = "(SELECT id FROM fleet.project WHERE name = %s)"


@pytest.fixture(scope="module")
def own(prepare):
    settings = {"REFLEX_LANDING_FETCH_MS": 100, "REFLEX_LEASE_MS": 600, "REFLEX_LANDING_WINDOW": 2}
    with contextlib.closing(Fleet(prepare("lander"), **settings)) as fleet:
        fleet.command("up", "--slots", 2)
        yield fleet


def column(shop, name):
    return shop.fleet.value(f"SELECT {name} FROM fleet.project WHERE name = %s", shop.name)


def candidates(shop):
    """Returns the candidate of each landing, and how many it has had."""
    text = "SELECT candidate, candidates FROM fleet.landing WHERE project = %s ORDER BY id"
    return shop.fleet.sql(text, shop.name)


def await_fetches(shop, count):
    for _ in range(count):
        before = column(shop, "fetched_at")
        wait_for(lambda: column(shop, "fetched_at") > before)


@pytest.mark.long
def test_more_hung_remotes_than_connections_hold_up_no_other(own, new_project):
    hung, free = new_project("http", on=own), new_project(on=own)
    names = [f"{hung.name}_{n}" for n in range(SHARED_CONNECTIONS + 1)]
    said = "SELECT count(*) FROM fleet.project WHERE name = ANY (%s) AND trouble LIKE %s"
    with hung.remote.hanging():
        for name in names:
            own.command("project", "add", name)
            own.command("project", "set", name, f"url={hung.remote.url}")
            own.command("ci", "--project", name, "--tip", "--no-wait")
        wait_for(lambda: own.value(said, names, "%does not answer%") == len(names))
        assert free.ended(free.send(feature("free"), "--land"))["state"] == "landed"

        mirrors = own.folder / ".reflex/mirrors"
        before = len(list(mirrors.iterdir()))
        for name in names:
            own.command("project", "remove", name)
        idle = f"SELECT due_at IS NULL FROM fleet.lander WHERE project_id = {PROJECT_ID}"
        wait_for(lambda: own.value(idle, free.name))
        own.kill("scheduler")  # A scheduler sweeps as it starts, which saves waiting for that.
        wait_for(lambda: len(list(mirrors.iterdir())) <= before - len(names))
        assert any(mirrors.iterdir())


@pytest.mark.parametrize("refusal, trouble", [
    (f"echo '{PROTECTED}' >&2; exit 1", PROTECTED),
    ("kill -KILL $PPID", "cannot push"),
], ids=["in words", "by hanging up"])
@pytest.mark.long
def test_a_refused_commit_holds_only_those_behind_it(own, new_project, refusal, trouble):
    shop = new_project(on=own)
    first, refused, last = shop.accepted(feature("one"), feature("banned"), feature("two"))
    check = 'read old new ref; git cat-file -e "$new:parts/banned" 2>/dev/null || exit 0'
    with shop.remote.hook("pre-receive", f"{check}; {refusal}"):
        shop.enqueue(first, refused, last)
        assert shop.ended(first)["state"] == "landed"
        wait_for(lambda: trouble in (column(shop, "trouble") or ""))
        since = column(shop, "troubled_since")
        await_fetches(shop, 3)
        assert column(shop, "troubled_since") == since
        wait_for(lambda: own.command("land", "cancel", refused, status=None).returncode == 0)
        assert shop.ended(last)["commit"] == shop.remote.tip()
    assert len(shop.remote.log()) == 3 and column(shop, "trouble") is None


@pytest.mark.long
def test_a_new_credential_is_used_and_the_same_commits_are_made_again(own, new_project):
    shop = new_project("http", on=own)
    ids = shop.accepted(change("a"), feature("one"), change("a"))
    with shop.remote.protected():
        shop.enqueue(*ids)
        wait_for(lambda: [it["waits_for"] for it in shop.queue()["landings"]][1:2] == ["ahead"])
        made = candidates(shop)
        assert made[2] == (None, 0), "the third is outside the window"
        set_secret(own, shop.name, "GIT_TOKEN", "a token that is wrong")
        wait_for(lambda: "GIT_TOKEN" in (column(shop, "trouble") or ""))
        for mirror in list((own.folder / ".reflex/mirrors").iterdir()):
            mirror.rename(own.folder / f"lost {mirror.name}")
    set_secret(own, shop.name, "GIT_TOKEN", shop.remote.secrets["GIT_TOKEN"])

    ended = [shop.ended(id) for id in ids]
    assert [(it["commit"], 1) for it in ended[:2]] == made[:2] == candidates(shop)[:2]
    assert (ended[2]["state"], ended[2]["clashed_with"]) == ("failed", ids[0])
    assert "already has this change" in ended[2]["reason"]


@pytest.mark.long
def test_a_candidate_whose_jobs_are_always_lost_blames_nobody(own, new_project):
    shop = new_project(on=own)
    [id] = shop.accepted(feature("unlucky"))
    queued = (
        "SELECT job_id FROM fleet.task JOIN fleet.queue USING (job_id) "
        "WHERE flow_id = (SELECT id FROM fleet.landing WHERE patch_id = %s)"
    )
    with shop.held_in_test(id):
        for _ in range(3):
            jobs = wait_for(lambda: own.sql(queued, id))
            own.command("cancel", *[job for job, in jobs])
        ended = shop.ended(id)
    assert (ended["state"], ended["clashed_with"]) == ("failed", None)
    assert "says nothing against the change" in ended["reason"]
    assert [count for _, count in candidates(shop)] == [1]
    assert shop.land(id)[0]["commit"] == shop.remote.tip()


def test_a_tag_on_an_unmoved_tip_reaches_the_next_run(own, new_project):
    files = {"reflex.yaml": "test: git describe --tags --exact-match\n"}
    shop = new_project(files=files, on=own)
    own.command("ci", "--project", shop.name, "--tip", status=128)
    shop.remote.git("tag", "v1", shop.remote.tip())
    own.command("ci", "--project", shop.name, "--tip", status=0)
