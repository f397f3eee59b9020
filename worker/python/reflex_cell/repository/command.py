"""The command job: runs a command in a repository, patched or not, and reports on its tests."""

import json
import os
import re
import tempfile
from collections.abc import Callable
from typing import Any

from reflex_cell.repository import GIVEN, KEPT, PATCH, TOP, Unusable, remove
from reflex_cell.repository import bytecode, coverage_files, launch, patch, reach, report_files
from reflex_cell.repository import results, text_of, tree
from reflex_cell.repository.runners import supervisor

_NUMBER = re.compile(r"(?:roi\s*[:=]?\s*)?([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)", re.IGNORECASE)
_TAIL_BYTES = 4096
_ROI_MAX = 1e100
# The scheduler holds the names in all of a patch's reports at once.
_VERDICT_TESTS_MAX = 100_000


def _durations() -> dict[str, float]:
    """Returns each test's time, from the reports of an earlier run's shards."""
    reports = [json.loads(path.read_bytes()) for path in sorted(GIVEN.glob("earlier/*"))]
    tests = [test for report in reports for test in report.get("tests", [])]
    return {test["name"]: test["wall_ms"] for test in tests if "wall_ms" in test}


def _patch(restore: list[str], drop: list[str]) -> None:
    before, originals = tree.stamps(), tree.set_aside(restore)
    if PATCH.exists():
        patch.apply(PATCH.read_bytes())
    for path in drop + restore:
        remove(TOP / path)
    for path, original in originals.items():
        (TOP / path).parent.mkdir(parents=True, exist_ok=True)
        original.rename(TOP / path)
    if drop:
        tree.settle(with_times=False)
    bytecode.bring_back(tree.written_since(before, tree.stamps()))


def _keep_artifacts(order: dict[str, Any] | None) -> dict[str, Any]:
    """Returns what the report says of them."""
    if not order:
        return {}
    from reflex_cell.repository import artifacts

    return {"artifacts": artifacts.keep(**order)}


def _measure(command: list[str]) -> dict[str, Any]:
    """Runs a command that measures ROI, which is the last line that the command prints."""
    with tempfile.TemporaryFile() as output:
        status = launch.run(command, {}, output)
        output.seek(max(output.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        printed = output.read().decode(errors="replace").strip()
    print(printed)
    last = printed.rpartition("\n")[2].strip()
    number = _NUMBER.fullmatch(last)
    if status:
        return {"why_unfinished": f"it ended with status {status}"}
    if not number or abs(float(number[1])) > _ROI_MAX:
        return {"why_unfinished": f"its last line is not a number: {text_of(last, 200)!r}"}
    return {"roi": float(number[1])}


def _run(
    command: list[str],
    variables: dict[str, str] | None = None,
    for_verdict: bool = False,
    prints_roi: bool = False,
    restore: list[str] | None = None,
    drop: list[str] | None = None,
    keeps_bytecode: bool = False,
    only: list[str] | None = None,
    shard: int = 0,
    shards: int = 1,
    build: str | None = None,
    artifacts: dict[str, Any] | None = None,
    watch: list[str] | None = None,
    reports_reach: bool = False,
    overlay: Callable[[], list[str]] | None = None,
) -> dict[str, Any]:
    """After the patch, the paths in `restore` are made the base's again and those in `drop` go.

    With `for_verdict` no failure stops a runner, and pytest and unittest run `only` these tests.
    `build` is shell text that runs first, and `artifacts` are the arguments of artifacts.keep().
    The job keeps which tests enter the functions of the files in `watch`, or with `reports_reach`
    reports it. `overlay` adds files to the patched tree, and returns the only ones to run.
    """
    try:
        tree.unpack()
        base = reach.read(watch or [])
        if for_verdict:
            tree.settle()
            _patch(restore or [], drop or [])
        else:
            tree.add_empty_folders()
        files = overlay() if overlay else []
    except Unusable as error:
        return {"unusable": text_of(str(error), 900)}
    orders = {"top": str(TOP), "to_the_end": for_verdict, "only": only, "files": files}
    orders |= {"shard": shard, "shards": shards, "durations": _durations()}
    orders["is_only_pytest"] = is_only_pytest = launch.is_pytest(command)
    remove(GIVEN)
    if build and (status := launch.run(["sh", "-ec", build], variables or {})):
        remove(KEPT)
        if prints_roi:
            return {"why_unfinished": f"the build ended with status {status}"}
        return results.of_failed_build(status) | _keep_artifacts(artifacts)
    if prints_roi:
        return _measure(command)

    watched = reach.watch(watch, base) if watch else None
    before = tree.stamps()
    finder = report_files.Finder(before)
    ran = supervisor.run(command, variables or {}, orders)
    written = tree.written_since(before, tree.stamps())
    remove(KEPT)
    if keeps_bytecode:
        bytecode.keep(written)
    if for_verdict:
        coverage_files.keep(written)
    report = results.gather(ran, finder, written, is_only_pytest)
    if ran.was_stopped and not report["tests"]:
        supervisor.time_out()
    if for_verdict and len(report["tests"]) > _VERDICT_TESTS_MAX:
        return {"why_unfinished": f"a verdict takes at most {_VERDICT_TESTS_MAX} tests"}
    if watched is not None and (found := reach.gather(watched, report)):
        if reports_reach:
            report["reached"] = reach.keys_by_test(found, watched.sources)
        else:
            reach.keep(found)
    return report | _keep_artifacts(artifacts)


def run(**order: Any) -> dict[str, Any]:
    """Takes the arguments of _run(). As a suite's does, the report opens with `passed`."""
    report = _run(**order)
    reason = results.why_not_passed(report)
    return {"passed": not reason, "reason": reason, "unreadable": [], **report}
