"""A service outlives its worker: with its state after a drain or a stop, afresh after a crash."""

import contextlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import TAGS, descendants, tcp_address, wait_for
from reflex_fleet import Client
from test_services import CHILD, Service

MIXED = """
    import collections, dataclasses, os, re, sqlite3, threading
    @dataclasses.dataclass
    class Store:
        items: list
        lock: object
    def init():
        global STATE
        STATE = {"store": Store([], threading.Lock()), "seen": collections.defaultdict(lambda: 7),
                 "db": sqlite3.connect(":memory:"), "dropped": 1}
        return STATE
    def fill(state):
        state["store"].items += [os.urandom(1 << 20), re.compile("a")]
        state["seen"]["a"] += 1
        state["late"] = open("/tmp/late", "w")
        del state["dropped"]
    def look(state):
        with state["store"].lock:
            return [sorted(state), len(state["store"].items[0]), state["seen"]["a"],
                    state["seen"]["b"], state["db"].total_changes, state is STATE]
"""
LARGE = "def init(): return bytes(17 << 20)"
FATAL = """
    import os
    class Fatal:
        def __reduce__(self): return os._exit, (9,)
    def init(): return Fatal()
    def alive(state): return True
"""


def health(service):
    return service.fleet.one("service", "health", service.id)


def notifications(service):
    told = "SELECT event FROM report.notifications WHERE message LIKE %s ORDER BY 1"
    return [event for [event] in service.fleet.sql(told, f"%{service.id}%")]


def started(fleet, files, *options, **keywords):
    service = Service(fleet)
    service.do("start", files, *options, **keywords)
    return service


def pieces(fleet):
    return fleet.value("SELECT count(*) FROM fleet.service_state")


def test_down_carries_the_state_that_can_be_carried(new_fleet):
    fleet = new_fleet(1)
    plain, stopped = started(fleet, {"a.py": CHILD}), started(fleet, {"a.py": CHILD})
    files = {"json.py": MIXED, "large.py": LARGE, "fatal.py": FATAL}
    mixed = started(fleet, files)
    assert health(plain)["state"] == "fresh"
    plain.output("count")
    plain.do("reload", {"a.py": CHILD.replace("by=1", "by=10")})
    mixed.output("fill")
    mixed.do("reload", {**files, "json.py": MIXED + "    # Its Store now has an old class."})
    stopped.do("stop")
    fleet.command("down")
    fleet.command("up", "--slots", 1)

    assert plain.output("count") == 11
    shown = health(plain)
    assert (shown["state"], shown["state_lost"], shown["version"]) == ("carried", None, "2")
    assert shown["state_saved_at"] in fleet.command("service", "health", plain.id).stdout
    assert "already_started" in plain.do("start", {"a.py": CHILD}, status=2)
    assert mixed.output("look") == [["db", "seen", "store"], 1 << 20, 8, 7, 0, True]
    assert mixed.output("alive") and health(mixed)["state"] == "partial"
    lost = health(mixed)["state_lost"]
    for words in ("state['db'] (Connection)", "state['late']", "large: it could", "status 9"):
        assert words in lost
    assert "lock" not in lost and "seen" not in lost
    assert (notifications(plain), notifications(mixed)) == ([], ["state_lost"])
    assert health(stopped)["status"] == "stopped" and pieces(fleet) == 0


def test_a_drain_moves_a_service_and_drops_no_call(new_fleet, new_daemon):
    address = tcp_address()
    fleet = new_fleet(1, REFLEX_LISTEN=address, REFLEX_LABELS="near")
    [near] = fleet.lines("worker", "list")
    bot = fleet.add_token("bot", "bot")
    moving = started(fleet, {"a.py": CHILD})
    kept, stopped, barred, restarted = (
        started(fleet, {"a.py": f"{CHILD}    # {n}\n"}, "--on", "near") for n in range(4)
    )
    revoked = started(fleet, {"a.py": CHILD}, "--on", "near", env=bot)
    kept.output("count")
    key = fleet.one("worker", "enroll")["key"]
    new_daemon("worker", REFLEX_BROKER=address, REFLEX_WORKER_KEY=key).await_event("connected")

    done, token = threading.Event(), fleet.add_token("caller", "operator")["REFLEX_TOKEN"]
    with Client(fleet.one("status")["http_url"], token) as client, ThreadPoolExecutor() as pool:

        def stream(call):
            seen = []
            while not done.is_set():
                seen.append(call())
            return seen

        streams = [
            pool.submit(stream, lambda: client.call_service(moving.id, "count").output),
            pool.submit(stream, lambda: moving.output("count")),
        ]
        try:
            fleet.command("worker", "drain", near["name"], "--wait")
            assert health(kept)["status"] == "waiting" and health(kept)["state"] == "saved"
            last = moving.output("count")
        finally:
            done.set()
    seen = sorted([last, *(count for each in streams for count in each.result())])
    assert seen == list(range(1, len(seen) + 1)) and health(moving)["worker"] != near["name"]

    # The other worker lacks the label, so the rest wait. Their old worker cannot touch their state.
    waiting = "SELECT worker_id, id FROM fleet.resident WHERE status = 'waiting'"
    assert len(fleet.sql(waiting)) == pieces(fleet) == 5
    with fleet.peer("workers") as peer:
        own = dict(zip(("worker", "resident"), fleet.sql(waiting)[0]), number=0)
        assert peer.ask("resident.load", **own)["error"]["code"] == "not_found"
        assert peer.ask("resident.save", **own, data=b"late")["error"]["code"] == "not_found"
    fleet.sql("UPDATE fleet.resident SET resumes_at = resumes_at - interval '1 minute'")
    assert "waits for a worker" in kept.do("call", "count", status=2)
    assert "already_started" in kept.do("start", {"a.py": CHILD}, status=2)
    assert "no worker takes" in restarted.do("restart", status=2)
    assert stopped.do("stop")["state"] == "lost"
    fleet.command("token", "revoke", "bot")
    wait_for(lambda: health(revoked)["status"] == "terminated")
    assert pieces(fleet) == 3
    name = fleet.write((barred.folder({"a.py": f"{CHILD}    # 2\n"}) / "a.py").read_text(), tags="")
    fleet.run_named(name)
    fleet.command("quarantine", name, "--reason", "it is bad")

    fleet.command("worker", "resume", near["name"])
    assert kept.output("count") == 2 and restarted.do("restart")["state"] == "fresh"
    wait_for(lambda: health(barred)["status"] == "failed")
    assert "quarantined" in health(barred)["detail"] and notifications(barred) == ["service_failed"]
    assert health(stopped)["status"] == "stopped" and pieces(fleet) == 0


