"""Too much work, too many requests, too little disk, and peers that do not keep up."""

import contextlib
import hashlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import msgpack
import psycopg2
import pytest
from harness import (
    ECHO,
    MIB,
    NO_QUARANTINE,
    TAGS,
    Fleet,
    Peer,
    needs_root,
    resident_bytes,
    wait_for,
)

PROGRAM = {"name": "direct", "source": (TAGS + ECHO).encode()}
RESERVE = 80 * MIB
LARGE_OUTPUT = "import os\ndef run(n): return [n, os.urandom(200_000).hex()]"


@pytest.mark.long
def test_a_tokens_queue_just_under_and_just_over(new_fleet):
    fleet = new_fleet(REFLEX_QUEUED_MAX=5)
    name = fleet.candidate(ECHO)
    fleet.run_named(name)
    held = fleet.submit(name, [[1], [2], [3]], "--on", "nobody")
    inputs = fleet.write_inputs([n] for n in range(3))
    arguments = ("sandbox", "run", name, "--inputs", inputs, "--no-wait", "--on", "nobody")
    over = fleet.command(*arguments, status=2)
    assert "first 2 of 3" in over.stderr and "busy, retry after 1 s" in over.stderr
    assert "REFLEX_QUEUED_MAX" in fleet.command("promote", name, status=2).stderr
    assert fleet.value("SELECT count(*) FROM report.queue") == 5
    fleet.command("sandbox", "run", name, env=fleet.add_token("another", "operator"))

    fleet.command("cancel", *over.stdout.split())
    with fleet.peer() as peer:

        def submit(count, id=None):
            envelope = {"id": id or os.urandom(16)}
            runs = [{}] * count
            return peer.ask(
                "run.submit", envelope, programs=[PROGRAM], runs=runs, labels=["nobody"]
            )

        assert submit(6)["error"]["code"] == "too_large"
        refusal = submit(3)["error"]
        assert (refusal["code"], refusal["retry_after_ms"]) == ("busy", 1000)
        accepted = submit(2, bytes(16))
        assert submit(2, bytes(16)) == accepted
    fleet.command("cancel", *held, *accepted["ok"]["ids"])

    inputs = fleet.write_inputs([n] for n in range(12))
    runs = fleet.lines("sandbox", "run", name, "--inputs", inputs, status=0)
    assert [run["output"] for run in runs] == list(range(12))

    fleet.kill("broker")
    fleet.kill("scheduler")  # which folds the counts of dead connections when it starts
    fleet.submit(name, [[1]], "--on", "nobody")
    wait_for(lambda: fleet.value("SELECT sum(jobs) FROM fleet.backlog") == 1)


def test_how_many_sets_of_labels_may_wait(fleet):
    token = {"token": fleet.add_token("choosy", "operator")["REFLEX_TOKEN"]}
    name = fleet.write(ECHO)
    fleet.run_named(name)
    with fleet.peer() as peer:
        replies = [
            peer.ask("run.submit", token, programs=[{"name": name}], runs=[{}], labels=[f"no-{n}"])
            for n in [*range(65), 0]
        ]
    assert replies.pop(64)["error"]["code"] == "too_large"
    assert fleet.output(ECHO, [1]) == 1
    fleet.command("cancel", *(reply["ok"]["ids"][0] for reply in replies))


def test_a_token_past_its_rate_is_told_to_wait_and_others_are_not(new_fleet):
    fleet = new_fleet(REFLEX_REQUESTS_PER_S=5)
    greedy, modest = (fleet.add_token(name, "bot") for name in ("greedy", "modest"))
    with fleet.peer() as peer:

        def ask(token):
            return peer.ask("reflex.list", {"token": token["REFLEX_TOKEN"]}).get("error")

        assert not any(ask(greedy) for _ in range(5))
        refusal = wait_for(lambda: ask(greedy))
        assert not ask(modest)
    assert refusal["code"] == "busy" and 0 < refusal["retry_after_ms"] <= 200
    assert "REFLEX_REQUESTS_PER_S" in refusal["message"]
    fleet.command("sandbox", "run", fleet.write(ECHO), env=greedy)


