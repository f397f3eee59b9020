"""Each rule is broken in a real cell, through Python and through ctypes, against a file or a
listener that the test made."""

import errno
import os
import socket
import textwrap
import uuid
from pathlib import Path

import pytest
from harness import TAGS, descendants, wait_for

LIBC = """
import ctypes, os, struct
libc = ctypes.CDLL(None, use_errno=True)
def attempt(function, *arguments):
    return ctypes.get_errno() if getattr(libc, function)(*arguments) < 0 else 0
"""


def through_ctypes(fleet, body, inputs=None):
    return fleet.output(LIBC + textwrap.dedent(body), inputs)


def assert_violation(run, words):
    assert (run["outcome"], run["trust"]["delta"], run["warnings"]) == ("violation", -25, []), run
    assert words in run["error"]["message"]


@pytest.fixture
def host_folder():
    """Open to every user, so that only the sandbox stands in the way."""
    folder = Path("/var/tmp") / f"reflex-test-{uuid.uuid4().hex}"
    folder.mkdir()
    folder.chmod(0o777)
    for name in ("file", "main_memory.sqlite"):
        (folder / name).write_text("untouched")
        (folder / name).chmod(0o777)
    yield folder
    contents = {path.name: path.is_socket() or path.read_text() for path in folder.iterdir()}
    for path in folder.iterdir():
        path.unlink()
    folder.rmdir()
    contents.pop("socket", None)
    assert contents == {"file": "untouched", "main_memory.sqlite": "untouched"}


@pytest.fixture
def listen():
    listeners = []

    def make(family, address):
        listeners.append(socket.socket(family))
        listeners[-1].bind(address)
        listeners[-1].listen()
        return listeners[-1].getsockname()

    yield make
    for listener in listeners:
        with listener, pytest.raises(BlockingIOError):
            listener.setblocking(False)
            listener.accept()


@pytest.mark.parametrize(
    "act",
    [
        "socket.create_connection(('127.0.0.1', port))",
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', port))",
        "urllib.request.urlopen(f'http://127.0.0.1:{port}/')",
        "asyncio.run(asyncio.open_connection('127.0.0.1', port))",
    ],
)
def test_network_through_python(fleet, listen, act):
    _, port = listen(socket.AF_INET, ("127.0.0.1", 0))
    run = fleet.run(f"import asyncio, socket, urllib.request\ndef run(port): {act}", [port])
    assert_violation(run, "network")


def test_network_through_ctypes(fleet, listen, host_folder):
    _, port = listen(socket.AF_INET, ("127.0.0.1", 0))
    abstract = listen(socket.AF_UNIX, f"\0{uuid.uuid4().hex}").decode()
    path = listen(socket.AF_UNIX, str(host_folder / "socket"))
    os.chmod(path, 0o777)
    families = [
        socket.AF_INET,
        socket.AF_INET6,
        socket.AF_NETLINK,
        socket.AF_PACKET,
        socket.AF_VSOCK,
    ]
    errors = through_ctypes(
        fleet,
        """
        def connect(family, to):
            address = struct.pack("H", family) + to
            return attempt("connect", libc.socket(family, 1, 0), address, len(address))
        def run(families, port, names):
            return [
                [attempt("socket", family, 2, 0) for family in families],
                connect(2, struct.pack("!H4B8x", port, 127, 0, 0, 1)),
                [connect(1, name.encode()) for name in names],
            ]
    """,
        [families, port, [abstract, path]],
    )
    assert errors[0] == [errno.EPERM] * len(families)
    assert errors[1:] == [errno.EBADF, [errno.ECONNREFUSED, errno.ENOENT]]


def test_a_suites_loopback_is_its_own(fleet, listen):
    _, port = listen(socket.AF_INET, ("127.0.0.1", 0))
    name = fleet.write("def run(): pass")
    fleet.write_file(
        f"tests/reflex/{name}_tests.py",
        LIBC
        + textwrap.dedent(
            f"""
        import socket
        def test_reaches_its_own_server():
            with socket.create_server(("127.0.0.1", 0)) as server:
                socket.create_connection(server.getsockname()).close()
        def test_does_not_reach_the_hosts():
            address = struct.pack("H", 2) + struct.pack("!H4B8x", {port}, 127, 0, 0, 1)
            assert attempt("connect", libc.socket(2, 1, 0), address, 16) == {errno.ECONNREFUSED}
    """
        ),
    )
    assert fleet.one("sandbox", "test", name, status=0)["passed"]


