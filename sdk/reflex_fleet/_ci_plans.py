"""The operations on CI runs, as plans (see _http.py).

A CI run sets up the files of a folder or of a project's branch, builds them and tests them. Each
public function here is a method of both clients.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from . import _tree
from ._errors import FleetError
from ._http import Api, Plan, Request
from ._plans import result, upload_tar
from ._results import CiRun, Json, read_ci_run


def _words(given: str | Sequence[str] | None) -> list[str] | None:
    """A string is a sequence too, but is meant as one word."""
    return None if given is None else [given] if isinstance(given, str) else list(given)


def _describe(
    api: Api,
    command: str | Sequence[str] | None,
    repo: str | os.PathLike[str] | None,
    tree: str | None,
    project: str | None = None,
) -> Plan[Json]:
    """Uploads `repo`, and returns the fields that a survey and a CI run share."""
    if repo is not None and tree is not None or repo is None and tree is None and not project:
        raise TypeError("give either repo or tree; to test a branch, give only its project")
    if repo is not None:
        folder = Path(repo)
        tree = yield from upload_tar(api, lambda out: _tree.write_working(folder, out))
    words = ["/bin/sh", "-c", command] if isinstance(command, str) else _words(command)
    return {"tree": tree, "command": words}


def ci_plan(
    api: Api,
    command: str | Sequence[str] | None = None,
    *,
    repo: str | os.PathLike[str] | None = None,
    tree: str | None = None,
    requirements: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    wait_s: float | None = None,
) -> Plan[str]:
    """Returns what ci() would do, as the text of a reflex.yaml. Nothing of the tree runs.

    Raises ValueError if the tree has no plan, as when its reflex.yaml has a mistake, and
    TimeoutError if there is no answer after `wait_s`.
    """
    given = yield from _describe(api, command, repo, tree)
    given |= {"requirements": _words(requirements), "labels": _words(labels)}
    id = (yield from api._call("POST", "v1/surveys", given))["id"]
    survey = yield from result(api, id, wait_s=wait_s)
    if not survey.outcome:
        raise TimeoutError(f"job {id}, which makes the plan, is still {survey.state}")
    if survey.error or "plan" not in survey.output:
        raise ValueError(survey.error.message if survey.error else survey.output["unusable"])
    return str(survey.output["plan"]["text"])


def submit_ci(
    api: Api,
    command: str | Sequence[str] | None = None,
    *,
    repo: str | os.PathLike[str] | None = None,
    tree: str | None = None,
    project: str | None = None,
    shards: int | None = None,
    env: Mapping[str, str] | None = None,
    requirements: Sequence[str] | None = None,
    timeout_s: float | None = None,
    memory_mb: int | None = None,
    labels: Sequence[str] | None = None,
    priority: str | None = None,
    group: str | None = None,
    untrusted: bool = False,
    key: str | None = None,
) -> Plan[int]:
    """Starts a CI run, and returns its id without waiting.

    The command runs on the files of `repo` as they are on disk, or on a `tree` from upload(). With
    neither, it runs on the tip of `project`'s branch. A string goes to /bin/sh, and a list is a
    program and its arguments. With no command, the repository's own is found.
    """
    variables = [f"{name}={value}" for name, value in (env or {}).items()]
    if any(api._token in variable for variable in variables):
        raise ValueError("env would put this client's token in a cell; leave it out")
    given = yield from _describe(api, command, repo, tree, project)
    given |= {
        "folder": None if repo is None else Path(repo).resolve().name,
        "project": project,
        "shards": shards,
        "variables": variables,
        "survey": True,
        "requirements": _words(requirements),
        "timeout_ms": None if timeout_s is None else max(round(timeout_s * 1000), 1),
        "memory_mb": memory_mb,
        "labels": _words(labels),
        "priority": priority,
        "group": group,
        "untrusted": untrusted,
    }
    reply = yield from api._call("POST", "v1/ci", given, key)
    if reply["unplaced"]:
        warnings.warn(f"no worker has the labels {labels}, so this waits for one")
    return int(reply["id"])


def ci_run(api: Api, id: int, *, wait_s: float | None = None) -> Plan[CiRun]:
    """Returns a CI run once it has ended, or as it is after `wait_s`."""
    return read_ci_run((yield from api._await(f"v1/ci/{id}", wait_s)))


def ci(
    api: Api,
    command: str | Sequence[str] | None = None,
    *,
    repo: str | os.PathLike[str] | None = None,
    tree: str | None = None,
    project: str | None = None,
    shards: int | None = None,
    env: Mapping[str, str] | None = None,
    requirements: Sequence[str] | None = None,
    timeout_s: float | None = None,
    memory_mb: int | None = None,
    labels: Sequence[str] | None = None,
    priority: str | None = None,
    group: str | None = None,
    untrusted: bool = False,
    wait_s: float | None = None,
    key: str | None = None,
) -> Plan[CiRun]:
    """Does as submit_ci() does, and then waits as ci_run() does."""
    options: Json = {"project": project, "shards": shards, "env": env, "labels": labels, "key": key}
    options |= {"requirements": requirements, "timeout_s": timeout_s, "memory_mb": memory_mb}
    options |= {"priority": priority, "group": group, "untrusted": untrusted}
    id = yield from submit_ci(api, command, repo=repo, tree=tree, **options)
    try:
        return (yield from ci_run(api, id, wait_s=wait_s))
    except FleetError as error:
        error.accepted = [id]
        raise


def ci_artifact(api: Api, id: int, path: str) -> Plan[bytes]:
    """Returns the content of one of a CI run's `artifacts`."""
    return (yield from api._send(Request("GET", f"v1/ci/{id}/artifacts/{quote(path)}"))).content


def ci_runs(
    api: Api, *, project: str | None = None, state: str | None = None, limit: int = 100
) -> Plan[list[CiRun]]:
    """Lists the latest `limit` CI runs, newest first, without their jobs and their tests."""
    rows = yield from api._list("v1/ci", "runs", limit, project=project, state=state)
    return [read_ci_run(each) for each in rows]


def cancel_ci(api: Api, id: int) -> Plan[bool]:
    """Cancels a CI run and its unfinished jobs. Returns False if the run had already ended."""
    return bool((yield from api._call("POST", f"v1/ci/{id}/cancel", {}))["changed"])
