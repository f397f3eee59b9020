"""Times a patch's verdict with its base cached, against running the same suite by hand.

The repository is a copy of the toolz library, and the scrutiny is `tests`. Run it with
`tests/bench/run verdict`.
"""

import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from fleet import Fleet, arguments, local_fleet

PACKAGES = Path("/usr/lib/python3/dist-packages")
SOURCE, SUITE = "toolz/itertoolz.py", "toolz/tests/test_itertoolz.py"
REQUIRED = 1.2
# For each kind of patch: what it appends to which files, and the verdict that it must get.
KINDS = {
    "a change of code": ({SOURCE: "EDITION = {}\n"}, "accepted"),
    "with a new test": ({SOURCE: "EDITION = {}\n", SUITE: "def test_{}(): pass\n"}, "accepted"),
    "a bug": ({SOURCE: "def count(seq): return {}\n"}, "rejected"),
}


def git(repository: Path, *words: str) -> str:
    person = ("-c", "user.name=A", "-c", "user.email=a@example.org")
    return subprocess.check_output(["git", *person, *words], cwd=repository, text=True)


def copy_of_toolz(folder: Path) -> Path:
    repository = folder / "toolz"
    for package in ("toolz", "tlz"):
        shutil.copytree(
            PACKAGES / package, repository / package, ignore=shutil.ignore_patterns("*.pyc")
        )
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "The base"]):
        git(repository, *step)
    return repository


def by_hand(repository: Path) -> float:
    """Times pytest in a working copy that has bytecode from its last run, as a developer's has."""
    started = time.perf_counter()
    environment = {"PATH": "/usr/bin"}
    done = subprocess.run(["pytest", "-q"], cwd=repository, env=environment, capture_output=True)
    if b" passed" not in done.stdout:
        sys.exit("pytest did not run the suite")
    return time.perf_counter() - started


def one_round(fleet: Fleet, repository: Path, kind: str, edition: int) -> tuple[float, float]:
    """Times a patch that the fleet has never seen. Returns the seconds by hand, and the fleet's."""
    appended, verdict = KINDS[kind]
    for path, text in appended.items():
        with open(repository / path, "a") as file:
            file.write(text.format(edition))
    theirs, diff = by_hand(repository), git(repository, "diff")
    git(repository, "checkout", "-q", ".")
    started = time.perf_counter()
    [judged] = fleet.lines("patch", "submit", "-", "--bot", "b", "--repo", repository, stdin=diff)
    ours = time.perf_counter() - started
    if judged["verdict"] != verdict or judged["before"]["passed"] != 180:
        sys.exit(f"a wrong verdict: {judged}")
    return theirs, ours


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()

    with local_fleet(options.bin) as fleet:
        fleet.text("thresholds", "set", "b", "scrutiny=tests")
        repository = copy_of_toolz(fleet.folder)
        _, first = one_round(fleet, repository, "a change of code", 0)
        editions = range(1, options.rounds + 1)
        rounds = {kind: [one_round(fleet, repository, kind, n) for n in editions] for kind in KINDS}

    ratios = {}
    for kind, pairs in rounds.items():
        ratios[kind] = statistics.median(ours / theirs for theirs, ours in pairs)
        shown = (
            f"{statistics.median(it) * 1000:5.0f} ms ({min(it) * 1000:.0f} to {max(it) * 1000:.0f})"
            for it in zip(*pairs)
        )
        print("{:<18} by hand {}, verdict {}: {:.2f}".format(kind, *shown, ratios[kind]))
    print(f"the first, on a new fleet and a new base: {first * 1000:.0f} ms")
    print(
        f"at most {REQUIRED} is required of the accepted; a rejection also runs its failures again"
    )
    return int(any(ratios[kind] > REQUIRED for kind in KINDS if KINDS[kind][1] == "accepted"))


if __name__ == "__main__":
    sys.exit(main())
