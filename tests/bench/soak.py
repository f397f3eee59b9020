"""Checks that a fleet does not grow as it works for a long time, and measures its idle CPU.

It samples memory, processes, descriptors and mounts. Run it with `tests/bench/run soak`.
"""

import statistics
import sys
import time

import usage
from api import Api
from boxes import box_with_a_line_run
from fleet import TAGS, Fleet, arguments, local_fleet

ROLES = ("broker", "scheduler", "gateway", "worker", "postgres")
IDLE_S = 60
IDLE_PERCENT_MAX = 1
GROWTH_MAX = 1.1
BUSY = f"""{TAGS}import json, re
def run(n):
    print("line" * n)
    with open("kept.txt", "w") as file:
        file.write(json.dumps(n))
    return n + 1
"""


def work(fleet: Fleet, api: Api, edition: int) -> None:
    fleet.add_one("trivial.py", 2000)
    fleet.write("busy.py", f"{BUSY}# {edition}\n")
    fleet.write("tests/reflex/busy_tests.py", "from busy import run\ndef test_it(): assert run(1)")
    fleet.add_one("busy.py", 200)
    fleet.text("sandbox", "test", "busy.py")
    api.send("DELETE", box_with_a_line_run(api))


def sample(fleet: Fleet) -> dict[str, float]:
    families = {role: usage.family(fleet.pid(role)) for role in ROLES}
    ours = [pid for role in ROLES[:-1] for pid in families[role]]
    return {
        **{f"{role}, MiB": usage.mib(pids, "RssAnon") for role, pids in families.items()},
        "processes": len(ours),
        "descriptors": usage.descriptors(ours),
        "mounts": usage.mounts(ours),
    }


def idle_percent(fleet: Fleet) -> float:
    pids = [pid for role in ROLES for pid in usage.family(fleet.pid(role))]
    before = usage.cpu_s(pids)
    time.sleep(IDLE_S)
    return (usage.cpu_s(pids) - before) / IDLE_S * 100


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    options = parser.parse_args()

    with local_fleet(options.bin) as fleet:
        api, samples = Api(fleet, fleet.token("soak", "bot")), list[dict[str, float]]()
        until = time.monotonic() + options.minutes * 60
        while time.monotonic() < until:
            work(fleet, api, len(samples))
            samples.append(sample(fleet))
        print(fleet.sql("SELECT count(*) FROM report.runs"), f"runs, and {len(samples)} boxes")
        time.sleep(IDLE_S)  # for PostgreSQL to tidy up
        idle = idle_percent(fleet)
        print(f"Idle, with PostgreSQL: {idle:.2f}% of a core; under {IDLE_PERCENT_MAX} is required")

    # The first quarter is for warming up.
    quarter, is_flat = len(samples) // 4, True
    print("| | Second quarter | Last quarter |\n|---|---|---|")
    for name in samples[0]:
        early, late = (
            statistics.median(each[name] for each in part)
            for part in (samples[quarter : 2 * quarter], samples[-quarter:])
        )
        print(f"| {name} | {early:.1f} | {late:.1f} |")
        is_flat &= late <= GROWTH_MAX * early
    return not (is_flat and idle < IDLE_PERCENT_MAX)


if __name__ == "__main__":
    sys.exit(main())
