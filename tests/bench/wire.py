"""Peers that speak the protocol directly, so that a benchmark can time one part of a fleet.

There is a client without the command's start-up time, a stand-in worker that runs nothing, and a
stand-in broker that stores nothing.
"""

import contextlib
import json
import multiprocessing
import os
import resource
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import msgpack
import zmq
from fleet import ENVIRONMENT, SLOTS, TRIVIAL, Fleet, check

_HEARTBEAT_S = 1


def _socket(kind: int) -> Any:
    socket = zmq.Context.instance().socket(kind)
    socket.linger, socket.rcvtimeo = 0, 30_000
    return socket


def _connect(endpoint: str) -> Any:
    socket = _socket(zmq.DEALER)
    socket.connect(endpoint)
    return socket


def _send(socket: Any, op: str, arguments: object, token: str | None = None) -> None:
    request = {"v": 1, "id": os.urandom(16), "op": op, "token": token, "args": arguments}
    socket.send(msgpack.packb(request))


class Client:
    """A client of the broker. It keeps its connection open, as Celery's client does."""

    def __init__(self, fleet: Fleet, token: str) -> None:
        self._socket, self._token = _connect(fleet.one("status")["broker"]), token

    def ask(self, op: str, **arguments: object) -> Any:
        _send(self._socket, op, arguments, self._token)
        return msgpack.unpackb(self._socket.recv())["ok"]

    def run_one(self) -> None:
        program = {"name": "single", "source": TRIVIAL.encode()}
        runs = [{"program": 0, "inputs": b'{"n": 0}'}]
        ids = self.ask("run.submit", programs=[program], runs=runs)["ids"]
        [run] = self.ask("run.get", ids=ids, wait_ms=60000)["runs"]
        check(run["output"], b"1")


class _Worker:
    """A stand-in worker, which answers each job at once with the trivial reflex's output."""

    def __init__(self, endpoint: str, credit: int, fails_every: int) -> None:
        self.socket, self._fails_every = _connect(endpoint), fails_every
        own_id = int.from_bytes(os.urandom(7))
        self._own = {"worker": own_id, "name": "stand-in:1", "slots": SLOTS, "credit": credit}
        self._sequence = 0
        self.is_waiting = self._is_woken = False
        self.synced_at = 0.0

    def _result(self, job: Any) -> object:
        n = int(job["inputs"][5:-1])
        fails = self._fails_every and n % self._fails_every == 0
        return {
            "job": job["job"],
            "attempt": job["attempt"],
            "outcome": "error" if fails else "ok",
            "output": None if fails else b"%d" % (n + 1),
            "wall_us": 600 + n * 7919 % 9000,
            "cpu_us": 600,
            "memory_peak_bytes": 9 << 20,
        }

    def sync(self, jobs: Any = (), leaving: bool = False) -> None:
        self._sequence += 1
        results = list(map(self._result, jobs))
        more = {"sequence": self._sequence, "leaving": leaving, "results": results}
        _send(self.socket, "worker.sync", {**self._own, **more})
        self.is_waiting, self._is_woken, self.synced_at = True, False, time.monotonic()

    def listen(self, leaving: bool) -> None:
        while self.socket.get(zmq.EVENTS) & zmq.POLLIN:
            message = msgpack.unpackb(self.socket.recv())
            self._is_woken |= "notice" in message
            self.is_waiting &= "notice" in message
            jobs = message.get("ok", {}).get("jobs", ())
            if not self.is_waiting and not leaving and (jobs or self._is_woken):
                self.sync(jobs)


def _be_workers(
    endpoint: str, count: int, credit: int, fails_every: int, joined: Any, stop: Any
) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    zmq.Context.instance().set(zmq.MAX_SOCKETS, count + 16)
    workers = [_Worker(endpoint, credit, fails_every) for _ in range(count)]
    by_fd = {worker.socket.get(zmq.FD): worker for worker in workers}
    poller = select.epoll()
    for fd in by_fd:
        poller.register(fd, select.EPOLLIN)
    turn, started = 0, time.monotonic()
    while not stop.is_set():
        for fd, _ in poller.poll(0.01):
            by_fd[fd].listen(False)
        while turn < (time.monotonic() - started) / _HEARTBEAT_S * count:
            worker = workers[turn % count]
            if not worker.is_waiting:
                worker.sync()
            worker.listen(False)
            turn += 1
            if turn == 2 * count:
                joined.set()
    for worker in workers:
        worker.sync(leaving=True)
    for worker in workers:
        while worker.is_waiting and worker.socket.poll(10000):
            worker.listen(True)


@contextlib.contextmanager
def instant_workers(
    fleet: Fleet, count: int, credit: int = 64, fails_every: int = 0
) -> Iterator[None]:
    """Runs `count` stand-in workers in one separate process, each with its own connection."""
    spawn = multiprocessing.get_context("spawn")
    joined, stop = spawn.Event(), spawn.Event()
    process = spawn.Process(
        target=_be_workers,
        args=(fleet.workers_endpoint(), count, credit, fails_every, joined, stop),
    )
    process.start()
    try:
        check(joined.wait(60), True)
        yield
    finally:
        stop.set()
        process.join()


class InstantBroker:
    """A stand-in broker with no database, which hands out trivial runs as fast as they are taken.
    """

    def __init__(self, socket: Any) -> None:
        self._socket = socket
        self._given = 0
        self._worker = b""

    def add_one(self, runs: int) -> None:
        job = {"attempt": 1, "kind": "run", "name": "trivial", "source": TRIVIAL.encode()}
        job.update(entry="function", preload="", timeout_ms=30000, memory_mb=256)
        outputs: dict[int, object] = {}
        first, end = self._given, self._given + runs
        if self._worker:
            self._socket.send_multipart([self._worker, msgpack.packb({"v": 1, "notice": "wake"})])
        while len(outputs) < runs:
            worker, frame = self._socket.recv_multipart()
            request = msgpack.unpackb(frame)
            if request["op"] != "worker.sync":
                continue
            self._worker, asked = worker, request["args"]
            outputs.update((it["job"] - 1, json.loads(it["output"])) for it in asked["results"])
            numbers = range(self._given, min(self._given + asked["credit"], end))
            self._given += len(numbers)
            jobs = [{**job, "job": n + 1, "inputs": b'{"n": %d}' % n} for n in numbers]
            reply = {"v": 1, "id": request["id"], "ok": {"lease_ms": 3600_000, "jobs": jobs}}
            self._socket.send_multipart([worker, msgpack.packb(reply)])
        check(outputs, {n: n + 1 for n in range(first, end)})


@contextlib.contextmanager
def lone_worker(fleet: Fleet) -> Iterator[InstantBroker]:
    """Starts a real worker, and yields the stand-in broker that it is connected to."""
    with tempfile.TemporaryDirectory() as folder, _socket(zmq.ROUTER) as socket:
        socket.bind(endpoint := f"ipc://{folder}/broker")
        for path in (folder, f"{folder}/broker"):  # for the worker's user
            os.chmod(path, 0o777)
        settings = {"REFLEX_WORKER_ENDPOINT": endpoint, "REFLEX_SLOTS": str(SLOTS)}
        with subprocess.Popen(
            [f"{fleet.program}-worker"], env={**ENVIRONMENT, **settings}, stderr=subprocess.DEVNULL
        ) as worker:
            try:
                yield InstantBroker(socket)
            finally:
                worker.send_signal(signal.SIGINT)
