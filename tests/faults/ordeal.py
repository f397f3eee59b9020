"""Puts a fleet through faults while work flows, and then accounts for all that work."""

import argparse
import contextlib
import random
import sys
import tempfile
import time
from pathlib import Path

import chaos
import checker
import psycopg2
from farm import Farm
from load import Load

EXAMPLES_SHOWN = 5


def undergo(folder, seed, runs, faults, lease_ms, has_long_faults=True):
    """Prints what happened, and returns whether all was well."""
    started = time.monotonic()
    with Farm(folder, lease_ms) as farm:
        farm.start()
        load = Load(farm.client)
        done = load.acknowledged
        with load.flowing():
            inflicted = chaos.inflict(farm, load, random.Random(seed), faults, has_long_faults)
            while len(done.runs) < runs:
                inflicted += chaos.inflict(
                    farm, load, random.Random(seed + len(done.runs)), 1, False
                )
        farm.check_daemons()
        [[retried]] = farm.server.sql("SELECT count(*) FROM fleet.result WHERE attempt > 1")
        [[counted]] = farm.server.sql("SELECT sum(jobs) FROM fleet.backlog")
        with contextlib.closing(psycopg2.connect(farm.server.socket_url)) as connection:
            findings = checker.check(connection.cursor(), done)
            missed = list(checker.plants_missed(connection, done))

    print(f"seed {seed}, {time.monotonic() - started:.0f} s")
    print(
        f"{inflicted.total()} faults:", ", ".join(f"{n} {k}" for k, n in sorted(inflicted.items()))
    )
    print(
        f"{len(done.runs)} runs, {len(done.promotions)} promotions and {len(done.patches)} patches",
        f"acknowledged; {retried} jobs were leased more than once",
    )
    print("{} lost, {} recorded twice, {} wrong scores".format(*findings.counts()))
    for examples in vars(findings).values():
        print(*(f"  {each}\n" for each in examples[:EXAMPLES_SHOWN]), sep="", end="")
    print(
        f"the checker caught {len(checker.PLANTS) - len(missed)} of", len(checker.PLANTS), end=" "
    )
    print("plants", *(f"; it missed {name}" for name in missed), sep="")
    assert counted == 0, f"the queue is empty, and its count is {counted}"
    return findings.counts() == (0, 0, 0) and not missed


def main():
    parser = argparse.ArgumentParser(prog="tests/faults/run", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--runs", type=int, default=50_000, help="at least this many")
    parser.add_argument("--faults", type=int, default=200, help="at least this many")
    parser.add_argument("--lease-ms", type=int, default=1500)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the logs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep.resolve() if given.keep else Path(scratch)
        folder.mkdir(exist_ok=True)
        sys.exit(not undergo(folder, given.seed, given.runs, given.faults, given.lease_ms))


if __name__ == "__main__":
    main()
