"""Gives a reflex the secrets and the hosts that it declares, in the job process, before it starts.

runner.py imports this module only for such a reflex. The job's FRAME_GRANTS is a JSON object:

    secrets     the names that the reflex declares, separated by spaces
    values      their values by their names in a verified run, and otherwise null
    has_proxy   whether the worker has started a proxy for the reflex's hosts
"""

import os

import reflex_sandbox
from reflex_cell import proxy, rules
from reflex_cell.runner import scan_json

# This is PROXY_CERTIFICATE in worker/channel.h. A file in /sandbox would be kept with the result.
_CERTIFICATE = "/tmp/.proxy.pem"


def enter(frame: str) -> None:
    granted = scan_json(frame, 0)[0]
    reflex_sandbox._secrets.update(granted["values"] or dict.fromkeys(granted["secrets"].split()))
    if granted["has_proxy"]:
        _use_proxy()


def _use_proxy() -> None:
    with open(proxy.DESCRIPTION, encoding="utf-8") as file:
        described = scan_json(file.read(), 0)[0]
    os.unlink(proxy.DESCRIPTION)
    with open(_CERTIFICATE, "w", encoding="utf-8") as file:
        file.write(described["certificate"])
    os.environ.update(proxy.variables(described["port"], described["hosts"]))
    os.environ.update(dict.fromkeys(proxy.CERTIFICATE_VARIABLES, _CERTIFICATE))
    rules.has_proxy = True
