"""A self-improvement loop: ask which strategy to try, write a patch, and keep it if it is accepted.

    python3 engine.py NEW_FOLDER [ROUNDS]

It works on a copy of project/. A real engine would have a language model where STRATEGIES is.
"""

import difflib
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

BOT = "tuner"
FILE = "roots.py"


def _with_steps(source: str, change: Callable[[int], int]) -> str:
    return re.sub(r"STEPS = (\d+)", lambda found: f"STEPS = {change(int(found[1]))}", source)


STRATEGIES: dict[str, Callable[[str], str]] = {
    "trim": lambda source: _with_steps(source, lambda steps: steps - 2),
    "slash": lambda source: _with_steps(source, lambda steps: steps // 10),
}


def reflex(*arguments: str, given: str = "") -> Any:
    """A verdict's exit status is not 0 unless it is `accepted`, so it is the output that tells."""
    command = ["reflex", *arguments, "--json"]
    done = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True)
    if not done.stdout:
        sys.exit(done.returncode)
    return json.loads(done.stdout)


def try_once(repository: Path) -> None:
    strategy = reflex("policy", "next", BOT, *STRATEGIES)["strategy"]
    old = (repository / FILE).read_text()
    new = STRATEGIES[strategy](old)
    lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), FILE, FILE)
    judged = reflex(
        *("patch", "submit", "-", "--bot", BOT, "--repo", str(repository)),
        *("--strategy", strategy, "--prompt", "Take fewer steps."),
        given="".join(lines),
    )
    print(f"{strategy:6}{judged['verdict']:9}roi {judged['after']['roi']}", *judged["new_failures"])
    if judged["verdict"] == "accepted":
        (repository / FILE).write_text(new)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    repository = Path(shutil.copytree(Path(__file__).with_name("project"), sys.argv[1]))
    for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 8):
        try_once(repository)


if __name__ == "__main__":
    main()
