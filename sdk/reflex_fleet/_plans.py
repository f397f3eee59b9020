"""The operations on runs, promotions and patches, as plans (see _http.py).

_clients.py makes methods of these functions, with the same docstrings.
"""

from __future__ import annotations

import base64
import email.parser
import email.policy
import functools
import hashlib
import json
import os
import re
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Concatenate, ParamSpec
from urllib.parse import quote

from . import _declared_files, _tree
from ._errors import FleetError
from ._http import Api, Blocking, Deadline, Plan, Request, encode
from ._results import Json, Patch, Promotion, Run, read_patch, read_promotion, read_run

P = ParamSpec("P")

_MESSAGE_BYTES_MAX = 16 * 1024  # The fleet takes no longer message for a commit.

#: A reflex is given as the path of its file, as its name, or as NAME@VERSION.
Reflex = str | os.PathLike[str]
#: A document is given as its content, or as a Path to read it from.
Document = str | bytes | os.PathLike[str]
#: The files that a source declares are given by their paths.
Files = Mapping[str, Document]
#: An environment is given as a mapping of variables, as the Path of its folder, or as the name of
#: one that this token has sent before.
Environment = Mapping[str, str] | os.PathLike[str] | str

# A batch is sent in parts of at most this many runs and bytes, which fit a broker's message.
_SUBMIT_RUNS_MAX = 1000
_SUBMIT_BYTES_MAX = 512 << 10
_RESULTS_MAX = 256
_CANCEL_MAX = 4096
_METHODS = ("GET", "POST", "DELETE")


def _document(given: Document | None) -> str | Json | None:
    if given is None or isinstance(given, str):
        return given
    content = given if isinstance(given, bytes) else Path(given).read_bytes()
    try:
        return content.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(content).decode()}


def _names(tests: Sequence[str]) -> list[str] | None:
    return [tests] if isinstance(tests, str) else list(tests) or None


def _program(reflex: Reflex, source: Document | None) -> Json:
    if not isinstance(reflex, str) or reflex.lower().endswith(".py"):
        path = Path(reflex)
        return {"name": path.stem, "source": _document(path if source is None else source)}
    name, _, version = reflex.partition("@")
    return {"name": name, "version": version or None, "source": _document(source)}


def _program_with_files(
    api: Api, reflex: Reflex, source: Document | None, files: Files | None, deadline: Deadline
) -> Plan[Json]:
    """Unless files are given, a source that is read from a path takes those that lie beside it."""
    program = _program(reflex, source)
    path = Path(reflex) if source is None else source
    if files is None and program["source"] and isinstance(path, os.PathLike):
        files = yield from _declared_files.gather(api, Path(path), program, _document, deadline)
    return {**program, "files": {k: _document(v) for k, v in files.items()}} if files else program


def _environment(given: Environment | None) -> Json:
    if given is None or isinstance(given, str):
        return {"env": given}
    if isinstance(given, Mapping):
        return {"env": "request", "env_files": {"variables.json": encode(dict(given)).decode()}}
    return {"env": Path(given).resolve().name, "env_files": folder_files(given)}


def folder_files(folder: str | os.PathLike[str]) -> Json:
    """Reads a folder's files, by their paths, except hidden files and Python's caches."""
    if not Path(folder).is_dir():
        raise NotADirectoryError(f"{folder} is not a folder")
    paths = {path.relative_to(folder): path for path in sorted(Path(folder).rglob("*"))}
    return {
        name.as_posix(): _document(path)
        for name, path in paths.items()
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }


def _split(inputs: Iterable[Any]) -> Iterator[list[Json]]:
    """Splits a batch into parts that each fit one request."""
    part: list[Json] = []
    size = 0
    for each in inputs:
        more = len(encode(each))
        if part and (len(part) == _SUBMIT_RUNS_MAX or size + more > _SUBMIT_BYTES_MAX):
            yield part
            part, size = [], 0
        part.append({"inputs": each})
        size += more
    if part:
        yield part


def _submission(
    program: Json,
    verified: bool,
    env: Environment | None,
    timeout_s: float | None,
    labels: Sequence[str] | None,
) -> Json:
    return {
        "programs": [{**program, **_environment(env)}],
        "verified": verified,
        "timeout_ms": None if timeout_s is None else max(round(timeout_s * 1000), 1),
        "labels": [labels] if isinstance(labels, str) else labels,
        "in_part": True,
    }