@pytest.fixture
def broker_of_its_own(new_fleet, new_daemon, tmp_path):
    fleet = new_fleet(slots=1)
    address = f"ipc://{tmp_path}/broker"
    broker = new_daemon(
        "broker",
        REFLEX_DATABASE_URL=fleet.database_url(),
        REFLEX_CLIENT_ENDPOINT=address,
        ASAN_OPTIONS=NO_QUARANTINE,
    )
    broker.await_event("ready")
    return fleet, broker.process.pid, address


@pytest.mark.long
def test_memory_under_a_stalled_database_and_a_client_that_never_reads(broker_of_its_own):
    fleet, pid, address = broker_of_its_own
    chunk = os.urandom(700_000)
    before = resident_bytes(pid)

    def request(op, **arguments):
        return msgpack.packb({"v": 1, "id": os.urandom(16), "op": op, "args": arguments})

    with Peer(address) as peer:
        with contextlib.closing(psycopg2.connect(fleet.database_url())) as stall:
            stall.cursor().execute("LOCK fleet.chunk")
            for _ in range(400):
                peer.socket.send(request("blob.put", chunk=chunk))
            assert msgpack.unpackb(peer.socket.recv())["error"]["code"] == "busy"
    with Peer(address, rcvhwm=1) as deaf, Peer(address) as other:
        wait_for(lambda: "ok" in other.ask("blob.put", chunk=chunk))
        for _ in range(400):
            deaf.socket.send(request("blob.get", hash=hashlib.sha256(chunk).digest()))
            assert "ok" in other.ask("reflex.list")
    assert resident_bytes(pid) - before < 128 * MIB  # of 530 MiB that were sent or asked for


@pytest.mark.long
def test_memory_under_a_run_that_prints_without_end(new_fleet, new_daemon):
    fleet = new_fleet(slots=1)
    address = fleet.one("status")["broker"].replace("/private/", "/workers/")
    settings = {"REFLEX_SLOTS": 1, "REFLEX_LABELS": "loud", "ASAN_OPTIONS": NO_QUARANTINE}
    worker = new_daemon("worker", REFLEX_WORKER_ENDPOINT=address, **settings)
    fleet.run(ECHO, None, "--on", "loud")
    before = resident_bytes(worker.process.pid)
    source = "import os\nwhile True: os.write(1, b'x' * 60000 + b'\\n')"
    [run] = fleet.submit(fleet.write(source), None, "--on", "loud", "--timeout", 600)
    fleet.wait_for_log(run)
    os.kill(fleet.pid("broker"), signal.SIGSTOP)

    def bytes_read():
        with open(f"/proc/{worker.process.pid}/io") as counts:
            return int(counts.readline().split()[1])

    wait_for(lambda: bytes_read() > 300 * MIB)
    os.kill(fleet.pid("broker"), signal.SIGCONT)
    fleet.command("cancel", run)
    assert resident_bytes(worker.process.pid) - before < 32 * MIB
    assert fleet.value("SELECT sum(length(bytes)) FROM report.logs") <= MIB + 200


class SmallDisk:
    """A tmpfs in a mount namespace of its own, with a fleet that is down."""

    def __init__(self, holder, mount_point):
        self.path = Path(f"/proc/{holder.pid}/root{mount_point}")
        through = ["nsenter", "-t", str(holder.pid), "--mount", f"--wdns={mount_point}"]
        self.fleet = Fleet(self.path, through=through, REFLEX_DISK_RESERVE_MB=RESERVE // MIB)

    def free(self):
        return shutil.disk_usage(self.path).free

    def leave_free(self, size):
        with open(self.path / "ballast", "a") as ballast:

            def resize():
                wanted = os.fstat(ballast.fileno()).st_size + self.free() - size
                with contextlib.suppress(OSError):  # the fleet has written meanwhile
                    ballast.truncate(wanted)
                    os.posix_fallocate(ballast.fileno(), 0, wanted)
                    return True

            wait_for(resize)

    def make_room(self):
        (self.path / "ballast").unlink(missing_ok=True)


@pytest.fixture
def disk(tmp_path):
    script = 'mount -t tmpfs -o size=320m disk "$0" && echo && exec cat'
    with subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", script, tmp_path], stdin=-1, stdout=-1
    ) as holder:
        assert holder.stdout.readline()
        small = SmallDisk(holder, tmp_path)
        with contextlib.closing(small.fleet):
            yield small
            small.make_room()


