"""Reads the hosts and the secrets that a reflex declares. No refusal quotes a secret's name or a
URL, since either may be a credential that was written in the wrong place."""

import re

from reflex_cell.reading.syntax import Declarations

_ITEMS_MAX = 32
_LABEL = r"[a-z0-9_-]{1,63}"
# A wildcard is followed by at least two labels, and cannot match an address.
_HOST = re.compile(
    rf"(?P<name>{_LABEL}(\.{_LABEL})*|\*(\.{_LABEL})+\.[a-z][a-z0-9-]*[a-z])(:(?P<port>[1-9]\d*))?",
    re.ASCII,
)
_HOST_SIZE_MAX = 253
_PORT_MAX = 65535
_SECRET = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


def _texts(declared: Declarations, name: str) -> list[str]:
    values = declared.get(name, list) or declared.get(name, tuple) or declared.get(name, set) or ()
    if not all(isinstance(value, str) for value in values):
        return []
    if len(values) > _ITEMS_MAX:
        raise declared.refuse(f"{name} may have at most {_ITEMS_MAX} items")
    return sorted(set(values))


def hosts(declared: Declarations) -> list[str]:
    found = {it.strip().lower().removesuffix(".") for it in _texts(declared, "ALLOW_EXTERNAL")}
    for host in sorted(found):
        match = len(host) <= _HOST_SIZE_MAX and _HOST.fullmatch(host)
        if not match or int(match["port"] or 1) > _PORT_MAX:
            what = "a URL" if re.search("[/@]", host) else repr(host[:80])
            raise declared.refuse(
                f'{what} cannot be in ALLOW_EXTERNAL; write each host like "api.example.com",'
                ' "api.example.com:8443" or "*.example.com"'
            )
    return sorted(found)


def wants_whole_network(declared: Declarations) -> bool:
    return bool(declared.get("ALLOW_EXTERNAL", bool)) and not hosts(declared)


def secrets(declared: Declarations) -> list[str]:
    names = _texts(declared, "secrets")
    if not all(map(_SECRET.fullmatch, names)):
        raise declared.refuse(
            'secrets lists the names of secrets, such as "API_KEY", and never their values; write'
            " it so, or rename the variable"
        )
    return names


def notes(declared: Declarations) -> list[str]:
    """Warns of an ALLOW_EXTERNAL that asks for nothing, though its author will think it does."""
    if hosts(declared) or declared.get("ALLOW_EXTERNAL", bool) is not None or not declared.line:
        return []
    if declared.get("ALLOW_EXTERNAL", list) == []:
        return []
    return [
        f"line {declared.line}: ALLOW_EXTERNAL is ignored; write it out as a list of hosts, such as"
        ' ["api.example.com"], or as True'
    ]
