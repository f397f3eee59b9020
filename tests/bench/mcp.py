"""Measures what a tool call through /mcp costs beyond the same verified run over ZeroMQ.

Run it with `tests/bench/run mcp`.
"""

import http.client
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from fleet import TRIVIAL, Fleet, arguments, check, local_fleet
from wire import Client

EXTRA_MS_MAX = 2
WARM_UP_ROUNDS = 20
PAUSE_S = 0.02
MODERN, LEGACY = "2026-07-28", "2025-11-25"
META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Assistant:
    """An MCP client that keeps one connection open, and does little else."""

    def __init__(self, fleet: Fleet, token: str, revision: str) -> None:
        self._connection = http.client.HTTPConnection(
            urlsplit(fleet.one("status")["http_url"]).netloc
        )
        self._headers = {"Authorization": f"Bearer {token}", "MCP-Protocol-Version": revision}
        self._meta = META if revision == MODERN else {}
        if revision == MODERN:
            self._headers |= {"Mcp-Method": "tools/call", "Mcp-Name": "reflex_add_one"}
            return
        with self._post(0, "initialize", {"protocolVersion": revision}) as response:
            self._headers["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
            response.read()

    def _post(self, number: int, method: str, params: object) -> http.client.HTTPResponse:
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        self._connection.request("POST", "/mcp", json.dumps(request).encode(), self._headers)
        return self._connection.getresponse()

    def add_one(self, n: int) -> int:
        params = {"name": "reflex_add_one", "arguments": {"n": n}, "_meta": self._meta}
        result = json.load(self._post(n, "tools/call", params))["result"]
        check(result["isError"], False)
        return int(result["content"][0]["text"])


def add_one_over_zeromq(client: Client, n: int) -> int:
    runs = [{"inputs": json.dumps({"n": n}).encode()}]
    ids = client.ask("run.submit", programs=[{"name": "add_one"}], runs=runs, verified=True)["ids"]
    return int(client.ask("run.get", ids=ids, wait_ms=60000)["runs"][0]["output"])


def measure(ways: dict[str, Callable[[int], int]], rounds: int) -> dict[str, list[float]]:
    """Times each way once in each round, in a shuffled order, on a fleet that has come to rest."""
    times: dict[str, list[float]] = {name: [] for name in ways}
    order = random.Random(1)
    for n in range(1, WARM_UP_ROUNDS + rounds + 1):
        for name in order.sample(list(ways), len(ways)):
            time.sleep(PAUSE_S)
            started = time.perf_counter()
            output = ways[name](n)
            times[name].append((time.perf_counter() - started) * 1000)
            check(output, n + 1)
    return {name: each[WARM_UP_ROUNDS:] for name, each in times.items()}


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=301)
    options = parser.parse_args()

    with local_fleet(options.bin) as fleet:
        fleet.write("reflexes/sandbox/add_one.py", f'classification = "trusted"\n{TRIVIAL}')
        suite = "from add_one import run\ndef test_it():\n    assert run(1) == 2\n"
        fleet.write("tests/reflex/add_one_tests.py", suite)
        check(fleet.one("promote", "add_one")["classification"], "trusted")
        token = fleet.token("bench", "bot")
        client = Client(fleet, token)
        ways: dict[str, Callable[[int], int]] = {"ZeroMQ": lambda n: add_one_over_zeromq(client, n)}
        for revision in (MODERN, LEGACY):
            ways[f"/mcp, {revision}"] = Assistant(fleet, token, revision).add_one
        times = measure(ways, options.rounds)

    extras = []
    for name, each in times.items():
        extras.append(statistics.median(ours - base for ours, base in zip(each, times["ZeroMQ"])))
        median, slow = statistics.median(each), statistics.quantiles(each, n=20)[-1]
        print(f"{name:<18} {median:6.2f} ms, p95 {slow:6.2f} ms, {extras[-1]:+5.2f} ms by round")
    print(f"A call through /mcp adds {max(extras[1:]):.2f} ms; at most {EXTRA_MS_MAX} is required")
    return 0 if max(extras) <= EXTRA_MS_MAX else 1


if __name__ == "__main__":
    sys.exit(main())
