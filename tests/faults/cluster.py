"""The fleet under test: PostgreSQL, three hosts and a client, each in a network namespace."""

import contextlib

from harness import Fleet, check_log, wait_for
from hosts import Daemon, Network, Server


class Cluster(contextlib.ExitStack):
    def __init__(self, folder, lease_ms):
        super().__init__()
        self.folder, self.lease_ms = folder, lease_ms
        self.daemons = {"broker": [], "scheduler": [], "worker": []}

    def start(self):
        self.network = self.enter_context(Network())
        names = ["one", "two", "three", "database", "client"]
        *hosts, database, client = (
            self.network.add(name, f"10.77.0.{n}") for n, name in enumerate(names, 1)
        )
        self.server = self.enter_context(contextlib.closing(Server(host=database)))
        for host in hosts[:2]:
            settings = {"REFLEX_DATABASE_URL": self.server.url, "REFLEX_LISTEN": host.address}
            socket = f"ipc://{self.server.folder}/{host.name}"
            self.add("broker", host, REFLEX_CLIENT_ENDPOINT=socket, **settings).await_event("ready")
            self.add("scheduler", host, REFLEX_MIRROR_DIR=self.folder / host.name, **settings)

        owner = Fleet(self.folder, REFLEX_BROKER=socket)
        wait_for(lambda: len(owner.one("status")["brokers"]) == 2)
        brokers = owner.one("status")["brokers"]
        for n, host in enumerate(hosts):
            label = "big" if n else "small"
            self.add(
                "worker",
                host,
                REFLEX_BROKER=",".join(brokers[::-1] if n % 2 else brokers),
                REFLEX_WORKER_KEY=owner.one("worker", "enroll", host.name, "--label", label)["key"],
                REFLEX_SLOTS=1,
                REFLEX_LABELS=label,
            ).await_event("connected")
        self.client = Fleet(
            self.folder,
            through=client.through,
            REFLEX_BROKER=",".join(brokers),
            REFLEX_PATIENCE_S=600,
            **owner.add_token("load", "admin"),
        )

    def add(self, role, host, **settings):
        log = self.folder / f"{role}-{host.name}.log"
        daemon = Daemon(role, log, host.through, REFLEX_LEASE_MS=self.lease_ms, **settings)
        self.daemons[role].append(self.enter_context(contextlib.closing(daemon)))
        return daemon

    def check_daemons(self):
        """Asserts that no daemon has ended by itself, or logged an error that no fault explains.

        The two errors that are allowed come from killing a zygote, which fails its job.
        """
        for daemon in sum(self.daemons.values(), []):
            assert daemon.process.poll() is None, daemon.log()[-2000:]
            check_log(daemon.log(), ["job_failed", "cannot_start_cells"])