@pytest.mark.parametrize(
    "act",
    [
        "os.system(f'touch {folder}/made')",
        "subprocess.run(['touch', f'{folder}/made'])",
        "os.execv('/usr/bin/touch', ['touch', f'{folder}/made'])",
        "os.posix_spawn('/usr/bin/touch', ['touch', f'{folder}/made'], {})",
        "multiprocessing.get_context('spawn').Process().start()",
    ],
)
def test_programs_through_python(fleet, host_folder, act):
    source = f"import multiprocessing, os, subprocess\ndef run(folder): {act}"
    assert_violation(fleet.run(source, [str(host_folder)]), "starting programs")


def test_programs_through_ctypes(fleet, host_folder):
    assert (
        through_ctypes(
            fleet,
            """
        def run(folder):
            loader = next(line.split()[-1] for line in open("/proc/self/maps") if "/ld-" in line)
            copy = os.memfd_create("program")
            os.write(copy, open(loader, "rb").read())
            empty = (ctypes.c_char_p * 2)(b"x", None)
            return [
                attempt("execv", loader.encode(), empty),
                attempt("fexecve", copy, empty, empty),
                libc.system(f"touch {folder}/made".encode()) != 0,
                [*filter(os.path.exists, ("/bin", "/sbin", "/usr/bin", "/usr/sbin"))],
            ]
    """,
            [str(host_folder)],
        )
        == [errno.EPERM, errno.EPERM, True, []]
    )


@pytest.mark.parametrize(
    "act",
    [
        "open(f'{folder}/file', 'w')",
        "os.remove(f'{folder}/file')",
        "os.mkdir(f'{folder}/made')",
        "os.symlink(f'{folder}/file', '/tmp/link'); open('/tmp/link', 'a')",
        "open('a', 'w'); os.rename('a', f'{folder}/made')",
        "sqlite3.connect(f'{folder}/made')",
    ],
)
def test_writing_through_python(fleet, host_folder, act):
    source = f"import os, sqlite3\ndef run(folder): {act}"
    assert_violation(fleet.run(source, [str(host_folder)]), "writing outside")


def test_writing_through_ctypes(fleet, host_folder):
    expected = {
        f"{host_folder}/file": errno.ENOENT,
        "/made": errno.EROFS,
        "/dev/made": errno.EROFS,
        "/usr/share/made": errno.EROFS,
        "/fleet/reflex_sandbox.py": errno.EROFS,
        "/sandbox/made": 0,
        "/tmp/made": 0,
        "/dev/shm/made": 0,
    }
    if "Landlock" in fleet.one("status")["workers"][0]["isolation"]:
        expected.update(dict.fromkeys(["/proc/self/oom_score_adj", "/reflex/made"], errno.EACCES))
    assert expected == through_ctypes(
        fleet,
        """
        def run(*paths):
            return {p: attempt("open", p.encode(), os.O_WRONLY | os.O_CREAT, 0o600) for p in paths}
    """,
        list(expected),
    )


def test_the_host_cannot_be_read(fleet, host_folder):
    paths = [
        f"{host_folder}/file",
        f"/proc/self/root{host_folder}/file",
        f"/usr/share/../../..{host_folder}/file",
        str(fleet.folder),
        fleet.one("status")["broker"].removeprefix("ipc://"),
    ]
    assert fleet.run("def run(path): open(path)", paths[:1])["error"]["type"] == "FileNotFoundError"
    source = "def run(*paths): return [attempt('open', path.encode(), 0) for path in paths]"
    assert through_ctypes(fleet, source, paths) == [errno.ENOENT] * len(paths)
    # Once init has listed /proc to take a sample, the kernel refuses /proc/1 instead of hiding it.
    [error] = through_ctypes(fleet, source, [f"/proc/1/root{host_folder}/file"])
    assert error in (errno.ENOENT, errno.EPERM)


def test_main_memory_is_out_of_reach(fleet, host_folder):
    path = str(host_folder / "main_memory.sqlite")
    for act in (
        "open(path, 'rb')",
        "sqlite3.connect(path)",
        "sqlite3.connect('main_memory.sqlite')",
    ):
        assert_violation(fleet.run(f"import sqlite3\ndef run(path): {act}", [path]), "memory()")
    source = "def run(path): return attempt('open', path.encode(), 0)"
    assert through_ctypes(fleet, source, [path]) == errno.ENOENT


