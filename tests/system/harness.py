"""Drives real fleets through the real command."""

import contextlib
import hashlib
import json
import os
import re
import select
import socket
import subprocess
import textwrap
import time
import uuid
import zipfile
from pathlib import Path

import msgpack
import psycopg2
import pytest
import zmq
from zmq.utils import z85
from zmq.utils.monitor import recv_monitor_message

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("REFLEX_BUILD", ROOT / "build/plain"))
OTHER_POSTGRES = os.environ.get("REFLEX_POSTGRES_BIN")
TAGS = 'status = {"sandbox": True, "verified": False, "dangerous": False}\n'
# So that a sanitized build gives freed memory back.
NO_QUARANTINE = "quarantine_size_mb=0"
MIB = 1 << 20
DEADLINE_S = 60

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make its namespaces")

# Prints, and then waits until it is killed.
HANG = """
    import time
    def run():
        print("started")
        time.sleep(600)
"""
ECHO = "def run(value=None): return value"


def wait_for(condition):
    """Returns the condition's first true value."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < DEADLINE_S, "the condition never held"
        time.sleep(min(0.01 + waited / 10, 0.1))
    return value


def descendants(pid):
    found = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                found += [child, *descendants(child)]
    return found


def is_alive(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def install(prefix):
    subprocess.check_output(["cmake", "--install", BUILD, "--prefix", prefix])


def make_wheel(folder, name, version, needs=""):
    folder.mkdir(exist_ok=True)
    about = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"{needs and 'import ' + needs}\nversion = {version!r}")
        wheel.writestr(
            f"{about}/METADATA",
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            f"{needs and 'Requires-Dist: ' + needs}",
        )
        wheel.writestr(
            f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{about}/RECORD", "")


def events(log):
    assert all(line.startswith("{") for line in log.splitlines()), log[-4000:]
    return [json.loads(line) for line in log.splitlines()]


def check_log(log, expected_errors=()):
    for entry in events(log):
        died = re.search(r"ended with (status (?!0$)|signal (?!9$))", entry["message"])
        if entry["level"] == "error" or died:
            assert entry["event"] in expected_errors, entry


def free_address():
    """On a loopback address of its own, so that nothing else takes the port before its user."""
    host = "127." + ".".join(str(1 + byte % 254) for byte in os.urandom(3))
    with socket.create_server((host, 0)) as listener:
        return listener.getsockname()


def tcp_address():
    return "tcp://{}:{}".format(*free_address())


def resident_bytes(pid):
    """The most that it has ever had."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def execute(connection, text, parameters):
    connection.autocommit = True
    with connection.cursor() as cursor:
        cursor.execute(text, parameters or None)
        return cursor.fetchall() if cursor.description else None


def query(url, text, *parameters):
    with contextlib.closing(psycopg2.connect(url)) as connection:
        return execute(connection, text, parameters)


