"""Boxes and services on a fleet: host URLs, capacity, limits, other hosts and faults."""

import contextlib
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from harness import (
    ECHO,
    MIB,
    NO_QUARANTINE,
    ROOT,
    Fleet,
    make_wheel,
    needs_root,
    resident_bytes,
    tcp_address,
    wait_for,
)
from hosts import Network
from web import BOXES, Api

COUNTER = ROOT / "examples/services/counter"
SERVER = """
import http.server, json, threading, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(302 if self.path == "/away" else 201)
        for header in [("Location", "/there"), ("Set-Cookie", "a=1"), ("Set-Cookie", "b=2"),
                       ("Seen", json.dumps([self.command, self.path, self.headers["Mine"]]))]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)
        while self.path == "/stream":
            time.sleep(99)
    do_GET = do_PUT = do_POST
server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler)
threading.Thread(target=server.serve_forever).start()
"""


def test_a_host_url_reaches_the_server_in_its_box(fleet):
    with contextlib.closing(Api.of(fleet)) as api, httpx.Client(trust_env=False) as web:
        box = api.box()
        api.code(box, SERVER)
        url, other = (api.get(f"{box}/host/{port}")["url"] for port in (8000, 8001))
        origin, _, key = url.rpartition("/")
        assert url == api.get(f"{box}/host/8000")["url"] and origin != api.url and len(key) == 40

        data = os.urandom(3 * MIB)
        echoed = web.put(f"{url}/a%2Fb?c=d+e&f", content=data, headers={"Mine": "x"})
        assert (echoed.status_code, echoed.headers["Seen"]) == (
            201,
            '["PUT", "/a%2Fb?c=d+e&f", "x"]',
        )
        assert echoed.content == data and echoed.headers.get_list("Set-Cookie") == ["a=1", "b=2"]
        assert echoed.headers["Content-Security-Policy"].startswith("sandbox allow-scripts")
        assert web.get(f"{url}/away").headers["Location"] == f"/{key}/there"
        assert web.get(f"{origin}/x", headers={"Referer": url}).headers["Location"] == f"/{key}/x"
        by_name = web.get(f"{origin}/away", headers={"Host": f"{key}.boxes.test"})
        assert by_name.headers["Location"] == "/there"
        assert "Content-Security-Policy" not in by_name.headers
        with web.stream("POST", f"{url}/stream", content=b"early") as streamed:
            assert next(streamed.iter_bytes()) == b"early"
        assert api.get(f"{box}/metrics")["network_tx"] > len(data)

        assert "8001" in web.get(other).json()["error"] and web.get(other).status_code == 502
        for wrong in (f"{origin}/{'0' * 40}/", f"{origin}/v1/runs", f"{origin}/"):
            assert web.get(wrong, headers=api.http.headers).status_code == 404
        assert web.get(f"{api.url}/{key}/").status_code == 401
        api.delete(box)
        assert web.get(url).status_code == 404
    assert key not in fleet.log()


@pytest.mark.long
def test_capacity_templates_and_large_files(new_fleet, tmp_path):
    make_wheel(tmp_path / "wheels", "pinned", "1.0")
    fleet = new_fleet(
        1,
        REFLEX_RESIDENTS=3,
        REFLEX_TOKEN_RESIDENTS=2,
        REFLEX_WHEELS=tmp_path / "wheels",
        ASAN_OPTIONS=NO_QUARANTINE,
    )
    fleet.command("box", "template", "create", "small", "pinned == 1.0", "--memory", 128)
    fleet.command("box", "template", "create", "broken", "absent")
    fleet.command("box", "template", "create", "python-base-v1", status=2)
    assert "absent" in fleet.command("box", "create", "--template", "broken", status=2).stderr
    with contextlib.closing(Api.of(fleet)) as api:
        small, usual = api.box(template="small"), api.box()
        full = api.send("POST", BOXES, 429, json={"provider": "p", "region": "r"})
        assert "REFLEX_TOKEN_RESIDENTS" in full.text and full.headers["Retry-After"] == "5"
        fleet.command("box", "create")
        assert "REFLEX_RESIDENTS" in fleet.command("box", "create", status=2).stderr
        assert fleet.output(ECHO, [1]) == 1

        version = "import pinned; print(pinned.version)"
        assert api.code(small, version)["logs"]["stdout"] == ["1.0"]
        assert api.shell(small, "python", args=["-c", version])["stdout"] == "1.0\n"
        assert api.code(usual, version)["error"]["name"] == "ModuleNotFoundError"

        daemons = [fleet.pid(role) for role in ("gateway", "broker", "worker")]
        before = sum(map(resident_bytes, daemons))
        large = {"files": {"file": ("large", bytes(200 * MIB))}}
        too_much = {"files": {"file": ("large", bytes(65 * MIB))}}
        assert "disk_size_mb" in api.send("POST", f"{small}/upload", 413, **too_much).text
        api.send("POST", f"{usual}/upload", 200, **large)
        assert len(api.send("GET", f"{usual}/download?path=large", 200).content) == 200 * MIB
        assert sum(map(resident_bytes, daemons)) - before < 150 * MIB
        api.post(f"{usual}/files/read", 413, path="large")

        hog = api.http.post(
            f"{small}/code/run", json={"code": "a = b'a' * (300 << 20)\nwhile 1: pass"}
        )
        assert "memory" in hog.text
        assert api.shell(usual, "true")["success"]


