"""The shim of `node --test`, and of a script that uses node:test. It adds node/test_reporter.js.

Node.js reads its reporters from its command line alone, and prints nothing of its own once one is
given. So the shim also names the reporter that Node.js would have chosen.
"""

from __future__ import annotations

import os
import re
import subprocess
from typing import Any

from reflex_runners.journal import session_around
from reflex_runners.program import STDOUT, has_option, take_option

_REPORTER = os.path.join(os.path.dirname(__file__), "node/test_reporter.js")
_NAME, _DESTINATION = "--test-reporter", "--test-reporter-destination"


def _version_of(real: str) -> tuple[int, ...]:
    said = subprocess.run([real, "--version"], capture_output=True).stdout
    return tuple(map(int, re.findall(rb"\d+", said)[:2]))


def main(real: str, arguments: list[str], orders: dict[str, Any]) -> None:
    """Changes `arguments`, with which Node.js then takes this process's place."""
    if session_around() is not None or (version := _version_of(real)) < (18, 17):
        return
    given = [*os.environ.get("NODE_OPTIONS", "").split(), *arguments]
    ours = [f"{_NAME}={_REPORTER}", f"{_DESTINATION}=stdout"]
    if not has_option(given, (_NAME,)):
        usual = "spec" if version >= (23,) or (version >= (20,) and os.isatty(STDOUT)) else "tap"
        ours = [f"{_NAME}={usual}", f"{_DESTINATION}=stdout", *ours]
    elif not take_option(given, (_DESTINATION,))[0]:
        ours.append(f"{_DESTINATION}=stdout")
    can_split = version >= (20, 5) or (18, 19) <= version < (19,)
    if orders["shards"] > 1 and can_split and "--test" in given:
        if not has_option(given, ("--test-shard",)):
            ours.append(f"--test-shard={orders['shard'] + 1}/{orders['shards']}")
    place = int(arguments[0].endswith("/tsx"))  # tsx hands its arguments to another Node.js.
    arguments[place:place] = ours
