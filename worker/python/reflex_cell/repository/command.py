"""The command job: runs a command in a repository, patched or not, and reports on its tests."""

import json
import os
import re
import shutil
import tempfile
from typing import Any

from reflex_cell.repository import GIVEN, KEPT, PATCH, TOP, Unusable, remove
from reflex_cell.repository import launch, origins, patch, report_files, results, text_of, tree
from reflex_cell.repository.runners import supervisor

_BYTECODE = "bytecode"
_BYTECODE_BYTES_MAX = 48 << 20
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
    # Python goes by a file's time and size. A patched file is newer, but a link's target is not.
    relinked = any((TOP / path).is_symlink() for path in tree.written_since(before, tree.stamps()))
    if (GIVEN / _BYTECODE).exists() and not relinked:
        tree.tool("tar", "-xf", GIVEN / _BYTECODE, "--skip-old-files", folder=TOP)


def _keep_bytecode(written: list[str]) -> None:
    """Saves the base's bytecode for its patches' jobs, since compiling can outlast testing."""
    files = [it for it in written if re.search(r"(^|/)__pycache__/[^/]+\.pyc$", it)]
    files = list(filter(origins.is_bytecode_of_old_source, files))
    if files and sum(os.lstat(TOP / path).st_size for path in files) <= _BYTECODE_BYTES_MAX:
        KEPT.mkdir(exist_ok=True)
        names = b"\0".join(map(os.fsencode, files))
        options = ("--null", "--verbatim-files-from", "--no-unquote", "-T", "-")
        if tree.tool("tar", "-cf", KEPT / _BYTECODE, *options, folder=TOP, given=names)[0]:
            shutil.rmtree(KEPT)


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
) -> dict[str, Any]:
    """After the patch, the paths in `restore` are made the base's again and those in `drop` go.

    With `for_verdict` no failure stops a runner, and pytest and unittest run `only` these tests.
    `build` is shell text that runs first, and `artifacts` are the arguments of artifacts.keep().
    """
    try:
        tree.unpack()
        if for_verdict:
            tree.settle()
            _patch(restore or [], drop or [])
        else:
            tree.add_empty_folders()
    except Unusable as error:
        return {"unusable": text_of(str(error), 900)}
    orders = {"top": str(TOP), "to_the_end": for_verdict, "only": only}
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

    before = tree.stamps()
    finder = report_files.Finder(before)
    ran = supervisor.run(command, variables or {}, orders)
    written = tree.written_since(before, tree.stamps())
    remove(KEPT)
    if keeps_bytecode:
        _keep_bytecode(written)
    report = results.gather(ran, finder, written, is_only_pytest)
    if ran.was_stopped and not report["tests"]:
        supervisor.time_out()
    if for_verdict and len(report["tests"]) > _VERDICT_TESTS_MAX:
        return {"why_unfinished": f"a verdict takes at most {_VERDICT_TESTS_MAX} tests"}
    return report | _keep_artifacts(artifacts)


def run(**order: Any) -> dict[str, Any]:
    """Takes the arguments of _run(). As a suite's does, the report opens with `passed`."""
    report = _run(**order)
    reason = results.why_not_passed(report)
    return {"passed": not reason, "reason": reason, "unreadable": [], **report}
