"""Reads from /proc what a set of processes uses, for growth.py and soak.py."""

import contextlib
import os
from pathlib import Path


def family(pid: int) -> list[int]:
    """Returns `pid` and the pids of all its descendants."""
    members = [pid]
    for member in members:
        for listing in Path(f"/proc/{member}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                members += map(int, listing.read_text().split())
    return members


def _read(pid: int, name: str) -> str:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text()
    return ""


def cpu_s(pids: list[int]) -> float:
    """Returns the processes' seconds of CPU, including those of their children that have ended."""
    ticks = (_read(pid, "stat").rpartition(")")[2].split()[11:15] for pid in pids)
    return sum(sum(map(int, each)) for each in ticks) / os.sysconf("SC_CLK_TCK")


def mib(pids: list[int], figure: str) -> float:
    """Sums a line of /proc/PID/status, such as RssAnon or VmHWM, over the processes."""
    lines = (line for pid in pids for line in _read(pid, "status").splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{figure}:")) / 1024


def descriptors(pids: list[int]) -> int:
    return sum(len(list(Path(f"/proc/{pid}/fd").glob("*"))) for pid in pids)


def mounts(pids: list[int]) -> int:
    return len({line for pid in pids for line in _read(pid, "mountinfo").splitlines()})
