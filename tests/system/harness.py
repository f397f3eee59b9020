"""Drives real fleets through the real command."""

import contextlib
import json
import os
import re
import subprocess
import textwrap
import time
import uuid
import zipfile
from pathlib import Path

import msgpack
import psycopg2
import zmq

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("REFLEX_BUILD", ROOT / "build/plain"))
TAGS = 'status = {"sandbox": True, "verified": False, "dangerous": False}\n'
MIB = 1 << 20
DEADLINE_S = 60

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
    deadline = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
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


class Fleet:
    def __init__(self, folder, *, program=BUILD / "bin/reflex", user=None, **settings):
        self.folder = folder
        self.program = program
        self.identity = {} if user is None else {"user": user, "group": user, "extra_groups": []}
        self.environment = {"PATH": "/usr/bin:/bin", **{k: str(v) for k, v in settings.items()}}
        self.expected_errors = ()
        self._database_url = None

    def start(self, *arguments, env=(), through=(), **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(
            [*through, self.program, *map(str, arguments)],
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
        query = "SELECT count(DISTINCT attempt) FROM report.logs WHERE run_id = %s"
        wait_for(lambda: self.value(query, run) >= attempts)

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
                    if found := re.search(r":(memory|):(.*/reflex-\w+)/zygote-", text):
                        return Path(f"/sys/fs/cgroup/{found[1]}/{found[2]}")

        return wait_for(find)

    def kill(self, role):
        pid = self.pid(role)
        os.kill(pid, 9)
        wait_for(lambda: not is_alive(pid))

    def sql(self, query, *parameters):
        self._database_url = self._database_url or self.one("status")["database_url"]
        with contextlib.closing(psycopg2.connect(self._database_url)) as connection:
            with connection, connection.cursor() as cursor:
                cursor.execute(query, parameters or None)
                return cursor.fetchall() if cursor.description else None

    def value(self, query, *parameters):
        [[value]] = self.sql(query, *parameters)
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
        self.command("down")
        for line in self.log().splitlines():
            assert line.startswith("{"), self.log()[-4000:]
            entry = json.loads(line)
            died = re.search(r"ended with (status (?!0$)|signal (?!9$))", entry["message"])
            if entry["level"] == "error" or died:
                assert entry["event"] in self.expected_errors, entry


class Peer:
    """Speaks the protocol itself."""

    def __init__(self, endpoint):
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger = 0
        self.socket.rcvtimeo = DEADLINE_S * 1000
        self.socket.connect(endpoint)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.close()

    def exchange(self, *frames):
        self.socket.send_multipart(frames)
        while "notice" in (reply := msgpack.unpackb(self.socket.recv())):
            pass
        return reply

    def ask(self, op, envelope=(), **arguments):
        request = {"v": 1, "id": os.urandom(16), "op": op, "args": arguments, **dict(envelope)}
        return self.exchange(msgpack.packb(request))
