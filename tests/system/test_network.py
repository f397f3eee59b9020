"""Granted network, between two namespaces of the test's own: the worker's host, and another."""

import contextlib
import subprocess
import sys

import pytest
from harness import needs_root

pytestmark = needs_root

# These count as public. Neither namespace has a way out, so only the test's own servers are there.
HOST, HOST_OTHER, REMOTE = "192.0.3.1", "192.0.4.1", "192.0.3.2"
# The remote has these addresses too. Its name server answers from the first unlisted one.
LISTED, UNLISTED = "10.1.0.2", ["10.2.0.2", "172.16.0.2", "192.168.0.2", "100.64.0.2"]
# Answers HTTP on every address with its own name, and any name query with the remote's address.
SERVER = f"""
import http.server, socket, sys, threading
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(sys.argv[1].encode() * int(self.path[1:] or 1))
web = http.server.ThreadingHTTPServer(("0.0.0.0", 8080), Handler)
threading.Thread(target=web.serve_forever, daemon=True).start()
names = socket.socket(type=socket.SOCK_DGRAM)
names.bind(("0.0.0.0", 53))
print("ready", flush=True)
while True:
    query, peer = names.recvfrom(512)
    answer = bytes.fromhex("c00c000100010000003c0004") + socket.inet_aton("{REMOTE}")
    count = int(query[-4:-2] == bytes([0, 1]))
    head = query[:2] + bytes([129, 128, 0, 1, 0, count, 0, 0, 0, 0])
    names.sendto(head + query[12:] + answer * count, peer)
"""
FETCH = """
    from urllib.request import urlopen
    ALLOW_EXTERNAL = True
    examples = [{"inputs": {}, "output": 6}]
    def run(): return len(urlopen("http://remote.test:8080").read())
"""


def inside(server):
    return ["nsenter", f"--target={server.pid}", "--net", "--mount", "--wd=."]


@pytest.fixture
def host(tmp_path):
    """The command that enters it. Its name server is on its loopback, as systemd's is."""
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    with contextlib.ExitStack() as stack:

        def start(name):
            command = ["unshare", "--net", "--mount", sys.executable, "-c", SERVER, name]
            server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            stack.enter_context(server)
            stack.callback(server.kill)
            assert server.stdout.readline() == b"ready\n"
            return server

        near, far = start("host"), start("remote")
        for server, script in {
            near: f"""
                ip link add out type veth peer name in netns {far.pid}
                ip address add {HOST}/24 dev out; ip address add {HOST_OTHER}/32 dev lo
                ip link set out up; ip link set lo up; ip route add default via {REMOTE}
                mount --bind {tmp_path}/resolv.conf /etc/resolv.conf
                mkdir -p /dev/net; mount -t tmpfs -o mode=755 tun /dev/net
                mknod -m 666 /dev/net/tun c 10 200
            """,
            far: f"""
                ip address add {REMOTE}/24 dev in; ip link set in up
                for own in {LISTED} {" ".join(UNLISTED)}; do ip address add $own/32 dev in; done
                ip route add {HOST}/32 dev in src {UNLISTED[0]}
            """,
        }.items():
            subprocess.run([*inside(server), "sh", "-ec", script], check=True)
        yield inside(near)


@pytest.mark.long
def test_the_network_needs_the_file_a_person_and_the_worker(host, new_fleet):
    fleet = new_fleet(slots=0, REFLEX_LEASE_MS=1000)
    fleet.command("up", through=host, env={"ALLOW_EXTERNAL": "True"})
    undeclared = fleet.write(FETCH.replace("True", "False"))
    assert fleet.run_named(undeclared)["outcome"] == "violation"
    assert "ALLOW_EXTERNAL = True" in fleet.command("allow", undeclared, status=2).stderr

    name = fleet.candidate(FETCH)
    assert "`reflex allow" in fleet.promote(name, status=1)["edge_cases"]["detail"]
    fleet.command("allow", f"{name}@0.1.0")
    waiting = fleet.promote(name, status=3)
    assert waiting["terms"]["grants"] == ["network"]
    fleet.command("approve", waiting["id"], "--class", "trusted")
    assert fleet.one("run", name)["output"] == len("remote")

    bot, bots = fleet.add_token("bot", "bot"), fleet.candidate(FETCH, "def test_it(): run()")
    fleet.command("sandbox", "simulate", bots, env=bot)
    fleet.command("allow", bots)
    assert fleet.one("sandbox", "run", bots, env=bot)["outcome"] == "ok"
    assert [fleet.one("sandbox", "test", bots, env=who)["passed"] for who in (bot, {})] == [
        False,
        True,
    ]

    fleet.candidate(FETCH, name=name)
    assert "has not seen" in fleet.command("allow", name, status=2).stderr
    assert fleet.run_named(name)["outcome"] == "violation"

    fleet.command("down")
    fleet.command("up", through=host)
    assert "ALLOW_EXTERNAL=True" in fleet.one("run", name, status=2)["error"]["message"]


