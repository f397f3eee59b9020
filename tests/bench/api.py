"""A minimal HTTP client of the gateway, for the benchmarks.

It keeps one connection open and does little else, so that the times measured are the fleet's.
"""

import http.client
import json
from typing import Any
from urllib.parse import urlsplit

from fleet import Fleet, check


class Api:
    def __init__(self, fleet: Fleet, token: str) -> None:
        host = urlsplit(fleet.one("status")["http_url"]).netloc
        self._connection = http.client.HTTPConnection(host)
        self._headers = {"Authorization": f"Bearer {token}"}

    def send(self, method: str, path: str, **body: str) -> Any:
        self._connection.request(method, path, json.dumps(body) if body else None, self._headers)
        response = self._connection.getresponse()
        check(response.status // 100, 2)
        return json.load(response)
