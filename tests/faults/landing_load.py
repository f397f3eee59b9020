"""The landings of the fault test: five bots send patches to one project, and ask to land them.

Every tenth patch clashes with the patch before it, in turn by a conflict and by a test. Those two
rivals are accepted before either is asked to land, so exactly one of them must land.
tests/system/landings.py describes the repository.
"""

import concurrent.futures
import dataclasses
import difflib
import itertools
import math
import time

from harness import DEADLINE_S
from landings import OPEN_STATES, change, feature, shop_files, use
from remotes import Remote

PROJECT = "shop"
BOTS = [f"bot_{n}" for n in range(5)]
OWN_BASE_ONE_IN = 7  # These patches come with a base that the bot chose, and so need a retest.


@dataclasses.dataclass
class Patch:
    subject: str
    bot: str
    files: dict  # path: its new content
    rival: str | None = None  # the subject of the patch that it clashes with
    has_own_base: bool = False
    id: int | None = None
    shown: dict | None = None  # its landing, as its bot saw it at the end


def rivals(number, bots):
    """Returns two patches that both change one part, or of which one relies on that part."""
    changing = f"Change {number}", change(number)
    rewriting = f"Rewrite {number}", change(number, "other")
    using = f"Use {number}", use(number)
    pairs = [(changing, rewriting), (changing, using), (rewriting, changing), (using, changing)]
    (one, its_files), (other, other_files) = pairs[number % len(pairs)]
    return [Patch(one, next(bots), its_files, other), Patch(other, next(bots), other_files, one)]


def plan(count, clashes):
    """Returns `count` patches in groups, each of which is two rivals or one innocent patch."""
    bots, innocents = itertools.cycle(BOTS), count - 2 * clashes
    groups = [
        [Patch(f"Add new_{n}", next(bots), feature(f"new_{n}"), None, n % OWN_BASE_ONE_IN == 0)]
        for n in range(innocents)
    ]
    for number in reversed(range(clashes)):
        groups.insert(number * innocents // clashes, rivals(number, bots))
    return groups


class LandingLoad:
    """`run_command` is that of the rest of the load, which outlasts any fault."""

    def __init__(self, fleet, run_command, count, clashes):
        self.fleet, self.run_command = fleet, run_command
        self.groups, self.base = plan(count, clashes), shop_files(range(clashes))
        self.patches = []  # all that have been acknowledged
        self.sendings, self.started, self.extras = [], 0, itertools.count()
        self.senders = concurrent.futures.ThreadPoolExecutor(2 * len(BOTS))
        self.remote = Remote(fleet.folder, "path", self.base)
        self.remote.git("config", "core.logAllRefUpdates", "true")
        self.remote.add_to(fleet, PROJECT, f"bots={','.join(BOTS)}")
        self.tokens = {bot: fleet.add_token(bot, "bot") for bot in BOTS}
        for bot in BOTS:
            fleet.one("thresholds", "set", bot, "may_land=true", "scrutiny=tests", status=0)

    def feed(self, share):
        """Starts sending the planned patches, up to this share of them all."""
        due = min(len(self.groups), math.ceil(share * len(self.groups)))
        for group in self.groups[self.started : due]:
            self.sendings.append(self.senders.submit(self.send, group))
        self.started = max(self.started, due)

    def cause_push(self):
        """Sends a patch beyond the plan, if the queue is empty."""
        [queue] = self.run_command("queue", PROJECT)
        if not queue["landings"]:
            name = f"extra_{next(self.extras)}"
            self.send([Patch(f"Add {name}", BOTS[0], feature(name))])

    def send(self, group):
        if len(group) == 1:
            return self.submit(group[0], "--land")
        for patch in group:
            self.submit(patch)
        for patch in group:
            [judged] = self.ask(patch, "patch", "show", patch.id, "--wait")
            assert judged["verdict"] == "accepted", judged
        for patch in group:
            self.ask(patch, "land", patch.id, "--no-wait")

    def ask(self, patch, *arguments):
        return self.run_command(*arguments, env=self.tokens[patch.bot])

    def diff(self, files):
        lines = []
        for path, new in files.items():
            old = self.base.get(path, "")
            names = f"a/{path}" if old else "/dev/null", f"b/{path}"
            lines += difflib.unified_diff(old.splitlines(True), new.splitlines(True), *names)
        return "".join(lines)

    def submit(self, patch, *options):
        path = self.fleet.write_file(f"patches/{patch.subject}", self.diff(patch.files))
        options += ("--bot", patch.bot, "--project", PROJECT, "--message", patch.subject)
        options += ("--repo", self.remote.clone) * patch.has_own_base
        [asked] = self.ask(patch, "patch", "submit", path, *options, "--no-wait")
        patch.id = asked["id"]
        self.patches.append(patch)

    def finish(self):
        """Sends the rest of the plan, and waits for the landings for as long as any still ends.
        Those that are left open are for the checker to report."""
        self.feed(1)
        for sending in self.sendings:
            sending.result()
        deadline = time.monotonic() + DEADLINE_S
        for patch in self.patches:
            while True:
                patch.shown = self.ask(patch, "patch", "show", patch.id)[0]["landing"]
                if patch.shown["state"] not in OPEN_STATES:
                    deadline = time.monotonic() + DEADLINE_S
                    break
                if time.monotonic() > deadline:
                    break
                time.sleep(0.1)

    def close(self):
        self.senders.shutdown(wait=False, cancel_futures=True)
        self.remote.close()
