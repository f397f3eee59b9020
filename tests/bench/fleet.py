"""A local fleet for a benchmark."""

import contextlib
import json
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

SLOTS = 2
# As quick as a new interpreter starts: isolated mode, and no `site`.
SANDBOX = """bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr
--symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp
/usr/bin/python3 -I -S -c""".split()

# Runs the command with these arguments and this input, and returns its lines of JSON.
Reflex = Callable[[list[str], str], list[Any]]


@contextlib.contextmanager
def local_fleet(program: Path, folder: Path) -> Iterator[Reflex]:
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("REFLEX_", "SANDBOX_"))}

    def reflex(arguments: list[str], stdin: str) -> list[Any]:
        done = subprocess.run(
            [program, *arguments, "--json"],
            cwd=folder,
            env=environment,
            input=stdin,
            text=True,
            capture_output=True,
        )
        if done.returncode and not done.stdout.startswith('{"kind":"patch"'):
            raise SystemExit(f"reflex {arguments[0]} failed: {done.stdout[-999:]}{done.stderr}")
        return [json.loads(line) for line in done.stdout.splitlines()]

    [status] = reflex(["up", "--slots", str(SLOTS)], "")
    print(f"Isolation: {status['workers'][0]['isolation']}")
    try:
        yield reflex
    finally:
        reflex(["down"], "")
