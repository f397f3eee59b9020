"""The load of the fault test: runs, promotions, patches and CI runs, through the real command.

Each kind of work has a thread, which records all that the fleet acknowledges for checker.py.
landing_load.py adds the patches that land.
"""

import concurrent.futures
import contextlib
import dataclasses
import itertools
import json
import threading

from harness import wait_for
from landing_load import LandingLoad
from repositories import BUG, CALC, CALCULATOR, Repository, write

BATCH = 100
REST_S = 3  # between two promotions, two patches or two CI runs
STATUS_UNREACHABLE = 4

# Enough of this reflex's runs fail that its trust score keeps changing, so an event that is
# recorded out of order gives a wrong score.
UNSTEADY = """
    import reflex_sandbox
    def run(n):
        print(n)
        if n % 7 in (0, 3):
            raise ValueError(n)
        if n % 11 == 0:
            raise reflex_sandbox.Reject(str(n))
        return n
"""
STEADY = "def run(n):\n    print(n)\n    return n"

# It changes code, so that the checks of evidence have a job among the faults.
REFACTORING = {"calc.py": CALC.replace("return a + b", "total = a + b\n    return total")}
# A suite of five tests in three files, so that each of three shards has some.
SUITE = {
    **CALCULATOR,
    "tests/test_more.py": "def test_one(): pass\ndef test_two(): pass",
    "tests/test_skipped.py": "import pytest\ndef test_it(): pytest.skip()",
}
# The files of each folder for CI, and its result: state, status, passed, failed, errors, skipped.
CI_FOLDERS = {
    "passing": (SUITE, ("passed", 0, 4, 0, 0, 1)),
    "failing": ({**SUITE, **BUG}, ("failed", 1, 3, 1, 0, 1)),
}
CI_RESULT_FIELDS = ("state", "status", "passed", "failed", "errors", "skipped")


@dataclasses.dataclass
class Acknowledged:
    runs: dict = dataclasses.field(default_factory=dict)  # id: (reflex, n, outcome)
    shown: dict = dataclasses.field(default_factory=dict)  # id: the result that a client printed
    promotions: dict = dataclasses.field(default_factory=dict)  # id: reflex
    patches: dict = dataclasses.field(default_factory=dict)  # id: (prompt, verdict)
    # id: (shards, the right result, the result that a client printed)
    ci_runs: dict = dataclasses.field(default_factory=dict)


def outcome_of(reflex, n):
    if reflex == "steady":
        return "ok"
    return "error" if n % 7 in (0, 3) else "rejected" if n % 11 == 0 else "ok"


class Load:
    def __init__(self, fleet, landings, clashes):
        self.fleet = fleet
        self.acknowledged = Acknowledged()
        self.clients = set()  # the commands that may be killed
        self.batches = itertools.count()
        self.stopping = threading.Event()
        self.tokens = [fleet.add_token(f"load {n}", "operator") for n in range(2)]
        fleet.write(STEADY, "steady")
        for name in ("unsteady_1", "unsteady_2"):
            fleet.verified(UNSTEADY, name)
        (fleet.folder / "repository").mkdir()
        self.repository = Repository(fleet, fleet.folder / "repository", CALCULATOR, {"reruns": 1})
        for name, (files, _) in CI_FOLDERS.items():
            write(fleet.folder / name, files)
        self.landing = LandingLoad(fleet, self.run_command, landings, clashes)

    @contextlib.contextmanager
    def running(self):
        steps = [self.run_batch, self.run_batch, self.promote, self.patch, self.ci]
        with concurrent.futures.ThreadPoolExecutor(len(steps)) as pool:
            self.threads = [pool.submit(self.repeat, step) for step in steps]
            try:
                yield
                self.stopping.set()
                self.landing.finish()
            finally:
                self.stopping.set()
            for thread in self.threads:
                thread.result()

    def repeat(self, step):
        for turn in itertools.count():
            step(turn)
            if self.stopping.is_set():
                return

    def await_progress(self):
        before = len(self.acknowledged.shown)

        def has_moved():
            assert not any(thread.done() and thread.result() for thread in self.threads)
            return len(self.acknowledged.shown) > before

        wait_for(has_moved)

    def run_command(self, *arguments, then=(), may_be_killed=False, env=()):
        """Runs the command, again if it is killed or cut off, and returns its lines of JSON."""
        while True:
            client = self.fleet.start(*arguments, "--json", *then, env=env)
            self.clients |= {client} if may_be_killed else set()
            out, err = client.communicate(timeout=300)
            self.clients.discard(client)
            # `reflex ci` keeps the low statuses for its command, so only its message tells.
            is_cut_off = client.returncode == 125 and "cannot reach the fleet" in err
            if client.returncode not in (STATUS_UNREACHABLE, -9) and not is_cut_off:
                assert client.returncode in (0, 1, 3) and out, (arguments, client.returncode, err)
                return [json.loads(line) for line in out.splitlines()]

    def run_batch(self, turn):
        number = next(self.batches)
        reflex = ("steady", "unsteady_1", "unsteady_2")[number % 3]
        inputs = range(number * BATCH, (number + 1) * BATCH)
        path = self.fleet.write_inputs([n] for n in inputs)
        command = [*["sandbox"] * (reflex == "steady"), "run", reflex, "--inputs", path]
        command += ["--key", f"batch {number}", *["--no-wait"] * (turn % 2)]
        command += ["--on", "big"] * (number % 5 == 0)
        lines = self.run_command(*command, may_be_killed=True, env=self.tokens[number % 2])
        ids = [line["id"] for line in lines]
        for id, n in zip(ids, inputs, strict=True):
            assert id not in self.acknowledged.runs, f"the id {id} was given out twice"
            self.acknowledged.runs[id] = (reflex, n, outcome_of(reflex, n))
        if turn % 2:
            lines = self.run_command("result", "--wait", *ids, may_be_killed=True)
        self.acknowledged.shown.update(zip(ids, lines, strict=True))
        path.unlink()

    def promote(self, turn):
        source, suite = "def run(a: int = 1): return a", "def test_it(): assert run() == 1"
        name = self.fleet.candidate(source, suite, name=f"promoted_{turn}")
        [asked] = self.run_command("promote", name, "--no-wait")
        self.acknowledged.promotions[asked["id"]] = name
        self.run_command("promote", name)
        self.stopping.wait(REST_S)

    def patch(self, turn):
        files, verdict = (BUG, "rejected") if turn % 2 else (REFACTORING, "accepted")
        prompt = f"patch {turn}"
        arguments = self.repository.arguments(files)
        [asked] = self.run_command(*arguments, "--prompt", prompt, "--no-wait")
        self.acknowledged.patches[asked["id"]] = (prompt, verdict)
        self.run_command("patch", "show", asked["id"], "--wait")
        self.stopping.wait(REST_S)

    def ci(self, turn):
        name, shards = list(CI_FOLDERS)[turn % 2], (3, 3, 1)[turn % 3]
        options = ("--repo", name, "--shards", shards, "--no-wait")
        [asked] = self.run_command("ci", *options, then=("--", "pytest", "-q"))
        id = asked["id"]
        assert id not in self.acknowledged.ci_runs, f"the id {id} was given out twice"
        [shown] = self.run_command("ci", "show", id, "--wait", may_be_killed=True)
        result = tuple(shown[field] for field in CI_RESULT_FIELDS)
        self.acknowledged.ci_runs[id] = (shards, CI_FOLDERS[name][1], result)
        self.stopping.wait(REST_S)