def _submit(
    api: Api, submission: Json, inputs: Iterable[Any], key: str | None, wait_s: float | None = None
) -> Plan[tuple[list[int], list[Run]]]:
    """Returns the ids of the runs, and those runs that ended within each request's `wait_s`."""
    if isinstance(inputs, (Mapping, str, bytes)):
        raise TypeError("give a list, with the inputs of each run; run() takes those of one")
    # Splitting it all first makes an input that is not JSON fail before anything is queued.
    parts = list(_split(inputs))
    # The key includes a hash of the call, so that it never stands for another call's runs.
    if key is not None:
        key = f"{key}:{hashlib.sha256(encode([submission, parts])).hexdigest()[:32]}"
    ids: list[int] = []
    runs: list[Run] = []
    try:
        for part in parts:
            while part:
                given = {**submission, "runs": part, "position": len(ids), "key": key}
                reply = yield from api._call("POST", "v1/runs", {**given, "wait": wait_s})
                if reply["unplaced"] and not ids:
                    labels = submission["labels"]
                    warnings.warn(f"no worker has the labels {labels}, so this waits for one")
                ids += reply["ids"]
                runs += map(read_run, reply.get("runs", ()))
                part = part[len(reply["ids"]) :]
    except FleetError as error:
        error.accepted = ids
        raise
    return ids, runs


def submit(
    api: Api,
    reflex: Reflex,
    inputs: Iterable[Any],
    *,
    source: Document | None = None,
    files: Files | None = None,
    verified: bool = False,
    env: Environment | None = None,
    timeout_s: float | None = None,
    labels: Sequence[str] | None = None,
    key: str | None = None,
) -> Plan[list[int]]:
    """Queues a run for each of `inputs`, and returns their ids.

    With `verified`, the verified version runs. With a `key`, the same call from any later process
    gives the same runs.
    """
    program = yield from _program_with_files(api, reflex, source, files, Deadline(0))
    submission = _submission(program, verified, env, timeout_s, labels)
    return (yield from _submit(api, submission, inputs, key))[0]


def results(api: Api, ids: Sequence[int], *, wait_s: float | None = None) -> Plan[list[Run]]:
    """Returns these runs in the same order, once all have ended or as they are after `wait_s`."""
    deadline = Deadline(wait_s)
    runs: list[Run] = []
    while rest := list(ids[len(runs) : len(runs) + _RESULTS_MAX]):
        reply = yield from api._call(
            "GET", "v1/results", {"ids": rest, "wait": deadline.next_wait_s()}
        )
        runs += map(read_run, reply["runs"])
    return runs


def result(api: Api, id: int, *, wait_s: float | None = None) -> Plan[Run]:
    """Returns a run once it has ended, or as it is after `wait_s`."""
    return read_run((yield from api._await(f"v1/runs/{id}", wait_s)))


def batch(
    api: Api,
    reflex: Reflex,
    inputs: Iterable[Any],
    *,
    source: Document | None = None,
    files: Files | None = None,
    verified: bool = False,
    env: Environment | None = None,
    timeout_s: float | None = None,
    labels: Sequence[str] | None = None,
    wait_s: float | None = None,
    key: str | None = None,
) -> Plan[list[Run]]:
    """Does as submit() does, and then waits as results() does."""
    deadline = Deadline(wait_s)
    program = yield from _program_with_files(api, reflex, source, files, deadline)
    submission = _submission(program, verified, env, timeout_s, labels)
    ids, _ = yield from _submit(api, submission, inputs, key)
    try:
        return (yield from results(api, ids, wait_s=deadline.left_s()))
    except FleetError as error:
        error.accepted = ids
        raise


def _run_once(
    api: Api,
    submission: Json,
    inputs: Any,
    key: str | None,
    deadline: Deadline,
    until_final: bool,
) -> Plan[Run]:
    # A wait would hold back the warning that no worker has the labels.
    first_wait_s = 0 if submission["labels"] else deadline.next_wait_s()
    ids, ended = yield from _submit(api, submission, [inputs], key, first_wait_s)
    if ended:
        return ended[0]
    try:
        if not until_final:
            now = yield from result(api, ids[0], wait_s=0)
            if now.outcome or now.state == "awaiting_approval":
                return now
        return (yield from result(api, ids[0], wait_s=deadline.left_s()))
    except FleetError as error:
        error.accepted = ids
        raise


