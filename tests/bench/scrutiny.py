"""Times a verdict at the scrutiny `standard`, against running a suite of five seconds by hand.

The repository is toolz, with more tests that keep the changed file's code busy, which is the worst
case for measuring coverage. Run it with `tests/bench/run scrutiny`.
"""

import statistics
import sys
import time
from pathlib import Path

from fleet import Fleet, arguments, local_fleet
from verdict import SOURCE, SUITE, by_hand, copy_of_toolz, git

SUITE_S, REQUIRED = 5.0, 1.5
LOAD = """import pytest
from toolz import frequencies, groupby, sliding_window, unique


@pytest.mark.parametrize("size", range(1, 51))
def test_load(size):
    for _ in range({repeats}):
        assert len(list(unique(range(size * 4)))) == size * 4
        assert sum(frequencies(range(size * 4)).values()) == size * 4
        assert len(groupby(abs, range(size * 4))) == size * 4
        assert len(list(sliding_window(2, range(size)))) == size - 1
"""
OLD = "    for item in seq:\n        d[item] += 1\n"
NEW = "    for item_{0} in seq:\n        d[item_{0}] = d[item_{0}] + 1\n"
# For each kind of patch: the loop of frequencies(), the test that it adds, and its verdict.
KINDS = {
    "a refactoring": (NEW, "", "accepted"),
    "with a new test": (NEW, "def test_{0}():\n    assert frequencies('') == {{}}\n", "accepted"),
}


def lengthen_suite(repository: Path) -> None:
    load, own = repository / "toolz/tests/test_load.py", min(by_hand(repository) for _ in range(2))
    repeats = 1000.0
    for _ in range(3):
        load.write_text(LOAD.format(repeats=round(repeats)))
        repeats *= (SUITE_S - own) / (by_hand(repository) - own)
    load.write_text(LOAD.format(repeats=round(repeats)))
    git(repository, "add", "toolz/tests/test_load.py")
    git(repository, "commit", "-qm", "Lengthen the suite")


def one_round(fleet: Fleet, repository: Path, kind: str, edition: int) -> tuple[float, float]:
    """Times a patch that the fleet has never seen. Returns the seconds by hand, and the fleet's."""
    loop, test, verdict = KINDS[kind]
    source, suite = repository / SOURCE, repository / SUITE
    source.write_text(source.read_text().replace(OLD, loop.format(edition)))
    suite.write_text(suite.read_text() + test.format(edition))
    theirs, diff = by_hand(repository), git(repository, "diff")
    git(repository, "checkout", "-q", ".")
    started = time.perf_counter()
    [judged] = fleet.lines("patch", "submit", "-", "--bot", "b", "--repo", repository, stdin=diff)
    ours = time.perf_counter() - started
    passed = {it["name"] for it in judged["checks"] if it["verdict"] == "passed"}
    if judged["verdict"] != verdict or not {"coverage", "behaviour", "speed"} <= passed:
        sys.exit(f"a wrong verdict: {judged}")
    return theirs, ours


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    with local_fleet(options.bin) as fleet:
        repository = copy_of_toolz(fleet.folder)
        lengthen_suite(repository)
        one_round(fleet, repository, "with a new test", 0)
        editions = range(1, options.rounds + 1)
        rounds = {kind: [one_round(fleet, repository, kind, n) for n in editions] for kind in KINDS}

    ratios = {kind: statistics.median(b / a for a, b in pairs) for kind, pairs in rounds.items()}
    for kind, pairs in rounds.items():
        theirs, ours = map(statistics.median, zip(*pairs))
        print(f"{kind:<16} by hand {theirs:.2f} s, verdict {ours:.2f} s: {ratios[kind]:.2f}")
    print(f"at most {REQUIRED} is required")
    return int(max(ratios.values()) > REQUIRED)


if __name__ == "__main__":
    sys.exit(main())
