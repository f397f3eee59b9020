"""Checks the landings after the fault test: the remote, the database and what the bots were told
must all agree, and the branch must never have been broken.

It reads the remote with git alone, and runs the suite itself on the tree of every commit.
"""

import collections
import contextlib
import dataclasses
import io
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from checker import repeated
from landings import OPEN_STATES, change
from remotes import git
from repositories import write

BRANCH = "main"
NO_COMMIT = "0" * 40

Commit = collections.namedtuple("Commit", "id tree parents author patch_id subject")
Landing = collections.namedtuple("Landing", "patch_id state commit clashed_with reason")


def lines(repository, *arguments):
    return git(repository, *arguments).decode().splitlines()


def read_commits(bare):
    """Returns the branch's commits, the oldest first."""
    fields = "%H|%T|%P|%an|%(trailers:key=Reflex-Patch,valueonly,separator=%x2C)|%s"
    log = lines(bare, "log", "--reverse", f"--format={fields}", BRANCH)
    return [Commit(*line.split("|")) for line in log]


def read_moves(bare):
    """Returns each move of the branch that the remote's reflog has, as (from, to)."""
    reflog = (bare / "logs/refs/heads" / BRANCH).read_text()
    return [tuple(line.split()[:2]) for line in reflog.splitlines()]


@dataclasses.dataclass
class Checkout:
    files: dict  # path: content
    passes: bool


class Checker:
    """`patches` are all that the load had acknowledged, and `base` is the first commit's files."""

    def __init__(self, patches, base):
        self.patches, self.base = patches, base
        self.checkouts = {}  # by the tree's id, so that a plant costs only its own trees

    def check_out(self, bare, tree):
        if tree not in self.checkouts:
            with tempfile.TemporaryDirectory() as folder:
                with tarfile.open(fileobj=io.BytesIO(git(bare, "archive", tree))) as archive:
                    members = filter(tarfile.TarInfo.isfile, archive)
                    files = {it.name: archive.extractfile(it).read().decode() for it in members}
                write(Path(folder), files)
                suite = subprocess.run(["sh", "suite.sh"], cwd=folder, capture_output=True)
            self.checkouts[tree] = Checkout(files, suite.returncode == 0)
        return self.checkouts[tree]

    def find_twice(self, commits, landings):
        yield from (f"on the branch: {it}" for it in repeated(it.subject for it in commits))
        yield from (f"queued: patch {it}" for it in repeated(it.patch_id for it in landings))

    def find_disagreements(self, commits, landings):
        on_branch = {(it.patch_id, it.id) for it in commits[1:]}
        recorded = {(str(it.patch_id), it.commit) for it in landings if it.state == "landed"}
        yield from (f"only the remote has {it}" for it in on_branch - recorded)
        yield from (f"only the database has {it}" for it in recorded - on_branch)
        stored = {it.patch_id: (it.state, it.commit) for it in landings}
        for patch in self.patches:
            if stored.get(patch.id) != (patch.shown["state"], patch.shown["commit"]):
                yield f"patch {patch.id} is {stored.get(patch.id)}; its bot saw {patch.shown}"

    def find_wrong_commits(self, bare, commits):
        """Yields the commits that are anything but their parent with one patch, by its bot."""
        by_id, files = {str(it.id): it for it in self.patches}, self.base
        for parent, commit in zip(commits, commits[1:]):
            patch, found = by_id.get(commit.patch_id), self.check_out(bare, commit.tree).files
            wanted = patch and (parent.id, patch.bot, patch.subject, {**files, **patch.files})
            if (commit.parents, commit.author, commit.subject, found) != wanted:
                yield f"{commit} is not {patch}"
            files = found

    def find_forced(self, bare):
        moves = read_moves(bare)
        assert moves, "the remote has kept no reflog"
        for old, new in moves:
            if old != NO_COMMIT and lines(bare, "rev-list", "-1", f"{new}..{old}"):
                yield f"from {old} to {new}"

    def find_dropped(self, landings):
        """Yields the patches that have failed, unless they were told of a rival that has landed."""
        by_subject = {it.subject: it.id for it in self.patches}
        by_patch = {it.patch_id: it for it in landings}
        for patch in self.patches:
            own, rival = by_patch.get(patch.id), by_patch.get(by_subject.get(patch.rival))
            if own and own.state in ("landed", *OPEN_STATES):
                continue
            if not (own and rival and rival.state == "landed"):
                yield f"{patch.subject}: {own}"
            elif (own.state, own.clashed_with) != ("failed", rival.patch_id):
                yield f"{patch.subject} was not told of patch {rival.patch_id}: {own}"

    def check(self, cursor, bare):
        """Returns the findings of each kind."""
        cursor.execute("SELECT patch_id, state, commit, clashed_with, reason FROM report.landings")
        landings, commits = [Landing(*row) for row in cursor.fetchall()], read_commits(bare)
        subjects = {it.subject for it in commits}
        findings = {
            "landed twice": self.find_twice(commits, landings),
            "in disagreement": self.find_disagreements(commits, landings),
            "wrong commits": self.find_wrong_commits(bare, commits),
            "broken commits": (it for it in commits if not self.check_out(bare, it.tree).passes),
            "forced pushes": self.find_forced(bare),
            "wrongly dropped": self.find_dropped(landings),
            "landed with their rival": (
                it.subject for it in self.patches if {it.subject, it.rival} <= subjects
            ),
            "left open": (it for it in landings if it.state in OPEN_STATES),
        }
        return {kind: list(found) for kind, found in findings.items()}