def run(
    api: Api,
    reflex: Reflex,
    inputs: Any = None,
    *,
    source: Document | None = None,
    files: Files | None = None,
    verified: bool = False,
    env: Environment | None = None,
    timeout_s: float | None = None,
    labels: Sequence[str] | None = None,
    wait_s: float | None = None,
    key: str | None = None,
) -> Plan[Run]:
    """Runs a reflex in the sandbox. Returns the run once it has ended, or as it is after `wait_s`.

    A dict of `inputs` gives keyword arguments, and a list gives positional ones. call() runs the
    verified version.
    """
    deadline = Deadline(wait_s)
    program = yield from _program_with_files(api, reflex, source, files, deadline)
    submission = _submission(program, verified, env, timeout_s, labels)
    return (yield from _run_once(api, submission, inputs, key, deadline, until_final=True))


def _or_request(
    plan: Callable[Concatenate[Api, P], Plan[Run]]
) -> Callable[Concatenate[Api, P], Plan[Run]]:
    """Makes the plan do as request() does when it is given a method and a path. A run's inputs are
    never a string, so the two cannot be confused."""

    @functools.wraps(plan)
    def either(api: Api, /, *arguments: P.args, **options: P.kwargs) -> Plan[Any]:
        given: tuple[Any, ...] = arguments
        if len(given) == 2 and str(given[0]).upper() in _METHODS and isinstance(given[1], str):
            return request(api, *given, **options)
        return plan(api, *arguments, **options)

    return either


@_or_request
def call(
    api: Api,
    name: str,
    inputs: Any = None,
    *,
    timeout_s: float | None = None,
    labels: Sequence[str] | None = None,
    until_final: bool = False,
    wait_s: float | None = None,
    key: str | None = None,
) -> Plan[Run]:
    """Runs a reflex's verified version in production, as `reflex run` does.

    Returns the run once it has ended or needs a person, or as it is after `wait_s`. With
    `until_final`, this also waits for the person.
    """
    submission = _submission(_program(name, None), True, None, timeout_s, labels)
    return (yield from _run_once(api, submission, inputs, key, Deadline(wait_s), until_final))


def cancel(api: Api, ids: Sequence[int]) -> Plan[list[int]]:
    """Cancels runs, and returns the ids of those that had not yet ended."""
    cancelled: list[int] = []
    for start in range(0, len(ids), _CANCEL_MAX):
        given = {"ids": list(ids[start : start + _CANCEL_MAX])}
        cancelled += (yield from api._call("POST", "v1/runs/cancel", given))["cancelled"]
    return cancelled


def file(api: Api, id: int, path: str) -> Plan[bytes]:
    """Returns the content of one of a run's `files`."""
    return (yield from api._send(Request("GET", f"v1/runs/{id}/files/{quote(path)}"))).content


def promotion(api: Api, id: int, *, wait_s: float | None = None) -> Plan[Promotion]:
    """Returns a promotion once it has ended or needs a person, or as it is after `wait_s`."""
    return read_promotion((yield from api._await(f"v1/promotions/{id}", wait_s)))


def promote(
    api: Api,
    reflex: Reflex,
    *,
    source: Document | None = None,
    files: Files | None = None,
    tests: Document | None = None,
    summary: str | None = None,
    scrutiny: str | None = None,
    replay: int | None = None,
    env: Environment | None = None,
    wait_s: float | None = None,
    key: str | None = None,
) -> Plan[Promotion]:
    """Asks for a promotion, and waits as promotion() does.

    Without `tests`, the suite is the last one that was sent for this reflex. `scrutiny` can
    only raise the fleet's. With `replay`, an operator also has the version compared with the
    serving one on that many recent real inputs.
    """
    deadline = Deadline(wait_s)
    program = yield from _program_with_files(api, reflex, source, files, deadline)
    given: Json = {**program, "tests": _document(tests), "summary": summary}
    given.update(_environment(env), scrutiny=scrutiny, replay=replay)
    reply = yield from api._call("POST", "v1/promotions", given, key)
    return (yield from promotion(api, reply["id"], wait_s=deadline.left_s()))


def upload(api: Api, repo: str | os.PathLike[str], base: str | None = None) -> Plan[str]:
    """Sends a git revision (by default HEAD) or a plain folder. Returns a `tree`, to patch."""
    return (yield from _upload(api, Path(repo), base, None))


def _upload(api: Api, repo: Path, base: str | None, diff: Document | None) -> Plan[str]:
    patch_file = Path(diff) if isinstance(diff, os.PathLike) else None
    return upload_tar(api, lambda out: _tree.write(repo, base, out, patch_file))


