"""The fault test: injects faults into a fleet under load, and then accounts for all the work.

cluster.py starts the fleet, load.py gives it work, chaos.py has the faults, and checker.py and
landing_checker.py read the result. tests/faults/run is the long form, and
tests/system/test_ordeal.py the short.
"""

import argparse
import collections
import contextlib
import random
import sys
import tempfile
import time
from pathlib import Path

import chaos
import checker
import landing_checker
import psycopg2
from cluster import Cluster
from load import Load

EXAMPLES_SHOWN = 5
CLASH_ONE_IN = 10


def show_examples(findings):
    for examples in findings.values():
        print(*(f"  {each}\n" for each in examples[:EXAMPLES_SHOWN]), sep="", end="")


def show_landings(patches, findings):
    states = collections.Counter(it.shown["state"] for it in patches)
    print(
        f"{len(patches)} patches were sent to land:",
        ", ".join(f"{n} {state}" for state, n in states.most_common()),
    )
    print(", ".join(f"{len(found)} {kind}" for kind, found in findings.items()))
    show_examples(findings)


def run(folder, seed, runs, faults, landings, clashes, lease_ms, has_long_faults=True):
    """Prints what happened, and returns whether all was well."""
    started = time.monotonic()
    with Cluster(folder, lease_ms) as cluster:
        cluster.start()
        load = Load(cluster.client, landings, clashes)
        cluster.callback(load.landing.close)
        done = load.acknowledged
        with load.running():
            injected = chaos.inject(cluster, load, random.Random(seed), faults, has_long_faults)
            while len(done.runs) < runs:
                injected += chaos.inject(
                    cluster, load, random.Random(seed + len(done.runs)), 1, False
                )
        cluster.check_daemons()
        [[retried]] = cluster.server.sql("SELECT count(*) FROM fleet.result WHERE attempt > 1")
        [[counted]] = cluster.server.sql("SELECT sum(jobs) FROM fleet.backlog")
        with contextlib.closing(psycopg2.connect(cluster.server.socket_url)) as connection:
            findings = checker.check(connection.cursor(), done)
            missed = list(checker.plants_missed(connection, done))
            branch = landing_checker.Checker(load.landing.patches, load.landing.base)
            on_branch = branch.check(connection.cursor(), load.landing.remote.bare)
            missed += landing_checker.plants_missed(branch, connection, load.landing.remote.bare)

    print(f"seed {seed}, {time.monotonic() - started:.0f} s")
    print(
        f"{injected.total()} faults:", ", ".join(f"{n} {k}" for k, n in sorted(injected.items()))
    )
    print(
        f"{len(done.runs)} runs, {len(done.promotions)} promotions, {len(done.patches)} patches",
        f"and {len(done.ci_runs)} CI runs acknowledged; {retried} jobs were leased more than once",
    )
    print("{} lost, {} recorded twice, {} wrong scores".format(*findings.counts()))
    show_examples(vars(findings))
    show_landings(load.landing.patches, on_branch)
    plants = len(checker.PLANTS) + len(landing_checker.PLANTS)
    print(f"the checkers caught {plants - len(missed)} of {plants} plants", end="")
    print(*(f"; they missed {name}" for name in missed), sep="")
    assert counted == 0, f"the queue is empty, and its count is {counted}"
    return findings.counts() == (0, 0, 0) and not any(on_branch.values()) and not missed


def main():
    parser = argparse.ArgumentParser(prog="tests/faults/run", description=__doc__.split("\n")[0])
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--runs", type=int, default=50_000, help="at least this many")
    parser.add_argument("--faults", type=int, default=200, help="at least this many")
    parser.add_argument("--landings", type=int, default=300, help="at least this many, from 10")
    parser.add_argument("--lease-ms", type=int, default=1500)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the logs")
    given = parser.parse_args()
    if given.landings < CLASH_ONE_IN:
        parser.error(f"--landings must be at least {CLASH_ONE_IN}, so that two patches clash")
    sizes = given.runs, given.faults, given.landings, given.landings // CLASH_ONE_IN
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep.resolve() if given.keep else Path(scratch)
        folder.mkdir(exist_ok=True)
        sys.exit(not run(folder, given.seed, *sizes, given.lease_ms))


if __name__ == "__main__":
    main()
