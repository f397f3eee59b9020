"""The helpers with which the system tests drive real fleets.

A Fleet runs the real `reflex` command in a workspace of its own, and can query that fleet's
database. A Peer speaks the protocol directly, for requests that the command would never send. Tests
usually get a Fleet from a fixture in conftest.py, and wait with wait_for() instead of sleeping.
"""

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
# This option of AddressSanitizer makes a sanitized build give freed memory back.
NO_QUARANTINE = "quarantine_size_mb=0"
MIB = 1 << 20
DEADLINE_S = 60

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make its namespaces")

# A reflex that prints, and then waits until it is killed.
HANG = """
    import time
    def run():
        print("started")
        time.sleep(600)
"""
ECHO = "def run(value=None): return value"


def wait_for(condition):
    """Calls `condition` until it gives a true value, and returns that. Fails after DEADLINE_S."""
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
    """Whether the process exists and is not a zombie."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def install(prefix):
    """Installs the build under test in `prefix`."""
    subprocess.check_output(["cmake", "--install", BUILD, "--prefix", prefix])


def make_wheel(folder, name, version, needs=""):
    """Writes a wheel of one module into `folder`. The module imports and requires `needs`."""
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
    """Parses a daemon's log, in which every line must be a JSON object."""
    assert all(line.startswith("{") for line in log.splitlines()), log[-4000:]
    return [json.loads(line) for line in log.splitlines()]


def check_log(log, expected_errors=()):
    """Fails if the log has an error or a crashed process whose event is not expected.

    A process that ended with status 0, or was killed with SIGKILL as tests do, has not crashed.
    """
    for entry in events(log):
        died = re.search(r"ended with (status (?!0$)|signal (?!9$))", entry["message"])
        if entry["level"] == "error" or died:
            assert entry["event"] in expected_errors, entry


def free_address():
    """Returns a free (host, port).

    The host is a random loopback address, so that nothing else takes the port before the caller
    binds it.
    """
    host = "127." + ".".join(str(1 + byte % 254) for byte in os.urandom(3))
    with socket.create_server((host, 0)) as listener:
        return listener.getsockname()


def tcp_address():
    return "tcp://{}:{}".format(*free_address())


