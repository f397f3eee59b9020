"""The faults. Each is a context: it begins on entry, and is mended on exit."""

import collections
import contextlib
import signal
import time
from pathlib import Path

from hosts import signal_all

# In leases. Some outlast the time for which PostgreSQL lets a silent daemon keep its locks.
USUAL_LENGTH = 2
LONG_LENGTH = 6
ONE_LONG_IN = 12


@contextlib.contextmanager
def killed(process):
    process.kill()
    yield
    process.start()


@contextlib.contextmanager
def terminated(process):
    process.process.terminate()
    yield
    process.kill()
    process.start()


@contextlib.contextmanager
def without_zygotes(worker):
    for task in Path(f"/proc/{worker.process.pid}/task").iterdir():
        if task.name != str(worker.process.pid):  # whose child is the janitor
            with contextlib.suppress(FileNotFoundError):
                signal_all(map(int, (task / "children").read_text().split()), signal.SIGKILL)
    yield


@contextlib.contextmanager
def server_killed(server):
    with killed(server):
        yield
    server.await_ready()


@contextlib.contextmanager
def connections_ended(server):
    server.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name ~ '^reflex'"
    )
    yield


@contextlib.contextmanager
def clients_signalled(load, first, then=None):
    clients = list(load.clients)
    for client in clients:
        client.send_signal(first)
    yield
    for client in clients if then else ():
        client.send_signal(then)


def kinds(farm, load):
    """For each kind of fault, what it can befall and how."""
    network, hosts = farm.network, farm.network.hosts
    table = {
        "kill postgres": ([farm.server], server_killed),
        "pause postgres": ([farm.server], lambda server: server.paused()),
        "end postgres's connections": ([farm.server], connections_ended),
        "partition postgres": ([hosts["database"]], network.unplugged),
        "kill zygotes": (farm.daemons["worker"], without_zygotes),
        "terminate worker": (farm.daemons["worker"], terminated),
        "kill client": ([load], lambda _: clients_signalled(load, signal.SIGKILL)),
        "pause client": ([load], lambda _: clients_signalled(load, signal.SIGSTOP, signal.SIGCONT)),
        "partition client": ([hosts["client"]], network.unplugged),
        "partition host": ([hosts["one"], hosts["two"], hosts["three"]], network.unplugged),
        "part host from postgres": (
            [hosts["one"], hosts["two"]],
            lambda host: network.apart(hosts["database"], host),
        ),
    }
    for role, daemons in farm.daemons.items():
        table[f"kill {role}"] = (daemons, killed)
        table[f"pause {role}"] = (daemons, lambda daemon: daemon.paused())
    return table


def inflict(farm, load, generator, count, has_long_ones):
    """Deals the kinds like cards, one or two at a time. Returns how many of each it inflicted."""
    table, deck, done = kinds(farm, load), [], collections.Counter()
    lease_s = farm.lease_ms / 1000
    while done.total() < count:
        with contextlib.ExitStack() as stack:
            befallen = []
            for _ in range(generator.randint(1, 2)):
                deck = deck or generator.sample(list(table), len(table))
                targets, fault = table[deck[-1]]
                if (target := generator.choice(targets)) not in befallen:
                    befallen.append(target)
                    stack.enter_context(fault(target))
                    done[deck.pop()] += 1
            is_long = has_long_ones and generator.randrange(ONE_LONG_IN) == 0
            time.sleep(lease_s * (LONG_LENGTH if is_long else generator.uniform(0, USUAL_LENGTH)))
        # The next fault should find work in flight, and not a fleet that is still down.
        load.await_progress()
        time.sleep(generator.uniform(0, lease_s))
    return done
