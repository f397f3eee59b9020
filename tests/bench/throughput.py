"""Trivial runs a second, end to end: Reflex Fleet beside Celery with bubblewrap."""

import argparse
import contextlib
import gc
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from fleet import SLOTS, local_fleet

SOURCE = """status = {"sandbox": True, "verified": False, "dangerous": False}


def run(n):
    return n + 1
"""
WARM_UP_RUNS = 20
RATIO_REQUIRED = 8

# Runs the reflex on each input, and returns the outputs in order.
System = Callable[[list[dict[str, int]]], list[object]]


@contextlib.contextmanager
def reflex_fleet(program: Path, folder: Path) -> Iterator[System]:
    (folder / "trivial.py").write_text(SOURCE)
    with local_fleet(program, folder) as reflex:

        def run(inputs: list[dict[str, int]]) -> list[object]:
            lines = "\n".join(map(json.dumps, inputs))
            results = reflex(["sandbox", "run", "trivial.py", "--inputs", "-"], lines)
            return [result["output"] for result in results]

        yield run


@contextlib.contextmanager
def daemon(*command: str) -> Iterator[None]:
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def celery_with_bubblewrap(folder: Path) -> Iterator[System]:
    socket = folder / "redis.sock"
    os.environ.update(PEER_REDIS_SOCKET=str(socket), C_FORCE_ROOT="1")
    peer = importlib.import_module("celery_peer")

    def run(inputs: list[dict[str, int]]) -> list[object]:
        pending = [peer.run_isolated.delay(SOURCE, each) for each in inputs]
        return [result.get(timeout=600) for result in pending]

    redis = ("redis-server", "--port", "0", "--unixsocket", str(socket), "--save", "")
    worker = f"-B -W ignore -m celery -A celery_peer worker --concurrency {SLOTS} --loglevel ERROR"
    quiet = ("--without-gossip", "--without-mingle", "--without-heartbeat")
    with daemon(*redis):
        deadline = time.monotonic() + 10
        while not socket.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        with daemon(sys.executable, *worker.split(), *quiet):
            yield run
            gc.collect()  # A result talks to Redis when it is collected.


def rate(system: System, runs: int) -> float:
    started = time.perf_counter()
    outputs = system([{"n": n} for n in range(runs)])
    elapsed = time.perf_counter() - started
    if outputs != [n + 1 for n in range(runs)]:
        sys.exit("a system returned wrong outputs")
    return runs / elapsed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the folder that has `reflex`")
    parser.add_argument("--runs", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    with contextlib.ExitStack() as stack:
        # Not /tmp, which may be in memory and would make fsync free.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        ours = stack.enter_context(reflex_fleet(options.bin.resolve() / "reflex", folder))
        peer = stack.enter_context(celery_with_bubblewrap(folder))
        systems = {"Reflex Fleet": ours, "Celery + Redis + bubblewrap": peer}
        for system in systems.values():
            rate(system, WARM_UP_RUNS)
        rounds = [[rate(s, options.runs) for s in systems.values()] for _ in range(options.rounds)]

    for name, rates in zip(systems, zip(*rounds)):
        spread = f"{min(rates):.0f} to {max(rates):.0f}"
        print(f"{name:<28} {statistics.median(rates):7.1f} runs/s ({spread})")
    ratio = statistics.median(mine / theirs for mine, theirs in rounds)
    print(f"{ratio:.1f} times as fast; {RATIO_REQUIRED} is required")
    return 0 if ratio >= RATIO_REQUIRED else 1


if __name__ == "__main__":
    sys.exit(main())
