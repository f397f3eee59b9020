"""The faults that ordeal.py injects into the cluster while the load runs.

Each fault is a context manager: the fault begins on entry, and is repaired on exit.
"""

import collections
import contextlib
import signal
import time
from pathlib import Path

from harness import descendants, wait_for
from hosts import signal_all

# These lengths of a fault are in leases. The long one outlasts the time for which PostgreSQL lets a
# silent daemon keep its locks.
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
        # The main thread's child is not a zygote, but the process that cleans up after the worker.
        if task.name != str(worker.process.pid):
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


@contextlib.contextmanager
def at_a_push(cluster, landing, hook, fault):
    """Injects a fault while a push is stalled in this hook of the remote, and then lets it go on.

    In `pre-receive` the branch is about to move. In `post-receive` it has moved, and the lander has
    not yet heard so. The target is PostgreSQL, or else the scheduler that pushes.
    """

    def pusher():  # The remote is a path, so its hook is a descendant of whoever pushes.
        landing.cause_push()
        hooks = set(map(int, stalled.read_text().split()))
        schedulers = cluster.daemons["scheduler"]
        return next((it for it in schedulers if hooks & {*descendants(it.process.pid)}), None)

    stalled = landing.remote.folder / "stalled"
    stalled.write_text("")
    script = f"echo $$ >>{stalled}; while [ -e hooks/{hook} ]; do sleep 0.02; done"
    with contextlib.ExitStack() as stack:
        with landing.remote.hook(hook, script):
            scheduler = wait_for(pusher)
            target = cluster.server if fault is server_killed else scheduler
            stack.enter_context(fault(target))
        yield target


AT_A_PUSH = {
    "kill scheduler between a push and its record": ("post-receive", killed),
    "kill postgres between a push and its record": ("post-receive", server_killed),
    "kill scheduler in mid-push": ("pre-receive", killed),
}


def kinds(cluster, load):
    """Maps each kind of fault to its possible targets, and to the function that injects it."""
    network, hosts = cluster.network, cluster.network.hosts
    table = {
        "kill postgres": ([cluster.server], server_killed),
        "pause postgres": ([cluster.server], lambda server: server.paused()),
        "end postgres's connections": ([cluster.server], connections_ended),
        "partition postgres": ([hosts["database"]], network.unplugged),
        "kill zygotes": (cluster.daemons["worker"], without_zygotes),
        "terminate worker": (cluster.daemons["worker"], terminated),
        "kill client": ([load], lambda _: clients_signalled(load, signal.SIGKILL)),
        "pause client": ([load], lambda _: clients_signalled(load, signal.SIGSTOP, signal.SIGCONT)),
        "partition client": ([hosts["client"]], network.unplugged),
        "partition host": ([hosts["one"], hosts["two"], hosts["three"]], network.unplugged),
        "part host from postgres": (
            [hosts["one"], hosts["two"]],
            lambda host: network.apart(hosts["database"], host),
        ),
    }
    for role, daemons in cluster.daemons.items():
        table[f"kill {role}"] = (daemons, killed)
        table[f"pause {role}"] = (daemons, lambda daemon: daemon.paused())
    return table


def inject(cluster, load, generator, count, has_long_ones):
    """Injects `count` faults, one or two at a time, and returns how many there were of each kind.

    The kinds come in a random order, in which each is used once before any is used again.
    """
    table, remaining, done = kinds(cluster, load), [], collections.Counter()
    names, lease_s = [*table, *AT_A_PUSH], cluster.lease_ms / 1000
    while done.total() < count:
        load.landing.feed((done.total() + 2) / count)
        with contextlib.ExitStack() as stack:
            hit = []
            for _ in range(generator.randint(1, 2)):
                remaining = remaining or generator.sample(names, len(names))
                if remaining[-1] in AT_A_PUSH:
                    if not hit:  # After another fault, there might be no push.
                        fault = at_a_push(cluster, load.landing, *AT_A_PUSH[remaining[-1]])
                        hit.append(stack.enter_context(fault))
                        done[remaining.pop()] += 1
                    continue
                targets, fault = table[remaining[-1]]
                if (target := generator.choice(targets)) not in hit:
                    hit.append(target)
                    stack.enter_context(fault(target))
                    done[remaining.pop()] += 1
            is_long = has_long_ones and generator.randrange(ONE_LONG_IN) == 0
            time.sleep(lease_s * (LONG_LENGTH if is_long else generator.uniform(0, USUAL_LENGTH)))
        # The next fault should find work in flight, and not a fleet that is still down.
        load.await_progress()
        time.sleep(generator.uniform(0, lease_s))
    return done