def test_a_token_leaves_places_for_the_others(new_fleet):
    fleet = new_fleet(1, REFLEX_RESIDENTS=4)
    greedy, other = (fleet.add_token(name, "bot") for name in ("greedy", "other"))
    fleet.command("box", "create", env=greedy)
    fleet.command("service", "start", "first", COUNTER / "v1", env=greedy)
    for words in (("box", "create"), ("service", "start", "second", COUNTER / "v1")):
        assert "its share" in fleet.command(*words, env=greedy, status=2).stderr
    fleet.command("box", "create", env=other)
    fleet.command("service", "restart", "first", env=greedy)
    fleet.command("service", "start", "third", COUNTER / "v1")
    assert "REFLEX_RESIDENTS" in fleet.command("box", "create", env=other, status=2).stderr


def rows_with(fleet, secret):
    tables = fleet.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'fleet'")
    assert ("chunk",) in tables and ("request",) in tables
    count = 'SELECT count(*) FROM fleet."{}" AS each WHERE each::text ~ %s'
    pattern = f"{secret}|{secret.encode().hex()}"
    return {name: n for [name] in tables if (n := fleet.value(count.format(name), pattern))}


def test_a_boxs_variables_are_never_stored(new_fleet):
    fleet, secret = new_fleet(1), os.urandom(8).hex()
    with contextlib.closing(Api.of(fleet)) as api:
        api.http.headers["Idempotency-Key"] = "the same"
        variables = {"SHORT": secret, "LONG": secret * 1000}
        box = api.box(env_vars=variables)
        assert api.shell(box, "echo ${#LONG}", environment=variables)["stdout"] == "16000\n"
        api.delete(box)
        api.post(BOXES, 413, provider="p", region="r", env_vars={"LONG": secret * 9000})
    for value in (secret, secret * 2000):
        given = ("--setenv", f"A={value}")
        box = fleet.command("box", "create", *given).stdout.strip()
        assert fleet.command("box", "run", box, "echo ${#A}").stdout == f"{len(value)}\n"
        fleet.command("box", "run", box, "true", *given)
        fleet.command("box", "code", box, "1", *given)
        fleet.command("box", "kill", box)
    assert rows_with(fleet, secret) == {}

    # The migration removes what an earlier version stored, and spares a run's inputs.
    inputs = {"value": "i" * 5000}
    assert fleet.output(ECHO, inputs) == inputs["value"]
    chunks = fleet.value("SELECT count(*) FROM fleet.chunk")
    stored = json.dumps(variables).encode()
    fleet.sql("INSERT INTO fleet.chunk (hash, data) VALUES (sha256(%s), %s)", stored, stored)
    assert rows_with(fleet, secret) == {"chunk": 1}
    migration = (ROOT / "sql/migrations/0015_box_variables.sql").read_text()
    fleet.sql(f"SET LOCAL search_path = fleet; {migration}")
    assert rows_with(fleet, secret) == {}
    assert fleet.value("SELECT count(*) FROM fleet.chunk") == chunks


def test_without_a_cgroup_memory_is_sampled(new_fleet):
    fleet = new_fleet(1, REFLEX_CGROUP="off")
    fleet.command("box", "template", "create", "small", "--memory", 64)
    box = fleet.one("box", "create", "--template", "small")["sandbox_id"]
    hog = fleet.command("box", "code", box, "a = b'a' * (99 << 20)\nwhile 1: pass", status=1)
    assert "ran out of memory" in hog.stderr