@needs_root
@pytest.mark.long
def test_a_full_disk_refuses_new_work_and_loses_none(disk):
    fleet = disk.fleet
    fleet.command("up", "--slots", 1)
    name = fleet.write(LARGE_OUTPUT)
    fleet.run_named(name, [0])
    [worker] = fleet.lines("worker", "list")
    fleet.command("worker", "drain", worker["name"])
    ids = fleet.submit(name, [[n] for n in range(30)])

    disk.leave_free(RESERVE + 2 * MIB)
    ids += fleet.submit(name, [[30]])
    disk.leave_free(RESERVE - MIB)
    said = fleet.command("sandbox", "run", name, status=2).stderr
    assert "REFLEX_DISK_RESERVE_MB" in said and fleet.one("status")["queued"] == 31
    assert "REFLEX_DISK_RESERVE_MB" in fleet.command("status").stdout
    wait_for(lambda: "disk_full" in fleet.log())

    disk.leave_free(RESERVE // 2 + 2 * MIB)
    fleet.command("worker", "resume", worker["name"])
    wait_for(lambda: "waits" in fleet.command("status").stdout)
    disk.leave_free(0)
    assert 0 < fleet.value("SELECT count(*) FROM report.queue") < 31
    disk.make_room()
    assert [run["output"][0] for run in fleet.results(ids)] == list(range(31))
    assert fleet.output(ECHO, [1]) == 1


@needs_root
@pytest.mark.long
def test_a_batch_that_fills_the_disk_is_held_and_can_be_cancelled(disk):
    fleet = disk.fleet
    fleet.command("up", "--slots", 1)
    name, inputs = fleet.write(LARGE_OUTPUT), fleet.write_inputs([n] for n in range(1000))
    left = "SELECT count(*) FROM report.runs WHERE outcome IS NULL"
    others = fleet.submit(name, [[0]] * 1000, "--on", "nobody")
    disk.leave_free(RESERVE + 4 * MIB)
    arguments = ("sandbox", "run", name, "--inputs", inputs)
    with fleet.start(*arguments, stdout=subprocess.DEVNULL) as batch:
        try:
            wait_for(lambda: "waits, and can be cancelled" in fleet.command("status").stdout)
            assert "REFLEX_DISK_RESERVE_MB" in batch.stderr.readline()
            assert disk.free() > RESERVE // 8
            batch.send_signal(signal.SIGINT)
            assert batch.wait(timeout=60) == 130
            wait_for(lambda: fleet.value(left) <= 1001)  # the slot keeps its one result
        finally:
            batch.kill()

    disk.leave_free(0)  # as another program might
    assert all(line["cancelled"] for line in fleet.lines("cancel", *others, status=0))
    assert fleet.value(left) <= 1
    disk.make_room()
    wait_for(lambda: fleet.value(left) == 0)


@needs_root
@pytest.mark.long
def test_up_on_a_full_disk_says_so(disk):
    fleet = disk.fleet

    def check_refusal(free):
        disk.leave_free(free)
        said = fleet.command("up", "--slots", 1, status=4).stderr
        assert "the disk that holds" in said and "Free some space" in said
        disk.make_room()

    check_refusal(0)
    check_refusal(20 * MIB)
    run = fleet.run(ECHO, [7])
    fleet.command("down")
    check_refusal(0)
    assert fleet.one("result", run["id"]) == run
