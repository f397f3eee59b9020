"""The operations on tasks, as plans (see _http.py).

A task is a set of tests that judge a patch, and that its bot never sees. Each public function here
is a method of both clients, and needs the role `operator`.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ._http import Api, Plan
from ._plans import Document, _document, _names, folder_files
from ._project_plans import _all
from ._results import Json, _Result


@dataclass(frozen=True)
class Task(_Result):
    name: str
    #: How many patches each bot may submit.
    attempts: int
    #: How many attempts all bots have used, and how many of those passed.
    patches: int
    passed: int
    added_by: str
    added_at: str


@dataclass(frozen=True)
class TaskResult(_Result):
    id: int
    bot: str
    task: str
    #: This and the rest are None until the hidden tests have run.
    passed: bool | None
    reason: str | None
    #: The tests that did not pass, each with its `name`, `test`, `outcome` and `detail`.
    unmet: list[Json] | None
    passed_on_base: bool | None
    job: int | None


def _tests(given: Document | Mapping[str, Document]) -> Json:
    if isinstance(given, Mapping):
        return {"files": {path: _document(content) for path, content in given.items()}}
    if isinstance(given, os.PathLike) and Path(given).is_dir():
        return {"files": folder_files(given)}
    return {"diff": _document(given)}


def add_task(
    api: Api,
    name: str,
    tests: Document | Mapping[str, Document],
    *,
    must_pass: Sequence[str] = (),
    attempts: int | None = None,
    reason: str | None = None,
) -> Plan[Task]:
    """Adds or replaces a task. `tests` is a patch, a folder's Path, or files by their paths."""
    given = {"name": name, **_tests(tests), "must_pass": _names(must_pass), "attempts": attempts}
    return Task._make((yield from api._call("POST", "v1/tasks", {**given, "reason": reason})))


def import_tasks(
    api: Api, lines: Document, *, attempts: int | None = None, reason: str | None = None
) -> Plan[int]:
    """Adds a task for each JSON line with SWE-bench's fields, or none. Returns how many."""
    given = {"text": _document(lines), "attempts": attempts, "reason": reason}
    return int((yield from api._call("POST", "v1/task-imports", given))["imported"])


def tasks(api: Api) -> Plan[list[Task]]:
    """Lists the tasks, by name."""
    return [Task._make(each) for each in (yield from _all(api, "tasks", {}))]


def remove_task(api: Api, name: str, *, reason: str | None = None) -> Plan[None]:
    """Removes a task. A patch that has been submitted is still judged by it."""
    yield from api._call("DELETE", f"v1/tasks/{quote(name, safe='')}", {"reason": reason})


def task_result(api: Api, id: int) -> Plan[TaskResult]:
    """Returns what the hidden tests showed of a patch. Keep it from the patch's bot."""
    return TaskResult._make((yield from api._call("GET", f"v1/patches/{id}/task", {})))