@pytest.mark.long
def test_a_call_outlives_its_broker_and_not_its_worker(new_fleet):
    fleet = new_fleet(REFLEX_LEASE_MS=1000)
    fleet.command("service", "start", "counter", COUNTER / "v1")
    with contextlib.closing(Api.of(fleet)) as api, ThreadPoolExecutor() as pool:
        box = api.box()

        def start(name, status):
            command = f"echo once >>{name}; until [ -e {name}.go ]; do sleep 0.02; done; cat {name}"
            call = pool.submit(api.shell, box, command, status)
            wait_for(lambda: api.shell(box, f"test -e {name}")["success"])
            return call

        call = start("first", 200)
        for role in ("broker", "postgres"):
            fleet.kill(role)
            assert fleet.one("service", "call", "counter", "increment", status=0)
        api.shell(box, "touch first.go")
        assert call.result()["stdout"] == "once\n"
        assert fleet.one("service", "call", "counter", "increment")["output"] == 3

        call = start("second", 500)
        fleet.kill("worker")
        assert "its worker has gone" in call.result()["error"]
        assert api.get(box)["status"] == "failed"
    assert fleet.one("service", "call", "counter", "increment")["output"] == 1
    assert fleet.one("service", "health", "counter")["state"] == "lost"


def test_any_of_its_workers_brokers_will_do(new_fleet, new_daemon, tmp_path):
    first, second = tcp_address(), tcp_address()
    fleet = new_fleet(1, REFLEX_LISTEN=first, REFLEX_RESIDENTS=0)
    assert "no worker takes" in wait_for(lambda: fleet.command("box", "create", status=2).stderr)
    new_daemon(
        "broker", REFLEX_DATABASE_URL=fleet.database_url(), REFLEX_LISTEN=second
    ).await_event("ready")
    key = fleet.one("worker", "enroll")["key"]
    new_daemon("worker", REFLEX_BROKER=f"{first},{second}", REFLEX_WORKER_KEY=key).await_event(
        "connected"
    )
    token = fleet.add_token("far", "bot")
    one, other = (Fleet(tmp_path, REFLEX_BROKER=address, **token) for address in (first, second))
    box = one.one("box", "create")["sandbox_id"]
    one.command("box", "code", box, "x = 1")
    assert other.command("box", "code", box, "x").stdout == "1\n"
    fleet.command("token", "revoke", "far")
    wait_for(lambda: fleet.value("SELECT ended_at FROM report.boxes"))


@needs_root
@pytest.mark.long
def test_with_the_worker_on_another_host(new_fleet, new_daemon, tmp_path):
    with Network() as network:
        near, far = network.add("fleet", "10.0.0.1"), network.add("worker", "10.0.0.2")
        fleet = new_fleet(slots=0, REFLEX_RESIDENTS=0, REFLEX_LEASE_MS=2000)
        fleet.command("up", "--listen", near.address, through=near.through)
        joining = fleet.one("worker", "enroll")
        worker = new_daemon(
            "worker",
            through=far.through,
            REFLEX_BROKER=joining["broker"],
            REFLEX_WORKER_KEY=joining["key"],
        )
        worker.await_event("connected")
        box = fleet.one("box", "create")["sandbox_id"]
        fleet.command("box", "code", box, SERVER)
        fleet.command("service", "start", "counter", COUNTER / "v1")
        (tmp_path / "up").write_bytes(data := os.urandom(2 * MIB))
        fleet.command("box", "file", "upload", box, tmp_path / "up")
        assert fleet.one("service", "call", "counter", "increment")["output"] == 1

        fleet.kill("broker")
        fleet.command("service", "reload", "counter", COUNTER / "v2")
        assert fleet.one("service", "call", "counter", "increment")["output"] == 11
        assert fleet.command("box", "file", "read", box, "up", text=False).stdout == data
        curl = Fleet(tmp_path, program="curl", through=near.through)
        assert (
            curl.command("-sd", "hello", fleet.one("box", "host", box, 8000)["url"]).stdout
            == "hello"
        )

        with network.unplugged(far):
            assert "its worker has gone" in fleet.command("box", "code", box, "1", status=1).stderr
        worker.close()


def test_a_box_that_its_worker_ends_on_time_has_not_failed(new_fleet):
    fleet = new_fleet(slots=1)
    box = fleet.one("box", "create")["sandbox_id"]
    os.kill(fleet.pid("scheduler"), signal.SIGSTOP)  # or it may say so first
    fleet.command("box", "timeout", box, 1)
    [[status]] = wait_for(
        lambda: fleet.sql("SELECT status FROM report.boxes WHERE ended_at IS NOT NULL")
    )
    assert status == "timed_out"
