"""What the commands of landing print, and the Python client's methods for it."""

import asyncio
import json
import uuid

import pytest
from harness import Fleet, wait_for
from landings import change, feature, use
from reflex_fleet import AsyncClient, Client, FleetError
from remotes import git
from repositories import write

SUBJECT = "Add the pärt x, with a subject that is so long that git must fold it over two lines"
SERIES = f"{SUBJECT}\n\nIt has parts/x.\n\n{SUBJECT}\n\nIt has parts/y.\n\nReflex-Patch"
STALE = "--- a/parts/b\n+++ b/parts/b\n@@ -1 +1 @@\n-older\n+new\n"


@pytest.fixture(scope="module")
def access(fleet):
    token = fleet.add_token(f"lander_{uuid.uuid4().hex[:8]}", "operator")["REFLEX_TOKEN"]
    return fleet.one("status")["http_url"], token


def mail(shop, *changes):
    """Returns what `git format-patch` writes for a commit of each change."""
    clone = shop.remote.check_out()
    for files in changes:
        write(clone, files)
        git(clone, "add", "-A")
        git(clone, "commit", "-qm", SUBJECT, "-m", f"It has {min(files)}.")
    return git(clone, "format-patch", "--stdout", f"-{len(changes)}")


def test_a_patch_is_landed_listed_and_reverted(fleet, new_project):
    shop = new_project()
    base = shop.remote.tip()
    said = fleet.command(*shop.arguments(mail(shop, feature("x"))), "--land").stdout
    landed = shop.remote.log()[-1]
    [id] = [it["id"] for it in fleet.lines("land", "list", "--project", shop.name)]
    assert landed.subject == SUBJECT and f"({shop.name}'s branch at {base[:12]})" in said
    line = f"✓ {shop.name}  landed as {landed.id[:12]}  landing of patch {id}\n"
    assert said.endswith(line) and said.count("landing of") == 1
    assert fleet.command("land", id).stdout == line
    assert fleet.one("land", "cancel", id, status=1) == {"id": id, "cancelled": False}
    assert fleet.command("land", "cancel", id, status=1).stdout.endswith(line)
    assert "no project 'nope'" in fleet.command("land", "list", "--project=nope", status=2).stderr

    assert "--reason" in fleet.command("revert", id, status=2).stderr
    undone = fleet.command("revert", id, "--reason", "It is slow").stdout
    tip = shop.remote.tip()[:12]
    assert undone == f"✓ {shop.name}  landed as {tip}  revert of patch {id}\n  It is slow\n"
    assert fleet.command("patch", "show", id).stdout.endswith(line + undone)
    queue = fleet.command("queue", shop.name).stdout
    assert queue.startswith(f"{shop.name}  main at {tip}") and "nothing is queued" in queue
    for listed in (queue, fleet.command("land", "list", "--project", shop.name).stdout):
        assert listed.index(f"{tip}  revert: Add the") < listed.index(f"{landed.id[:12]}  Add the")


def test_setting_the_branch_fetches_it_and_shows_what_a_rewind_has_lost(fleet, new_project):
    shop = new_project()
    base = shop.remote.tip()
    wait_for(lambda: shop.queue()["tip"] == base)
    ids = shop.accepted(feature("kept"), feature("lost"))
    kept, lost = shop.land(*ids)

    def move_to(commit):
        shop.remote.git("update-ref", "refs/heads/main", commit)
        assert fleet.one("project", "set", shop.name, "branch=refs/heads/main")["branch"] == "main"
        wait_for(lambda: shop.queue()["tip"] == commit)
        rewound = "SELECT patch_id FROM report.landings WHERE is_rewound AND project = %s"
        return [id for id, in fleet.sql(rewound, shop.name)]

    assert move_to(kept["commit"]) == [lost["id"]]
    assert "send the patch again" in fleet.command("land", lost["id"], status=1).stdout
    assert shop.landing(lost["id"])["state"] == "landed"
    assert move_to(lost["commit"]) == [] and shop.land(*ids) == [kept, lost]

    fleet.command("project", "set", shop.name, "branch=none")
    idle = "SELECT due_at IS NULL FROM fleet.lander JOIN fleet.project ON id = project_id"
    wait_for(lambda: fleet.value(f"{idle} WHERE name = %s", shop.name))
    assert f"`reflex project set {shop.name} branch=NAME`" in shop.queue()["trouble"]


@pytest.mark.long
def test_the_exit_status_says_whether_all_has_landed(fleet, new_project):
    shop = new_project(protected_paths="parts/d")
    first, second = shop.accepted(change("a"), use("a"))
    said = fleet.command("land", first, second, status=1).stdout
    assert f"✗ {shop.name}  failed  landing of patch {second}\n" in said
    assert f"patch {first}" in said.partition("✗")[2] and "  tests:\n    uses/a\n" in said

    rejected = fleet.one(*shop.arguments(change("first")), "--land", status=1)
    assert (rejected["verdict"], rejected["landing"]["state"]) == ("rejected", "cancelled")
    assert "only an accepted" in fleet.command("land", rejected["id"], status=2).stderr
    assert "the patch was rejected" in fleet.command("land", "list", "--project", shop.name).stdout
    subjects = [f"Apply patch {id} from {shop.bot}" for id in (second, first)]
    assert [it["subject"] for it in shop.queue()["ended"]] == subjects
    stale = fleet.command(*shop.arguments(STALE), status=2)
    assert "the tip of the project's branch" in stale.stdout + stale.stderr

    said = fleet.command(*shop.arguments(change("d")), "--land", status=3).stdout
    [waiting] = shop.queue()["landings"]
    assert f"once a person approves the patch: `reflex approvals {waiting['id']}`" in said
    assert fleet.one("land", "cancel", waiting["id"], "--reason", "Not now")["cancelled"]
    assert "Not now" in fleet.command("patch", "show", waiting["id"], status=3).stdout
    fleet.command("deny", waiting["id"], status=None)