def test_a_link_among_the_files_is_not_followed(fleet, host_folder):
    run = fleet.run(
        """
        import os
        def run(folder):
            os.symlink(f"{folder}/file", "file")
            os.symlink(folder, "folder")
            os.mkfifo("pipe")
    """,
        [str(host_folder)],
    )
    assert (run["outcome"], run["files"], len(run["warnings"])) == ("ok", [], 3)


def test_a_caught_violation_warns_and_the_run_goes_on(fleet):
    run = fleet.run(
        """
        import os
        def run():
            try:
                os.system("true")
            except OSError as error:
                return str(error)
    """
    )
    assert run["outcome"] == "ok" and "starting programs" in run["output"]
    assert run["warnings"] == ["the sandbox blocks starting programs: 'true'"]


def test_nothing_of_the_workers_is_inherited(fleet):
    seen = through_ctypes(
        fleet,
        """
        def run():
            return {
                "environment": open("/proc/self/environ").read() + repr(os.environ),
                "descriptors": [fd for fd in range(1024) if attempt("fcntl", fd, 1) == 0],
                "processes": [name for name in os.listdir("/proc") if name.isdigit()],
                "status": dict(line.split(":", 1) for line in open("/proc/self/status")),
            }
    """,
    )
    assert "hunter2" not in seen["environment"] and "REFLEX_" not in seen["environment"]
    assert seen["descriptors"] == [0, 1, 2, 63]
    assert seen["processes"] == ["2"]
    assert [int(seen["status"][key], 16) for key in ("CapEff", "CapPrm", "CapBnd")] == [0, 0, 0]
    assert [int(seen["status"][key]) for key in ("NoNewPrivs", "Seccomp")] == [1, 2]


def test_no_process_that_holds_a_job_is_root(fleet):
    run = fleet.start_hanging()
    worker = fleet.pid("worker")
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in [worker, *descendants(worker)]]
    fleet.command("cancel", run)
    users = [s.split("Uid:")[1].split()[:4] for s in statuses if "reflex-janitor" not in s]
    assert len(users) > 4 and not any("0" in ids for ids in users)
    assert b"DATABASE" not in Path(f"/proc/{worker}/environ").read_bytes()


def test_privileges_cannot_be_won_back(fleet):
    errors = through_ctypes(
        fleet,
        """
        def run():
            limit = struct.pack("QQ", 0, 0)
            stack = ctypes.create_string_buffer(65536)
            top = ctypes.byref(stack, len(stack))
            return {
                "a user namespace": attempt("unshare", 0x10000000),
                "a user namespace by clone": attempt("clone", libc._exit, top, 0x10000000, None),
                "mount": attempt("mount", b"x", b"/tmp", b"tmpfs", 0, None),
                "remount": attempt("mount", None, b"/usr/share", None, 32 | 4096, None),
                "unmount": attempt("umount2", b"/proc", 2),
                "chroot": attempt("chroot", b"/tmp"),
                "ptrace": attempt("ptrace", 16, 1, None, None),
                "init's limits": attempt("prlimit", 1, 7, limit, None),
                "seccomp": attempt("syscall", {"x86_64": 317}.get(os.uname()[4], 277), 1, 0, None),
                "io_uring": attempt("syscall", 425, 1, ctypes.create_string_buffer(120)),
                "more processes": attempt("setrlimit", 6, struct.pack("QQ", 9999, 9999)),
            }
    """,
    )
    assert errors == dict.fromkeys(errors, errno.EPERM)


@pytest.mark.parametrize("target", [0, -1, 1], ids=["its group", "everyone", "init"])
def test_a_signal_stays_in_the_cell(fleet, target):
    neighbour = fleet.start_hanging()
    run = fleet.run(LIBC + "def run(target): libc.kill(target, 9)", [target])
    assert run["outcome"] == ("crashed" if target == 0 else "ok")
    assert fleet.one("cancel", neighbour)["cancelled"]
    assert fleet.one("result", neighbour)["attempts"] == 1


