"""The Model Context Protocol on both transports and in both eras, message by message."""

import base64
import concurrent.futures
import contextlib
import json
import os
import signal
import socket
import subprocess

import httpx
import jsonschema
import pytest
from harness import DEADLINE_S, MIB, Fleet, wait_for
from mcp_peers import LEGACY, META, MODERN, HttpPeer, StdioPeer, text_of

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 40
CHANGED = "notifications/tools/list_changed"
SOURCE = f'''
    import pathlib, time
    def run(value=None, act: str = ""):
        """Does as it is told."""
        if act == "hang":
            print("started")
            time.sleep(600)
        if act == "fail":
            print("about to fail")
            raise ValueError("no such invoice")
        if act == "draw":
            pathlib.Path("chart.png").write_bytes({PNG[:8]} + bytes(range(256)) * 40)
            pathlib.Path("rows.csv").write_text("a,b")
            pathlib.Path("huge.bin").write_bytes(bytes(7 << 20))
        return value
'''
WAYS = ["stdio modern", "stdio legacy", "http modern", "http legacy"]


@pytest.fixture(scope="module")
def own(prepare):
    with contextlib.closing(Fleet(prepare("mcp"), REFLEX_BODY_MB=1)) as fleet:
        fleet.url = fleet.one("up", "--slots", 2)["http_url"]
        fleet.bot = fleet.add_token("assistant", "bot")["REFLEX_TOKEN"]
        fleet.verified(SOURCE, "obey")
        fleet.verified("def run(n: int): return n + 1", "careful", "restricted")
        fleet.verified("def run(): return 1", "secretive", "admin-only")
        yield fleet


def connect(fleet, way, token=None):
    transport, era = way.split()
    if transport == "http":
        return HttpPeer(fleet.url, token or fleet.bot, era == "modern")
    return StdioPeer(fleet, era == "modern", {"REFLEX_TOKEN": token} if token else {})


def hanging_run(fleet):
    latest = """SELECT max(job_id) FROM fleet.queue
                WHERE EXISTS (SELECT FROM fleet.log WHERE log.job_id = queue.job_id)"""
    return wait_for(lambda: fleet.value(latest))


def outcome_of(fleet, run):
    return fleet.results([run])[0]["outcome"]


def hang(peer):
    return peer.request("tools/call", name="reflex_obey", arguments={"act": "hang"})


@pytest.mark.parametrize("way", WAYS)
def test_a_verified_reflex_is_a_tool(own, way):
    with connect(own, way) as peer:
        tools = peer.tools()
        for tool in tools.values():
            jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
        assert tools["reflex_obey"]["description"] == "Does as it is told."
        assert tools["reflex_obey"]["inputSchema"]["properties"]["act"]["type"] == "string"
        assert "waits for a person" in tools["reflex_careful"]["description"]
        assert "reflex_secretive" not in tools

        value = {"z": 2**200, "a": ["\0\ud800", "é" * 5000]}
        echoed = peer.call("reflex_obey", value=value)
        assert not echoed["isError"] and json.loads(text_of(echoed)) == value
        assert list(echoed["structuredContent"].items()) == list(value.items())
        assert ("resultType" in echoed) == peer.modern

        failed = peer.call("reflex_obey", act="fail")
        assert failed["isError"] and "structuredContent" not in failed
        assert "ValueError: no such invoice" in text_of(failed) and "about to" in text_of(failed)
        assert "'colour'" in text_of(peer.call("reflex_obey", colour=1))
        refused = peer.call("reflex_secretive")
        assert refused["isError"] and "admin-only" in text_of(refused)
        for unknown in ("reflex_nothing", "reflex_", "reflex_a--0123456789abcdef", "approve"):
            assert peer.ask("tools/call", name=unknown)["error"]["code"] == -32602
        mistaken = peer.call("run_result", idd=1)
        assert mistaken["isError"] and "did you mean 'id'" in text_of(mistaken)


def test_files_and_images_come_back_as_content(own):
    with connect(own, "http modern") as peer:
        result = peer.call("reflex_obey", act="draw", value="drawn")
    kinds = {item["type"]: item for item in result["content"]}
    assert result["content"][0] == {"type": "text", "text": "drawn"}
    assert kinds["image"]["mimeType"] == "image/png"
    assert base64.b64decode(kinds["image"]["data"]) == PNG
    uri = f"reflex://runs/{result['_meta']['reflex/run']['id']}/files/rows.csv"
    assert kinds["resource"]["resource"] == {"uri": uri, "mimeType": "text/csv", "text": "a,b"}
    assert "no room for 1 of the run's files" in text_of(result)


