"""The shim of `ctest`. It adds --output-junit, and for a shard the numbers of its tests."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from typing import Any

from reflex_runners import ctest_output, shards
from reflex_runners.journal import Journal, session_around
from reflex_runners.program import STDOUT, Lines, Program, has_option, take_option, without_colour

_RUNS_NO_TESTS = (
    *("-N", "--show-only", "--print-labels", "--list-presets", "--version", "--help", "-h"),
    *("-S", "-SP", "--script", "--script-new-process", "--build-and-test", "--launch"),
)
_CHOOSES_BY_NUMBER = ("-I", "--tests-information", "-U", "--union", "--rerun-failed")
_FIXTURES = ("FIXTURES_SETUP", "FIXTURES_CLEANUP", "FIXTURES_REQUIRED")


def groups_of(tests: list[dict[str, Any]]) -> dict[str, str]:
    """Returns a key for each test, which is the same for tests that need one another."""
    leaders: dict[str, str] = {}

    def leader_of(name: str) -> str:
        while leaders.setdefault(name, name) != name:
            name = leaders[name]
        return name

    for test in tests:
        properties = {it["name"]: it["value"] for it in test.get("properties", ())}
        fixtures = [f"\0{name}" for key in _FIXTURES for name in properties.get(key, ())]
        for other in (*properties.get("DEPENDS", ()), *fixtures):
            leaders[leader_of(other)] = leader_of(test["name"])
    return {test["name"]: leader_of(test["name"]) for test in tests}


def _own_share(command: list[str], journal: Journal, orders: dict[str, Any]) -> list[str]:
    """Returns the options that choose this shard's tests."""
    if has_option(command, _CHOOSES_BY_NUMBER):
        return []
    # -I counts the tests that the other options choose, without the fixtures that those need.
    listed = subprocess.run([*command, "--show-only=json-v1", "-FA", ".*"], capture_output=True)
    try:
        tests = json.loads(listed.stdout[listed.stdout.index(b"{") :])["tests"]
    except (ValueError, KeyError):
        return []
    names, group_of = [test["name"] for test in tests], groups_of(tests).__getitem__
    share = shards.own_share(journal, orders, names, group_of, group_of)
    numbers = [number for number, name in enumerate(names, 1) if name in share]
    if names and not numbers:
        return ["-R", "^$", "--no-tests=ignore"]
    return ["-I", ",".join(map(str, [0, 0, 0, *numbers]))]


def main(real: str, arguments: list[str], orders: dict[str, Any]) -> int | None:
    if has_option(arguments, _RUNS_NO_TESTS) or session_around() is not None:
        return None
    journal = Journal.begin("ctest")
    if orders["to_the_end"]:
        arguments = [word for word in arguments if word != "--stop-on-failure"]
    if orders["shards"] > 1:
        arguments = [*arguments, *_own_share([real, *arguments], journal, orders)]
    report = f"{journal.path}.xml"
    theirs = take_option(arguments, ("--output-junit",))[0]

    def take(line: str) -> None:
        line = without_colour(line)
        if started := ctest_output.STARTED.fullmatch(line):
            journal.write(lane=started[1], running=started[1], pid=program.pid, child="")
        elif test := ctest_output.result_in(line):
            journal.write(unit=test["name"], tests=[test], replaces=True)
            journal.write(lane=test["name"], running=None)

    ours = [] if theirs else ["--output-junit", report]
    program = Program([real, *arguments, *ours], Lines(take, STDOUT), None)
    status = program.wait()
    if theirs:
        folder = ["", *take_option(arguments, ("--test-dir",))[0]][-1]
        written = os.path.join(folder, theirs[-1])
        if os.path.isfile(written) and os.path.getmtime(written) >= journal.started - 1:
            shutil.copyfile(written, report)
    if os.path.exists(report):
        journal.write(junit=report)
    journal.end(None if status >= 0 else "ctest was killed")
    journal.close()
    return status