def upload_tar(api: Api, write: Callable[[IO[bytes]], None]) -> Plan[str]:
    """Sends the tar stream that `write` makes, and returns its `tree`."""
    with tempfile.TemporaryFile() as tarball:
        yield Blocking(lambda: write(tarball))
        headers = {"Content-Type": "application/x-tar", "Content-Length": str(tarball.tell())}
        response = yield from api._send(Request("POST", "v1/trees", {}, headers, tarball))
    return str(response.json()["tree"])


def patch(
    api: Api, id: int, *, wait_s: float | None = None, until_final: bool = False
) -> Plan[Patch]:
    """Returns a patch once it has a verdict, or as it is after `wait_s`.

    With `until_final`, this also waits for a person's decision if the patch needs one.
    """
    return read_patch((yield from api._await(f"v1/patches/{id}", wait_s, until_final=until_final)))


def _mail_messages(diff: str | Json | None) -> str | None:
    """Returns the subject and the body of each mail in a patch that `git format-patch` wrote."""
    if isinstance(diff, dict):
        mail = base64.b64decode(diff["base64"])
    else:
        mail = (diff or "").encode(errors="replace")
    before, *mails = re.split(rb"(?m)^From \w+ Mon Sep 17 00:00:00 2001\n", mail)
    paragraphs = []
    for each in [] if before else mails:
        head, _, rest = each.partition(b"\n\n")
        headers = email.parser.BytesHeaderParser(policy=email.policy.default).parsebytes(head)
        body = re.split(rb"(?m)^(?:---$|-- $|diff --git )", rest, maxsplit=1)[0]
        paragraphs.append(re.sub(r"^\[[^]]*PATCH[^]]*\]", "", headers.get("Subject", "")).strip())
        paragraphs.append(body.decode(errors="replace").replace("\0", "").strip())
    whole = "\n\n".join(filter(None, paragraphs)).encode(errors="replace")
    return whole[:_MESSAGE_BYTES_MAX].decode(errors="ignore") or None


def submit_patch(
    api: Api,
    diff: Document,
    *,
    bot: str,
    project: str | None = None,
    land: bool = False,
    message: str | None = None,
    repo: str | os.PathLike[str] | None = None,
    base: str | None = None,
    tree: str | None = None,
    roi_before: float | None = None,
    roi_after: float | None = None,
    strategy: str | None = None,
    prompt: str | None = None,
    must_pass: Sequence[str] = (),
    task: str | None = None,
    scrutiny: str | None = None,
    wait_s: float | None = None,
    key: str | None = None,
) -> Plan[Patch]:
    """Has a patch judged: against `repo` at `base`, a `tree` from upload(), or with neither of
    those the tip of `project`'s branch.

    With `land`, the patch lands once it is accepted, as a commit with `message`. The wait then goes
    on until its `landing` has ended or needs a person.

    `must_pass` names tests of the patched tree, and `task` a set of hidden tests, that must pass.
    """
    if repo is not None and tree is not None or repo is None and tree is None and not project:
        raise TypeError("give either repo or tree; to patch a branch, give only its project")
    if base is not None and repo is None:
        raise TypeError("base is a revision of repo; give both, or neither")
    text = _document(diff)
    given = {
        "bot": bot,
        "project": project,
        "land": land or None,
        "message": _mail_messages(text) if message is None else message,
        "diff": text,
        "tree": tree if repo is None else (yield from _upload(api, Path(repo), base, diff)),
        "roi_before": roi_before,
        "roi_after": roi_after,
        "strategy": strategy,
        "prompt": prompt,
        "must_pass": _names(must_pass),
        "task": task,
        "scrutiny": scrutiny,
    }
    reply = yield from api._call("POST", "v1/patches", given, key)
    deadline = Deadline(wait_s)
    if land:
        yield from api._await(f"v1/landings/{reply['id']}", wait_s)
    return (yield from patch(api, reply["id"], wait_s=deadline.left_s()))


def request(api: Api, method: str, path: str, /, **fields: Any) -> Plan[Json]:
    """Calls any other route, with the same retries: request("GET", "/v1/reflexes", limit=10)."""
    try:
        return (yield from api._call(method.upper(), path, fields))
    except json.JSONDecodeError:
        raise FleetError(f"{path} does not answer in JSON", "invalid") from None
