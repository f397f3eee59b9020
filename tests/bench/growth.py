"""Checks that a fleet stays fast with a long queue, a long history or many workers.

Each figure is measured at full size and at a tenth of that size, and the two are compared. Run it
with `tests/bench/run growth`.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import usage
from api import Api
from fleet import ENVIRONMENT, Fleet, arguments, check, local_fleet, numbered
from wire import Client, instant_workers

ROUNDS = 5
WINDOW_S = 3
RATE_KEPT_MIN = 0.8
MEMORY_MIB_MAX = 100
ANSWER_MS_MAX = 1000
AT_ONCE_MS_MAX = 250
PAGES = {
    "Fleet": "fleet fleet/metrics fleet/activity runs?limit=5",
    "Reflexes": "reflexes",
    "a reflex": "reflexes/trivial reflexes/trivial/trust?limit=100 runs?name=trivial&limit=100 "
    "reflexes/trivial/promotions reflexes/trivial/versions",
    "Runs": "runs",
    "the others": "approvals bots notifications residents",
}

# What was measured, its figures at the two sizes, and whether they hold.
Finding = tuple[str, list[float], bool]


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def in_turns(fleets: list[Fleet], measure: Callable[[Fleet], float]) -> list[float]:
    """Measures the fleets alternately, so that noise hits both, and returns each one's median."""
    rounds = [[measure(fleet) for fleet in fleets] for _ in range(ROUNDS)]
    return [statistics.median(each) for each in zip(*rounds)]


def under(what: str, figures: list[float], limit: float) -> Finding:
    """Returns a finding that holds if the figures at both sizes are under `limit`."""
    return what, figures, max(figures) < limit


def kept(what: str, rates: list[float]) -> Finding:
    """Returns a finding that holds if the larger size keeps RATE_KEPT_MIN of the smaller's rate."""
    return what, rates, rates[1] >= RATE_KEPT_MIN * rates[0]


def finished(fleet: Fleet) -> int:
    return int(fleet.sql("SELECT sum(passes + failures) FROM report.reflexes"))


def rate_in_a_window(fleet: Fleet) -> float:
    before, started = finished(fleet), time.perf_counter()
    time.sleep(WINDOW_S)
    return (finished(fleet) - before) / (time.perf_counter() - started)