def test_the_workers_host_is_out_of_reach(host, new_fleet):
    fleet = new_fleet(slots=0, ALLOW_EXTERNAL="true")
    fleet.command("up", through=host)
    name = fleet.write(
        """
        import socket
        from concurrent.futures import ThreadPoolExecutor
        ALLOW_EXTERNAL = True
        def fetch(address, past_the_routes, size=1, timeout=1):
            with socket.socket() as connection:
                if past_the_routes:
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"tap0")
                connection.settimeout(timeout)
                try:
                    connection.connect((address, 8080))
                except OSError:
                    return None
                connection.sendall(f"GET /{size} HTTP/1.0\\r\\n\\r\\n".encode())
                return connection.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2].decode()
        def run(remote, *own):
            pool = ThreadPoolExecutor(16)
            tries = [pool.submit(fetch, address, how) for address in own for how in (False, True)]
            whole = fetch(remote, True, 10**6, 20) == "remote" * 10**6
            return [whole, [each.result() for each in tries]]
        """
    )
    fleet.command("sandbox", "simulate", name)
    fleet.command("allow", name)
    own = [HOST, HOST_OTHER, "127.0.0.1", "127.0.0.2", "0.0.0.0"]
    run = fleet.run_named(name, [REMOTE, *own])
    assert run["output"] == [True, [None] * 10], run


@pytest.mark.long
def test_a_private_network_is_out_of_reach_unless_listed(host, new_fleet, tmp_path):
    (tmp_path / "resolv.conf").write_text(f"nameserver {UNLISTED[0]}\n")
    fleet = new_fleet(slots=0, ALLOW_EXTERNAL="true", REFLEX_PRIVATE_NETWORKS="10.1.0.0/16")
    fleet.command("up", through=host)
    name = fleet.write(
        """
        from urllib.request import urlopen
        ALLOW_EXTERNAL = True
        def fetch(host):
            try:
                return urlopen(f"http://{host}:8080", timeout=20).read().decode()
            except OSError as error:
                return error.reason.strerror
        def run(*hosts): return [fetch(host) for host in hosts]
        """
    )
    fleet.command("sandbox", "simulate", name)
    fleet.command("allow", name)
    reached = fleet.run_named(name, ["remote.test", LISTED])
    assert (reached["output"], reached["warnings"]) == (["remote"] * 2, [])
    refused = fleet.run_named(name, UNLISTED)
    assert refused["output"] == ["No route to host"] * len(UNLISTED)
    [warning] = refused["warnings"]
    assert UNLISTED[0] in warning and "REFLEX_PRIVATE_NETWORKS" in warning
    assert "the worker's own host" in fleet.run_named(name, [HOST])["warnings"][0]


def test_named_hosts_need_no_device_and_must_be_public_or_listed(host, new_fleet, tmp_path):
    names = {"listed.test": LISTED, "named.test": UNLISTED[1], "private.test": UNLISTED[0]}
    names |= {"own.test": HOST, "proxied.test": UNLISTED[0]}
    (tmp_path / "hosts").write_text("".join(f"{to} {name}\n" for name, to in names.items()))
    script = f"mount --bind {tmp_path}/hosts /etc/hosts; rm /dev/net/tun"
    subprocess.run([*host, "sh", "-ec", script], check=True)
    fleet = new_fleet(slots=0, ALLOW_EXTERNAL="true", REFLEX_PRIVATE_NETWORKS="10.1.0.0/16")
    # The worker has a proxy of its own for the last name, which is refused before that is tried.
    direct = ",".join([*list(names)[:-1], "remote.test", UNLISTED[0]])
    settings = {"REFLEX_PRIVATE_HOSTS": "named.test", "no_proxy": direct}
    started = fleet.command("up", through=host, env=settings | {"http_proxy": f"{REMOTE}:8081"})
    assert "no worker offers the whole network" in started.stdout
    assert "/dev/net/tun" in fleet.log()

    hosts = ["remote.test", *names, UNLISTED[0]]
    name = fleet.verified(
        f"""
        from urllib.request import urlopen
        ALLOW_EXTERNAL = {hosts}
        def run(host): return urlopen(f"http://{{host}}:8080").read().decode()
        """
    )
    runs = fleet.lines("run", name, "--inputs", fleet.write_inputs([[it] for it in hosts]))
    ends = [it["output"] or it["error"]["type"] for it in sorted(runs, key=lambda it: it["id"])]
    assert ends == ["remote"] * 3 + ["NotGranted"] * 4
