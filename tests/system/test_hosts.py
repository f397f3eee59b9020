"""Other hosts: joining over TCP, keys, placement, and several brokers."""

import contextlib
import hashlib
import json
import os
import signal
import socket
import subprocess
import tempfile
import threading

import msgpack
import pytest
import zmq
from harness import BUILD, ECHO, HANG, Fleet, Peer, descendants, free_address, is_alive
from harness import events, tcp_address, wait_for
from repositories import HARMLESS

ADDRESS = tcp_address()
HANDSHAKE = (zmq.EVENT_HANDSHAKE_SUCCEEDED, zmq.EVENT_HANDSHAKE_FAILED_AUTH, zmq.EVENT_DISCONNECTED)


@pytest.fixture(scope="module")
def fleet(prepare):
    with contextlib.closing(Fleet(prepare("open"), REFLEX_LEASE_MS=2000)) as made:
        made.command("up", "--slots", 1, "--listen", ADDRESS)
        yield made


@pytest.fixture
def join(fleet, new_daemon):
    """Enrolls a worker, and starts it with its name as its label."""

    def start(name, brokers=ADDRESS, **settings):
        settings = {"REFLEX_LABELS": name, "REFLEX_SLOTS": 1, **settings}
        key = fleet.one("worker", "enroll", name, "--label", settings["REFLEX_LABELS"])["key"]
        worker = new_daemon("worker", REFLEX_BROKER=brokers, REFLEX_WORKER_KEY=key, **settings)
        worker.name = worker.await_event("connected")["worker"]
        return worker

    return start


def elsewhere(fleet, folder, name, brokers=ADDRESS):
    """A client with nothing but the two settings."""
    return Fleet(folder, REFLEX_BROKER=brokers, **fleet.add_token(name, "operator"))


def state_of(fleet, name):
    return [each["state"] for each in fleet.lines("worker", "list") if each["enrolled_as"] == name]


def test_the_enrolled_line_joins_a_host_and_a_token_is_all_that_a_client_needs(fleet, tmp_path):
    line = fleet.command("worker", "enroll", "--label", "Far", "--slots", 1).stdout
    assert line.count("\n") == 1
    client = elsewhere(fleet, tmp_path, "far client")
    with subprocess.Popen(
        ["sh", "-c", line.replace(" reflex-worker", " exec reflex-worker")],
        env={"PATH": f"{BUILD}/bin"},
        executable="/bin/sh",
        stderr=subprocess.PIPE,
        text=True,
    ) as worker:
        try:
            large = "x" * 2_000_000
            source = f"# {'.' * 5000}\nimport os\ndef run(a): return [a, str(os.environ)]"
            run = client.run(source, [large], "--on", "far")
        finally:
            worker.terminate()
        log = worker.communicate()[1]
    assert run["output"][0] == large and run["worker"].endswith(f":{worker.pid}")
    assert "rfw_" not in run["output"][1] + log + fleet.log() and worker.returncode == 0
    assert fleet.sql("SELECT grants FROM report.runs WHERE id = %s", run["id"]) == [([],)]
    told = [each["event"] for each in events(fleet.log()) if each.get("worker") == run["worker"]]
    assert told == ["worker_joined", "worker_left"]
    assert not (tmp_path / ".reflex").exists()


