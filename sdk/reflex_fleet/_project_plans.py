"""The operations on projects and their secrets, as plans (see _http.py).

A project names a repository, and holds what operators have granted to its tests. Each public
function here is a method of both clients, and needs the role `operator`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from ._http import Api, Plan
from ._results import Json, _Result


@dataclass(frozen=True)
class Project(_Result):
    name: str
    url: str | None
    branch: str | None
    hosts: list[str]
    tokens: list[str]
    bots: list[str]
    # These are the secrets' names.
    secrets: list[str]


@dataclass(frozen=True)
class Secret(_Result):
    name: str
    # A secret belongs to a project or to a reflex, and the other is None.
    project: str | None
    reflex: str | None
    set_by: str
    set_at: str
    # This is False if the broker lacks the key under which the secret was encrypted.
    readable: bool


def _path(name: str) -> str:
    return f"v1/projects/{quote(name, safe='')}"


def _settings(url: str | None, branch: str | None, **lists: Sequence[str] | None) -> Json:
    if any(isinstance(items, str) for items in lists.values()):
        raise TypeError("give hosts, tokens and bots as lists")
    given: Json = {key: list(items) for key, items in lists.items() if items is not None}
    return {"url": url, "branch": branch, **given}


def _all(api: Api, what: str, query: Json) -> Plan[list[Json]]:
    items: list[Json] = []
    while True:
        page = yield from api._call("GET", f"v1/{what}", query)
        items += page[what]
        if page["next"] is None:
            return items
        query = {**query, "after": page["next"]}


def add_project(
    api: Api,
    name: str,
    *,
    url: str | None = None,
    branch: str | None = None,
    hosts: Sequence[str] | None = None,
    tokens: Sequence[str] | None = None,
    bots: Sequence[str] | None = None,
    reason: str | None = None,
) -> Plan[Project]:
    """Adds a project, with the settings of set_project()."""
    settings = _settings(url, branch, hosts=hosts, tokens=tokens, bots=bots)
    given = {"name": name, **settings, "reason": reason}
    return Project._make((yield from api._call("POST", "v1/projects", given)))


def set_project(
    api: Api,
    name: str,
    *,
    url: str | None = None,
    branch: str | None = None,
    hosts: Sequence[str] | None = None,
    tokens: Sequence[str] | None = None,
    bots: Sequence[str] | None = None,
    reason: str | None = None,
) -> Plan[Project]:
    """Replaces the settings that are given. An empty string or list clears one.

    `hosts` are what the project's tests may reach, and `tokens` are the names of the bots that may
    use its hosts and secrets. `bots` may send it patches. Only an admin may give `url`.
    """
    given = {**_settings(url, branch, hosts=hosts, tokens=tokens, bots=bots), "reason": reason}
    return Project._make((yield from api._call("POST", _path(name), given)))


def project(api: Api, name: str) -> Plan[Project]:
    """Returns a project."""
    return Project._make((yield from api._call("GET", _path(name), {})))


def projects(api: Api) -> Plan[list[Project]]:
    """Lists the projects, by name."""
    return [Project._make(each) for each in (yield from _all(api, "projects", {}))]


def remove_project(api: Api, name: str, *, reason: str | None = None) -> Plan[None]:
    """Removes a project and its secrets. Its CI runs stay."""
    yield from api._call("DELETE", _path(name), {"reason": reason})


def set_secret(
    api: Api,
    name: str,
    value: str,
    *,
    project: str | None = None,
    reflex: str | None = None,
    reason: str | None = None,
) -> Plan[Secret]:
    """Gives a project or a reflex a secret, or replaces its value. Nothing returns the value."""
    given = {"name": name, "value": value, "project": project, "reflex": reflex, "reason": reason}
    return Secret._make((yield from api._call("POST", "v1/secrets", given)))


def secrets(
    api: Api, *, project: str | None = None, reflex: str | None = None
) -> Plan[list[Secret]]:
    """Lists the secrets of one project or reflex, or of all, without their values."""
    found = yield from _all(api, "secrets", {"project": project, "reflex": reflex})
    return [Secret._make(each) for each in found]


def remove_secret(
    api: Api,
    name: str,
    *,
    project: str | None = None,
    reflex: str | None = None,
    reason: str | None = None,
) -> Plan[None]:
    """Removes a secret. `project` or `reflex` is needed only if several secrets have that name."""
    given = {"project": project, "reflex": reflex, "reason": reason}
    yield from api._call("DELETE", f"v1/secrets/{quote(name, safe='')}", given)
