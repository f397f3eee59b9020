"""An ordinary user's fleet asks systemd for a cgroup. A script stands in for systemd-run here, and
tests/vm/guest tries the real one."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import ECHO, install

NOBODY = 65534
STAND_IN = """#!/bin/sh
echo "$$ $XDG_RUNTIME_DIR $*" >>"$XDG_RUNTIME_DIR/calls"
[ -e "$XDG_RUNTIME_DIR/bus" ] || { echo "Failed to connect to bus" >&2; exit 1; }
while [ "$1" != -- ]; do shift; done
shift
exec "$@"
"""


@pytest.fixture
def home():
    """Ask for it before `new_fleet`, so that it goes last."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        install(folder / "installed")
        (folder / "systemd-run").write_text(STAND_IN)
        (folder / "systemd-run").chmod(0o755)
        if os.geteuid() == 0:
            shutil.chown(folder, NOBODY, NOBODY)
        yield folder


@pytest.mark.long
def test_the_worker_starts_in_a_delegated_scope_if_there_is_one(home, new_fleet):
    fleet = new_fleet(
        None,
        folder=home,
        program=home / "installed/bin/reflex",
        user=NOBODY if os.geteuid() == 0 else None,
        PATH=f"{home}:/usr/bin:/bin",
        XDG_RUNTIME_DIR=home,
    )

    def call_of_worker():
        calls = (home / "calls").read_text().splitlines() if (home / "calls").exists() else []
        return next((c.split() for c in calls if c.startswith(f"{fleet.pid('worker')} ")), None)

    fleet.command("up", "--slots", 1)
    assert fleet.output(ECHO, [1]) == 1 and not call_of_worker()

    (home / "bus").touch()
    fleet.kill("worker")
    assert fleet.output(ECHO, [2]) == 2
    call = call_of_worker()
    assert call and {"--user", "--scope", "--property=Delegate=yes"} <= set(call)
    assert any(word.startswith("--unit=reflex-fleet-worker-") for word in call)
    # The stand-in made no scope, so the worker must not take the cgroup that it is in for one.
    worker = Path(f"/proc/{fleet.pid('worker')}/cgroup")
    assert worker.read_text() == Path("/proc/self/cgroup").read_text()

    fleet.command("down")
    (home / "calls").unlink()
    fleet.command("up", "--slots", 1, env={"REFLEX_CGROUP": "off"})
    assert not (home / "calls").exists()