def test_a_restricted_reflex_waits_for_a_person(own):
    with connect(own, "stdio legacy") as peer, connect(own, "http modern") as stranger:
        waiting = peer.call("reflex_careful", n=1)
        run = waiting["_meta"]["reflex/run"]["id"]
        assert not waiting["isError"] and f"run {run} waits for a person" in text_of(waiting)
        assert "waits for a person" in text_of(peer.call("run_result", id=run))
        [request] = own.lines("approvals")
        assert (request["id"], request["requested_by"]) == (run, "local-mcp")
        own.command("approve", run)
        assert text_of(peer.call("run_result", id=run)) == "2"
        assert "there is no run" in text_of(stranger.call("run_result", id=run))


def test_a_long_run_hangs_no_client(own):
    with StdioPeer(own, env={"REFLEX_MCP_WAIT_MS": "1"}) as peer:
        going = peer.exchange(hang(peer))["result"]
        run = going["_meta"]["reflex/run"]["id"]
        assert not going["isError"] and f'run_result with {{"id": {run}}}' in text_of(going)
    with StdioPeer(own) as peer:
        assert "has not ended" in text_of(peer.call("run_result", id=run, wait=0))
        assert peer.call("run_cancel", ids=[run])["structuredContent"] == {"cancelled": [run]}
        assert "`cancelled`" in text_of(peer.call("run_result", id=run))


def test_stdio_serves_calls_at_once_and_cancels_their_runs(own):
    with connect(own, "stdio legacy") as peer:
        peer.send(slow := hang(peer))
        run = hanging_run(own)
        calls = [
            peer.request("tools/call", name="reflex_obey", arguments={"value": n}) for n in range(9)
        ]
        for call in calls:
            peer.send(call)
        answers = [peer.responses.get(timeout=DEADLINE_S) for _ in calls]
        outputs = {answer["id"]: text_of(answer["result"]) for answer in answers}
        assert outputs == {call["id"]: str(n) for n, call in enumerate(calls)}
        peer.notify("notifications/cancelled", requestId=slow["id"])
        assert outcome_of(own, run) == "cancelled"

        peer.send(hang(peer))
        run = hanging_run(own)
        peer.process.send_signal(signal.SIGTERM)
        assert outcome_of(own, run) == "cancelled"
    assert peer.responses.empty()


def test_closing_the_connection_cancels_a_modern_call(own):
    with connect(own, "http modern") as peer:
        request = hang(peer)
        body = json.dumps(request)
        headers = {**peer.http.headers, **peer.headers_for(request), "Content-Length": len(body)}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        url = httpx.URL(own.url)
        with socket.create_connection((url.host, url.port)) as connection:
            connection.sendall(f"POST /mcp HTTP/1.1\r\nHost: x\r\n{head}\r\n{body}".encode())
            run = hanging_run(own)
        assert outcome_of(own, run) == "cancelled"


def test_a_legacy_client_cancels_only_its_own_call(own):
    with (
        concurrent.futures.ThreadPoolExecutor() as threads,
        connect(own, "http legacy") as peer,
        connect(own, "http legacy") as other,
    ):
        # An id that is used again is a new call.
        for value in "ab":
            again = peer.request("tools/call", name="reflex_obey", arguments={"value": value})
            assert text_of(peer.exchange({**again, "id": "same"})["result"]) == value
        answer = threads.submit(peer.exchange, {**hang(peer), "id": "same"})
        run = hanging_run(own)
        other.notify("notifications/cancelled", requestId="same")
        assert own.one("result", run)["state"] == "running"
        peer.notify("notifications/cancelled", requestId="same")
        assert answer.result()["result"]["_meta"]["reflex/run"]["outcome"] == "cancelled"


def test_a_gateway_that_stops_has_nobody_submit_a_run_again(own):
    """Each of these requests waits for a run that it has stored, which may have had its effect."""
    hangs, queued = {"act": "hang"}, "SELECT count(*) FROM fleet.queue"
    one = {"inputs": hangs, "wait": 600}
    batch = {"programs": [{"name": "obey"}], "verified": True, "runs": [{"inputs": hangs}]}
    wait_for(lambda: own.value(queued) == 0)
    with concurrent.futures.ThreadPoolExecutor() as threads, connect(own, "http legacy") as peer:
        answers = [
            threads.submit(peer.post, hang(peer)),
            threads.submit(peer.http.post, "/v1/reflexes/obey/run", json=one),
            threads.submit(peer.http.post, "/v1/runs", json={**batch, "wait": 600}),
        ]
        wait_for(lambda: own.value(queued) == 3)
        # The broker answers in order, so the gateway has the runs' ids once this has its answer.
        peer.tools()
        os.kill(own.pid("gateway"), signal.SIGTERM)
        tool, single, several = (answer.result() for answer in answers)
        runs = {job for (job,) in own.sql("SELECT job_id FROM fleet.queue")}
    own.command("cancel", *runs)
    assert [each.status_code for each in (tool, single, several)] == [200, 202, 202]
    [called] = runs - {single.json()["id"], *several.json()["ids"]}
    assert f"run {called} has been submitted, so ask run_result" in text_of(tool.json()["result"])
    assert several.json()["runs"] == []