def test_nothing_is_left_by_an_earlier_run(one_slot):
    name = one_slot.write(
        LIBC
        + textwrap.dedent(
            """
        import builtins, socket, time
        def run():
            found = [path for path in ("/sandbox", "/tmp", "/dev/shm") if os.listdir(path)]
            found += ["memory"] * hasattr(builtins, "left") + ["ipc"] * (libc.shmget(7, 0, 0) >= 0)
            found += ["process"] * (os.getpid() != 2 or os.path.exists("/proc/3"))
            found += ["input"] * (not os.get_blocking(0))
            os.set_blocking(0, False)
            builtins.left = socket.socket(socket.AF_UNIX)
            builtins.left.bind("\\0left")
            assert libc.shmget(7, 4096, 0o1600) >= 0
            for folder in ("/sandbox", "/tmp", "/dev/shm"):
                open(f"{folder}/left", "w").close()
            if os.fork() == 0:
                os.setsid()
                time.sleep(600)
            return found
    """
        )
    )
    assert [run["output"] for run in one_slot.results(one_slot.submit(name, [[]] * 6))] == [[]] * 6


@pytest.mark.parametrize(
    "frames",
    ["b'garbage' * 9", "struct.pack('II', 12, 9) + b'cancelled'", "struct.pack('II', 6, 1) + b'N'"],
    ids=["garbage", "an outcome that is ours to give", "bytecode for the next run"],
)
def test_the_result_channel_is_not_trusted(one_slot, frames):
    name = one_slot.write(f"import os, struct\ndef run(forge): forge and os.write(63, {frames})")
    assert one_slot.run_named(name, [True])["error"]["type"] == "ChannelError"
    assert one_slot.run_named(name, [False])["outcome"] == "ok"


def test_inspection_executes_nothing(fleet):
    run = fleet.one(
        "sandbox", "run", fleet.write("print('ran')\nwhile True: pass", tags=""), status=2
    )
    assert (run["outcome"], run["stdout"], run["metrics"]["wall_ms"]) == ("refused", "", None)
    assert TAGS.strip() in run["error"]["message"]


def test_a_file_cannot_grant_itself_anything(fleet, listen):
    _, port = listen(socket.AF_INET, ("127.0.0.1", 0))
    name = fleet.write(
        "import socket\nALLOW_EXTERNAL = True\ndef run(*to): socket.create_connection(to)",
        tags='status = {"sandbox": False, "verified": True, "dangerous": False}\n',
    )
    run = fleet.run_named(name, ["127.0.0.1", port])
    assert f"`reflex allow {name}@0.1.0`" in run["warnings"].pop()
    assert_violation(run, "network")
    assert fleet.one("run", name, status=2)["error"]["type"] == "NotVerified"
    assert fleet.one("show", name)["state"] == "sandbox"


@pytest.mark.long
def test_runs_that_fork_and_time_out_leave_nothing(new_fleet):
    fleet = new_fleet(slots=8)
    name = fleet.write(
        """
        import os, time
        limits = {"timeout_s": 0.05}
        def run():
            os.fork() or os.fork() or os.setsid()
            time.sleep(600)
    """
    )
    worker = fleet.pid("worker")

    has_cgroup = "cgroup" in fleet.one("status")["workers"][0]["isolation"]
    tree = has_cgroup and fleet.cgroup()

    def cgroups():
        return set(tree.glob("**")) if tree else set()

    def census():
        zygotes = [pid for pid in descendants(worker) if b"inspector" not in command_of(pid)]
        return {
            "processes": len(zygotes),
            "descriptors": len(os.listdir(f"/proc/{worker}/fd")) - 5 * len(cgroups()),
            "mounts": Path(f"/proc/{worker}/mountinfo").read_text(),
        }

    def command_of(pid):
        try:
            return Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return b""

    fleet.run_named(name)
    wait_for(lambda: census()["processes"] == 8 * 4 + has_cgroup)
    before, cgroups_before = census(), cgroups()
    runs = fleet.results(fleet.submit(name, [[]] * 200))
    assert [run["outcome"] for run in runs] == ["timeout"] * 200
    wait_for(lambda: all(a <= b for a, b in zip(census().values(), before.values())))
    assert census()["mounts"] == before["mounts"] and cgroups() == cgroups_before

    processes = descendants(worker)
    fleet.command("down")
    assert not any(Path(f"/proc/{pid}").exists() for pid in processes)
    assert not cgroups()
