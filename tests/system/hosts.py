"""The parts for system tests of a fleet that has several hosts, or that is put together by hand.

A Host is a network namespace, and a Network joins hosts by a bridge. A Daemon is one of our
programs and a Server is PostgreSQL; a test can kill, pause and restart either.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg2
from harness import (
    BUILD,
    OTHER_POSTGRES,
    descendants,
    events,
    free_address,
    is_alive,
    query,
    wait_for,
)

POSTGRES = Path(
    OTHER_POSTGRES
    or max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
)
AS_POSTGRES = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]


class Host:
    """A network namespace with its own host name.

    It lasts until it is closed or the test process ends. Put `through` before a command line to run
    the command on this host.
    """

    def __init__(self, name):
        self.name = name
        script = 'echo "$0" >/proc/sys/kernel/hostname; echo; exec cat'
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "sh", "-c", script, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline()
        self.through = ["nsenter", "-t", str(self.holder.pid), "--net", "--uts"]
        self.ip("link set lo up")

    def ip(self, *commands):
        script = "\n".join(commands) + "\n"
        subprocess.run([*self.through, "ip", "-batch", "-"], input=script, text=True, check=True)

    def close(self):
        self.holder.communicate()


class Network(contextlib.ExitStack):
    """Hosts on one bridge. Leaving the `with` block removes them all."""

    def __init__(self):
        super().__init__()
        self.switch = self.enter_context(contextlib.closing(Host("switch")))
        self.switch.ip("link add name switch up type bridge")
        self.hosts = {}

    def add(self, name, address):
        host = self.hosts[name] = self.enter_context(contextlib.closing(Host(name)))
        host.address = address
        self.switch.ip(
            f"link add name to-{name} up type veth peer name eth0 netns {host.holder.pid}",
            f"link set to-{name} master switch",
        )
        host.ip(f"address add {address}/24 dev eth0", "link set eth0 up")
        return host

    @contextlib.contextmanager
    def unplugged(self, host):
        """Disconnects `host` for the block. Its packets are dropped, and it gets no error."""
        self.switch.ip(f"link set to-{host.name} nomaster")
        yield
        self.switch.ip(f"link set to-{host.name} master switch")

    @contextlib.contextmanager
    def apart(self, host, other):
        """Cuts `host` off from `other` for the block, while both still reach the rest."""
        host.ip(f"route add blackhole {other.address}")
        yield
        host.ip(f"route delete blackhole {other.address}")


def signal_all(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Process:
    """A child process that logs to a file, and can be killed and started again."""

    stop_signal = signal.SIGINT

    def __init__(self, command, log, environment=()):
        self.command, self.log_path = command, log
        self.environment = {"PATH": "/usr/bin:/bin", **{k: str(v) for k, v in environment}}
        self.start()

    def start(self):
        with open(self.log_path, "a") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def pids(self):
        return [self.process.pid]

    def kill(self):
        pids = self.pids()
        signal_all(pids, signal.SIGKILL)
        self.process.wait()
        wait_for(lambda: not any(map(is_alive, pids)))

    @contextlib.contextmanager
    def paused(self):
        pids = self.pids()
        signal_all(pids, signal.SIGSTOP)
        try:
            yield
        finally:
            signal_all(pids, signal.SIGCONT)

    def log(self):
        return self.log_path.read_text()

    def close(self):
        self.process.send_signal(self.stop_signal)
        try:
            self.process.wait(30)
        finally:
            self.process.kill()


class Daemon(Process):
    """The program reflex-ROLE, with the keyword arguments as its settings."""

    def __init__(self, role, log, through=(), **settings):
        super().__init__([*through, BUILD / f"bin/reflex-{role}"], log, settings.items())

    def await_event(self, event, count=1):
        """Waits until the log has this event `count` times, and returns that entry."""
        def seen():
            log = self.log()
            found = [each for each in events(log[: log.rfind("\n") + 1]) if each["event"] == event]
            return found[count - 1 :]

        return wait_for(seen)[0]


class Server(Process):
    """A PostgreSQL cluster in a temporary folder: a new one, or a standby of `primary`."""

    def __init__(self, *options, host=None, primary=None):
        self.folder = Path(tempfile.mkdtemp())
        become = AS_POSTGRES if os.geteuid() == 0 else []
        if become:
            shutil.chown(self.folder, "postgres")
        self.address, self.port = (host.address, 5432) if host else free_address()
        self.url = f"postgresql://reflex@{self.address}:{self.port}/postgres"
        self.socket_url = f"postgresql://reflex@/postgres?host={self.folder}&port={self.port}"
        data = self.folder / "data"
        if primary:
            make = ["pg_basebackup", "-R", "--checkpoint=fast", "--dbname", primary.socket_url]
        else:
            make = ["initdb", "--username=reflex", "--auth=trust", "-EUTF8", "--locale=C"]
        subprocess.check_output(
            [*become, POSTGRES / make[0], *make[1:], "--no-sync", "-D", data], cwd="/"
        )
        with open(data / "pg_hba.conf", "a") as rules:
            rules.write("host all all all trust\n")
        server = [POSTGRES / "postgres", "-D", data, "-k", self.folder, "-h", self.address]
        server += ["-p", str(self.port), "--dynamic_shared_memory_type=mmap", *options]
        super().__init__([*(host.through if host else ()), *become, *server], self.folder / "log")
        self.await_ready()

    def await_ready(self):
        def answers():
            with contextlib.suppress(psycopg2.OperationalError):
                return self.sql("SELECT true")

        wait_for(answers)

    def sql(self, text, *parameters):
        return query(self.socket_url, text, *parameters)

    def pids(self):
        """Stops the postmaster with SIGSTOP, so that it forks no more, and lists the processes."""
        self.process.send_signal(signal.SIGSTOP)
        return [self.process.pid, *descendants(self.process.pid)]

    def close(self):
        super().close()
        lock = self.folder / "data/postmaster.pid"
        if lock.exists():  # The server was killed, and has left its shared memory.
            subprocess.run(["ipcrm", "-m", lock.read_text().splitlines()[6].split()[1]])
        shutil.rmtree(self.folder)
