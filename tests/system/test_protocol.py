"""The broker, spoken to directly."""

import hashlib
import os
import random
import signal

import msgpack
import pytest
import zmq
from harness import ECHO, MIB, TAGS, wait_for

PROGRAM = {"name": "direct", "source": (TAGS + ECHO).encode()}


@pytest.mark.parametrize(
    "frames",
    [
        [b""],
        [b"\xc1"],
        [b"\xdd\xff\xff\xff\xff"],
        [b"\x91" * 100 + b"\xc0"],
        [b"\x80\x80"],
        [b"\x80"],
        [b"", b"x", b"y"],
        [msgpack.packb({"v": 1, "op": "fleet.status"})],
    ],
)
def test_a_malformed_message_gets_an_error(fleet, frames):
    with fleet.peer() as peer:
        assert peer.exchange(*frames)["error"]["code"] == "invalid"
        assert "ok" in peer.ask("fleet.status")


@pytest.mark.parametrize(
    "op, envelope, arguments, code",
    [
        ("fleet.status", {"v": 2}, {}, "unsupported_version"),
        ("fleet.status", {"token": "wrong"}, {}, "unauthenticated"),
        ("fleet.status", {"token": 5}, {}, "unauthenticated"),
        ("no.such", {}, {}, "invalid"),
        ("worker.sync", {}, {"worker": 1, "sequence": 1, "name": "x"}, "forbidden"),
        ("run.get", {}, {"ids": ["1"]}, "invalid"),
        ("run.get", {}, {"ids": [1] * 257}, "too_large"),
        ("run.get", {}, {"ids": [2**62]}, "not_found"),
        ("run.submit", {}, {"programs": [PROGRAM], "runs": [{"program": 1}]}, "invalid"),
        ("run.submit", {}, {"programs": [{**PROGRAM, "name": "../x"}], "runs": []}, "invalid"),
        (
            "run.submit",
            {},
            {"programs": [{"name": "x", "source": bytes(8) + b"\1" * 33}], "runs": []},
            "not_found",
        ),
    ],
)
def test_errors(fleet, op, envelope, arguments, code):
    with fleet.peer() as peer:
        assert peer.ask(op, envelope, **arguments)["error"]["code"] == code


def test_a_worker_cannot_act_as_a_client(fleet):
    with fleet.peer("workers") as peer:
        assert peer.ask("reflex.list")["error"]["code"] == "forbidden"


def test_a_role_is_checked(fleet):
    name = fleet.write(ECHO + "  # a bot's")
    bot = fleet.add_token("a bot", "bot")
    assert fleet.one("sandbox", "run", name, env=bot)["outcome"] == "ok"
    refusal = fleet.command("rate", name, env=bot, status=2).stderr
    assert "operator" in refusal and bot["REFLEX_TOKEN"] not in refusal + fleet.log()


def test_unknown_fields_are_ignored_and_a_resend_takes_effect_once(fleet):
    envelope = {"id": os.urandom(16), "future": [1]}
    arguments = {"programs": [{**PROGRAM, "future": {}}], "runs": [{"inputs": "[7]"}], "future": 1}
    with fleet.peer() as peer:
        first, again = (peer.ask("run.submit", envelope, **arguments) for _ in range(2))
        assert first == again
        [run] = peer.ask("run.get", ids=first["ok"]["ids"], wait_ms=60_000)["ok"]["runs"]
    assert run["output"] == b"7"


def test_a_blob_and_a_missing_one(fleet):
    chunk = b'["' + b"x" * 10_000 + b'"]'
    reference = b"\0" + len(chunk).to_bytes(8, "big") + hashlib.sha256(chunk).digest()
    with fleet.peer() as peer:

        def submit(inputs):
            reply = peer.ask("run.submit", programs=[PROGRAM], runs=[{"inputs": inputs}])
            return fleet.results(reply["ok"]["ids"])[0]

        assert submit(reference)["outcome"] == submit(b"{\xff")["outcome"] == "refused"
        assert "ok" in peer.ask("blob.put", chunk=chunk)
        assert submit(reference)["output"] == "x" * 10_000


def test_an_oversized_message_harms_nobody_else(fleet):
    with fleet.peer() as peer:
        peer.socket.send(bytes(MIB + 1))
        peer.await_event(zmq.EVENT_DISCONNECTED)
    assert fleet.output(ECHO, [1]) == 1


def test_mutated_requests_each_get_a_reply(new_fleet):
    fleet = new_fleet()
    generator = random.Random(1)
    arguments = {
        "programs": [PROGRAM],
        "runs": [{"program": 0, "inputs": "[1]"}],
        "key": "k",
        "ids": [1],
        "id": 1,
        "name": "direct",
        "version": "0.1.0",
        "position": 3,
    }
    with fleet.peer() as peer:
        for _ in range(1500):
            op = generator.choice(
                ["run.submit", "run.get", "run.logs", "run.cancel", "reflex.metrics"]
            )
            data = bytearray(
                msgpack.packb({"v": 1, "id": generator.randbytes(16), "op": op, "args": arguments})
            )
            for _ in range(generator.randint(1, 3)):
                data[generator.randrange(len(data))] = generator.randrange(256)
            assert peer.exchange(bytes(data)).keys() & {"ok", "error"}


def test_only_the_lease_that_stands_can_report(new_fleet):
    fleet = new_fleet(REFLEX_LEASE_MS=600_000)
    name = fleet.write(ECHO)
    fleet.run_named(name)
    os.kill(fleet.pid("worker"), signal.SIGSTOP)
    sequence = iter(range(1, 100))
    with fleet.peer("workers") as peer:

        def sync(worker=7, **arguments):
            return peer.ask(
                "worker.sync", worker=worker, sequence=next(sequence), name="w", **arguments
            )

        def lease():
            return [
                {"job": j["job"], "attempt": j["attempt"]} for j in sync(credit=1)["ok"]["jobs"]
            ]

        [run] = fleet.submit(name)
        [old] = wait_for(lease)
        [new] = lease()  # having not said that it holds the first
        assert new == {"job": run, "attempt": old["attempt"] + 1}
        assert sync(held=[old, new])["ok"]["revoked"] == [old]
        sync(held=[new], results=[{**old, "outcome": "error"}])
        sync(worker=8, results=[{**new, "outcome": "error"}])
        assert (
            peer.ask("worker.sync", worker=7, sequence=1, name="w")["error"]["code"] == "conflict"
        )
        for _ in range(2):
            sync(results=[{**new, "outcome": "ok", "output": "1"}])
    result = fleet.one("result", run)
    assert (result["outcome"], result["attempts"], result["trust"]["score"]) == ("ok", 1, 20)