class Scene:
    """A copy of the remote and a transaction, in which one error can be planted."""

    def __init__(self, cursor, bare, patches):
        self.cursor, self.bare = cursor, bare
        self.innocent = next(it for it in patches if not it.rival)
        self.loser = max((it for it in patches if it.rival), key=lambda it: not it.shown["commit"])

    def commit(self, patch, *changes):
        """Pushes a commit in the name of `patch` for each set of changed files."""
        clone = self.bare.with_name("clone")
        git(self.bare, "clone", "-q", ".", clone)
        message = f"{patch.subject}\n\nReflex-Patch: {patch.id}"
        for files in changes:
            write(clone, files)
            git(clone, "add", "-A")
            git(clone, "commit", "-qm", message, "--allow-empty", f"--author={patch.bot} <>")
        git(clone, "push", "-q")

    def move(self, *revisions):
        for commit in lines(self.bare, "rev-parse", *revisions):
            git(self.bare, "update-ref", f"refs/heads/{BRANCH}", commit)

    def update(self, patch, table, changes):
        row = "id IN (SELECT id FROM fleet.landing WHERE patch_id = %s)"
        self.cursor.execute(f"UPDATE fleet.{table} SET {changes} WHERE {row}", [patch.id])


# These errors are planted to test the checker itself. Each has the kind of finding that it must
# cause, and words that the finding must have.
PLANTS = {
    "a patch landed twice": ("landed twice", "", lambda it: it.commit(it.innocent, {})),
    "a commit that the remote lacks": (
        "in disagreement",
        "only the database",
        lambda it: it.move(f"{BRANCH}~"),
    ),
    "a commit that the database lacks": (
        "in disagreement",
        "only the remote",
        lambda it: it.update(it.innocent, "flow", "state = 'cancelled'"),
    ),
    "a commit with a stray file": (
        "wrong commits",
        "",
        lambda it: it.commit(it.loser, {**it.loser.files, "stray": "x\n"}),
    ),
    "a broken commit below a good tip": (
        "broken commits",
        "",
        lambda it: it.commit(it.innocent, change("first"), change("first", "old")),
    ),
    "a forced push that was undone": ("forced pushes", "", lambda it: it.move("main~", "main")),
    "an innocent patch dropped": (
        "wrongly dropped",
        "Add",
        lambda it: it.update(it.innocent, "flow", "state = 'failed'"),
    ),
    "a clash with the wrong patch": (
        "wrongly dropped",
        "was not told",
        lambda it: it.update(it.loser, "landing", f"clash_patch_id = {it.innocent.id}"),
    ),
    "both rivals landed": (
        "landed with their rival",
        "",
        lambda it: it.commit(it.loser, it.loser.files),
    ),
    "an open landing": (
        "left open",
        "",
        lambda it: it.update(it.loser, "flow", "state = 'running', finished_at = NULL"),
    ),
}


def plants_missed(checker, connection, bare):
    """Yields the planted errors that go unnoticed. Each is undone after its check."""
    for name, (kind, words, plant) in PLANTS.items():
        with contextlib.ExitStack() as stack:
            stack.callback(connection.rollback)
            cursor = stack.enter_context(connection.cursor())
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "bare.git"
            shutil.copytree(bare, copy)
            plant(Scene(cursor, copy, checker.patches))
            if not any(words in str(it) for it in checker.check(cursor, copy)[kind]):
                yield name