@pytest.mark.long
def test_after_a_crash_one_copy_starts_afresh(new_fleet, new_daemon):
    address = tcp_address()
    fleet = new_fleet(1, REFLEX_LISTEN=address, REFLEX_LEASE_MS=1000)
    service = started(fleet, {"a.py": CHILD, "b.py": CHILD})
    suspect = started(fleet, {"a.py": CHILD})
    assert [service.output("a.count") for _ in "ab"] == [1, 2]
    setbacks = "UPDATE fleet.resident SET setbacks = %s WHERE uuid = %s"
    fleet.sql(setbacks, 4, health(suspect)["resident"])
    broken = started(fleet, {"a.py": CHILD})
    fleet.sql(setbacks, 3, health(broken)["resident"])
    fleet.sql(
        """UPDATE fleet.service_version SET files = json_build_object('a.py', encode(%s, 'base64'))
           WHERE service_id = (SELECT id FROM fleet.service WHERE name = %s)""",
        f"{TAGS}def init(): 1 / 0".encode(),
        broken.id,
    )
    key = fleet.one("worker", "enroll")["key"]
    new_daemon("worker", REFLEX_BROKER=address, REFLEX_WORKER_KEY=key).await_event("connected")

    # A worker that is cut off still has its copy when it comes back.
    cut_off, first = fleet.pid("worker"), health(service)["worker"]
    os.kill(cut_off, signal.SIGSTOP)
    try:
        wait_for(lambda: notifications(service) == ["state_lost"])
        fleet.sql("UPDATE fleet.resident SET resumes_at = now() WHERE status = 'waiting'")
        assert service.output("a.count") == 1
    finally:
        os.kill(cut_off, signal.SIGCONT)
    wait_for(lambda: first in [each["name"] for each in fleet.lines("worker", "list")])
    fleet.command("worker", "drain", first, "--wait")
    assert service.output("a.count") == 2
    shown = health(service)
    assert shown["worker"] != first and shown["state"] == "lost"
    assert shown["state_lost"] == "all the state of a, b: its worker has gone"
    starts = "SELECT status, resumed FROM report.services WHERE service = %s ORDER BY started_at"
    assert fleet.sql(starts, service.id) == [("failed", False), ("running", True)]

    wait_for(lambda: "service_failed" in notifications(broken))
    for each, why in (suspect, "its worker has gone"), (broken, "ZeroDivisionError"):
        shown = health(each)
        assert shown["status"] == "failed" and "5 starts in a row" in shown["detail"]
        assert why in shown["detail"]
    assert suspect.do("restart")["status"] == "running"


@pytest.mark.long
def test_a_backup_has_the_state_of_a_drained_service(new_fleet, tmp_path):
    fleet = new_fleet(1)
    hang = "    def hang(state):\n        print(count(state), 'hangs')\n        time.sleep(99)"
    service = started(fleet, {"a.py": CHILD + hang})
    with ThreadPoolExecutor() as pool:
        call = pool.submit(service.call, "hang")
        wait_for(lambda: "hangs" in fleet.command("service", "logs", service.id).stdout)
        fleet.command("worker", "drain", health(service)["worker"], "--wait")
        assert call.result()["error"]["type"] == "KeyboardInterrupt"
    saved_at = health(service)["state_saved_at"]
    fleet.command("backup", tmp_path / "fleet.tar")
    fleet.command("down")

    service.fleet = new_fleet(0)
    service.fleet.command("up", "--restore", tmp_path / "fleet.tar")
    assert service.output("count") == 2 and health(service)["state_saved_at"] == saved_at

    # A crash does not bring that state back. Here it is the zygote that dies.
    worker = service.fleet.pid("worker")
    for pid in descendants(worker):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_for(lambda: notifications(service) == ["state_lost"])
    assert service.output("count") == 1
    assert (health(service)["state"], health(service)["state_saved_at"]) == ("lost", None)

    os.kill(worker, signal.SIGTERM)
    wait_for(lambda: health(service)["state"] == "carried")
    assert service.output("count") == 2
