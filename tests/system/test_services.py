"""Services: calls, supervision and reloads."""

import contextlib
import textwrap
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import MIB, ROOT, TAGS, wait_for
from reflex_fleet import Client
from stand_in import Model

EXAMPLES = ROOT / "examples/services"
CHILD = """
    import os, signal, time
    def init(): return {"n": 0}
    def count(state, by=1):
        state["n"] += by
        return state["n"]
    def crash(state): os._exit(3)
"""


class Service:
    def __init__(self, fleet, prefix="s_"):
        self.fleet, self.id = fleet, f"{prefix}{uuid.uuid4().hex[:12]}"

    def folder(self, files):
        name = uuid.uuid4().hex
        for path, text in files.items():
            is_tagged = path.endswith(".py") and isinstance(text, str)
            self.fleet.write_file(
                f"{name}/{path}", TAGS + textwrap.dedent(text) if is_tagged else text
            )
        return self.fleet.folder / name

    def do(self, verb, *arguments, status=0, **options):
        arguments = [self.folder(each) if isinstance(each, dict) else each for each in arguments]
        if status:
            return self.fleet.command(
                "service", verb, self.id, *arguments, status=status, **options
            ).stderr
        return self.fleet.one("service", verb, self.id, *arguments, status=0, **options)

    def call(self, function, inputs="{}", *options):
        return self.fleet.one("service", "call", self.id, function, "--input", inputs, *options)

    def output(self, function, inputs="{}"):
        answer = self.call(function, inputs)
        assert (answer["outcome"], answer["error"]) == ("ok", None)
        return answer["output"]


@pytest.fixture
def service(fleet):
    made = Service(fleet)
    yield made
    fleet.command("service", "stop", made.id, status=None)


def test_the_counter(fleet, service):
    assert service.do("start", EXAMPLES / "counter/v1")["status"] == "running"
    assert "already_started" in service.do("start", EXAMPLES / "counter/v1", status=2)
    assert service.output("increment") == 1
    assert service.do("reload", EXAMPLES / "counter/v1")["result"] == "no_change"
    assert "no such earlier" in service.do("rollback", status=2)
    assert service.do("reload", EXAMPLES / "counter/v2")["version"] == "2"
    assert service.output("counter.increment") == 11
    assert service.do("rollback")["version"] == "1" and service.output("increment") == 12
    assert service.do("rollback", "v2")["result"] == "rolled_back"
    assert service.do("restart")["version"] == "2" and service.output("increment") == 10
    assert service.do("stop")["status"] == "stopped"
    assert "not running" in service.do("call", "increment", status=2)
    assert fleet.lines("service", "list", "--prefix", service.id, status=0) == []
    service.do("start", EXAMPLES / "counter/v1")
    assert service.output("increment") == 1


def test_a_half_broken_update_changes_nothing(service):
    started = service.do("start", EXAMPLES / "stock/v1")
    assert [child["name"] for child in started["children"]] == ["store", "orders"]
    service.output("add", '["pen", 24]')
    service.output("place", '["pen"]')
    refusal = service.do("reload", EXAMPLES / "stock/half_broken", status=2)
    assert "orders.py: ValueError" in refusal and "nothing has changed" in refusal
    assert (service.output("add", '["pen"]'), service.output("place", '["ink"]')) == (25, 2)
    assert service.do("health")["versions"] == ["1.0.0"]


