"""The operations on landings, as plans (see _http.py).

A landing puts an accepted patch on its project's branch, and is named by that patch's id. Each
public function here is a method of both clients.
"""

from __future__ import annotations

from collections.abc import Sequence

from ._errors import FleetError
from ._http import Api, Deadline, Plan
from ._results import Landing, Queue, read_queue


def landing(
    api: Api,
    id: int,
    *,
    revert: bool = False,
    until_final: bool = False,
    wait_s: float | None = None,
) -> Plan[Landing]:
    """Returns a patch's landing once it has ended or needs a person, or as it is after `wait_s`.

    With `revert`, it is the patch's revert. With `until_final`, this also waits for the person.
    """
    query = {"revert": revert, "until_final": until_final}
    return Landing._make((yield from api._await(f"v1/landings/{id}", wait_s, **query)))


def _await_all(api: Api, ids: list[int], revert: bool, wait_s: float | None) -> Plan[list[Landing]]:
    deadline = Deadline(wait_s)
    ended = []
    try:
        for id in ids:
            ended.append((yield from landing(api, id, revert=revert, wait_s=deadline.left_s())))
    except FleetError as error:
        error.accepted = ids
        raise
    return ended


def land(
    api: Api,
    ids: int | Sequence[int],
    *,
    project: str | None = None,
    wait_s: float | None = None,
    key: str | None = None,
) -> Plan[list[Landing]]:
    """Queues accepted patches in this order, all or none, and waits for each as landing() does.

    `project` is for patches that were sent to none. `wait_s` limits the whole wait.
    """
    given = {"ids": [ids] if isinstance(ids, int) else list(ids), "project": project}
    queued = (yield from api._call("POST", "v1/landings", given, key))["landings"]
    if wait_s == 0:
        return [Landing._make(each) for each in queued]
    return (yield from _await_all(api, [each["id"] for each in queued], False, wait_s))


def cancel_landing(api: Api, id: int, *, revert: bool = False) -> Plan[bool]:
    """Takes a patch, or its revert, out of the queue. Returns False if that had already ended."""
    reply = yield from api._call("DELETE", f"v1/landings/{id}", {"revert": revert})
    return bool(reply["changed"])


def revert(
    api: Api, id: int, *, reason: str, wait_s: float | None = None, key: str | None = None
) -> Plan[Landing]:
    """Undoes a landed patch with a new commit, and waits for that as landing() does."""
    yield from api._call("POST", f"v1/landings/{id}/revert", {"reason": reason}, key)
    return (yield from _await_all(api, [id], True, wait_s))[0]


def queue(api: Api, project: str) -> Plan[Queue]:
    """Returns a project's branch, and what waits to land on it."""
    reply = yield from api._call("GET", "v1/queues", {"project": project})
    return read_queue(reply["queues"][0])


def queues(api: Api) -> Plan[list[Queue]]:
    """Returns the queue of each project that has a URL, and that this token may send to."""
    return [read_queue(each) for each in (yield from api._call("GET", "v1/queues", {}))["queues"]]


def landings(
    api: Api, *, project: str | None = None, state: str | None = None, limit: int = 100
) -> Plan[list[Landing]]:
    """Lists the latest `limit` landings and reverts, newest first."""
    rows = yield from api._list("v1/landings", "landings", limit, project=project, state=state)
    return [Landing._make(each) for each in rows]