def test_naming_a_clone_chooses_the_base(fleet, new_project):
    shop = new_project()
    arguments = shop.arguments(mail(shop, feature("x"), feature("y")))
    said = fleet.command(*arguments, "--repo", shop.remote.check_out(), "--land").stdout
    assert "(chosen by an operator)" in said and ", retested as patch" in said
    assert shop.remote.log()[-1].message.startswith(SERIES)
    [landing] = shop.queue()["ended"]
    refusal = fleet.command("land", "cancel", landing["retest"], status=2).stderr
    assert f"name patch {landing['id']} instead" in refusal


def test_a_remote_in_trouble_is_told_once_and_as_text(fleet, new_project):
    shop = new_project()
    arguments = (*shop.arguments(feature("x")), "--land", "--json", "--message", "\x1b[2JWipe")
    with shop.remote.hook("pre-receive", r"printf 'No \033[31mway\n' >&2; exit 1"):
        process = fleet.start(*arguments)
        wait_for(lambda: shop.queue()["trouble"])
        note = process.stderr.readline()
        shown = fleet.command("queue", shop.name).stdout
    with process:
        out, rest = process.stdout.read(), process.stderr.read()
    assert note.startswith("reflex: held up, and still waiting: ") and "way" in note
    assert "held up since" in shown and "Wipe" in shown and "\x1b" not in note + shown
    assert (process.returncode, rest, json.loads(out)["landing"]["state"]) == (0, "", "landed")


def test_ci_tests_the_branch_only_if_there_are_no_files_to_mistake_it_for(
    fleet, new_project, tmp_path
):
    shop = new_project()
    tip, clone = shop.remote.tip(), shop.remote.check_out()
    write(tmp_path, {"mine": ""})

    def ci(folder, *options, project=shop.name, status=0):
        there = Fleet(folder, SANDBOX_REPO_PATH=fleet.folder)
        return there.command("ci", "--project", project, *options, "--", "ls", status=status)

    done = ci(tmp_path)
    assert "suite.sh" in done.stdout and f"commit {tip}" in done.stderr
    assert "--repo ." in done.stderr
    assert ci(tmp_path, "--repo", ".").stdout == ci(tmp_path, "--untrusted").stdout == "mine\n"
    assert ci(tmp_path, project="only a label" * 12).stdout == "mine\n"
    assert json.loads(ci(clone / "uses", "--json").stdout)["commit"] is None
    run = json.loads(ci(clone, "--tip", "--json").stdout)
    assert run["commit"] == tip and tip in fleet.command("ci", "show", run["id"]).stdout
    assert "no --repo" in ci(clone, "--tip", "--repo", ".", status=125).stderr
    assert "in a clone" in ci(tmp_path, "--plan", status=125).stderr


@pytest.mark.long
def test_the_client_lands_with_no_clone(access, new_project):
    shop = new_project()
    with Client(*access) as client:
        assert client.set_project(shop.name, bots=[shop.bot]).bots == [shop.bot]
        given = {"bot": shop.bot, "project": shop.name}
        patch = client.submit_patch(mail(shop, feature("x"), feature("y")), **given, land=True)
        assert patch.landed and patch.base_chosen_by == "branch" and patch.revert is None
        assert (patch.landing.commit, SUBJECT) == (shop.remote.tip(), shop.remote.log()[-1].subject)
        assert shop.remote.log()[-1].message.startswith(SERIES)
        assert client.ci(project=shop.name).commit == patch.landing.commit

        ids = shop.accepted(change("a"), use("a"))
        with shop.without_lander():
            assert [it.state for it in client.land(ids, wait_s=0)] == ["queued", "queued"]
            assert [it.id for it in client.queue(shop.name).landings] == ids
            assert client.cancel_landing(ids[1]) and not client.cancel_landing(ids[1])
        good, bad = client.land(ids)
        assert good.landed and (bad.clashed_with, bad.tests) == (good.id, ["uses/a"])
        assert client.landings(project=shop.name, state="failed") == [client.landing(bad.id)]
        with pytest.raises(FleetError, match="nothing to revert"):
            client.revert(bad.id, reason="It never landed")
        with pytest.raises(TypeError, match="base"):
            client.submit_patch("", **given, base="main")

    async def revert():
        async with AsyncClient(*access) as client:
            undone = await client.revert(patch.id, reason="It is slow")
            assert undone == (await client.patch(patch.id)).revert
            return undone, {it.project: it for it in await client.queues()}[shop.name]

    undone, queue = asyncio.run(revert())
    assert undone.is_revert and undone.commit == queue.tip == shop.remote.tip()
    assert queue.ended[0] == undone