@pytest.mark.parametrize(
    "files, words",
    [
        ({"b.py": "def init(:"}, "b.py: SyntaxError"),
        ({"b.py": b"def init(): pass"}, "b.py: MissingTags"),
        ({"b.py": "def init(): 1 / 0"}, "b.py: ZeroDivisionError"),
        ({"b.py": "import os\ndef init(): os._exit(0)"}, "b.py exited"),
        ({"a.py": CHILD + "    os._exit(0)"}, "exited with status 0"),
        ({"service.yaml": "children: [c]"}, "no c.py"),
        ({"service.yaml": "\nstrategy: one_for_all"}, "service.yaml: line 2"),
        ({"a.py": ""}, "def init()"),
        ({"data": "x" * MIB}, "512 KiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_loaded(service, files, words):
    assert words in service.do("start", {"a.py": CHILD, **files}, status=2)
    service.do("start", {"a.py": CHILD})
    service.output("count")
    assert words in service.do("reload", {"a.py": CHILD.replace("+=", "-="), **files}, status=2)
    assert service.output("count") == 2


def test_calls(service):
    more = """
    def fail(state): raise KeyError("k")
    def hang(state): time.sleep(99)
    def deaf(state):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        time.sleep(99)
    def escape(state): os.system("true")
    async def echo(state, value): return [value, {1}]
    def _hidden(state): pass
    """
    plan = b"\xef\xbb\xbfName: Two\r\n\r\nStrategy: One_For_One\r\n"
    assert (
        service.do("start", {"a.py": CHILD + more, "json.py": CHILD, "service.yaml": plan})["name"]
        == "Two"
    )
    assert service.output("a.count", '{"by": 5}') == 5 and service.output("json.count") == 1
    assert service.output("echo", f"[{2**70}]") == [2**70, "{1}"]
    assert len(service.output("echo", f'["{"x" * 100_000}"]')[0]) == 100_000
    failed = service.call("fail")
    assert (failed["outcome"], failed["error"]["type"]) == ("error", "KeyError")
    assert (
        "line" in failed["error"]["traceback"] and service.call("escape")["outcome"] == "violation"
    )
    assert "a.count, json.count" in service.call("count")["error"]["message"]
    for function, inputs in [
        ("init", "{}"),
        ("_hidden", "{}"),
        ("a.os", "{}"),
        ("echo", "{}"),
        ("echo", "1"),
    ]:
        assert service.call(function, inputs)["outcome"] == "refused"
    assert service.call("hang", "{}", "--timeout", 0.1)["outcome"] == "timeout"
    assert service.output("a.count") == 6
    assert "killed" in service.call("deaf", "{}", "--timeout", 0.1)["error"]["message"]
    assert (service.output("a.count"), service.output("json.count")) == (1, 2)
    health = service.do("health")
    assert (health["errors"], health["restarts"]) == (4, 1) and health["memory_bytes"] > MIB
    wait_for(lambda: "KeyError" in service.fleet.command("service", "logs", service.id).stdout)


@pytest.mark.parametrize(
    "strategy, counts", [("one_for_one", [2, 1, 2]), ("rest_for_one", [2, 1, 1])]
)
def test_a_crash_restarts_by_the_strategy(service, strategy, counts):
    plan = f"children: [c, b, a]\nstrategy: {strategy}"
    service.do("start", {"a.py": CHILD, "b.py": CHILD, "c.py": CHILD, "service.yaml": plan})
    for name in "cba":
        service.output(f"{name}.count")
    assert service.call("b.crash")["outcome"] == "crashed"
    assert [service.output(f"{name}.count") for name in "cba"] == counts


def test_too_many_restarts_fail_the_service(fleet, service):
    once = CHILD.replace('return {"n": 0}', "open('/tmp/once', 'x')")
    service.do("start", {"a.py": once})
    service.call("crash")
    wait_for(lambda: fleet.one("service", "health", service.id)["status"] == "failed")
    health = fleet.one("service", "health", service.id, status=1)
    assert "3 restarts in a row have failed" in health["detail"] and health["restarts"] == 3
    told = "SELECT event FROM report.notifications WHERE message LIKE %s"
    assert fleet.sql(told, f"%{service.id}%") == [("service_failed",)]


def test_quick_restarts_fail_it_too(fleet, service):
    service.do("start", {"a.py": CHILD})
    while fleet.command("service", "call", service.id, "crash", "--json", status=1).stdout:
        assert fleet.one("service", "health", service.id)["restarts"] < 50
    assert "more than 3 restarts in 5 s" in fleet.one("service", "health", service.id)["detail"]


def test_a_migration_that_kills_its_child_is_owned_up_to(service):
    service.do("start", {"a.py": CHILD})
    fatal = {"a.py": CHILD + "    def code_change(version, state): os._exit(1)"}
    assert "a has lost its state" in service.do("reload", fatal, status=2)


def test_a_reload_migrates_what_has_changed(service):
    old = """
        import sqlite3, threading, helper
        version = "old"
        def init(): return {"db": sqlite3.connect(":memory:"), "lock": threading.Lock(), "seen": []}
        def look(state): return [state["seen"], state["db"].total_changes, helper.WORD]
    """
    migrating = (
        textwrap.dedent(old) + "def code_change(version, state): state['seen'] += [version]\n"
    )
    service.do("start", {"a.py": old, "gone.py": CHILD, "helper.py": "WORD = 1"})
    changed = service.do("reload", {"a.py": migrating, "new.py": CHILD, "helper.py": "WORD = 2"})
    assert [child["name"] for child in changed["children"]] == ["a", "new"]
    assert (service.output("look"), service.output("count")) == ([["old"], 0, 2], 1)
    service.do("reload", {"a.py": migrating, "helper.py": "WORD = 3"})
    assert service.output("look") == [["old"], 0, 3]


def test_services_are_apart_and_their_owners(fleet):
    first, second = Service(fleet, "plugin_"), Service(fleet, "plugin_")
    bot, other = (fleet.add_token(each.id, "bot") for each in (first, second))
    first.do("start", {"a.py": CHILD}, env=bot)
    second.do("start", {"a.py": CHILD.replace("+=", "-=")})
    assert (first.output("count"), second.output("count")) == (1, -1)
    listed = [
        [each["service"] for each in fleet.lines("service", "list", "--prefix", "plugin_", env=who)]
        for who in ({}, bot)
    ]
    assert listed == [sorted([first.id, second.id]), [first.id]]
    first.do("stop")
    for verb, *arguments in (
        ["call", "count"],
        ["health"],
        ["restart"],
        ["start", {"a.py": CHILD}],
    ):
        assert "another token" in first.do(verb, *arguments, status=2, env=other)
    with fleet.peer() as peer:
        caller = {"token": other["REFLEX_TOKEN"]}
        taken = peer.ask("service.start", caller, service=second.id, files=b"[]", sandbox_id="0")
        assert taken["error"]["code"] == "forbidden"
        from_before = peer.ask(
            "service.call", {"age_ms": 10**9}, service=second.id, function="count"
        )
        assert from_before["error"]["code"] == "lost" and second.output("count") == -2
    second.do("stop")


def test_reloads_under_a_stream_of_calls_lose_none(fleet, service):
    folders = [
        service.folder({"a.py": f"{CHILD}    # {n}\n    def code_change(v, state): return state"})
        for n in range(2)
    ]
    service.do("start", folders[0])
    done, token = threading.Event(), fleet.add_token(service.id, "operator")["REFLEX_TOKEN"]
    with Client(fleet.one("status")["http_url"], token) as client, ThreadPoolExecutor() as pool:

        def stream():
            seen = []
            while not done.is_set():
                seen.append(client.call_service(service.id, "count").output)
            return seen

        streams = [pool.submit(stream) for _ in range(4)]
        try:
            results = [
                client.reload_service(service.id, folders[n % 2])["result"] for n in range(1, 21)
            ]
        finally:
            done.set()
    seen = sorted(count for each in streams for count in each.result())
    assert results == ["reloaded"] * 20 and len(seen) > 20 and seen == list(range(1, len(seen) + 1))


def test_steady_growth_notifies_and_the_model_summarises(new_fleet):
    leak = """
        import threading, time
        def init():
            def grow(held=[]):
                while len(held) < 150:
                    held.append(b"x" * (1 << 20))
                    time.sleep(0.03)
            threading.Thread(target=grow).start()
    """
    with contextlib.closing(Model()) as model:
        service = Service(new_fleet(REFLEX_SAMPLE_MS=50, **model.settings))
        service.do("start", {"a.py": leak})
        [[message]] = wait_for(
            lambda: service.fleet.sql(
                "SELECT message FROM report.notifications WHERE event = 'memory_growth'"
            )
        )
        assert service.id in message and service.do("health")["model_summary"] == "Words."
        assert "memory_bytes" in model.asked[0]["prompt"]
