"""How soon a dead worker's job runs on another, with the default settings."""

import argparse
import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from fleet import Reflex, local_fleet

LIMIT_S = 10
REFLEX = """
import time
status = {"sandbox": True, "verified": False, "dangerous": False}
print("started")
time.sleep(600)
"""


def measure(reflex: Reflex, program: Path, folder: Path, blow: int) -> float:
    """The job is on one of two workers. The time ends when its client sees it print again."""
    [run] = reflex(["sandbox", "run", "waits.py", "--no-wait", "--timeout", "600"], "")
    follow = [str(program), "logs", str(run["id"]), "--follow"]
    with subprocess.Popen(follow, cwd=folder, stdout=-1, stderr=subprocess.DEVNULL) as client:
        assert client.stdout and client.stdout.readline()
        [victim] = [each for each in reflex(["worker", "list"], "") if each["jobs"]]
        pid = int(victim["name"].rpartition(":")[2])
        started = time.monotonic()
        os.kill(pid, blow)
        assert client.stdout.readline()
        seconds = time.monotonic() - started
        if blow == signal.SIGSTOP:
            os.kill(pid, signal.SIGCONT)
        reflex(["cancel", str(run["id"])], "")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    program = given.bin.resolve() / "reflex"
    with tempfile.TemporaryDirectory() as name, local_fleet(
        program, folder := Path(name)
    ) as reflex:
        (folder / "waits.py").write_text(REFLEX)
        socket = reflex(["status"], "")[0]["broker"].replace("/private/", "/workers/")
        times = []
        for turn in range(2 * given.rounds):
            with subprocess.Popen(
                [f"{program}-worker"],
                env={"REFLEX_WORKER_ENDPOINT": socket},
                stderr=subprocess.DEVNULL,
            ) as second:
                times.append(
                    measure(reflex, program, folder, (signal.SIGKILL, signal.SIGSTOP)[turn % 2])
                )
                second.terminate()
    for how, seconds in (("killed", times[::2]), ("frozen", times[1::2])):
        print(
            f"{how}: {statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"
        )
    if max(times) > LIMIT_S:
        raise SystemExit(f"a takeover took longer than {LIMIT_S} s")


if __name__ == "__main__":
    main()
