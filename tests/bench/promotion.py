"""Times the whole promotion of a small reflex, against running pytest and Bandit on it by hand.

Each version but the first replaces one that serves, so every check of evidence has work to do.
Run it with `tests/bench/run promotion`.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from fleet import Fleet, arguments, local_fleet

REQUIRED_S = 1.0
# Each edition changes a statement, since a mere renaming would leave `coverage` nothing to do.
SOURCE = '''"""Total an invoice, with tax (edition {edition})."""
status = {{"sandbox": True, "verified": False, "dangerous": False}}
examples = [{{"inputs": {{"amounts": [40, 60], "tax_rate": 0.2}}, "output": 120}}]


def run(amounts: list[float], tax_rate: float = 0.0) -> float:
    total = sum(amounts, start={edition} * 0)
    return round(total * (1 + tax_rate), 2)
'''
SUITE = """from {name} import run


def test_adds_tax():
    assert run([40, 60], 0.2) == 120


def test_an_empty_invoice_is_free():
    assert run([]) == 0
"""


def write(folder: Path, edition: int) -> tuple[Path, Path]:
    """Writes a version that the fleet has never seen and its tests, and returns their paths."""
    name = "invoice"
    source, suite = folder / f"reflexes/sandbox/{name}.py", folder / f"tests/reflex/{name}_tests.py"
    for path, text in ((source, SOURCE.format(edition=edition)), (suite, SUITE.format(name=name))):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return source, suite


def by_hand(source: Path, suite: Path) -> float:
    # Without the host's pytest plugins, which a cell does not load either.
    environment = {"PYTHONPATH": str(source.parent), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    started = time.perf_counter()
    for tool, path in (("pytest", suite), ("bandit", source)):
        command = [sys.executable, "-m", tool, "-q", str(path)]
        subprocess.run(command, cwd=suite.parent, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def promoted(fleet: Fleet, source: Path, is_first: bool) -> float:
    started = time.perf_counter()
    promotion = fleet.one("promote", source.stem)
    elapsed = time.perf_counter() - started
    skipped = {stage["name"] for stage in promotion["stages"] if stage["verdict"] != "passed"}
    if skipped - {"regression", "mutation", "replay", "approval"} and not is_first:
        sys.exit(f"these stages did not pass: {skipped}")
    return elapsed


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()

    with local_fleet(options.bin) as fleet:
        files = (write(fleet.folder, edition) for edition in range(options.rounds + 1))
        first, *rounds = [
            (by_hand(*each), promoted(fleet, each[0], n == 0)) for n, each in enumerate(files)
        ]

    for label, times in zip(("pytest, then Bandit", "reflex promote"), zip(*rounds)):
        spread = f"{min(times) * 1000:.0f} to {max(times) * 1000:.0f}"
        print(f"{label:<28} {statistics.median(times) * 1000:7.0f} ms ({spread})")
    print(f"{'the first on a new fleet':<28} {first[1] * 1000:7.0f} ms")
    ratio = statistics.median(ours / theirs for theirs, ours in rounds)
    print(f"{ratio:.2f} of the time by hand; at most {REQUIRED_S:g} s is required")
    return int(statistics.median(ours for _, ours in rounds) > REQUIRED_S)


if __name__ == "__main__":
    sys.exit(main())
