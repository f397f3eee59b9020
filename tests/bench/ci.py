"""Times `reflex ci` with its layer cached, against the same command by hand.

Before each round one file is changed, in a small tree and in one of 20,000 files. The benchmark
also compares the worker's memory with a small and a large layer. Run it with `tests/bench/run ci`.
"""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from fleet import Fleet, arguments, check, local_fleet

REQUIRED_S = 0.3
GROWTH_MIB_MAX = 8
TESTS = 20
PYTEST = ("pytest", "-q", "-p", "no:cacheprovider", "tests")
# The fleet forks a warm interpreter for the first. The second stands for any other command, which
# gains nothing on the fleet.
COMMANDS = {"pytest": PYTEST, "sh -c pytest": ("sh", "-c", " ".join(PYTEST))}
SUITE = "import calc\n" + "".join(
    f"def test_{n}(): assert calc.add({n}, 1) == {n + 1}\n" for n in range(TESTS)
)


def make_repository(folder: Path, files: int, setup: str) -> Path:
    """The filler files have about 1 KiB each, and are 100 to a folder."""
    content = {
        "reflex.yaml": f"setup: {setup}\n",
        ".gitignore": "__pycache__\n",
        "calc.py": "def add(a, b):\n    return a + b\n",
        "tests/conftest.py": "import sys\nsys.path.insert(0, '.')\n",
        "tests/test_calc.py": SUITE,
    }
    for n in range(files):
        content[filler(n)] = "".join(f"line {line} of file {n}\n" for line in range(50))
    for path, text in content.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    person = ("-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "gc.auto=0")
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "The base"]):
        subprocess.run(["git", *person, *step], cwd=folder, check=True)
    return folder


def filler(n: int) -> str:
    return f"data/part_{n // 100}/file_{n}.txt"


def by_hand(repository: Path, command: Sequence[str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=repository, env={"PATH": "/usr/bin"}, capture_output=True)
    seconds = time.perf_counter() - started
    check(b"%d passed" % TESTS in done.stdout, True)
    return seconds


def on_fleet(fleet: Fleet, repository: Path, command: Sequence[str], is_cached: bool) -> float:
    started = time.perf_counter()
    [run] = fleet.lines("ci", "--repo", repository, "--", *command)
    seconds = time.perf_counter() - started
    check((run["passed"], run["setup"]["cached"]), (TESTS, is_cached))
    return seconds


def show(name: str, pairs: list[tuple[float, float]]) -> float:
    """Prints the times by hand and on the fleet, and returns how many seconds the fleet adds."""
    added = statistics.median(ours - theirs for theirs, ours in pairs)
    ratio = statistics.median(ours / theirs for theirs, ours in pairs)
    hand, ci = (
        f"{statistics.median(it) * 1000:.0f} ms ({min(it) * 1000:.0f} to {max(it) * 1000:.0f})"
        for it in zip(*pairs)
    )
    print(f"  {name:<13} by hand {hand}, reflex ci {ci}: {ratio:.2f}, {added:+.3f} s")
    return added


def compare(fleet: Fleet, files: int, rounds: int) -> float:
    """Returns the most that the fleet adds to either command, for a tree of this size."""
    repository = make_repository(fleet.folder / f"tree_{files}", files, f"echo {files} > ~/made")
    by_hand(repository, PYTEST)
    first = on_fleet(fleet, repository, PYTEST, is_cached=False)
    print(f"{files} files; the first run, with nothing cached, takes {first:.2f} s")
    pairs: dict[str, list[tuple[float, float]]] = {name: [] for name in COMMANDS}
    for n, (name, command) in enumerate([*COMMANDS.items()] * rounds):
        with open(repository / filler(n * 7919 % files), "a") as file:
            file.write(f"round {n}\n")
        theirs = by_hand(repository, command)
        pairs[name].append((theirs, on_fleet(fleet, repository, command, is_cached=True)))
    return max(show(name, it) for name, it in pairs.items())


def peak_mib(fleet: Fleet, layer_mib: int) -> float:
    """Builds and uses a layer with 20 files for each MiB, and returns the worker's peak memory."""
    setup = f"head -c {layer_mib}M /dev/zero | split -a 6 -b 52429 - ~/part"
    repository = make_repository(fleet.folder / f"layer_{layer_mib}", 1, setup)
    on_fleet(fleet, repository, PYTEST, is_cached=False)
    on_fleet(fleet, repository, PYTEST, is_cached=True)
    status = Path(f"/proc/{fleet.pid('worker')}/status").read_text()
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
    print(f"the worker's peak memory with a layer of {layer_mib} MiB: {peak:.1f} MiB")
    return peak


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--files", type=int, default=20_000, help="in the large tree")
    parser.add_argument("--layer", type=int, default=2048, help="MiB of the large layer")
    options = parser.parse_args()

    with local_fleet(options.bin) as fleet:
        small, large = (peak_mib(fleet, size) for size in (1, options.layer))
        added = [compare(fleet, files, options.rounds) for files in (20, options.files)]
    print(f"at most {REQUIRED_S} s may be added, and {GROWTH_MIB_MAX} MiB for the large layer")
    return int(max(added) > REQUIRED_S or large - small > GROWTH_MIB_MAX)


if __name__ == "__main__":
    sys.exit(main())