def test_clients_are_told_of_each_change(own):
    def describe(word):
        own.verified(f'def run():\n    """{word}"""\n    return 1', "changing")

    changes = [
        (lambda: describe("First"), "First"),
        (lambda: describe("Second"), "Second"),
        (lambda: own.command("rollback", "changing"), "First"),
        (lambda: own.command("quarantine", "changing@1.0.0"), None),
        (lambda: (own.kill("broker"), own.command("release", "changing@1.0.0")), "First"),
    ]
    with contextlib.ExitStack() as stack:
        peers = [stack.enter_context(connect(own, way)) for way in WAYS]
        streams = [stack.enter_context(peer.listening()) for peer in peers]
        for peer, stream in zip(peers, streams):
            if peer.modern:
                assert next(stream)["params"] == {
                    "_meta": {"io.modelcontextprotocol/subscriptionId": 1},
                    "notifications": {"toolsListChanged": True},
                }
        late = stack.enter_context(connect(own, "http legacy"))
        for change, description in changes:
            change()
            for peer, stream in zip(peers, streams):
                notice = next(stream)
                assert notice["method"] == CHANGED and ("params" in notice) == peer.modern
                assert peer.tools().get("reflex_changing", {}).get("description") == description
        with late.listening() as stream:
            assert next(stream)["method"] == CHANGED


def test_revoking_a_token_ends_its_streams(own):
    token = own.add_token("short_lived", "bot")["REFLEX_TOKEN"]
    with contextlib.ExitStack() as stack:
        ways = ("http legacy", "http modern", "stdio modern")
        peers = [stack.enter_context(connect(own, way, token)) for way in ways]
        legacy, modern, stdio = peers
        streams = [stack.enter_context(peer.listening()) for peer in peers]
        next(streams[1]), next(streams[2])
        own.command("token", "revoke", "short_lived")
        assert list(streams[0]) == []
        assert [each["error"]["code"] for each in streams[1]] == [-32603]
        assert stdio.responses.get(timeout=DEADLINE_S)["error"]["code"] == -32603
        assert stdio.call("reflex_obey")["isError"]
        assert legacy.http.get("/mcp").status_code == 401
        for method in ("server/discover", "tools/list", "no/such"):
            assert modern.post(modern.request(method)).status_code == 401
    assert "token" in own.command("mcp", env={"REFLEX_TOKEN": token}, status=2).stderr


def test_without_a_token_the_command_is_a_bot(own):
    with connect(own, "stdio modern") as peer:
        run = peer.call("reflex_obey")["_meta"]["reflex/run"]["id"]
    assert {"local-mcp": "bot"}.items() <= {
        token["name"]: token["role"] for token in own.lines("token", "list")
    }.items()
    with own.peer() as raw:
        assert raw.ask("approval.list", {"token": True})["error"]["code"] == "forbidden"
    with connect(own, "http modern", own.add_token("local-mcp", "bot")["REFLEX_TOKEN"]) as peer:
        assert not peer.call("run_result", id=run)["isError"]
    with connect(own, "stdio modern", own.add_token("boss", "admin")["REFLEX_TOKEN"]) as peer:
        assert "reflex_secretive" in peer.tools() and not peer.call("reflex_secretive")["isError"]
    own.command("token", "revoke", "local-mcp")
    assert "has been revoked" in own.command("mcp", status=2).stderr
    own.add_token("local-mcp", "bot")


