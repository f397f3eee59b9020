"""Measures how soon the job of a killed or frozen worker runs on another, with default settings.

Run it with `tests/bench/run takeover`.
"""

import os
import signal
import statistics
import subprocess
import time

from fleet import Fleet, arguments, local_fleet

LIMIT_S = 10
REFLEX = """
import time
status = {"sandbox": True, "verified": False, "dangerous": False}
print("started")
time.sleep(600)
"""


def measure(fleet: Fleet, signal_number: int) -> float:
    """Sends a signal to whichever of two workers has a job, and times the takeover.

    The time ends when the job's client sees the job print again.
    """
    run = fleet.one("sandbox", "run", "waits.py", "--no-wait", "--timeout", 600)
    follow = [str(fleet.program), "logs", str(run["id"]), "--follow"]
    with subprocess.Popen(follow, cwd=fleet.folder, stdout=-1, stderr=subprocess.DEVNULL) as client:
        assert client.stdout and client.stdout.readline()
        [victim] = [each for each in fleet.lines("worker", "list") if each["jobs"]]
        pid = int(victim["name"].rpartition(":")[2])
        started = time.monotonic()
        os.kill(pid, signal_number)
        assert client.stdout.readline()
        seconds = time.monotonic() - started
        if signal_number == signal.SIGSTOP:
            os.kill(pid, signal.SIGCONT)
        fleet.text("cancel", run["id"])
    return seconds


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with local_fleet(given.bin) as fleet:
        fleet.write("waits.py", REFLEX)
        socket = fleet.workers_endpoint()
        times = []
        for turn in range(2 * given.rounds):
            with subprocess.Popen(
                [f"{fleet.program}-worker"],
                env={"REFLEX_WORKER_ENDPOINT": socket},
                stderr=subprocess.DEVNULL,
            ) as second:
                times.append(measure(fleet, (signal.SIGKILL, signal.SIGSTOP)[turn % 2]))
                second.terminate()
    for how, seconds in (("killed", times[::2]), ("frozen", times[1::2])):
        print(
            f"{how}: {statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"
        )
    if max(times) > LIMIT_S:
        raise SystemExit(f"a takeover took longer than {LIMIT_S} s")


if __name__ == "__main__":
    main()
