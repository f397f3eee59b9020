"""`reflex promote --replay` compares a candidate with the serving version on real inputs."""

import uuid

from harness import ECHO
from index_server import Server

PRICES = """
    import random, time, uuid
    examples = [{{"inputs": {{"n": 1}}}}]
    def run(n, note=""):
        total = {total}
        return {{"total": total, "id": f"order {{uuid.uuid4()}}", "at": time.time(),
                 "coin": random.random() < 0.5, "note": note * 1000}}
"""
COUNTS = """
    from reflex_sandbox import memory
    examples = [{"inputs": [0]}]
    def run(n):
        if n:
            memory().execute("INSERT INTO {table} VALUES (1)")
        else:
            memory().execute("CREATE TABLE IF NOT EXISTS {table} (n)")
        return memory().execute("SELECT count(*) FROM {table}").fetchone()[0]
"""
FORCED = ["tests", "edge_cases", "resources", "security", "static"]


def replay(fleet, name, count, status):
    """Leaves out the slower stages, which other tests cover."""
    skips = ("--force", "--reason", "for a test", "--skip", ",".join(FORCED), "--class", "trusted")
    return fleet.promote(name, "--replay", count, *skips, status=status)


def run(fleet, name, inputs):
    return fleet.lines("run", name, "--inputs", fleet.write_inputs(inputs))


def test_a_real_difference_waits_and_only_operators_see_it(fleet):
    bot = fleet.add_token(f"bot_{uuid.uuid4().hex[:8]}", "bot")
    name = fleet.candidate(PRICES.format(total="100 // n"))
    fleet.command("sandbox", "run", name, "--input", "[1]", env=bot)
    first = replay(fleet, name, 5, 3)
    assert first["replay"]["detail"].startswith("no version serves")
    fleet.command("approve", first["id"])
    private = {"n": 77, "note": "private"}
    runs = run(fleet, name, [{"n": 3}, private, {"n": 0}, {"n": 2}, {"n": 2}, {"n": 66}])

    fleet.candidate(PRICES.format(total="{77: 5}.get(n) or 100 // n + 0 // (n - 66)"), name=name)
    fleet.command("sandbox", "run", name, "--input", "[1]", env=bot)
    assert "operator" in fleet.command("promote", name, "--replay", 4, env=bot, status=2).stderr
    assert "1000" in fleet.command("promote", name, "--replay", 1001, status=2).stderr
    waiting = replay(fleet, name, 4, 3)
    stage, evidence = waiting["replay"], waiting["replay"]["evidence"]
    assert (stage["verdict"], evidence["inputs"], evidence["compared"]) == ("waiting", 4, 3)
    raised, changed = evidence["differences"]
    assert (raised["run"], changed["run"]) == (runs[5]["id"], runs[1]["id"])
    assert raised["after"].startswith("raises ZeroDivisionError")
    assert [changed[it] for it in ("place", "before", "after")] == ['output["total"]', "1", "5"]
    assert "private" in stage["detail"] and "real inputs" in waiting["approval"]["detail"]
    assert fleet.one("result", changed["job"])["output"]["total"] == 5

    # The name and the source are the bot's, and still it may read nothing of this promotion.
    jobs = fleet.sql("SELECT job_id FROM fleet.task WHERE flow_id = %s", waiting["id"])
    with fleet.peer() as peer:
        as_bot = {"token": bot["REFLEX_TOKEN"]}
        assert "no promotion" in str(peer.ask("promotion.get", as_bot, id=waiting["id"]))
        listed = peer.ask("promotion.list", as_bot, name=name)
        assert "promotions" in str(listed) and "awaiting_approval" not in str(listed)
        for [job] in jobs:
            assert "no run" in str(peer.ask("run.get", as_bot, ids=[job]))
    messages = fleet.sql("SELECT message FROM report.notifications WHERE message ~ %s", name)
    assert messages and "private" not in str(messages)
    assert fleet.one("approve", waiting["id"], status=0)["state"] == "promoted"
    assert "only operators" in fleet.command("promote", name, env=bot, status=2).stderr


def test_a_script_is_compared_by_what_it_prints(fleet):
    name = fleet.verified("import sys\nprint(sys.stdin.read() * 2000, 'a')")
    run(fleet, name, [[1]])
    fleet.candidate("import sys\nprint(2000 * sys.stdin.read(), 'a')", name=name)
    assert replay(fleet, name, 1, 0)["replay"]["verdict"] == "passed"
    fleet.candidate("import sys\nprint(2000 * sys.stdin.read(), 'b')", name=name)
    [difference] = replay(fleet, name, 1, 3)["replay"]["evidence"]["differences"]
    assert difference["before"].endswith("a\\n'") and difference["after"].endswith("b\\n'")


def test_a_replay_has_no_effect_and_says_what_it_could_not_compare(fleet):
    source = COUNTS.replace("{table}", f"t_{uuid.uuid4().hex}")
    name = fleet.verified(source)
    assert [run(fleet, name, [[n]])[0]["output"] for n in (0, 1)] == [0, 1]
    stage = replay(fleet, fleet.candidate(source, name=name), 9, 3)["replay"]
    assert "1 of 2 real inputs could not be compared" in stage["detail"]
    assert "the main memory" in stage["evidence"]["not_checked"][-1]
    assert run(fleet, name, [[0]])[0]["output"] == 1


def test_an_input_that_needs_a_host_waits_for_a_person(fleet):
    name = fleet.verified("def run(n): return n")
    run(fleet, name, [[1]])
    with Server() as server:
        source = f"""
            import urllib.request
            ALLOW_EXTERNAL = [{server.host!r}]
            def run(n): return urllib.request.urlopen({server.url!r}).status
        """
        stage = replay(fleet, fleet.candidate(source, name=name), 1, 3)["replay"]
    assert (stage["verdict"], server.connections) == ("waiting", 0)
    assert "NotGranted" in stage["detail"] and "its hosts" in stage["detail"]


def test_it_is_skipped_without_real_inputs(fleet):
    name = fleet.candidate(ECHO, name=fleet.verified(ECHO))
    fleet.run_named(f"{name}@1.0.0", [1])
    stage = replay(fleet, name, 9, 0)["replay"]
    assert stage["verdict"] == "skipped" and "no production run" in stage["detail"]