def resident_bytes(pid):
    """Returns the peak of the process's resident memory."""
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
    """A workspace folder, with the settings and the user that its commands run under.

    `through` is a prefix for each command line, such as `nsenter ...`. Further keyword arguments
    become environment variables. The first command that needs a local fleet starts one.
    """

    def __init__(self, folder, *, program=BUILD / "bin/reflex", user=None, through=(), **settings):
        self.folder = folder
        self.program = program
        self.through = through
        self.identity = {} if user is None else {"user": user, "group": user, "extra_groups": []}
        if OTHER_POSTGRES:
            settings.setdefault("REFLEX_POSTGRES_BIN", OTHER_POSTGRES)
        # No set-up may reach an index that its test did not make.
        settings.setdefault("REFLEX_SETUP_HOSTS", "none")
        # Most tests are about other matters than evidence. REFLEX_SCRUTINY="" gives the default.
        settings.setdefault("REFLEX_SCRUTINY", "tests")
        self.environment = {"PATH": "/usr/bin:/bin", **{k: str(v) for k, v in settings.items()}}
        self.expected_errors = ()
        self._database_url = self._connection = None

    def start(self, *arguments, env=(), through=(), **options):
        """Starts the command, and returns its process without waiting."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(
            [*self.through, *through, self.program, *map(str, arguments)],
            cwd=self.folder,
            env={**self.environment, **dict(env)},
            **{**pipes, "text": True, **self.identity, **options},
        )

    def command(self, *arguments, status=0, deadline_s=DEADLINE_S, **options):
        """Runs the command to its end, and checks its exit status unless `status` is None."""
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(timeout=deadline_s)
            finally:
                process.kill()
        assert "Sanitizer" not in str(err), err
        assert status is None or process.returncode == status, (out[-2000:], err[-2000:])
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def lines(self, *arguments, status=None, **options):
        """Runs the command with --json, and returns its decoded lines."""
        done = self.command(*arguments, "--json", status=status, **options)
        assert done.stdout or status is not None, done.stderr
        return [json.loads(line) for line in done.stdout.split("\n")[:-1]]

    def one(self, *arguments, **options):
        """As lines(), for a command that must print exactly one line."""
        [line] = self.lines(*arguments, **options)
        return line

    def write(self, source, name=None, tags=TAGS):
        """Writes a reflex into the sandbox folder, and returns its name, by default a new one."""
        name = name or f"r_{uuid.uuid4().hex[:12]}"
        self.write_file(f"reflexes/sandbox/{name}.py", tags + textwrap.dedent(source))
        return name

    def write_file(self, path, content):
        path = self.folder / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def write_inputs(self, inputs):
        """Writes a list of inputs as a JSON Lines file, and returns its path."""
        return self.write_file(f"{uuid.uuid4().hex}.jsonl", "\n".join(map(json.dumps, inputs)))

    def run(self, source, inputs=None, *options):
        """Writes `source` as a new reflex, runs it once, and returns the run."""
        return self.run_named(self.write(source), inputs, *options)

    def run_named(self, name, inputs=None, *options):
        given = [] if inputs is None else ["--inputs", self.write_inputs([inputs])]
        return self.one("sandbox", "run", name, *given, *options)

    def output(self, source, inputs=None):
        """Returns the output of a run, which must succeed."""
        run = self.run(source, inputs)
        assert run["outcome"] == "ok", run["error"]
        return run["output"]

    def submit(self, name, inputs=None, *options, **keywords):
        """Queues a run for each of the list `inputs`, and returns their ids without waiting."""
        given = [] if inputs is None else ["--inputs", self.write_inputs(inputs)]
        arguments = ("sandbox", "run", name, "--no-wait", *given, *options)
        return [line["id"] for line in self.lines(*arguments, status=0, **keywords)]

    def results(self, ids):
        return self.lines("result", "--wait", *ids)

    def start_hanging(self):
        """Starts a run that sleeps for ten minutes, and returns its id once it has printed."""
        [run] = self.submit(self.write(HANG))
        self.wait_for_log(run)
        return run

    def wait_for_log(self, run, attempts=1):
        """Waits until that many attempts of the run have printed something."""
        count = "SELECT count(DISTINCT attempt) FROM report.logs WHERE run_id = %s"
        wait_for(lambda: self.value(count, run) >= attempts)

    def pid(self, role):
        """Waits for a live process of the local fleet with this role, and returns its pid."""
        def find():
            state = json.loads((self.folder / ".reflex/state.json").read_text())
            pids = [each["pid"] for each in state["processes"] if each["role"] == role]
            return next(filter(is_alive, pids), None)

        return wait_for(find)

    def cgroup(self):
        """Returns the folder under which the worker makes cgroups, found through a zygote."""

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
        """Runs a statement in the fleet's database, and returns any rows.

        The connection is reused until the server closes it, because opening one costs more than
        most queries.
        """
        if self._connection and not select.select([self._connection], [], [], 0)[0]:
            connection, self._connection = self._connection, None
        else:
            self._connection, connection = None, psycopg2.connect(self.database_url())
        rows = execute(connection, text, parameters)
        self._connection = connection
        return rows

    def value(self, text, *parameters):
        """Returns the only value of a query that gives one row of one column."""
        [[value]] = self.sql(text, *parameters)
        return value

    def add_token(self, name, role):
        """Creates a token, and returns it as an environment to pass as `env`."""
        made = self.one("token", "create", name, "--role", role, status=0)
        return {"REFLEX_TOKEN": made["token"]}

    def candidate(self, source, tests="def test_it(): assert run", name=None, tags=TAGS):
        """Writes a reflex and its tests, ready to promote, and returns its name.

        A random comment makes the source unique, because the fleet remembers by content whether a
        bot wrote a source.
        """
        name = self.write(f"{textwrap.dedent(source)}\n# {uuid.uuid4().hex}\n", name, tags)
        suite = f"from {name} import *\n{textwrap.dedent(tests)}"
        self.write_file(f"tests/reflex/{name}_tests.py", suite)
        return name

    def promote(self, name, *options, **keywords):
        """Promotes a reflex, and returns the promotion with each stage also under its name."""
        done = self.one("promote", name, *options, **keywords)
        return {**done, **{stage["name"]: stage for stage in done["stages"]}}

    def verified(self, source, name=None, given="trusted"):
        """Writes a reflex, forces its promotion with the class `given`, and returns its name."""
        name = self.candidate(source, name=name)
        self.promote(name, "--force", "--reason", "for a test", "--class", given, status=0)
        return name

    def read_json(self, path):
        return json.loads((self.folder / path).read_text())

    def peer(self, side="private"):
        """Connects a Peer to the broker's Unix socket in the folder named `side`."""
        return Peer(self.one("status")["broker"].replace("/private/", f"/{side}/"))

    def log(self):
        path = self.folder / ".reflex/fleet.log"
        return path.read_text() if path.exists() else ""

    def close(self):
        """Stops the fleet, and fails if a daemon crashed, leaked or logged an unexpected error."""
        self._connection = None
        self.command("down")
        check_log(self.log(), self.expected_errors)


class Peer:
    """A raw ZeroMQ connection to a broker, on which a test can send any message.

    With a `credential` it uses CURVE. Further keyword arguments set socket options.
    """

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
        """Waits until the socket's monitor reports one of these events, and returns it."""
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
        """Returns the next reply, skipping any notices."""
        while "notice" in (reply := msgpack.unpackb(self.socket.recv())):
            pass
        return reply

    def exchange(self, *frames):
        """Sends raw frames, and returns the reply."""
        self.socket.send_multipart(frames)
        return self.receive()

    def send(self, op, envelope=(), **arguments):
        """Sends a request. The items of `envelope` add to or replace the usual envelope's."""
        request = {"v": 1, "id": os.urandom(16), "op": op, "args": arguments, **dict(envelope)}
        self.socket.send(msgpack.packb(request))

    def ask(self, op, envelope=(), **arguments):
        self.send(op, envelope, **arguments)
        return self.receive()
