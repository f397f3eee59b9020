"""The gateway as a daemon: load, limits, outages and TLS."""

import contextlib
import io
import os
import resource
import select
import signal
import ssl
import subprocess
import tarfile
import textwrap
from pathlib import Path

import httpx
import pytest
from harness import ECHO, HANG, MIB, TAGS, free_address, resident_bytes, tcp_address, wait_for
from reflex_fleet import Client, FleetError
from web import Api, status_of

WAITERS = 1000


def tarball(size):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        entry = tarfile.TarInfo("large")
        entry.size = size
        tar.addfile(entry, io.BytesIO(os.urandom(size)))
    return out.getvalue()


def count(pid, what):
    return len(list(Path(f"/proc/{pid}/{what}").iterdir()))


def test_waiting_clients_and_slow_uploads_hold_up_nobody(new_fleet):
    fleet = new_fleet(REFLEX_REQUESTS_PER_S=100_000)
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.closing(Api.of(fleet)) as api, contextlib.ExitStack() as stack:
        gateway, body = fleet.pid("gateway"), tarball(3 * MIB)
        hanging = api.submit(textwrap.dedent(HANG))
        threads = count(gateway, "task")
        waiters = [
            stack.enter_context(api.begin("GET", f"/v1/runs/{hanging}?wait=600"))
            for _ in range(WAITERS)
        ]
        uploads = [
            stack.enter_context(api.begin("POST", "/v1/trees", f"Content-Length: {len(body)}"))
            for _ in range(threads + 1)
        ]
        for upload in uploads:
            upload.sendall(body[:-1])
        wait_for(lambda: count(gateway, "fd") > WAITERS)

        assert api.result(api.submit(ECHO, inputs=[7]))["output"] == 7
        assert count(gateway, "task") == threads
        answered = select.poll()
        for connection in waiters + uploads:
            answered.register(connection, select.POLLIN)
        assert answered.poll(0) == []

        api.post("/v1/runs/cancel", ids=[hanging])
        for upload in uploads:
            upload.sendall(body[-1:])
        assert {status_of(connection) for connection in waiters + uploads} == {200}


def test_an_oversized_body_is_refused_and_not_held(new_fleet):
    fleet = new_fleet(REFLEX_BODY_MB=1, REFLEX_REPO_MB=4)
    with contextlib.closing(Api.of(fleet)) as api:
        for path in ("/reflex/sandbox", "/v1/trees"):
            with api.begin("POST", path, f"Content-Length: {1 << 40}") as announced:
                assert status_of(announced) == 413
        start = tarball(MIB)
        api.send("POST", "/v1/trees", 200, content=start)
        before = resident_bytes(fleet.pid("gateway"))
        for path, setting in (("/reflex/sandbox", "BODY"), ("/v1/trees", "REPO")):
            for headers in ({}, {"Content-Length": str(len(start) + 200 * MIB)}):
                body = iter([start, *[bytes(MIB)] * 200])
                refused = api.send("POST", path, 413, content=body, headers=headers)
                assert f"REFLEX_{setting}_MB" in refused.json()["error"]["message"]
        assert resident_bytes(fleet.pid("gateway")) - before < 64 * MIB


@pytest.mark.long
def test_one_token_cannot_take_all_the_memory(new_fleet):
    fleet = new_fleet()
    with contextlib.ExitStack() as stack:
        greedy, other = (stack.enter_context(contextlib.closing(Api.of(fleet))) for _ in "ab")
        head = ("POST", "/v1/runs", f"Content-Length: {22 * MIB}")
        large = {"name": "a", "source": TAGS + ECHO, "inputs": ["x" * 4 * MIB]}

        def is_refused_after_one_more():
            stack.enter_context(greedy.begin(*head)).sendall(b" " * 21 * MIB)
            greedy.get("/v1/session")
            return greedy.http.post("/reflex/sandbox", json=large).status_code == 429

        wait_for(is_refused_after_one_more)
        other.post("/reflex/sandbox", 202, **large)
        greedy.submit(ECHO)


def test_overload_is_429_and_the_client_waits_for_room(new_fleet):
    fleet = new_fleet(REFLEX_QUEUED_MAX=3)
    with contextlib.closing(Api.of(fleet)) as api, Client(api.url, api.token) as client:
        runs = client.batch("echo", [[n] for n in range(5)], source=TAGS + ECHO)
        assert [run.output for run in runs] == list(range(5))
        with Client(api.url, api.token, patience_s=0) as hasty, pytest.raises(FleetError) as error:
            with pytest.warns(UserWarning, match="nowhere"):
                hasty.submit("echo", [[]] * 4, labels=["nowhere"])
        assert (error.value.code, len(error.value.accepted)) == ("busy", 3)
        busy = api.send("POST", "/reflex/sandbox", 429, json={"name": "a", "source": ""})
        assert busy.headers["Retry-After"] == "1"


def test_waits_and_logs_ride_out_restarts(new_fleet):
    fleet = new_fleet()
    with contextlib.closing(Api.of(fleet)) as api, Client(api.url, api.token) as client:
        run = fleet.start_hanging()
        logs = client.logs(run)
        text = ""
        while text != "started\n":
            text += next(logs).text
        with api.begin("GET", f"/v1/runs/{run}?wait=600") as waiter:
            api.get("/healthz")
            os.kill(fleet.pid("gateway"), signal.SIGTERM)
            assert status_of(waiter) == 503
        assert client.result(run, wait_s=0).outcome is None
        with api.begin("GET", f"/v1/runs/{run}?wait=600") as waiter:
            fleet.kill("broker")
            assert client.cancel([run]) == [run]
            assert status_of(waiter) == 200
        assert list(logs) == []
    fleet.command("down")
    assert fleet.one("up")["http_url"] == api.url


def test_a_gateway_by_itself_with_tls(new_fleet, new_daemon, tmp_path):
    broker, (host, port) = tcp_address(), free_address()
    fleet = new_fleet(REFLEX_LISTEN=broker)
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=fleet"
    files = ["-addext", f"subjectAltName=IP:{host}", "-out", certificate, "-keyout", key]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    settings = {"REFLEX_BROKER": broker, "REFLEX_HTTP": f"{host}:{port}"}
    settings.update(fleet.add_token("gateway", "bot"), REFLEX_TLS_CERT=certificate)
    keyless = new_daemon("gateway", ["start_failed"], **settings)
    assert "REFLEX_TLS_KEY" in keyless.await_event("start_failed")["message"]
    keyless.process.wait()
    new_daemon("gateway", **settings, REFLEX_TLS_KEY=key).await_event("ready")

    url, token = f"https://{host}:{port}", fleet.add_token("far", "operator")["REFLEX_TOKEN"]
    with Client(url, token) as wary, pytest.raises(FleetError, match="ca_file"):
        wary.request("GET", "/v1/session")
    with Client(url, token, ca_file=certificate) as client:
        assert client.run("echo", ["x" * MIB], source=TAGS + ECHO).output == "x" * MIB
    trusting = ssl.create_default_context(cafile=certificate)
    with contextlib.closing(Api(url, token, verify=trusting)) as api:
        assert api.get("/v1/approvals")["requests"] == []
        api.get("/v1/tokens", 403)
        with pytest.raises(httpx.TransportError):
            api.http.get(f"http://{host}:{port}/healthz")
        fleet.command("down")
        gone = api.send("GET", "/healthz", 503)
        assert gone.json()["error"]["code"] == "unavailable" and gone.headers["Retry-After"]
