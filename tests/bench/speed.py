"""Times each kind of work on the fleet and on a peer, such as Celery, and prints the ratios.

The two sides take turns on the same cores. Each row of ROWS is a generator that sets up, yields a
Contest, and cleans up. Run it with `tests/bench/run speed`.
"""

import gzip
import json
import os
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import chart
from bubblewrap import run_python
from fleet import SLOTS, TAGS, TRIVIAL, Fleet, arguments, check, local_fleet
from queue_peer import Celery, celery
from wire import Client, instant_workers, lone_worker

CORPUS = Path(os.environ.get("REFLEX_CORPUS_DIR", Path(__file__).parents[3] / "shared/data"))
TASKS = CORPUS / "HumanEval.jsonl.gz"
WARM_UP_RUNS = 20
IMPORTING = f"""{TAGS}import datetime, re, numpy
def run(n):
    day = re.search(r"\\d+$", datetime.date(2000, 1, 1).isoformat())[0]
    return int(numpy.array([n, int(day)]).sum())
"""
SUITE = """from trivial import run
def test_one(): assert run(1) == 2
def test_two(): assert run(-1) == 0
"""


class Contest(NamedTuple):
    """One comparison. Each function does the work once, checks it, and returns its seconds."""

    ours: Callable[[], float]
    theirs: Callable[[], float]
    runs: int = 0  # If this is set, a rate is shown instead of a time.


def timed(work: Callable[..., object], *given: object) -> Callable[[], float]:
    def measure() -> float:
        started = time.perf_counter()
        work(*given)
        return time.perf_counter() - started

    return measure


def median_from_rest(measure: Callable[[], float], count: int) -> Callable[[], float]:
    """Returns a function that gives the median of `count` measurements, each after a pause."""
    def rested() -> float:
        time.sleep(0.05)
        return measure()

    return lambda: statistics.median(rested() for _ in range(count))


def batch(fleet: Fleet, peer: Celery, source: str, isolated: bool, runs: int) -> Contest:
    fleet.write("batch.py", source)
    theirs = source if isolated else None
    fleet.add_one("batch.py", WARM_UP_RUNS)
    peer.add_one(theirs, WARM_UP_RUNS)
    return Contest(timed(fleet.add_one, "batch.py", runs), timed(peer.add_one, theirs, runs), runs)


def trivial(fleet: Fleet, peer: Celery) -> Iterator[Contest]:
    yield batch(fleet, peer, TRIVIAL, True, 3000)


def unprotected(fleet: Fleet, peer: Celery) -> Iterator[Contest]:
    yield batch(fleet, peer, TRIVIAL, False, 3000)


def importing(fleet: Fleet, peer: Celery) -> Iterator[Contest]:
    yield batch(fleet, peer, IMPORTING, True, 500)


def single(fleet: Fleet, peer: Celery) -> Iterator[Contest]:
    client = Client(fleet, fleet.token("single", "bot"))
    yield Contest(
        median_from_rest(timed(client.run_one), 51),
        median_from_rest(timed(peer.add_one, TRIVIAL, 1), 51),
    )


def solutions(fleet: Fleet, peer: Celery) -> Iterator[Contest]:
    if not TASKS.exists():
        print(f"Left out: the solutions, since {TASKS.name} is not in REFLEX_CORPUS_DIR")
        return
    sources = [
        "{prompt}{canonical_solution}\n{test}\ncheck({entry_point})\nprint('passed')\n".format(
            **task
        )
        for task in map(json.loads, gzip.decompress(TASKS.read_bytes()).splitlines())
    ]

    def run_folder(folder: str) -> None:
        ends = [run["stdout"][-7:] for run in fleet.lines("sandbox", "run", folder)]
        check(ends, ["passed\n"] * len(sources))

    def ours() -> float:
        new = f"unseen_{uuid.uuid4().hex}"
        for number, source in enumerate(sources):
            fleet.write(f"{new}/{new}_{number:03}.py", f"{source}{TAGS}# {new}\n")
        return timed(run_folder, new)()

    def theirs() -> None:
        with ThreadPoolExecutor(SLOTS) as pool:
            check({said[-7:] for said in pool.map(run_python, sources)}, {b"passed\n"})

    ours(), ours()  # These warm the fleet's zygotes up with the usual imports.
    yield Contest(ours, timed(theirs))


