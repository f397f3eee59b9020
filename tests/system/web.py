"""A client of the gateway that checks every answer against the OpenAPI document."""

import contextlib
import json
import re
import socket
import uuid

import httpx
import jsonschema
from harness import DEADLINE_S, TAGS


BOXES = "/v1/agents/sandboxes"


def closed(schema):
    """The same, but a field that it does not declare is an error."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    shut = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return {**(shut if "properties" in schema else {}), **{k: closed(v) for k, v in schema.items()}}


class Api:
    def __init__(self, url, token, **options):
        self.url, self.token, self.succeeded = url, token, set()
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            timeout=DEADLINE_S,
            trust_env=False,
            **options,
        )
        self.document = closed(self.http.get("/v1/openapi.json").json())

    @classmethod
    def of(cls, fleet, role="admin", name=None, **options):
        token = fleet.add_token(name or f"web_{uuid.uuid4().hex[:8]}", role)["REFLEX_TOKEN"]
        return cls(fleet.one("status")["http_url"], token, **options)

    def close(self):
        self.http.close()

    def _operation(self, request):
        for path in sorted(self.document["paths"], key=lambda path: path.count("{")):
            pattern = re.sub("{.*?}", "[^/]+", path.replace("{path}", ".+"))
            if re.fullmatch(pattern, request.url.raw_path.decode().partition("?")[0]):
                return self.document["paths"][path].get(request.method.lower())

    def _check(self, response):
        components = self.document["components"]
        is_vendors = response.request.url.path.startswith("/v1/agents/")
        described = components["responses"]["AgentsError" if is_vendors else "Error"]
        if response.is_success:
            operation = self._operation(response.request)
            self.succeeded.add(operation["operationId"])
            described = operation["responses"][str(response.status_code)]
        kind = response.headers["Content-Type"]
        schema = {**described["content"][kind]["schema"], "components": components}
        if kind == "application/json":
            jsonschema.Draft202012Validator(schema).validate(response.json())

    def send(self, method, path, status, **options):
        response = self.http.request(method, path, **options)
        assert response.status_code == status, response.text[:2000]
        self._check(response)
        return response

    def get(self, path, status=200, /, **query):
        return self.send("GET", path, status, params=query or None).json()

    def post(self, path, status=200, /, **body):
        return self.send("POST", path, status, json=body).json()

    def delete(self, path, status=200, /):
        return self.send("DELETE", path, status).json()

    def box(self, **given):
        """Returns its path."""
        made = self.post(BOXES, 201, provider="gravix", region="eu-west-1", **given)
        return f"{BOXES}/{made['sandbox_id']}"

    def code(self, box, code, status=200, **given):
        return self.post(f"{box}/code/run", status, code=code, **given)

    def shell(self, box, command, status=200, **given):
        return self.post(f"{box}/commands/run", status, command=command, **given)

    def submit(self, source, name=None, **more):
        name = name or f"r_{uuid.uuid4().hex[:12]}"
        return self.post("/reflex/sandbox", 202, name=name, source=TAGS + source, **more)["id"]

    def result(self, run):
        return self.get(f"/reflex/sandbox/{run}/result", wait=DEADLINE_S - 1)

    @contextlib.contextmanager
    def events(self, run, **headers):
        """Gives an iterator of (name, id, data)."""
        with self.http.stream("GET", f"/v1/runs/{run}/events", headers=headers) as response:
            assert response.headers["Content-Type"] == "text/event-stream"
            yield read_events(response.iter_lines())

    def begin(self, method, path, *headers):
        """A connection on which a request's head has been sent."""
        url = httpx.URL(self.url)
        connection = socket.create_connection((url.host, url.port), DEADLINE_S)
        lines = [f"{method} {path} HTTP/1.1", "Host: x", f"Authorization: Bearer {self.token}"]
        connection.sendall("\r\n".join([*lines, *headers, "", ""]).encode())
        return connection


def read_events(lines):
    event = {}
    for line in lines:
        if line := line.rstrip("\n"):
            event.update([line.partition(": ")[::2]])
        elif "event" in event:
            yield event.pop("event"), event.pop("id", None), json.loads(event.pop("data"))


def status_of(connection):
    return int(connection.recv(12, socket.MSG_WAITALL).split()[1])