def test_http_guards(own):
    with connect(own, "http modern") as peer:
        discover = peer.request("server/discover")
        found = peer.post(discover, {"Origin": own.url}).json()["result"]
        assert found["supportedVersions"][:2] == [MODERN, LEGACY]
        assert found["capabilities"] == {"tools": {"listChanged": True}}
        for token in ("", "Bearer rfx_wrong", "Bearer local-mcp", "Bearer true"):
            refused = peer.post(discover, {"Authorization": token})
            assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
        for request, headers, status, code in [
            (discover, {"Origin": "http://other.example"}, 403, -32600),
            (discover, {"Mcp-Method": "tools/list"}, 400, -32020),
            (discover, {"MCP-Protocol-Version": LEGACY}, 400, -32020),
            ({**discover, "params": {}}, {}, 400, -32602),
            (peer.request("resources/list"), {}, 404, -32601),
            (b"{", {}, 400, -32700),
            (b" " * (MIB + 1), {}, 413, -32600),
        ]:
            refused = peer.post(request, headers)
            assert (refused.status_code, refused.json()["error"]["code"]) == (status, code)
        assert [peer.http.request(it, "/mcp").status_code for it in ("GET", "DELETE")] == [405, 405]


@pytest.mark.parametrize("way", ["stdio legacy", "http legacy"])
def test_malformed_and_oversized_messages_get_errors(own, way):
    def line(**members):
        return json.dumps({"jsonrpc": "2.0", "id": 99, "method": "ping", **members}).encode()

    with connect(own, way) as peer:
        for message, code, its_id in [
            (b"hello", -32700, None),
            (b'"\xff"', -32700, None),
            (b"[" * 100_000, -32700, None),
            (b"[" + line() + b"]", -32600, None),
            (line(jsonrpc="1.0"), -32600, 99),
            (line(method="no/such"), -32601, 99),
            (line(method="initialize"), -32602, 99),
            (line(method="server/discover"), -32602, 99),
            (line(method="tools/list", params={"cursor": "made up"}), -32602, 99),
            (line(params={"a": "x" * 3 * MIB}), -32600, 99 if "stdio" in way else None),
        ]:
            response = peer.exchange(message)
            assert (response["error"]["code"], response.get("id")) == (code, its_id), message[:99]
            assert peer.ask("ping")["result"] == {}
        for wanted, agreed in [("2025-03-26", "2025-03-26"), ("2999-01-01", LEGACY)]:
            result = peer.ask("initialize", protocolVersion=wanted)["result"]
            assert result["protocolVersion"] == agreed


def test_piped_requests_are_answered_before_the_command_ends(own):
    meta = {**META, "io.modelcontextprotocol/protocolVersion": "1900-01-01"}
    call = {"jsonrpc": "2.0", "method": "tools/call"}
    requests = [
        {**call, "id": 1, "params": {"name": "reflex_obey", "_meta": meta}},
        {**call, "id": 2, "params": {"name": "reflex_obey", "arguments": {"value": 7}}},
    ]
    with own.start("mcp", stdin=subprocess.PIPE) as process:
        out, _ = process.communicate("\r\n\r\n".join(map(json.dumps, requests)), DEADLINE_S)
    unsupported, answered = map(json.loads, out.splitlines())
    assert unsupported["error"]["code"] == -32022
    assert unsupported["error"]["data"]["supported"][0] == MODERN
    assert text_of(answered["result"]) == "7"


def test_pages_odd_names_and_arrays(own):
    own.verified("def run(*numbers: int): return sum(numbers)", "total")
    copy = """
        WITH named AS (
            INSERT INTO fleet.reflex (name, created_by)
            SELECT 'zählen ' || n, 1 FROM generate_series(1, 120) AS n RETURNING id)
        INSERT INTO fleet.version (reflex_id, source_id, label, first_label, created_by, state,
                                   promoted_at, classification)
        SELECT named.id, source_id, label, label, 1, state, promoted_at, classification
        FROM named, fleet.version
        WHERE version.id = (SELECT serving_id FROM fleet.reflex WHERE name = 'total');
        UPDATE fleet.reflex SET serving_id = version.id FROM fleet.version
        WHERE reflex_id = reflex.id AND name LIKE 'zählen %'"""
    own.sql(copy)
    with connect(own, "http modern") as peer:
        tools = peer.tools()
        odd = {tool["title"]: name for name, tool in tools.items() if "--" in name}
        assert len(odd) == 120 and all(name.isascii() for name in tools)
        jsonschema.validate({"inputs": [1, 2]}, tools["reflex_total"]["inputSchema"])
        for name in ("reflex_total", odd["zählen 99"]):
            assert peer.call(name, inputs=[1, 2])["structuredContent"] == 3


def test_a_call_starts_a_local_fleet_that_has_been_stopped(own):
    with connect(own, "stdio legacy") as peer, connect(own, "http legacy") as listener:
        with listener.listening() as stream:
            own.command("down")
            with contextlib.suppress(httpx.TransportError):
                assert list(stream) == []
        assert peer.ask("ping")["result"] == {}
        assert text_of(peer.call("reflex_obey", value="up again")) == "up again"
    own.url = own.one("status")["http_url"]
