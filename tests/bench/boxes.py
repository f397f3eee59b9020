"""Measures how soon a new box runs its first line of Python, and the memory of an idle box.

The time is compared with starting CPython in bubblewrap. Run it with `tests/bench/run boxes`.
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from api import Api
from bubblewrap import run_python
from fleet import ENVIRONMENT, arguments, check, local_fleet

BOXES = "/v1/agents/sandboxes"
LINE = "print(6 * 7)"
IDLE_BOXES = 200
IDLE_MIB_MAX = 10


def box_with_a_line_run(api: Api) -> str:
    """Creates a box, runs one line of Python in it, and returns the box's route."""
    box = f"{BOXES}/{api.send('POST', BOXES, provider='p', region='r')['sandbox_id']}"
    check(api.send("POST", f"{box}/code/run", code=LINE)["logs"]["stdout"], ["42"])
    return box


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """Returns the milliseconds that `work` takes, and its result.

    It pauses first, because both sides go on cleaning up after they have answered.
    """
    time.sleep(0.1)
    started = time.perf_counter()
    result = work()
    return (time.perf_counter() - started) * 1000, result


def used_mib() -> float:
    """Returns the whole host's used memory, so that page tables, namespaces and threads count."""
    figures = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return (int(figures["MemTotal:"]) - int(figures["MemAvailable:"])) / 1024


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=51)
    options = parser.parse_args()

    ENVIRONMENT["REFLEX_TOKEN_RESIDENTS"] = str(IDLE_BOXES + 1)
    with local_fleet(options.bin) as fleet:
        api = Api(fleet, fleet.token("bench", "bot"))
        api.send("DELETE", box_with_a_line_run(api))
        rounds = []
        for _ in range(options.rounds):
            ours, box = timed(lambda: box_with_a_line_run(api))
            api.send("DELETE", box)
            rounds.append((ours, timed(lambda: check(run_python(LINE), b"42\n"))[0]))
        before = used_mib()
        for _ in range(IDLE_BOXES):
            box_with_a_line_run(api)
        each = (used_mib() - before) / IDLE_BOXES
        check(api.send("GET", BOXES)["total"], IDLE_BOXES)

    for name, times in zip(("a box and its first line", "CPython in bubblewrap"), zip(*rounds)):
        spread = f"{min(times):.1f} to {max(times):.1f}"
        print(f"{name:<26} {statistics.median(times):6.1f} ms ({spread})")
    ratio = statistics.median(ours / theirs for ours, theirs in rounds)
    print(f"{ratio:.2f} times as long; at most 1 is required")
    print(f"{IDLE_BOXES} idle boxes: {each:.1f} MiB each; under {IDLE_MIB_MAX} is required")
    return 0 if ratio <= 1 and each < IDLE_MIB_MAX else 1


if __name__ == "__main__":
    sys.exit(main())
