"""A repository's cell and a box are an ordinary Linux, and show nothing private of the host."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from repositories import write

# This is also what a box has.
MEMORY_MB = 1024
LOOK = """
    import ctypes, fcntl, getpass, json, os, pty, pwd, socket, struct, subprocess, termios, time
    import psutil

    def said(command):
        return subprocess.check_output(command, shell=True, text=True).strip()

    def error(function, *arguments):
        libc = ctypes.CDLL(None, use_errno=True)
        arguments = [ctypes.c_long(it) if isinstance(it, int) else it for it in arguments]
        return os.strerror(ctypes.get_errno()) if getattr(libc, function)(*arguments) < 0 else None

    def through_a_terminal():
        child, master = pty.fork()
        if child == 0:
            os.execvp("sh", ["sh", "-c", "printf %s $(tty) > /dev/tty"])
        return os.read(master, 100).decode()

    def in_proc():
        for top in os.scandir("/proc"):
            if not top.name.isdigit() and not top.is_symlink():
                below = [f"{at}/{it}" for at, _, names in os.walk(top.path) for it in names]
                yield from ((it, open(it).read()) for it in (below if top.is_dir() else [top.path]))

    terminal = os.openpty()[1]
    server = socket.create_server(("127.0.0.1", 0))
    node = "[os.cpus().length, os.totalmem(), Object.keys(os.networkInterfaces())[0]].join()"
    json.dump({
        "cores": [
            int(said("nproc")), os.cpu_count(), psutil.cpu_count(), len(psutil.cpu_times(True)),
            int(said("grep -c ^processor /proc/cpuinfo")), int(said("getconf _NPROCESSORS_ONLN")),
        ],
        "memory": [psutil.virtual_memory().total, int(said("free -b").split()[7]),
                   os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")],
        "load": os.getloadavg(),
        "cgroups": [line.split(":")[2] for line in open("/proc/self/cgroup")],
        "node": said(f"node -p '{node}'"),
        "age_s": time.time() - psutil.Process().create_time(),
        "swap": psutil.swap_memory().total,
        "ps": "python" in said("ps -e"),
        "interfaces": socket.if_nameindex(),
        "addresses": sorted(it.address for each in psutil.net_if_addrs().values() for it in each),
        "localhost": socket.getaddrinfo(
            "localhost", 1, socket.AF_INET, flags=socket.AI_ADDRCONFIG)[0][4][0],
        "source": socket.create_connection(server.getsockname()).getsockname()[0],
        "names": [socket.gethostbyname(socket.gethostname()), pwd.getpwnam("root").pw_uid],
        "home": pwd.getpwnam(getpass.getuser()).pw_dir,
        "terminals": [os.ttyname(terminal), through_a_terminal()],
        "refused": {
            "the host's terminal": error("open", b"/dev/tty", os.O_RDWR),
            "a line discipline": error("ioctl", terminal, termios.TIOCSETD, struct.pack("i", 0)),
            "the same, disguised": error("ioctl", terminal, termios.TIOCSETD | 1 << 32, b"\\0" * 4),
            "tracing init": error("ptrace", 16, 1, 0, 0),
            "writing to a process": error("ptrace", 5, os.getpid(), 0, 0),
            "other netlink": error("socket", socket.AF_NETLINK, socket.SOCK_RAW, 15),
            "uncovering": error("umount2", b"/proc/cmdline", 2),
        },
        "proc": dict(in_proc()),
        "sys": [f"{at}/{it}" for at, _, names in os.walk("/sys") for it in names],
        "etc": os.listdir("/etc"),
    }, open(1, "w"))
"""
STAND_INS = {"cpuinfo", "filesystems", "loadavg", "meminfo", "stat", "swaps", "uptime", "version"}
STAND_INS |= {"vmstat", "sys"}
SUITE = {
    "test_processes.py": """
        import multiprocessing, os, pytest

        def square(number):
            return number * number

        @pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
        def test_pool(method):
            with multiprocessing.get_context(method).Pool(1) as pool:
                assert pool.map(square, [2, 3]) == [4, 9]
    """,
    "leak.c": "#include <stdlib.h>\nint main(int n, char **v) { return n > 1 && !malloc(24); }\n",
    "Makefile": "all: leak\n\t./leak\n\t! ./leak now\nleak: CFLAGS=-fsanitize=address\n",
}
DRAW = """
import io
import matplotlib.pyplot as plt
def run():
    plt.bar(["a", "b"], [1, 2])
    plt.savefig(picture := io.BytesIO())
    return picture.getvalue()[1:4].decode()
"""


@pytest.fixture
def box(fleet):
    id = fleet.command("box", "create").stdout.strip()
    yield id
    fleet.command("box", "kill", id)


def check_machine(seen, home):
    cores, memory = len(os.sched_getaffinity(0)), MEMORY_MB << 20
    assert seen["cores"] == [cores] * 6 and seen["memory"] == [memory] * 3
    assert seen["node"] == f"{cores},{memory},lo" and seen["ps"] and seen["swap"] == 0
    assert -2 < seen["age_s"] < 600
    assert seen["interfaces"][0] == [1, "lo"] and seen["localhost"] == seen["source"] == "127.0.0.1"
    assert (seen["names"], seen["home"]) == (["127.0.0.1", 0], home)
    assert seen["terminals"] == ["/dev/pts/0", "/dev/pts/1"]

    assert seen["refused"].pop("the host's terminal") == "No such device or address"
    assert set(seen["refused"].values()) == {"Operation not permitted"}, seen["refused"]
    assert seen["load"] == [0, 0, 0]
    assert not re.sub(r"reflex-worker-\w+|zygote-\w+|[./\n]", "", "".join(seen["cgroups"]))
    own = {"127.0.0.1", "127.0.1.1", "::1", "fd00::1"}
    assert {it for it in seen["addresses"] if it.strip("0:.")} <= own
    proc = {path.removeprefix("/proc/"): text for path, text in seen["proc"].items() if text}
    assert {path.split("/")[0] for path in proc} == STAND_INS
    assert proc["loadavg"].startswith("0.00 0.00 0.00") and proc["stat"].startswith("cpu  0 0 0 ")
    assert not any(word in proc["cpuinfo"] for word in ("microcode", "bugs", "Serial"))
    assert proc["sys/kernel/hostname"] == "cell\n"
    assert socket.gethostname() == "cell" or f"@{socket.gethostname()}" not in proc["version"]
    assert Path("/proc/sys/kernel/random/boot_id").read_text() not in proc.values()
    assert all(path.startswith("/sys/devices/system/cpu/") for path in seen["sys"])
    assert not {"machine-id", "npmrc", "pip.conf", "gitconfig", "shadow"} & set(seen["etc"])


def check_repository(repo):
    done = repo.ci("--memory", MEMORY_MB, "--", "python3", "look.py")
    assert done.stderr == ""
    check_machine(json.loads(done.stdout), "/sandbox/home")


def test_a_repositorys_machine(new_repo):
    check_repository(new_repo({"look.py": LOOK}))


def in_box(fleet, box, script):
    return fleet.command("box", "run", box, f"python -c {shlex.quote(textwrap.dedent(script))}")


def test_a_boxs_machine(fleet, box):
    check_machine(json.loads(in_box(fleet, box, LOOK).stdout), "/home/user")


def test_without_a_cgroup_and_with_a_toolchain_that_names_mirrors(new_fleet, new_repo):
    folder = Path(subprocess.check_output(["mktemp", "-dp", "/var/tmp"], text=True).strip())
    try:
        private = ("etc/npmrc", "pip.conf", ".condarc", "conf/settings.xml", "conf/net.properties")
        write(folder, {**dict.fromkeys(private, "hunter2\n"), "etc/other": "public\n"})
        folder.chmod(0o755)
        fleet = new_fleet(slots=1, REFLEX_TOOLCHAINS=folder, REFLEX_CGROUP="off")
        repo = new_repo({"look.py": LOOK}, on=fleet)
        check_repository(repo)
        done = repo.ci("--", "sh", "-c", f"find {folder} -type f | xargs cat | sort")
        assert done.stdout.split() == ["<settings/>", "public"]
    finally:
        subprocess.run(["rm", "-r", folder], check=True)


@pytest.mark.long
def test_parallel_suites_and_sanitizers(new_repo):
    repo = new_repo(SUITE)

    def counts(*command):
        ended = json.loads(repo.ci("--json", "--", *command).stdout)
        return ended["passed"], ended["failed"]

    assert counts("pytest", "-q") == counts("pytest", "-q", "-n", "auto") == (3, 0)
    made = repo.ci("--", "sh", "-c", "make -j$(nproc) 2>&1").stdout
    assert "24 byte(s) leaked in 1 allocation" in made and made.count("ERROR") == 1


@pytest.mark.long
def test_matplotlib_draws(fleet, box, new_repo):
    run = fleet.run(f'limits = {{"timeout_s": 50}}{DRAW}')
    assert (run["output"], run["warnings"], run["stderr"]) == ("PNG", [], ""), run
    script = f"{DRAW}print(run())"
    assert in_box(fleet, box, script).stdout == "PNG\n"
    assert new_repo({"draw.py": script}).ci("--", sys.executable, "draw.py").stdout == "PNG\n"
