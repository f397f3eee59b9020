"""Starts a local fleet in a temporary folder for a benchmark, and runs commands against it."""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SLOTS = 2
TAGS = 'status = {"sandbox": True, "verified": False, "dangerous": False}\n'
TRIVIAL = f"{TAGS}def run(n):\n    return n + 1\n"
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("REFLEX_", "SANDBOX_"))}


def arguments(about: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--bin", type=Path, required=True, help="the folder that has `reflex`")
    return parser


def check(got: object, wanted: object) -> None:
    """Ends the benchmark if a result is wrong, since its time would then mean nothing."""
    if got != wanted:
        raise SystemExit(f"wrong outputs: {str(got)[:300]}")


class Fleet:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder

    def attempt(self, *words: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.program, *map(str, words)],
            cwd=self.folder,
            env=ENVIRONMENT,
            input=stdin,
            text=True,
            errors="replace",
            capture_output=True,
        )

    def text(self, *words: object, stdin: str = "") -> str:
        """Runs the command with --json, and returns what it prints."""
        end = words.index("--") if "--" in words else len(words)
        done = self.attempt(*words[:end], "--json", *words[end:], stdin=stdin)
        # A patch that is not accepted has a failing status, but still has its verdict printed.
        if done.returncode and not (words[0] == "patch" and done.stdout):
            raise SystemExit(f"reflex {words[0]} failed: {done.stdout[-999:]}{done.stderr}")
        return done.stdout

    def lines(self, *words: object, stdin: str = "") -> list[Any]:
        return [json.loads(line) for line in self.text(*words, stdin=stdin).splitlines()]

    def one(self, *words: object) -> Any:
        [line] = self.lines(*words)
        return line

    def write(self, path: str, text: str) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def add_one(self, reflex: str, runs: int) -> None:
        """Runs a batch of `reflex`, which must return n + 1, and checks every output."""
        results = self.lines("sandbox", "run", reflex, "--inputs", "-", stdin=numbered(runs))
        check([result["output"] for result in results], list(range(1, runs + 1)))

    def token(self, name: str, role: str) -> str:
        return str(self.one("token", "create", name, "--role", role)["token"])

    def sql(self, query: str) -> str:
        url = self.one("status")["database_url"]
        return subprocess.check_output(["psql", "-XAtc", query, url], text=True).strip()

    def workers_endpoint(self) -> str:
        return str(self.one("status")["broker"]).replace("/private/", "/workers/")

    def pid(self, role: str) -> int:
        return next(int(it["pid"]) for it in self.one("status")["processes"] if it["role"] == role)

    def set_working(self, is_working: bool) -> None:
        """Resumes or drains the fleet's own worker."""
        own = f":{self.pid('worker')}"
        [name] = [it["name"] for it in self.one("status")["workers"] if it["name"].endswith(own)]
        self.text("worker", *(("resume", name) if is_working else ("drain", name, "--wait")))


def numbered(runs: int) -> str:
    return "".join(f'{{"n": {n}}}\n' for n in range(runs))


@contextlib.contextmanager
def local_fleet(programs: Path, slots: int = SLOTS) -> Iterator[Fleet]:
    # /tmp is avoided because it may be in memory, which would make fsync free.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        fleet = Fleet(programs.resolve() / "reflex", Path(folder))
        print(f"Isolation: {fleet.one('up', '--slots', slots)['workers'][0]['isolation']}")
        try:
            fleet.write("trivial.py", TRIVIAL)
            yield fleet
        finally:
            fleet.text("down")
