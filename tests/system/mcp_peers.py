"""Minimal MCP clients over each transport, which can send any message.

Both have the same methods. A peer that is `modern` speaks the revision without `initialize`.
"""

import contextlib
import itertools
import json
import queue
import subprocess
import threading

import httpx
from harness import DEADLINE_S
from web import read_events

MODERN, LEGACY = "2026-07-28", "2025-11-25"
META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}


def text_of(result):
    return "\n".join(item["text"] for item in result["content"] if item["type"] == "text")


class Peer:
    def __init__(self, modern):
        self.modern, self._ids = modern, itertools.count(1)

    def __enter__(self):
        if not self.modern:
            self.ask("initialize", protocolVersion=LEGACY, capabilities={})["result"]
            self.notify("notifications/initialized")
        return self

    def __exit__(self, *exception):
        self.close()

    def request(self, method, **params):
        """Returns a request, without sending it."""
        params = {**params, "_meta": META} if self.modern else params
        return {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}

    def ask(self, method, **params):
        request = self.request(method, **params)
        response = self.exchange(request)
        assert response["id"] == request["id"]
        return response

    def call(self, tool, /, **arguments):
        """Calls a tool, and returns its result."""
        response = self.ask("tools/call", name=tool, arguments=arguments)
        assert "result" in response, response
        return response["result"]

    def tools(self):
        """Returns every page of tools, by name."""
        found, cursor = [], {}
        while True:
            page = self.ask("tools/list", **cursor)["result"]
            found += page["tools"]
            if "nextCursor" not in page:
                assert len({tool["name"] for tool in found}) == len(found)
                return {tool["name"]: tool for tool in found}
            cursor = {"cursor": page["nextCursor"]}


class StdioPeer(Peer):
    """Runs `reflex mcp`. Its notifications gather in the queue `notices`."""

    def __init__(self, fleet, modern=True, env=()):
        super().__init__(modern)
        self.process = fleet.start("mcp", env=env, stdin=subprocess.PIPE, text=False)
        self.responses, self.notices = queue.Queue(), queue.Queue()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        for message in map(json.loads, self.process.stdout):
            (self.notices if "method" in message else self.responses).put(message)

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def exchange(self, message):
        self.send(message)
        return self.responses.get(timeout=DEADLINE_S)

    def notify(self, method, **params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    @contextlib.contextmanager
    def listening(self):
        """Gives an iterator of notifications."""
        if self.modern:
            listen = self.request("subscriptions/listen", notifications={"toolsListChanged": True})
            self.send(listen)
        yield iter(lambda: self.notices.get(timeout=DEADLINE_S), None)

    def close(self):
        with self.process:
            self.process.stdin.close()
            try:
                status = self.process.wait(DEADLINE_S)
            finally:
                self.process.kill()
                self._reader.join()
            assert status == 0, self.process.stderr.read()


class HttpPeer(Peer):
    def __init__(self, url, token, modern=True):
        super().__init__(modern)
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": MODERN if modern else LEGACY,
        }
        self.http = httpx.Client(base_url=url, headers=headers, timeout=DEADLINE_S, trust_env=False)

    def headers_for(self, request):
        """Returns the headers in which a modern request repeats its body."""
        if not self.modern:
            return {}
        return {"Mcp-Method": request["method"], "Mcp-Name": request["params"].get("name", "")}

    def post(self, message, headers=()):
        if isinstance(message, bytes):
            return self.http.post("/mcp", content=message, headers=headers)
        headers = {**self.headers_for(message), **dict(headers)}
        return self.http.post("/mcp", json=message, headers=headers)

    def exchange(self, message):
        response = self.post(message)
        if session := response.headers.get("Mcp-Session-Id"):
            self.http.headers["Mcp-Session-Id"] = session
        return response.json()

    def notify(self, method, **params):
        response = self.post({"jsonrpc": "2.0", "method": method, "params": params})
        assert (response.status_code, response.content) == (202, b"")

    @contextlib.contextmanager
    def listening(self):
        """Gives an iterator of the stream's messages, which ends with the stream."""
        listen = self.request("subscriptions/listen", notifications={"toolsListChanged": True})
        given = {"json": listen, "headers": self.headers_for(listen)} if self.modern else {}
        with self.http.stream("POST" if self.modern else "GET", "/mcp", **given) as response:
            assert response.headers["Content-Type"] == "text/event-stream"
            yield (data for _, _, data in read_events(response.iter_lines()))

    def close(self):
        self.http.close()
