"""A scratch clone of a repository, and the patches that a benchmark takes from it."""

import json
import math
import random
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import careless
import observer
from fleet import ENVIRONMENT, Fleet

_NOT_CODE = re.compile(r"(^|/)(tests?|docs?|test_[^/]*|[^/]*_test\.\w+|(conftest|setup)\.py)(/|$)")
_CODE = re.compile(r"\.(py|js|ts|go|rs|c|cc|cpp|h|java)$")
_TRIES_MAX = 8


@dataclass
class Patch:
    kind: str  # A real commit's is "commit".
    label: str
    base: str
    diff: str


def _is_code(path: str) -> bool:
    return bool(_CODE.search(path)) and not _NOT_CODE.search(path)


class Library:
    def __init__(self, fleet: Fleet, origin: Path, config: Path | None) -> None:
        self.name, self.folder = origin.resolve().name, fleet.folder / origin.resolve().name
        self._fleet, self._config = fleet, config
        subprocess.run(["git", "clone", "-q", origin, self.folder], check=True)
        self._tip = self.git("rev-parse", "HEAD").strip()

    def git(self, *words: str) -> str:
        person = ("-c", "user.name=A", "-c", "user.email=a@example.org")
        # One time for all commits gives a base one id, so that its results are cached.
        times = {f"GIT_{it}_DATE": "2000-01-01T00:00:00Z" for it in ("AUTHOR", "COMMITTER")}
        command = ["git", *person, *words]
        printed = subprocess.check_output(command, cwd=self.folder, env=ENVIRONMENT | times)
        return printed.decode(errors="surrogateescape")

    def check_out(self, revision: str) -> None:
        self.git("checkout", "-qf", "--detach", revision)
        if self._config:
            shutil.copy(self._config, self.folder / "reflex.yaml")
            self.git("add", "-f", "reflex.yaml")
            self.git("commit", "-qm", "Configure the fleet")

    def commits(self, count: int) -> list[Patch]:
        """Returns the latest commits that change code, other than merges. None is passed over."""
        patches: list[Patch] = []
        for line in self.git("log", "--no-merges", "--min-parents=1", "--format=%h %s").split("\n"):
            if len(patches) == count or not line:
                break
            commit = line.split()[0]
            if any(map(_is_code, self.git("diff", "--name-only", f"{commit}^!").splitlines())):
                diff = self.git("diff", "--binary", f"{commit}^!")
                patches.append(Patch("commit", line[:60], f"{commit}^", diff))
        return patches

    def _pytest(self, *words: object) -> bool:
        done = self._fleet.attempt("ci", "--repo", self.folder, *words)
        return done.returncode == 0

    def _observe(self) -> tuple[list[careless.Source], list[str]]:
        """Returns the files of code, and the tests that fail as it is."""
        shutil.copy(observer.__file__, self.folder / "reflex_observer.py")
        config, kept = self.folder / "reflex.yaml", self._fleet.folder / f"{self.name}.observed"
        lines = config.read_text().splitlines() if config.exists() else []
        config.write_text("\n".join([*lines, f"artifacts: [{observer.REPORT}]"]))
        self._pytest("--artifacts", kept, "--", "python", "-m", "pytest", "-p", "reflex_observer")
        self.git("clean", "-qf")
        self.git("checkout", "-q", ".")
        seen = json.loads((kept / observer.REPORT).read_text())
        sources = []
        for path in filter(_is_code, self.git("ls-files", "*.py").splitlines()):
            places = (it.rpartition(":") for it in seen["calls"])
            calls = {int(n): seen["calls"][f"{it}:{n}"] for it, _, n in places if it == path}
            text = (self.folder / path).read_text()
            sources.append(careless.Source(path, text, set(seen["lines"].get(path, [])), calls))
        return sources, seen["failed"]

    def planted(self, count: int) -> Iterator[Patch]:
        """Yields up to `count` careless patches of each kind, at random, that pass the suite."""
        self.check_out(self._tip)
        started = time.monotonic()
        sources, failed = self._observe()
        # An edit may make a test hang. The observed run is several times slower than a plain one.
        command = ["--timeout", math.ceil(time.monotonic() - started), "--", "pytest", "-xq"]
        command += [f"--deselect={it}" for it in failed]
        for kind in careless.KINDS:
            # Scripts that no test imports would be too easy, but only they can hide a syntax error.
            files = [it for it in sources if it.ran or kind is careless.syntax_error]
            edits = [(it, *edit) for it in files for edit in kind(it)]
            random.Random(f"{self.name} {kind.__name__}").shuffle(edits)
            found = 0
            for source, line, text in edits[: _TRIES_MAX * count]:
                (self.folder / source.path).write_text(text)
                diff = self.git("diff")
                passes = self._pytest(*command)
                self.git("checkout", "-q", ".")
                if passes:
                    yield Patch(kind.__name__, f"{source.path}:{line}", self._tip, diff)
                    if (found := found + 1) == count:
                        break
