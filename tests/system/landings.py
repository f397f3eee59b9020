"""A project with a remote, for the tests of landing. The fixture `new_project` makes one.

    shop = new_project("http")
    first, second = shop.accepted(change("a"), use("a"))
    with shop.held_in_test(first, second):
        shop.remote.push({"notes.txt": "Hi"})
    assert shop.ended(second)["clashed_with"] == first

Its repository has `parts`, and `uses` that must each equal the part of the same name. Each use is a
test, such as `uses/a`. So change("a") and use("a") each pass alone, and fail together.
"""

import contextlib
import uuid

from harness import wait_for

OPEN_STATES = ("queued", "testing")

# The suite starts no process, so that a run of it costs next to nothing.
SUITE = """\
status=0 n=0
echo "TAP version 13"
for use in uses/*; do
    read -r wanted <"$use"
    read -r found <"parts/${use#uses/}"
    n=$((n + 1))
    [ "$wanted" = "$found" ] || { printf "not "; status=1; }
    echo "ok $n - $use"
done
echo "1..$n"
exit $status
"""


def feature(name):
    """Returns the files of a new part and its use, which clash with no other patch."""
    return {f"parts/{name}": "old\n", f"uses/{name}": "old\n"}


def change(name, to="new"):
    return {f"parts/{name}": f"{to}\n"}


def use(name):
    return {f"uses/{name}": "old\n"}


def shop_files(unused_parts="abcd"):
    parts = {f"parts/{name}": "old\n" for name in unused_parts}
    return {"reflex.yaml": "test: sh suite.sh\n", "suite.sh": SUITE, **feature("first"), **parts}


class Project:
    """Adds a project for `remote` to the fleet, and a bot of its own with these thresholds."""

    def __init__(self, fleet, remote, **thresholds):
        self.fleet, self.remote = fleet, remote
        self.name, self.bot = (f"{kind}_{uuid.uuid4().hex[:12]}" for kind in ("project", "bot"))
        remote.add_to(fleet, self.name)
        if thresholds:
            pairs = [f"{key}={value}" for key, value in thresholds.items()]
            fleet.one("thresholds", "set", self.bot, *pairs, status=0)

    def close(self):
        self.fleet.command("project", "remove", self.name, status=None)

    def arguments(self, patch, bot=None):
        """`patch` is its text, or the files that it gives the tip."""
        diff = self.remote.diff(patch) if isinstance(patch, dict) else patch
        path = self.fleet.write_file(f"{uuid.uuid4().hex}.diff", diff)
        return ("patch", "submit", path, "--bot", bot or self.bot, "--project", self.name)

    def send(self, patch, *options, bot=None, **keywords):
        """Submits a patch, and returns its id without waiting for the verdict."""
        arguments = self.arguments(patch, bot)
        return self.fleet.one(*arguments, *options, "--no-wait", **keywords)["id"]

    def judged(self, id, verdict="accepted"):
        """Waits for the patch to have a verdict, which must be this one, and returns the patch."""
        shown = wait_for(lambda: (it := self.fleet.one("patch", "show", id))["verdict"] and it)
        assert shown["verdict"] == verdict, shown
        return shown

    def accepted(self, *patches):
        """Has all the patches accepted on the present tip, and returns their ids."""
        return [self.judged(id)["id"] for id in [self.send(patch) for patch in patches]]

    def enqueue(self, *ids, **keywords):
        return self.fleet.lines("land", *ids, "--no-wait", status=0, **keywords)

    def land(self, *ids, status=0, **keywords):
        """Returns the patches' landings once they have all ended."""
        return self.fleet.lines("land", *ids, status=status, **keywords)

    def landing(self, id, which="landing"):
        """Returns the patch's landing as it is now, or with `which` its "revert"."""
        return self.fleet.one("patch", "show", id)[which]

    def ended(self, id, which="landing"):
        return wait_for(lambda: (it := self.landing(id, which))["state"] not in OPEN_STATES and it)

    def queue(self):
        return self.fleet.one("queue", self.name, status=0)

    def await_all_waiting_for(self, what):
        wait_for(lambda: {it["waits_for"] for it in self.queue()["landings"]} == {what})

    @contextlib.contextmanager
    def drained(self):
        """Within this, the fleet's one worker starts no job, for any project."""
        [name] = [it["name"] for it in self.fleet.one("status")["workers"]]
        self.fleet.command("worker", "drain", name, "--wait")
        try:
            yield
        finally:
            self.fleet.command("worker", "resume", name)

    @contextlib.contextmanager
    def without_lander(self):
        """Within this, the project seems to be claimed by a scheduler that does nothing."""
        row = "project_id = (SELECT id FROM fleet.project WHERE name = %s)"
        is_free = "claimed_until IS NULL"
        update = "UPDATE fleet.lander SET claimed_until = {} WHERE {} RETURNING true"
        take = update.format("now() + interval '1 hour'", f"{row} AND {is_free}")
        wait_for(lambda: self.fleet.sql(take, self.name))
        try:
            yield
        finally:
            self.fleet.sql(update.format("NULL", row), self.name)

    @contextlib.contextmanager
    def held_in_test(self, *ids):
        """Queues accepted patches that have no conflict. Within this, each has its candidate, whose
        jobs wait for the worker."""
        with contextlib.ExitStack() as stack:
            with self.without_lander():
                self.enqueue(*ids)
                self.await_all_waiting_for("candidate")
                stack.enter_context(self.drained())
            self.await_all_waiting_for("tests")
            yield