def submit(fleet: Fleet, runs: int) -> float:
    """Queues `runs` runs with one command, and returns that command's peak memory in MiB."""
    fleet.write("inputs.jsonl", numbered(runs))
    command = [
        str(fleet.program),
        *"sandbox run trivial.py --inputs inputs.jsonl --no-wait".split(),
    ]
    peak = 0.0
    with subprocess.Popen(
        command, cwd=fleet.folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            peak = max(peak, usage.mib([process.pid], "VmHWM"))
            time.sleep(0.01)
    check(process.returncode, 0)
    return peak


def with_queues(fleets: list[Fleet], sizes: list[int]) -> Iterator[Finding]:
    """Measures the fleets with full queues. A fleet's worker runs only while it is measured."""
    yield under("the command, MiB", list(map(submit, fleets, sizes)), MEMORY_MIB_MAX)

    def working(measure: Callable[[Fleet], float]) -> Callable[[Fleet], float]:
        def measure_while_working(fleet: Fleet) -> float:
            fleet.set_working(True)
            time.sleep(1)
            figure = measure(fleet)
            fleet.set_working(False)
            return figure

        return measure_while_working

    yield kept("runs a second", in_turns(fleets, working(rate_in_a_window)))
    single = working(lambda it: milliseconds(Client(it, it.token("other", "bot")).run_one))
    yield under("another token's run, ms", list(map(single, fleets)), AT_ONCE_MS_MAX)
    yield under("the Fleet page, ms", [page_ms(it, PAGES["Fleet"]) for it in fleets], ANSWER_MS_MAX)
    peaks = [usage.mib([fleet.pid("broker")], "VmHWM") for fleet in fleets]
    yield under("the broker, MiB", peaks, MEMORY_MIB_MAX)


def cost_of_a_job(fleet: Fleet, workers: int) -> list[float]:
    """Returns the microseconds of CPU that one job costs the broker and PostgreSQL.

    The workers are stand-ins, and each takes two jobs at a time.
    """
    with instant_workers(fleet, workers, credit=2):
        pids = [[fleet.pid("broker")], usage.family(fleet.pid("postgres"))]
        before, jobs = list(map(usage.cpu_s, pids)), finished(fleet)
        time.sleep(2 * WINDOW_S)
        after, jobs = list(map(usage.cpu_s, pids)), finished(fleet) - jobs
    return [(end - start) / jobs * 1e6 for start, end in zip(before, after)]


def with_workers(fleet: Fleet) -> Iterator[Finding]:
    rounds = [cost_of_a_job(fleet, 100) + cost_of_a_job(fleet, 1000) for _ in range(3)]
    medians = [statistics.median(each) for each in zip(*rounds)]
    for name, costs in (("the broker", medians[::2]), ("PostgreSQL", medians[1::2])):
        yield f"{name}, µs of CPU for a job", costs, RATE_KEPT_MIN * costs[1] <= costs[0]


def finish(fleet: Fleet) -> None:
    """Empties the queue with stand-in workers, which leaves a long history."""
    with instant_workers(fleet, 4, fails_every=100):
        while fleet.one("status")["queued"] or fleet.one("status")["running"]:
            time.sleep(1)
    fleet.set_working(True)


def page_ms(fleet: Fleet, routes: str) -> float:
    api = Api(fleet, fleet.token(f"t{os.urandom(4).hex()}", "operator"))
    return milliseconds(lambda: [api.send("GET", f"/v1/{route}") for route in routes.split()])


def with_history(fleets: list[Fleet]) -> Iterator[Finding]:
    yield kept("runs a second", in_turns(fleets, lambda it: 3e6 / once_ms(it)))
    reports = [f"report {row['name']}" for row in fleets[0].lines("report")]
    for command in ("list", "metrics trivial", *reports):
        times = [milliseconds(lambda: fleet.text(*command.split())) for fleet in fleets]
        yield under(f"`reflex {command}`, ms", times, ANSWER_MS_MAX)
    for page, routes in PAGES.items():
        yield under(f"page: {page}, ms", [page_ms(it, routes) for it in fleets], ANSWER_MS_MAX)
    size = "SELECT pg_database_size(current_database()) - pg_total_relation_size('fleet.queue')"
    yield "bytes on disk for a run", [int(it.sql(size)) / finished(it) for it in fleets], True


def once_ms(fleet: Fleet) -> float:
    started = time.perf_counter()
    fleet.add_one("trivial.py", 3000)
    return (time.perf_counter() - started) * 1000


def show(title: str, sizes: list[int], findings: Iterator[Finding]) -> bool:
    print(f"\n| {title} | {sizes[0]:,} | {sizes[1]:,} |\n|---|---|---|")
    all_hold = True
    for what, (small, large), holds in findings:
        print(f"| {what} | {small:,.0f} | {large:,.0f} |{'' if holds else ' MISSED'}", flush=True)
        all_hold &= holds
    return all_hold


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--runs", type=int, default=1_000_000, help="the larger size")
    options = parser.parse_args()
    sizes = [options.runs // 10, options.runs]

    with local_fleet(options.bin) as small, local_fleet(options.bin) as large:
        fleets = [small, large]
        for fleet in fleets:
            fleet.add_one("trivial.py", 20)
            fleet.set_working(False)
        verdicts = [show("Queued runs", sizes, with_queues(fleets, sizes))]
        verdicts.append(show("Workers", [100, 1000], with_workers(large)))
        for fleet in fleets:
            finish(fleet)
        verdicts.append(show("Finished runs", sizes, with_history(fleets)))
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
