"""The environment that a set-up leaves in its layer, for the commands that come after it.

The set-up job fills an Environment and saves it. The command job loads it, and launch.py applies
it. A job with no layer gets an empty one.
"""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reflex_cell.repository import TOP, history

ENV = Path("/sandbox/env")
TOOLS = ENV / "tools"  # The conda prefix.
# A program of ours that fails in a set-up may leave the cause here, for the set-up's report.
REASON = Path("/tmp/reflex-setup-reason")
_FILE = ENV / "environment.json"
_SAVED = ("path", "variables", "warnings", "python")


class SetupFailed(Exception):
    """The set-up cannot go on. Its text names the cause and the fix, for a person."""


def worker_path() -> list[str]:
    """Returns the folders of the worker's own programs."""
    toolchains = [f"{folder}/bin" for folder in os.environ["REFLEX_TOOLCHAINS"].split(":")[1:]]
    return [*toolchains, "/usr/local/bin", str(history.SHIM_FOLDER), "/usr/bin", "/usr/sbin"]


@dataclass
class Environment:
    # These folders come before the worker's own on the PATH.
    path: list[str] = field(default_factory=list)
    # The set-up and all later commands get these variables.
    variables: dict[str, str] = field(default_factory=dict)
    # Each job that uses the layer repeats these, since it does not show the set-up's log.
    warnings: list[str] = field(default_factory=list)
    # What ecosystems/python.py knows of its virtual environment, if there is one.
    python: dict[str, Any] | None = None

    # The fields below are not saved. Only the set-up gets these variables, which override
    # `variables`. They start as the network's.
    setup_variables: dict[str, str] = field(default_factory=dict)
    # The version of each tool and package that an earlier set-up of this recipe got, by its name.
    pins: dict[str, str] = field(default_factory=dict)
    # The recipe's tools, as match specs.
    tools: list[str] = field(default_factory=list)

    def for_setup(self) -> dict[str, str]:
        """Returns all the variables of a program that the set-up starts."""
        path = ":".join([*self.path, *worker_path()])
        ours = {"PATH": path, "CI": "true", "PWD": str(TOP)}
        return {**os.environ, **ours, **self.variables, **self.setup_variables}

    def run(self, *command: str | Path, captures: bool = False, shown: str = "") -> str:
        """Runs a step of the set-up at the top of the tree, and raises SetupFailed if it fails.

        Its output goes to the job's log. With `captures`, its standard output is returned instead.
        `shown` stands for the command in the message of a failure.
        """
        try:
            done = subprocess.run(
                command,
                cwd=TOP,
                env=self.for_setup(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if captures else None,
            )
        except OSError as error:
            raise SetupFailed(f"cannot start {command[0]}: {error.strerror}") from None
        if done.returncode and REASON.exists():
            raise SetupFailed(REASON.read_text(errors="replace"))
        if done.returncode:
            words = shown.replace("\n", "; ") or shlex.join(map(str, command))
            raise SetupFailed(f"`{words}` ended with status {done.returncode}")
        return done.stdout.decode(errors="replace") if captures else ""

    def save(self) -> None:
        _FILE.write_text(json.dumps({name: getattr(self, name) for name in _SAVED}))

    @classmethod
    def load(cls) -> "Environment":
        return cls(**json.loads(_FILE.read_bytes())) if _FILE.exists() else cls()