def test_nothing_crosses_the_network_in_the_clear(fleet, tmp_path):
    seen = []

    def pump(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                seen.append(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def relay(listener):
        host, port = ADDRESS.removeprefix("tcp://").split(":")
        with listener.accept()[0] as near, socket.create_connection((host, port)) as far:
            back = threading.Thread(target=pump, args=(far, near))
            back.start()
            pump(near, far)
            back.join()

    with socket.create_server(free_address()) as listener:
        thread = threading.Thread(target=relay, args=(listener,), daemon=True)
        thread.start()
        through = "tcp://{}:{}".format(*listener.getsockname())
        client = elsewhere(fleet, tmp_path, "overheard", through)
        assert client.output(ECHO, ["a secret"]) == "a secret"
        thread.join()
    traffic = b"".join(seen)
    assert b"CURVE" in traffic
    assert not any(word in traffic for word in (b"a secret", b"rfx_", b"run.submit"))


def test_a_stranger_gets_nothing(fleet, tmp_path):
    token = fleet.add_token("known", "admin")["REFLEX_TOKEN"]
    unknown, of_another_fleet = "rfx_" + "0" * 64 + token[68:], token[:68] + "9" * 64
    for credential, event in {
        token: zmq.EVENT_HANDSHAKE_SUCCEEDED,
        unknown: zmq.EVENT_HANDSHAKE_FAILED_AUTH,
        of_another_fleet: zmq.EVENT_DISCONNECTED,
        None: zmq.EVENT_DISCONNECTED,
    }.items():
        with Peer(ADDRESS, credential) as peer:
            assert peer.await_event(*HANDSHAKE) == event
    wait_for(lambda: "peer_refused" in fleet.log())

    with Peer(ADDRESS, token) as peer:
        assert peer.ask("fleet.status")["error"]["code"] == "unauthenticated"
        sync = peer.ask("worker.sync", {"token": token}, worker=1, sequence=1, name="w")
        assert sync["error"]["code"] == "forbidden"

    client = Fleet(tmp_path, REFLEX_BROKER=ADDRESS, REFLEX_PATIENCE_S=1)
    for given, status, words in [
        ("", 2, "needs REFLEX_TOKEN"),
        (token[:-1], 2, "131 characters"),
        (unknown, 2, "does not know the token"),
        (of_another_fleet, 4, "may not be a broker of the fleet"),
    ]:
        said = client.command("list", env={"REFLEX_TOKEN": given}, status=status).stderr
        assert words in said and token[4:68] not in said


def test_revoking_a_token_ends_its_connection(fleet):
    token, other = (fleet.add_token(name, "bot")["REFLEX_TOKEN"] for name in ("going", "staying"))
    with Peer(ADDRESS, token) as peer, Peer(ADDRESS, other) as bystander, Peer(
        ADDRESS, token
    ) as mute:
        mute.await_event(zmq.EVENT_HANDSHAKE_SUCCEEDED)
        assert "ok" in peer.ask("fleet.status", {"token": token})
        assert "ok" in bystander.ask("fleet.status", {"token": other})
        bystander.await_event(zmq.EVENT_HANDSHAKE_SUCCEEDED)
        fleet.command("token", "revoke", "going")
        peer.await_event(zmq.EVENT_DISCONNECTED)
        assert peer.await_event(*HANDSHAKE) == zmq.EVENT_HANDSHAKE_FAILED_AUTH
        mute.await_event(zmq.EVENT_DISCONNECTED)
        assert "ok" in bystander.ask("fleet.status", {"token": other})
        assert not bystander.monitor.poll(0)


def test_a_revoked_worker_ends_and_its_job_runs_elsewhere(fleet, join):
    worker = join("doomed", expected_errors=["turned_away"])
    [run] = fleet.submit(fleet.write(HANG), None, "--on", "doomed")
    fleet.wait_for_log(run)
    cells = descendants(worker.process.pid)
    assert fleet.one("worker", "revoke", "doomed", "--reason", "retired")["changed"]
    assert worker.process.wait(60) == 1 and "has revoked it" in worker.log()
    wait_for(lambda: not any(map(is_alive, cells)))
    assert not fleet.one("worker", "revoke", "doomed")["changed"]

    join("doomed")
    fleet.wait_for_log(run, attempts=2)
    fleet.command("cancel", run)
    fleet.command("worker", "enroll", "doomed", status=2)
    query = "SELECT detail FROM report.audit WHERE action = 'worker_revoke'"
    assert fleet.sql(query) == [("doomed: retired",)]


def test_a_worker_has_only_what_is_leased_to_it(fleet):
    keys = [fleet.one("worker", "enroll", "--label", "by-hand")["key"] for _ in range(2)]
    name = fleet.write(ECHO)
    fleet.run_named(name)
    inputs = [[letter * 5000] for letter in "ab"]
    first, second = fleet.submit(name, inputs, "--on", "by-hand")
    hashes = [hashlib.sha256(f'["{value}"]'.encode()).digest() for [value] in inputs]
    sequence = iter(range(1, 100))

    def sync(peer, worker, **arguments):
        given = {"worker": worker, "sequence": next(sequence), "offers": ["label:by-hand"]}
        return peer.ask("worker.sync", name="by hand", **given, **arguments)

    def may_read(peer, job, hash):
        return "ok" in peer.ask("blob.get", job=job, hash=hash)

    with Peer(ADDRESS, keys[0]) as holder, Peer(ADDRESS, keys[1]) as other:
        [job] = sync(holder, 101, credit=1)["ok"]["jobs"]
        lease = {"job": first, "attempt": job["attempt"]}
        assert may_read(holder, first, hashes[0])
        assert not may_read(holder, first, hashes[1]) and not may_read(holder, second, hashes[1])
        assert not may_read(other, first, hashes[0])

        forged = {
            "results": [{**lease, "outcome": "error"}],
            "logs": [{**lease, "sequence": 1, "stream": 1, "data": b"forged"}],
        }
        assert sync(other, 101, **forged)["error"]["code"] == "conflict"
        assert "ok" in sync(other, 102, leaving=True, **forged)
        assert other.ask("run.get", ids=[first])["error"]["code"] == "forbidden"
        sync(holder, 101, results=[{**lease, "outcome": "ok", "output": "1"}], leaving=True)
        assert not may_read(holder, first, hashes[0])
    result = fleet.one("result", first)
    assert (result["outcome"], result["stdout"]) == ("ok", "")
    fleet.command("cancel", second)


def test_a_worker_gets_a_trees_chunks_and_no_others(fleet):
    key = fleet.one("worker", "enroll", "--label", "ours")["key"]
    name = fleet.write(ECHO)
    fleet.run_named(name)
    contents = {place: os.urandom(5000) for place in ("ours", "theirs")}
    for place, content in contents.items():
        fleet.write_file(f"environments/{place}/data", content)
    ids = [fleet.submit(name, None, "--env", place, "--on", place)[0] for place in contents]
    with Peer(ADDRESS, key) as peer:
        worker = {"worker": 103, "name": "by hand", "offers": ["label:ours"]}
        assert len(peer.ask("worker.sync", sequence=1, credit=2, **worker)["ok"]["jobs"]) == 1
        for place in ("theirs", "ours", "theirs"):
            reply = peer.ask("blob.get", job=ids[0], hash=hashlib.sha256(contents[place]).digest())
            assert reply.get("ok") == ({"chunk": contents[place]} if place == "ours" else None)
        peer.ask("worker.sync", sequence=2, leaving=True, **worker)
    fleet.command("cancel", *ids)


def test_a_worker_has_only_labels_that_its_key_has(fleet, new_daemon):
    key = fleet.one("worker", "enroll", "modest", "--label", "Plain")["key"]
    name = fleet.write(ECHO)
    fleet.run_named(name)
    [run] = fleet.submit(name, None, "--on", "release")
    with Peer(ADDRESS, key) as peer:
        for offers in (["label:release"], ["label:plain label:release"]):
            reply = peer.ask(
                "worker.sync", worker=104, sequence=1, name="by hand", offers=offers, credit=1
            )
            assert "does not have the label 'release'" in reply["error"]["message"]

    worker = new_daemon(
        "worker", REFLEX_BROKER=ADDRESS, REFLEX_WORKER_KEY=key, REFLEX_LABELS="plain,release"
    )
    wait_for(lambda: "`reflex worker label modest LABEL...`" in worker.log())
    [listed] = [it for it in fleet.lines("worker", "list") if it["enrolled_as"] == "modest"]
    assert (listed["state"], listed["labels"]) == ("absent", ["plain"])
    given = fleet.one("worker", "label", "modest", "plain", "Release")
    assert given == {"name": "modest", "labels": ["plain", "release"]}
    assert fleet.results([run])[0]["worker"] == worker.await_event("connected")["worker"]

    fleet.command("worker", "label", "modest")
    assert fleet.sql("SELECT labels FROM report.workers WHERE enrolled_as = 'modest'") == [([],)]
    record = "SELECT detail FROM report.audit WHERE action = 'worker_label' ORDER BY id"
    assert fleet.sql(record) == [("modest, with the labels plain,release",), ("modest",)]
    assert "no worker is enrolled" in fleet.command("worker", "label", "other", status=2).stderr


def test_labels_place_runs_suites_and_patches(fleet, join, new_repo):
    name = fleet.candidate(ECHO)
    early = fleet.command("sandbox", "run", name, "--on", "GPU", "--on", "big", "--no-wait")
    assert "no worker that takes jobs matches --on GPU,big" in early.stderr
    half = join("half", REFLEX_LABELS="gpu")
    assert fleet.run_named(name, None, "--on", "gpu")["worker"] == half.name
    waiting = "SELECT state, labels FROM report.queue WHERE id = %s"
    assert fleet.sql(waiting, int(early.stdout)) == [("queued", ["gpu", "big"])]
    both = join("both", REFLEX_LABELS="big, gpu")
    assert fleet.results([int(early.stdout)])[0]["worker"] == both.name
    assert fleet.one("sandbox", "test", name, "--on", "big")["worker"] == both.name

    repository = new_repo(on=fleet, labels="big")
    jobs = [job["id"] for job in repository.submit(HARMLESS, "accepted")["jobs"]]
    jobs += json.loads(repository.ci("--on", "big", "--json", "--", "true").stdout)["jobs"]
    assert {job["worker"] for job in fleet.lines("result", *jobs)} == {both.name}

    needy = fleet.run("binaries = ['no-such']", None, "--on", "gpu")
    assert "no worker offers the program 'no-such'" in needy["error"]["message"]
    assert "cannot be a label" in fleet.command("run", name, "--on", "a/b", status=2).stderr


def test_a_job_waits_for_the_absent_worker_that_alone_can_run_it(fleet, join):
    join("equipped", REFLEX_BINARIES="true").close()
    gone = "SELECT now() - seen_at > interval '2 s' FROM report.workers WHERE enrolled_as = %s"
    wait_for(lambda: fleet.value(gone, "equipped"))
    [run] = fleet.submit(fleet.write("binaries = ['true']"))
    assert fleet.run("binaries = ['no-such']")["outcome"] == "refused"  # so there has been a sweep
    assert fleet.one("result", run)["state"] == "queued"
    fleet.command("worker", "revoke", "equipped")
    assert fleet.results([run])[0]["outcome"] == "refused"


def test_a_drained_worker_finishes_its_job_and_takes_no_more(fleet, join):
    worker = join("tired", REFLEX_SLOTS=2)
    [running] = fleet.submit(fleet.write(HANG), None, "--on", "tired")
    fleet.wait_for_log(running)
    with fleet.start("worker", "drain", "tired", "--wait") as draining:
        worker.await_event("drained")
        [held_back] = fleet.submit(fleet.write(ECHO), None, "--on", "tired")
        assert fleet.output(ECHO, [1]) == 1
        heard = "SELECT seen_at FROM report.workers WHERE name = %s"
        then = fleet.value(heard, worker.name)
        wait_for(lambda: fleet.value(heard, worker.name) > then)
        assert state_of(fleet, "tired") == ["draining"] and draining.poll() is None
        fleet.command("cancel", running)
        assert "is empty" in draining.communicate(timeout=60)[0]
    assert state_of(fleet, "tired") == ["drained"]
    assert fleet.one("result", held_back)["state"] == "queued"
    fleet.command("worker", "resume", worker.name)
    assert fleet.results([held_back])[0]["worker"] == worker.name
    worker.close()
    assert state_of(fleet, "tired") == ["absent"]
    fleet.command("worker", "drain", "tired", status=2)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_peers_move_on_and_a_live_log_comes_through_any_broker(
    fleet, new_daemon, join, tmp_path, blow
):
    spare, label = tcp_address(), f"mover-{blow}"
    settings = {"REFLEX_DATABASE_URL": fleet.database_url(), "REFLEX_LEASE_MS": 2000}
    broker = new_daemon("broker", REFLEX_LISTEN=spare, **settings)
    broker.await_event("ready")
    brokers = f"{tcp_address()},{spare},{ADDRESS}"
    worker = join(label, brokers)
    client = elsewhere(fleet, tmp_path, label, brokers)
    source = """
        import ctypes, signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        ctypes.CDLL(None).prctl(15, b"waiting")
        print("before")
        signal.sigwait([signal.SIGUSR1])
        print("after")
    """
    [run] = client.submit(client.write(source), None, "--on", label)
    with client.start("logs", run, "--follow") as following:
        assert following.stdout.readline() == "before\n"
        broker.process.send_signal(blow)
        assert ADDRESS in worker.await_event("connected", 2)["message"]
        for pid in descendants(worker.process.pid):
            if open(f"/proc/{pid}/comm").read() == "waiting\n":
                os.kill(pid, signal.SIGUSR1)
        assert following.stdout.read() == "after\n"
    broker.kill()
    assert client.results([run])[0]["attempts"] == 1


def test_a_peer_that_is_too_old_is_told_so(new_daemon, tmp_path):
    """The broker is one of a later release."""
    with tempfile.TemporaryDirectory() as folder, zmq.Context.instance().socket(
        zmq.ROUTER
    ) as later:
        later.linger = 0
        later.bind(address := f"ipc://{folder}/later")
        for path in (folder, f"{folder}/later"):  # for the worker's user
            os.chmod(path, 0o777)
        error = {"code": "unsupported_version", "message": "this peer is too old; upgrade it"}

        def refuse_one():
            request = b"resident."
            while b"resident." in request:  # which a worker sends on another connection
                assert later.poll(60_000)
                sender, request = later.recv_multipart()
            reply = {"v": 2, "id": msgpack.unpackb(request)["id"], "error": error}
            later.send_multipart([sender, msgpack.packb(reply)])

        with Fleet(tmp_path, REFLEX_BROKER=address).start("list") as command:
            refuse_one()
            assert "too old" in command.communicate(timeout=60)[1] and command.returncode == 2
        worker = new_daemon("worker", REFLEX_WORKER_ENDPOINT=address, REFLEX_SLOTS=1)
        refuse_one()
        assert "too old" in worker.await_event("sync_failed")["message"]
        worker.kill()


@pytest.mark.long
def test_listening_is_asked_for_and_its_mistakes_are_named(fleet, new_fleet):
    assert ADDRESS in fleet.one("status")["brokers"]
    assert "already up, with --listen" in fleet.command("up", "--listen", 1, status=2).stderr
    closed = new_fleet(REFLEX_LEASE_MS=60_000)
    closed.command("down")
    closed.command("up", "--listen", tcp_address())
    closed.command("worker", "enroll")
    closed.command("down")
    assert "Enrolled workers cannot connect" in closed.command("up").stdout
    assert "--listen" in closed.command("worker", "enroll", status=2).stderr
    assert "without --listen" in closed.command("up", "--listen", 1, status=2).stderr
    closed.command("down")
    closed.expected_errors = ["start_failed", "process_ended"]
    assert "already in use" in closed.command("up", "--listen", ADDRESS, status=4).stderr
    assert "from 1 to 65535" in closed.command("up", "--listen", "a:b", status=2).stderr
