"""Landing from end to end, on real remotes. What counts is what the remote has afterwards."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import wait_for
from landings import change, feature, shop_files, use
from remotes import PROTECTED, TRANSPORTS, git
from repositories import write

LINES = "".join(f"line {number}\n" for number in range(40))
ODD_FILES = {
    "old name.txt": LINES,
    "image": bytes(range(256)),
    "tool": "#!/bin/sh\n",
    "dos.txt": b"one\r\ntwo\r\n",
    "gone": "x\n",
    "moved link": Path("gone"),
    "folder/last": "It leaves a file in its folder's place.\n",
}


def commits_after(remote, commit):
    return remote.git("rev-list", "--reverse", f"{commit}..{remote.branch}").split()


def commits_of(landings):
    assert {it["state"] for it in landings} == {"landed"}, landings
    return [it["commit"] for it in landings]


def files_changed(remote, commit):
    return set(remote.git("diff-tree", "-r", "--name-only", f"{commit}~", commit).splitlines())


def trailers(remote, commit):
    lines = remote.git("show", "-s", "--format=%(trailers:only)", commit).splitlines()
    return sorted(tuple(line.split(": ", 1)) for line in lines)


def applied_by_hand(remote, diff):
    """Returns the tree that `git apply` makes of the tip."""
    path = remote.folder / "by hand.diff"
    path.write_bytes(diff)
    git(remote.check_out(), "apply", "--index", "--whitespace=nowarn", path)
    return git(remote.clone, "write-tree").decode().strip()


def odd_patch(remote):
    clone = remote.check_out()
    shutil.rmtree(clone / "folder")
    write(clone, {"old name.txt": None, "gone": None, "moved link": None})
    (clone / "tool").chmod(0o755)
    changes = {
        "new/é ü.txt": LINES,
        "image": bytes(range(255, -1, -1)),
        "dos.txt": b"one\r\n2\r\n",
        "moved link": Path("image"),
        "new/link": Path("../tool"),
        "folder": "no end",
        "empty": "",
    }
    write(clone, changes)
    git(clone, "add", "-A")
    return git(clone, "diff", "--cached", "--binary", "-M")


def land_odd_files(shop):
    remote, diff = shop.remote, odd_patch(shop.remote)
    assert all(it in diff for it in (b"rename to", b"new mode", b"120000", b"GIT binary patch"))
    [id] = shop.accepted(diff)
    tip = remote.push({"old name.txt": LINES + "The renamed file must keep this.\n"})
    wanted = applied_by_hand(remote, diff)
    assert commits_of(shop.land(id)) == commits_after(remote, tip)
    assert remote.git("rev-parse", "main^{tree}") == wanted


def land_clashes(shop):
    remote, tip = shop.remote, shop.remote.tip()
    patches = {
        "changes a": change("a"),
        "changes b": change("b"),
        "between": feature("between"),
        "conflicts": change("a", "other"),
        "breaks": use("b"),
        "behind": feature("behind"),
    }
    ids = dict(zip(patches, shop.accepted(*patches.values())))
    ended = dict(zip(patches, shop.land(*ids.values(), status=1), strict=True))

    for loser, winner, paths, tests in [
        ("conflicts", "changes a", ["parts/a"], []),
        ("breaks", "changes b", [], ["uses/b"]),
    ]:
        failed = ended.pop(loser)
        assert (failed["state"], failed["commit"]) == ("failed", None)
        assert (failed["paths"], failed["tests"]) == (paths, tests)
        assert failed["clashed_with"] == ids[winner]
        assert failed["clash_commit"] == ended[winner]["commit"]
        assert all(word in failed["reason"] for word in [f"patch {ids[winner]}", *paths, *tests])
        assert shop.landing(ids[loser]) == failed
    assert commits_of(ended.values()) == commits_after(remote, tip)
    for name, landing in ended.items():
        assert files_changed(remote, landing["commit"]) == set(patches[name])

    # Asking again for a patch that has landed makes no second commit.
    assert shop.land(ids["between"]) == [ended["between"]]
    assert remote.tip() == ended["behind"]["commit"]


def land_after_outside_push(shop):
    remote, tip = shop.remote, shop.remote.tip()
    broken, innocent = shop.accepted(use("c"), feature("innocent"))
    with shop.held_in_test(broken, innocent):
        outside = [remote.push(change("c")), remote.push({"notes.txt": "Hi"})]
    failed = shop.ended(broken)
    assert (failed["state"], failed["tests"]) == ("failed", ["uses/c"])
    assert (failed["clash_commit"], failed["clashed_with"]) == (outside[0], None)
    landed = commits_of([shop.ended(innocent)])
    assert commits_after(remote, tip) == outside + landed


def land_after_rewind(shop):
    """A plain push of the first candidate would be a fast-forward, and bring the leak back."""
    remote, tip = shop.remote, shop.remote.tip()
    [earlier] = shop.accepted(feature("rewound"))
    leak = remote.push({"leak.txt": "Its author takes this back."})
    [later] = shop.accepted(feature("later"))
    with shop.held_in_test(earlier, later):
        remote.git("update-ref", "refs/heads/main", tip)
    [commit] = commits_of([shop.ended(earlier)])
    failed = shop.ended(later)
    assert failed["state"] == "failed"
    assert f"no longer has the commit {leak[:12]}" in failed["reason"]
    assert commits_after(remote, tip) == [commit]
    assert files_changed(remote, commit) == set(feature("rewound"))


def land_on_protected_branch(shop):
    remote, tip = shop.remote, shop.remote.tip()
    [id] = shop.accepted(feature("protected"))
    with remote.protected():
        shop.enqueue(id)
        wait_for(lambda: PROTECTED in (shop.queue()["trouble"] or ""))
        assert PROTECTED in shop.fleet.command("queue", shop.name).stdout
        held = shop.landing(id)
        assert (held["state"], held["waits_for"]) == ("testing", "push")
        assert PROTECTED in held["held_by"] and remote.tip() == tip
    assert commits_of([shop.ended(id)]) == commits_after(remote, tip)
    assert (shop.queue()["trouble"], shop.queue()["landings"]) == (None, [])


@pytest.mark.parametrize(
    "transport",
    [it if it == "ssh" else pytest.param(it, marks=pytest.mark.long) for it in TRANSPORTS],
)
def test_the_branch_gets_just_what_passes(new_project, transport):
    shop = new_project(transport, {**shop_files(), **ODD_FILES})
    land_odd_files(shop)
    land_clashes(shop)
    land_after_outside_push(shop)
    land_after_rewind(shop)
    land_on_protected_branch(shop)

    remote = shop.remote
    assert remote.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    remote.git("fsck", "--strict", "--no-dangling")
    for commit in remote.log():
        subprocess.check_output(["sh", "suite.sh"], cwd=remote.check_out(commit.id))


def test_a_commit_names_its_bot_its_verdict_and_its_approver(fleet, new_project):
    shop = new_project(protected_paths="parts/a")
    sender, approver = (fleet.add_token(f"{it}_{shop.bot}", "operator") for it in ("ann", "bob"))
    message = "Renew a\n\nIt was old.\n\nReflex-Approved-By: nobody"
    id = shop.send(change("a"), "--land", "--message", message, env=sender)
    tree = shop.judged(id, "awaiting_approval")["after"]["tree"]
    tip = shop.remote.push(feature("newer"))
    fleet.command("approve", id, env=approver)

    [commit] = commits_of([shop.ended(id)])
    assert commits_after(shop.remote, tip) == [commit]
    made = shop.remote.log()[-1]
    assert (made.author, made.subject) == (shop.bot, "Renew a") and "It was old." in made.message
    assert trailers(shop.remote, commit) == [
        ("Reflex-Approved-By", f"bob_{shop.bot}"),
        ("Reflex-Judged-Tree", tree),
        ("Reflex-Patch", str(id)),
        ("Reflex-Requested-By", f"ann_{shop.bot}"),
        ("Reflex-Scrutiny", "tests"),
        ("Reflex-Verdict", "accepted"),
    ]


def test_a_revert_goes_to_the_front(fleet, new_project):
    shop = new_project()
    remote = shop.remote
    regretted, *queued = shop.accepted(change("a"), feature("one"), feature("two"))
    [tip] = commits_of(shop.land(regretted))
    with shop.held_in_test(*queued):
        fleet.one("revert", regretted, "--reason", "It is slow", "--no-wait", status=0)
        assert [it["id"] for it in shop.queue()["landings"]] == [regretted, *queued]
    commits = commits_of([shop.ended(regretted, "revert"), *map(shop.ended, queued)])
    assert commits_after(remote, tip) == commits
    assert remote.git("diff", f"{tip}~", commits[0]) == "" and remote.read("parts/a") == b"old\n"
    assert "It is slow" in remote.log()[-3].message
    assert ("Reflex-Reverts-Patch", str(regretted)) in trailers(remote, commits[0])


def test_a_hung_remote_holds_only_its_own_project(new_project):
    stuck, other = new_project("http"), new_project()
    [queued] = stuck.accepted(feature("queued"))
    with stuck.remote.hanging():
        connections = stuck.remote.connections
        stuck.enqueue(queued)
        sent = stuck.send(feature("sent"), "--land")
        wait_for(lambda: stuck.remote.connections > connections)
        assert commits_of(other.land(*other.accepted(feature("free")))) == [other.remote.tip()]
        queue = stuck.queue()
        assert (queue["waiting_patches"], len(queue["landings"])) == (1, 2)
        assert len(stuck.remote.log()) == 1
    commits = commits_of([stuck.ended(queued), stuck.ended(sent)])
    assert commits == [it.id for it in stuck.remote.log()[1:]]


def test_ci_tests_the_newest_tip_with_no_clone(fleet, new_project):
    shop = new_project("http")
    for files, status, outcome in [({}, 0, "passed"), (change("first"), 1, "failed")]:
        tip = shop.remote.push(files)
        run = fleet.one("ci", "--project", shop.name, status=status)
        assert run["commit"] == tip
        assert [(it["name"], it["outcome"]) for it in run["tests"]] == [("uses/first", outcome)]


def section(name, middle="retries = 1"):
    return f"[{name}]\na\nb\nc\n{middle}\nd\ne\nf\n[end of {name}]\n"


def test_a_hunk_is_not_moved_to_another_place_that_fits(new_project):
    """Two patches change the section `test`. On the newer tip, one file has gained a section like
    it, and in the other somebody has changed the very same line."""
    live, test, meant = section("live"), section("test"), section("test", "retries = 9")
    shop = new_project(files={**shop_files(), "grown": test, "edited": live + test})
    remote = shop.remote
    wanted = {"grown": meant, "edited": live + meant}
    diffs = {name: remote.diff({name: text}) for name, text in wanted.items()}
    ids = shop.accepted(*diffs.values())
    edited = live + section("test", "retries = 2")
    remote.push({"grown": live + test, "edited": edited})
    for name, diff in diffs.items():  # By its context, each goes astray.
        applied_by_hand(remote, diff)
        assert (remote.clone / name).read_text().startswith(section("live", "retries = 9"))

    landed, failed = shop.land(*ids, status=1)
    assert (landed["state"], failed["state"], failed["paths"]) == ("landed", "failed", ["edited"])
    assert remote.read("grown").decode() == live + meant
    assert remote.read("edited").decode() == edited


@pytest.mark.long
def test_a_scheduler_with_an_empty_disk_takes_over(new_fleet, new_project):
    fleet = new_fleet(REFLEX_LEASE_MS=600)
    shop = new_project("http", on=fleet)
    remote, tip = shop.remote, shop.remote.tip()
    pushed, *tested = shop.accepted(feature("pushed"), feature("one"), feature("two"))

    def replace_scheduler():
        os.kill(fleet.pid("scheduler"), signal.SIGSTOP)
        [mirror] = (fleet.folder / ".reflex/mirrors").glob("*/")
        mirror.rename(tempfile.mkdtemp(dir=fleet.folder))
        fleet.kill("scheduler")

    with remote.holding_pushes("post-receive") as held:
        shop.enqueue(pushed)
        wait_for(held.exists)
        unrecorded = remote.tip()
        assert unrecorded != tip and shop.landing(pushed)["state"] == "testing"
        outside = remote.push({"notes.txt": "The commit is no longer the tip."})
        replace_scheduler()
    assert commits_of([shop.ended(pushed)]) == [unrecorded]

    # These candidates were only in the mirror that is lost.
    with shop.held_in_test(*tested):
        replace_scheduler()
    commits = commits_of([shop.ended(id) for id in tested])
    assert commits_after(remote, tip) == [unrecorded, outside, *commits]
