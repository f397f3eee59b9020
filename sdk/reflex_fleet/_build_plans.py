"""Builds, in which the model writes or revises a reflex, as plans (see _http.py)."""

from __future__ import annotations

from dataclasses import dataclass

from ._http import Api, Plan
from ._results import Json, _Result


@dataclass(frozen=True)
class Build(_Result):
    id: int
    reflex: str
    #: This is the version of the latest draft. It is auto-generated, and in the sandbox.
    version: str | None
    state: str
    detail: str | None
    source: str | None
    tests: str | None
    files: Json
    #: These are the version that was revised, and the run that was mended.
    revises: str | None
    run_id: int | None
    warning: str | None

    @property
    def built(self) -> bool:
        return self.state == "built"


def build_result(api: Api, id: int, *, wait_s: float | None = None) -> Plan[Build]:
    """Returns a build once it has ended, or as it is after `wait_s`."""
    return Build._make((yield from api._await(f"v1/builds/{id}", wait_s)))


def build(
    api: Api,
    goal: str,
    *,
    name: str | None = None,
    tries: int | None = None,
    wait_s: float | None = None,
    key: str | None = None,
) -> Plan[Build]:
    """Has the model write a reflex and its tests, and waits as build_result() does."""
    given = {"goal": goal, "name": name, "tries": tries}
    reply = yield from api._call("POST", "v1/builds", given, key)
    return (yield from build_result(api, reply["id"], wait_s=wait_s))


def revise(
    api: Api,
    reflex: str,
    goal: str | None = None,
    *,
    from_run: int | None = None,
    tries: int | None = None,
    wait_s: float | None = None,
    key: str | None = None,
) -> Plan[Build]:
    """Has the model change NAME or NAME@VERSION, and waits as build_result() does.

    The failed run `from_run` becomes a test. With no goal, the default is the latest failed run.
    """
    name, _, version = reflex.partition("@")
    given = {"name": name, "version": version or None, "goal": goal, "from_run": from_run}
    reply = yield from api._call("POST", "v1/revisions", {**given, "tries": tries}, key)
    return (yield from build_result(api, reply["id"], wait_s=wait_s))
