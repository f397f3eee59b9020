"""Times the landing of 40 accepted patches, against testing and pushing them one by one by hand.

The suite sleeps for 2 s, and the fleet has eight slots. Run it with `tests/bench/run landing`.
"""

import dataclasses
import subprocess
import sys
import time
from pathlib import Path

import usage
from fleet import Fleet, arguments, check, local_fleet
from verdict import git

SLOTS = 8
BOTS = [f"bot_{n}" for n in range(5)]
REQUIRED = 0.25
PART = "def value():\n    return {}\n"
SUITE = """\
import importlib
import time


def test_parts():
    time.sleep(2)
    for n in range({}):
        assert importlib.import_module(f"part_{{n}}").value() == n
"""


@dataclasses.dataclass
class Cost:
    seconds: float
    jobs: int
    cpu_s: dict[str, float]  # for each role, with all its children


def make_repository(folder: Path, count: int) -> list[Path]:
    """Commits `count` modules with their suite, and returns a patch for each module."""
    folder.mkdir()
    (folder / ".gitignore").write_text("__pycache__\n.pytest_cache\n")
    (folder / "test_parts.py").write_text(SUITE.format(count))
    for n in range(count):
        (folder / f"part_{n}.py").write_text(PART.format(n))
    for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "The base"]):
        git(folder, *step)
    patches = [folder.parent / f"{n}.diff" for n in range(count)]
    for n, patch in enumerate(patches):
        (folder / f"part_{n}.py").write_text(PART.format(f"{n + 1} - 1"))
        patch.write_text(git(folder, "diff"))
        git(folder, "checkout", "-q", ".")
    return patches


def make_remote(repository: Path, name: str) -> Path:
    remote = repository.parent / f"{name}.git"
    git(repository, "init", "-q", "--bare", str(remote))
    git(repository, "push", "-q", str(remote), "main")
    return remote


def have_accepted(fleet: Fleet, patches: list[Path]) -> list[int]:
    ids = []
    for n, patch in enumerate(patches):
        sender = ("--bot", BOTS[n % len(BOTS)], "--project", "shop")
        ids.append(fleet.one("patch", "submit", patch, *sender, "--no-wait")["id"])
    verdicts = [fleet.one("patch", "show", id, "--wait")["verdict"] for id in ids]
    check(verdicts, ["accepted"] * len(ids))
    return ids


def land(fleet: Fleet, ids: list[int]) -> tuple[list[str], Cost]:
    """Returns the commits that the patches have become, and what landing them has cost."""
    roots = {it["role"]: it["pid"] for it in fleet.one("status")["processes"]}

    def spent() -> tuple[int, dict[str, float]]:
        cpu_s = {role: usage.cpu_s(usage.family(pid)) for role, pid in roots.items()}
        return int(fleet.sql("SELECT count(*) FROM fleet.result")), cpu_s

    jobs_before, cpu_before = spent()
    started = time.perf_counter()
    landings = fleet.lines("land", *ids)
    seconds = time.perf_counter() - started
    jobs, cpu = spent()
    commits = {it["id"]: it["commit"] for it in landings}
    cpu_s = {role: cpu[role] - cpu_before[role] for role in roots}
    return [commits[id] for id in ids], Cost(seconds, jobs - jobs_before, cpu_s)


def by_hand(repository: Path, remote: Path, patches: list[Path]) -> float:
    started = time.perf_counter()
    for patch in patches:
        git(repository, "apply", str(patch))
        subprocess.check_output(["pytest", "-q"], cwd=repository, env={"PATH": "/usr/bin"})
        git(repository, "commit", "-qam", patch.name)
        git(repository, "push", "-q", str(remote), "main")
    return time.perf_counter() - started


def history(remote: Path, field: str) -> list[str]:
    """Returns one field of each commit after the base, oldest first."""
    return git(remote, "log", "--reverse", f"--format={field}", "main").splitlines()[1:]


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--patches", type=int, default=40)
    options = parser.parse_args()
    count = options.patches

    with local_fleet(options.bin, SLOTS) as fleet:
        repository = fleet.folder / "shop"
        patches = make_repository(repository, count)
        ours, theirs = make_remote(repository, "ours"), make_remote(repository, "theirs")
        fleet.text("project", "add", "shop")
        fleet.text("project", "set", "shop", f"url={ours}", "branch=main")
        for bot in BOTS:
            fleet.text("thresholds", "set", bot, "scrutiny=tests")
        commits, cost = land(fleet, have_accepted(fleet, patches))
        hand_s = by_hand(repository, theirs, patches)
        check(history(ours, "%H"), commits)
        check(history(ours, "%an"), [BOTS[n % len(BOTS)] for n in range(count)])
        # Each of the trees that were pushed by hand has just passed the suite.
        check(history(ours, "%T"), history(theirs, "%T"))

    ratio = cost.seconds / hand_s
    print(f"{count} patches: one by one {hand_s:.1f} s, reflex land {cost.seconds:.1f} s")
    shares = ", ".join(f"{role} {it / count * 1000:.0f}" for role, it in cost.cpu_s.items())
    print(f"for each landing: {cost.jobs / count:.2f} jobs; ms of CPU: {shares}")
    print(f"the ratio is {ratio:.3f}, and at most {REQUIRED} is required")
    return int(ratio > REQUIRED)


if __name__ == "__main__":
    sys.exit(main())