def suite(fleet: Fleet, peer: Celery) -> Iterator[Contest]:
    fleet.write("tests/reflex/trivial_tests.py", SUITE)

    def ours() -> None:
        tests = fleet.one("sandbox", "test", "trivial.py")["tests"]
        check([test["outcome"] for test in tests], ["passed"] * 2)

    def theirs() -> None:
        command = [sys.executable, "-m", "pytest", "-q", "tests/reflex/trivial_tests.py"]
        said = subprocess.check_output(
            command, cwd=fleet.folder, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        )
        check(b"2 passed" in said, True)

    yield Contest(median_from_rest(timed(ours), 11), median_from_rest(timed(theirs), 11))


def control(fleet: Fleet, peer: Celery) -> Iterator[Contest]:
    """Measures the broker and the database alone, with stand-in workers that answer at once."""
    contest = batch(fleet, peer, TRIVIAL, False, 10_000)
    fleet.set_working(False)
    with instant_workers(fleet, 8):
        yield contest
    fleet.set_working(True)


def share(fleet: Fleet, peer: Celery) -> Iterator[Contest]:
    """Compares the whole fleet with one real worker that a stand-in broker keeps busy."""
    fleet.add_one("trivial.py", WARM_UP_RUNS)
    with lone_worker(fleet) as broker:
        broker.add_one(WARM_UP_RUNS)
        yield Contest(timed(fleet.add_one, "trivial.py", 3000), timed(broker.add_one, 3000), 3000)


# Each row has the work, its peer, the ratio that it must reach, and the goal.
ROWS: dict[Callable[[Fleet, Celery], Iterator[Contest]], tuple[str, str, float, float]] = {
    trivial: ("3,000 trivial runs", "Celery, bubblewrap", 15, 25),
    unprotected: ("3,000 trivial runs", "Celery, no isolation", 1.2, 2),
    importing: ("500 runs that import NumPy", "Celery, bubblewrap", 20, 50),
    single: ("one run on an idle fleet", "Celery, bubblewrap", 6, 10),
    solutions: ("164 unseen HumanEval solutions", "bubblewrap", 5, 10),
    suite: ("a suite of two tests", "pytest by hand", 4, 8),
    control: ("10,000 runs, workers that answer at once", "Celery, empty tasks", 10, 30),
    share: ("3,000 trivial runs", "our cells alone", 0, 0.85),
}


def spread(figures: list[float], digits: int, unit: str) -> str:
    low, middle, high = (
        f"{each:,.{digits}f}" for each in (min(figures), statistics.median(figures), max(figures))
    )
    return f"{middle}{unit} ({low} to {high})"


def show(seconds: list[float], runs: int) -> str:
    if runs:
        return spread([runs / each for each in seconds], 0, "/s")
    return spread([each * 1000 for each in seconds], int(min(seconds) < 0.1), " ms")


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", action="append", choices=[row.__name__ for row in ROWS])
    parser.add_argument("--chart", type=Path, help="the PNG file to draw")
    options = parser.parse_args()

    bars = []
    with local_fleet(options.bin) as fleet, celery(fleet.folder) as peer:
        print("| Work | Beside | Ours | Theirs | Ratio | Must reach | Goal |\n" + "|---" * 7 + "|")
        for row, (work, beside, must, goal) in ROWS.items():
            if options.only and row.__name__ not in options.only:
                continue
            for contest in row(fleet, peer):
                rounds = [(contest.ours(), contest.theirs()) for _ in range(options.rounds)]
                ratios = [theirs / ours for ours, theirs in rounds]
                sides = [show(list(side), contest.runs) for side in zip(*rounds)]
                cells = [work, beside, *sides, spread(ratios, 1 + (goal < 3), ""), must or "", goal]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
                bars.append(chart.Bar(f"{work}\nbeside {beside}", ratios, must, goal))
    if options.chart:
        chart.draw(bars, options.chart)
    return any(statistics.median(bar.ratios) < bar.must for bar in bars)


if __name__ == "__main__":
    sys.exit(main())