class Fleet:
    def __init__(self, folder, *, program=BUILD / "bin/reflex", user=None, through=(), **settings):
        self.folder = folder
        self.program = program
        self.through = through
        self.identity = {} if user is None else {"user": user, "group": user, "extra_groups": []}
        if OTHER_POSTGRES:
            settings.setdefault("REFLEX_POSTGRES_BIN", OTHER_POSTGRES)
        self.environment = {"PATH": "/usr/bin:/bin", **{k: str(v) for k, v in settings.items()}}
        self.expected_errors = ()
        self._database_url = self._connection = None

    def start(self, *arguments, env=(), through=(), **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(
            [*self.through, *through, self.program, *map(str, arguments)],
            cwd=self.folder,
            env={**self.environment, **dict(env)},
            **{**pipes, "text": True, **self.identity, **options},
        )

    def command(self, *arguments, status=0, **options):
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(timeout=DEADLINE_S)
            finally:
                process.kill()
        assert "Sanitizer" not in str(err), err
        assert status is None or process.returncode == status, (out[-2000:], err[-2000:])
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def lines(self, *arguments, status=None, **options):
        done = self.command(*arguments, "--json", status=status, **options)
        assert done.stdout or status is not None, done.stderr
        return [json.loads(line) for line in done.stdout.split("\n")[:-1]]

    def one(self, *arguments, **options):
        [line] = self.lines(*arguments, **options)
        return line

    def write(self, source, name=None, tags=TAGS):
        name = name or f"r_{uuid.uuid4().hex[:12]}"
        self.write_file(f"reflexes/sandbox/{name}.py", tags + textwrap.dedent(source))
        return name

    def write_file(self, path, content):
        path = self.folder / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def write_inputs(self, inputs):
        return self.write_file(f"{uuid.uuid4().hex}.jsonl", "\n".join(map(json.dumps, inputs)))

    def run(self, source, inputs=None, *options):
        return self.run_named(self.write(source), inputs, *options)

    def run_named(self, name, inputs=None, *options):
        given = [] if inputs is None else ["--inputs", self.write_inputs([inputs])]
        return self.one("sandbox", "run", name, *given, *options)

    def output(self, source, inputs=None):
        run = self.run(source, inputs)
        assert run["outcome"] == "ok", run["error"]
        return run["output"]

    def submit(self, name, inputs=None, *options, **keywords):
        given = [] if inputs is None else ["--inputs", self.write_inputs(inputs)]
        arguments = ("sandbox", "run", name, "--no-wait", *given, *options)
        return [line["id"] for line in self.lines(*arguments, status=0, **keywords)]

    def results(self, ids):
        return self.lines("result", "--wait", *ids)

    def start_hanging(self):
        [run] = self.submit(self.write(HANG))
        self.wait_for_log(run)
        return run

    def wait_for_log(self, run, attempts=1):
        count = "SELECT count(DISTINCT attempt) FROM report.logs WHERE run_id = %s"
        wait_for(lambda: self.value(count, run) >= attempts)

    def pid(self, role):
        def find():
            state = json.loads((self.folder / ".reflex/state.json").read_text())
            pids = [each["pid"] for each in state["processes"] if each["role"] == role]
            return next(filter(is_alive, pids), None)

        return wait_for(find)

    def cgroup(self):
        """The folder of those that its worker has made, found through a zygote."""

        def find():
            for pid in descendants(self.pid("worker")):
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    text = Path(f"/proc/{pid}/cgroup").read_text()
                    if found := re.search(r":(memory|):(.*/reflex-worker-\w+)/zygote-", text):
                        return Path(f"/sys/fs/cgroup/{found[1]}/{found[2]}")

        return wait_for(find)

    def kill(self, role):
        pid = self.pid(role)
        os.kill(pid, 9)
        wait_for(lambda: not is_alive(pid))

    def database_url(self):
        self._database_url = self._database_url or self.one("status")["database_url"]
        return self._database_url

    def sql(self, text, *parameters):
        """Over one connection while that lasts: a new one costs more than most queries."""
        if self._connection and not select.select([self._connection], [], [], 0)[0]:
            connection, self._connection = self._connection, None
        else:
            self._connection, connection = None, psycopg2.connect(self.database_url())
        rows = execute(connection, text, parameters)
        self._connection = connection
        return rows

    def value(self, text, *parameters):
        [[value]] = self.sql(text, *parameters)
        return value

    def add_token(self, name, role):
        made = self.one("token", "create", name, "--role", role, status=0)
        return {"REFLEX_TOKEN": made["token"]}

    def candidate(self, source, tests="def test_it(): assert run", name=None, tags=TAGS):
        """A reflex with its suite. Each has its own content, since a bot's mark follows that."""
        name = self.write(f"{textwrap.dedent(source)}\n# {uuid.uuid4().hex}\n", name, tags)
        suite = f"from {name} import *\n{textwrap.dedent(tests)}"
        self.write_file(f"tests/reflex/{name}_tests.py", suite)
        return name

    def promote(self, name, *options, **keywords):
        done = self.one("promote", name, *options, **keywords)
        return {**done, **{stage["name"]: stage for stage in done["stages"]}}

    def verified(self, source, name=None, given="trusted"):
        name = self.candidate(source, name=name)
        self.promote(name, "--force", "--reason", "for a test", "--class", given, status=0)
        return name

    def read_json(self, path):
        return json.loads((self.folder / path).read_text())

    def peer(self, side="private"):
        return Peer(self.one("status")["broker"].replace("/private/", f"/{side}/"))

    def log(self):
        path = self.folder / ".reflex/fleet.log"
        return path.read_text() if path.exists() else ""

    def close(self):
        """Whatever the test did, no daemon may have crashed, leaked or met an unforeseen error."""
        self._connection = None
        self.command("down")
        check_log(self.log(), self.expected_errors)


class Peer:
    """Speaks the protocol itself."""

    def __init__(self, endpoint, credential=None, **options):
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger = 0
        self.socket.rcvtimeo = DEADLINE_S * 1000
        for name, value in options.items():
            setattr(self.socket, name, value)
        if credential:
            seed = hashlib.sha512(credential[:68].encode()).digest()[:32]
            secret = z85.encode(hashlib.sha512(seed).digest()[:32])
            self.socket.curve_secretkey = secret
            self.socket.curve_publickey = zmq.curve_public(secret)
            self.socket.curve_serverkey = bytes.fromhex(credential[68:])
        self.monitor = self.socket.get_monitor_socket()
        self.socket.connect(endpoint)

    def await_event(self, *wanted):
        """Returns the first of them that happens to its connection."""
        while True:
            assert self.monitor.poll(DEADLINE_S * 1000)
            if (event := recv_monitor_message(self.monitor)["event"]) in wanted:
                return event

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.disable_monitor()
        self.monitor.close()
        self.socket.close()

    def receive(self):
        while "notice" in (reply := msgpack.unpackb(self.socket.recv())):
            pass
        return reply

    def exchange(self, *frames):
        self.socket.send_multipart(frames)
        return self.receive()

    def send(self, op, envelope=(), **arguments):
        request = {"v": 1, "id": os.urandom(16), "op": op, "args": arguments, **dict(envelope)}
        self.socket.send(msgpack.packb(request))

    def ask(self, op, envelope=(), **arguments):
        self.send(op, envelope, **arguments)
        return self.receive()
