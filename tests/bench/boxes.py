"""The time to a box's first line of Python, beside bubblewrap; and what an idle box holds."""

import argparse
import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fleet import SANDBOX, local_fleet

BOXES = "/v1/agents/sandboxes"
LINE = "print(6 * 7)"
IDLE_BOXES = 200
IDLE_MIB_MAX = 10


class Api:
    def __init__(self, url: str, token: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc)
        self._headers = {"Authorization": f"Bearer {token}"}

    def send(self, method: str, path: str, **body: str) -> Any:
        self._connection.request(method, path, json.dumps(body) if body else None, self._headers)
        return json.load(self._connection.getresponse())

    def box_with_a_line_run(self) -> str:
        box = f"{BOXES}/{self.send('POST', BOXES, provider='p', region='r')['sandbox_id']}"
        if self.send("POST", f"{box}/code/run", code=LINE)["logs"]["stdout"] != ["42"]:
            sys.exit("a box printed the wrong thing")
        return box


def in_bubblewrap() -> None:
    if subprocess.check_output([*SANDBOX, LINE]) != b"42\n":
        sys.exit("the peer printed the wrong thing")


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """From rest: each side tidies up after it has answered."""
    time.sleep(0.1)
    started = time.perf_counter()
    result = work()
    return (time.perf_counter() - started) * 1000, result


def used_mib() -> float:
    """Of the whole host, so that page tables, namespaces and threads count."""
    figures = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return (int(figures["MemTotal:"]) - int(figures["MemAvailable:"])) / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the folder that has `reflex`")
    parser.add_argument("--rounds", type=int, default=51)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        with local_fleet(options.bin.resolve() / "reflex", Path(folder)) as reflex:
            [status] = reflex(["status"], "")
            [made] = reflex(["token", "create", "bench", "--role", "bot"], "")
            api = Api(status["http_url"], made["token"])
            api.send("DELETE", api.box_with_a_line_run())
            rounds = []
            for _ in range(options.rounds):
                ours, box = timed(api.box_with_a_line_run)
                api.send("DELETE", box)
                rounds.append((ours, timed(in_bubblewrap)[0]))
            before = used_mib()
            for _ in range(IDLE_BOXES):
                api.box_with_a_line_run()
            each = (used_mib() - before) / IDLE_BOXES
            if api.send("GET", BOXES)["total"] != IDLE_BOXES:
                sys.exit("some boxes have ended")

    for name, times in zip(("a box and its first line", "CPython in bubblewrap"), zip(*rounds)):
        spread = f"{min(times):.1f} to {max(times):.1f}"
        print(f"{name:<26} {statistics.median(times):6.1f} ms ({spread})")
    ratio = statistics.median(ours / theirs for ours, theirs in rounds)
    print(f"{ratio:.2f} times as long; at most 1 is required")
    print(f"{IDLE_BOXES} idle boxes: {each:.1f} MiB each; under {IDLE_MIB_MAX} is required")
    return 0 if ratio <= 1 and each < IDLE_MIB_MAX else 1


if __name__ == "__main__":
    sys.exit(main())
