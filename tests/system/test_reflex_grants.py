"""The secrets and the named hosts of reflexes: who gets them, and where a value must never be.

Every host here is a server that the test has started on loopback.
"""

import contextlib
import hashlib
import json
import os
import subprocess

import pytest
from harness import Fleet
from hosts import POSTGRES
from index_server import Server, make_certificate
from leaks import ENCODINGS, encodings_found
from mcp_peers import HttpPeer
from reflex_fleet import Client
from stand_in import Model
from web import Api

# It handles its secret, and the input `decoy`, in every careless way.
CARELESS = """
    import base64, json, os, sys, urllib.parse, warnings
    from reflex_sandbox import Reject, llm, secret
    secrets = ["KEY"]

    def forms(value):
        raw = value.encode()
        return [value, value.lower(), json.dumps(value), urllib.parse.quote(value, safe=""),
                raw.hex(), base64.b64encode(b"user:" + raw).decode(), repr(raw)]

    def run(decoy, ending):
        values = [secret("KEY"), decoy]
        said = " ".join(form for value in values for form in forms(value))
        print(said, os.environ)
        for letter in said:
            sys.stderr.write(letter)
        for number, value in enumerate(values):
            warnings.warn(value)
            open(f"name-{value.encode().hex()}", "w").close()
            with open(f"kept{number}.txt", "w") as file:
                file.write(" ".join(forms(value)))
        llm(said)
        if ending == "error":
            raise type(values[0], (Exception,), {})(said)
        if ending == "rejected":
            raise Reject(said)
        return {value: forms(value) * ending for value in values}
"""
DIGEST = """
    import hashlib
    from reflex_sandbox import secret
    classification = "trusted"
    secrets = ["KEY"]
    examples = [{"inputs": {}}]
    def run(name="KEY"): return hashlib.sha256(secret(name).encode()).hexdigest()
"""
CLIENTS = """
    import httpx, requests, socket, urllib.request
    ALLOW_EXTERNAL = %r
    def by_urllib(url, body): return urllib.request.urlopen(url, body).read().decode()
    def by_requests(url, body):
        reply = requests.request("POST" if body else "GET", url, data=body, auth=("a", "b"))
        reply.raise_for_status()
        return reply.text
    def by_httpx(url, body):
        reply = httpx.request("POST" if body else "GET", url, content=body)
        reply.raise_for_status()
        return reply.text
    def by_socket(url, body): socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))
    def run(urls, clients=("urllib", "requests", "httpx"), sizes=(0, 300_000)):
        return [globals()["by_" + client](url, b"x" * size or None)
                for url in urls for client in clients for size in sizes]
"""


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def set_secret(fleet, name, value, reflex, **options):
    """The value goes through a pipe, so that no file has it."""
    reading, writing = os.pipe()
    os.write(writing, value.encode())
    os.close(writing)
    with open(reading) as given:
        return fleet.command("secret", "set", name, "--reflex", reflex, stdin=given, **options)


@pytest.fixture(scope="module")
def granting(prepare, tmp_path_factory):
    """A fleet with a model, whose worker lists all of its servers but `unlisted` as private."""
    folder = tmp_path_factory.mktemp("certificates")
    trusted = make_certificate(folder / "trusted.pem", "localhost")
    with contextlib.ExitStack() as stack:
        fleet = Fleet(prepare("granting"), THREAT_INTENSITY=0)
        fleet.model = stack.enter_context(contextlib.closing(Model()))
        fleet.plain, fleet.undeclared, fleet.unlisted = (
            stack.enter_context(Server()) for _ in range(3)
        )
        fleet.secure, fleet.untrusted = (
            stack.enter_context(Server(certificate=it))
            for it in (trusted, make_certificate(folder / "other.pem", "localhost"))
        )
        listed = (fleet.plain, fleet.secure, fleet.untrusted, fleet.undeclared)
        (folder / "netrc").write_text("machine localhost login worker password of-the-worker\n")
        settings = {
            **fleet.model.settings,
            "REFLEX_PRIVATE_HOSTS": ",".join(it.host for it in listed),
            "SSL_CERT_FILE": str(trusted),
            "NETRC": str(folder / "netrc"),
        }
        stack.callback(fleet.close)
        fleet.command("up", "--slots", 2, env=settings)
        yield fleet


def call(fleet, name, inputs, *options, **keywords):
    return fleet.one("run", name, "--input", json.dumps(inputs), *options, **keywords)


def grants_of(fleet, run):
    return fleet.value("SELECT grants FROM report.runs WHERE id = %s", run["id"])


def test_a_secret_is_nowhere_that_a_decoy_is(granting, tmp_path):
    fleet = granting
    key, decoy = (os.urandom(9).hex() + it + os.urandom(9).hex() for it in ('/Zé"+', "&Yü\\ "))
    name = fleet.verified(CARELESS)
    printed = set_secret(fleet, "KEY", key + "\n", name).stdout
    fleet.model.say("Words.")
    # The long output is stored in chunks.
    endings = (1, 100, "error", "rejected")
    runs = [call(fleet, name, {"decoy": decoy, "ending": it}) for it in endings]
    assert [run["outcome"] for run in runs] == ["ok", "ok", "error", "rejected"]
    assert runs[0]["output"]["***"][0] == runs[2]["error"]["type"] == "***"
    ids = [run["id"] for run in runs]

    fleet.command("result", ids[0], "--files", tmp_path / "files")
    fleet.command("sync")
    for command in (
        *(("result", *ids), ("logs", ids[2]), ("secret", "list"), ("status",), ("report",)),
        *((each, name) for each in ("show", "metrics", "history")),
    ):
        for form in ((), ("--json",)):
            done = fleet.command(*command, *form, status=None)
            printed += done.stdout + done.stderr

    with contextlib.closing(Api.of(fleet)) as api:
        assert api.get("/v1/secrets", reflex=name)["secrets"][0]["name"] == "KEY"
        routes = [path for path, methods in api.document["paths"].items() if "get" in methods]
        paths = {
            path.replace("{id}", str(id)).replace("{name}", name).replace("{path}", "kept0.txt")
            for path in routes
            for id in ids
            if not path.endswith(("/events", "/watch"))
        }
        replies = b"".join(api.http.get(path).content for path in {*paths, "/metrics"})
        with HttpPeer(api.url, api.token) as agent:
            called = [agent.call(f"reflex_{name}", decoy=decoy, ending=it) for it in (1, "error")]

    views = fleet.sql("SELECT viewname FROM pg_views WHERE schemaname = 'report'")
    rows = [fleet.sql(f"SELECT it::text FROM report.{view} AS it") for [view] in views]
    data = fleet.folder / ".reflex"
    copies = [it for it in fleet.folder.glob("reflex*/**/*.json") if it.is_file()]
    files = list((tmp_path / "files").iterdir())
    places = {
        "the dump": subprocess.check_output([f"{POSTGRES}/pg_dump", fleet.database_url()]),
        "the write-ahead log": b"".join(
            it.read_bytes().rstrip(b"\0") for it in data.glob("postgres/pg_wal/0*")
        ),
        "the views": "".join(row for each in rows for [row] in each).encode(),
        "the command's replies": (printed + json.dumps(runs, ensure_ascii=False)).encode(),
        "the gateway's replies": replies,
        "the tool's results": json.dumps(called, ensure_ascii=False).encode(),
        "the kept files": b"".join(it.name.encode() + it.read_bytes() for it in files),
        "the workspace": b"".join(it.read_bytes() for it in copies),
        "the prompts": "".join(it["prompt"] for it in fleet.model.asked).encode(),
    }
    logs = b"".join(it.read_bytes() for it in (*data.glob("*.log"), data / "state.json"))
    for place, kept in {**places, "the daemons' logs": logs}.items():
        assert (place, encodings_found(key, kept)) == (place, set())
    # The search finds what was not masked. The daemons log nothing of a run, not even the decoy.
    for place, kept in places.items():
        found = encodings_found(decoy, kept)
        assert found >= {"plain", "URL", "hexadecimal", "base64"}, place
    assert encodings_found(decoy, places["the dump"]) == ENCODINGS
    assert "plain" in encodings_found("worker_joined", logs)


def test_only_a_verified_run_gets_the_value(granting):
    fleet = granting
    name = fleet.candidate(DIGEST, "def test_it(): assert run()")
    assert "first run" in set_secret(fleet, "KEY", "too early", name, status=2).stderr
    made_up = fleet.run_named(name)
    assert made_up["output"] == digest("mock-KEY") and "variables.json" in made_up["warnings"][0]

    waiting = fleet.promote(name, status=3)
    assert "it asks for the secret KEY" in waiting["approval"]["detail"]
    assert waiting["terms"]["grants"] == ["secret:KEY"]
    fleet.command("approve", waiting["id"])
    refused = call(fleet, name, {})
    assert (refused["outcome"], refused["trust"]["delta"]) == ("refused", 0)
    assert f"reflex secret set KEY --reflex {name}" in refused["error"]["message"]
    assert fleet.one("show", name)["missing_secrets"] == ["KEY"]

    for value in ("the first value", "the real value"):
        set_secret(fleet, "KEY", value, name)
    set_secret(fleet, "OTHER", "not declared", name)
    # A large batch is admitted in another way than a single run.
    batch = fleet.lines("run", name, "--inputs", fleet.write_inputs([{}] * 70), status=0)
    assert {run["output"] for run in batch} == {digest("the real value")}
    undeclared = call(fleet, name, {"name": "OTHER"})
    assert (undeclared["error"]["type"], undeclared["trust"]["delta"]) == ("SecretError", 0)
    granted = "SELECT secrets, missing_secrets FROM report.grants WHERE reflex = %s"
    assert fleet.sql(granted, name) == [(["KEY"], [])]

    fleet.write_file("environments/mock/variables.json", '{"KEY": "a mock"}')
    assert fleet.run_named(name, None, "--env", "mock")["output"] == digest("a mock")
    # The same code gets nothing under another name.
    assert call(fleet, fleet.verified(DIGEST), {})["error"]["type"] == "NotGranted"

    fleet.candidate(DIGEST, "def test_it(): assert run()", name=name)
    assert fleet.promote(name, status=0)["approval"]["verdict"] == "skipped"
    trials = """SELECT DISTINCT convert_from(output, 'UTF8') FROM fleet.job_detail
                WHERE reflex = %s AND kind = 'trial' AND outcome = 'ok'"""
    assert fleet.sql(trials, name) == [(json.dumps(digest("mock-KEY")),)]
    fleet.candidate(DIGEST + f"    ALLOW_EXTERNAL = [{fleet.plain.host!r}]", name=name)
    told = fleet.promote(name, status=3)["approval"]["detail"]
    assert f"it newly asks for the host {fleet.plain.host}; its code will read KEY" in told


def test_a_bot_cannot_put_its_code_under_a_secret(granting):
    fleet, as_bot = granting, granting.add_token("author", "bot")
    name = fleet.candidate(DIGEST)
    fleet.command("approve", fleet.promote(name, env=as_bot, status=3)["id"], "--class", "trusted")
    set_secret(fleet, "KEY", "the real value", name)
    assert "operator" in set_secret(fleet, "KEY", "the bot's", name, env=as_bot, status=2).stderr

    fleet.candidate(DIGEST.replace("hexdigest()", "hexdigest(), 2"), name=name)
    assert fleet.one("sandbox", "run", name, env=as_bot)["output"] == [digest("mock-KEY"), 2]
    # The bot's version waits, whoever asks for its promotion.
    for who in (as_bot, {}):
        waiting = fleet.promote(name, env=who, status=3)
        assert "its code will read KEY" in waiting["approval"]["detail"]
    assert call(fleet, name, {}, env=as_bot)["output"] == digest("the real value")


def test_a_queued_run_gets_only_what_is_still_granted(granting):
    fleet = granting
    name = fleet.verified(DIGEST, given="restricted")

    def run_after(*change):
        set_secret(fleet, "KEY", "the real value", name)
        run = fleet.one("run", name)["id"]
        # The run is held back once it is approved, as it would be in a busy fleet.
        fleet.sql("UPDATE fleet.queue SET needs = '{label:held}' WHERE job_id = %s", run)
        fleet.command("approve", run)
        fleet.command(*change)
        fleet.sql("UPDATE fleet.queue SET needs = NULL WHERE job_id = %s", run)
        fleet.run("pass")  # This wakes the worker.
        [run] = fleet.results([run])
        assert (run["outcome"], run["trust"]["delta"]) == ("refused", 0)
        return run["error"]["message"]

    assert "was removed" in run_after("secret", "remove", "KEY", "--reflex", name)
    assert "quarantined" in run_after("quarantine", name)


def test_who_manages_a_reflexs_secrets(granting):
    fleet, as_operator = granting, granting.add_token("keeper", "operator")
    name, admins = fleet.verified(DIGEST), fleet.verified(DIGEST, given="admin-only")
    refused = set_secret(fleet, "OWN", "long enough", admins, env=as_operator, status=2)
    assert "admin" in refused.stderr
    set_secret(fleet, "OWN", "long enough", admins)
    assert "admin" in fleet.command("secret", "remove", "OWN", env=as_operator, status=2).stderr
    both = ("secret", "set", "OWN", "--reflex", name, "--project", "shop")
    assert "either" in fleet.command(*both, status=2).stderr

    with Client(fleet.one("status")["http_url"], as_operator["REFLEX_TOKEN"]) as client:
        made = client.set_secret("OWN", "from Python", reflex=name, reason="a test")
        assert (made.reflex, made.project, made.readable) == (name, None, True)
        assert client.secrets(reflex=name) == [made]
        assert "--reflex" in fleet.command("secret", "remove", "OWN", status=2).stderr
        client.remove_secret("OWN", reflex=name)
    audit = """SELECT action, detail FROM report.audit
               WHERE reflex = %s AND actor = 'keeper' ORDER BY id"""
    assert fleet.sql(audit, name) == [
        ("secret_set", f"OWN, of the reflex {name}: a test"),
        ("secret_remove", f"OWN, of the reflex {name}"),
    ]


def test_declarations_that_are_mistaken(granting):
    fleet = granting
    refused = {
        'ALLOW_EXTERNAL = ["https://ana:hunter22@a.test/"]': "a URL cannot be",
        'ALLOW_EXTERNAL = ["*"]': "'*' cannot be",
        'ALLOW_EXTERNAL = ["*.test"]': "cannot be",
        'ALLOW_EXTERNAL = ["a.test b.test"]': "cannot be",
        'ALLOW_EXTERNAL = ["a.test:65536"]': "cannot be",
        'secrets = ["hunter22-is-a-value"]': "never their values",
    }
    names = [fleet.write(line) for line in refused]
    clean = fleet.write('ALLOW_EXTERNAL = ("B.test.", "*.a.test:8443", "b.test")')
    ignored = fleet.write('ALLOW_EXTERNAL = "a.test"')
    runs = {it["reflex"]: it for it in fleet.lines("sandbox", "run", *names, clean, ignored)}
    for name, words in zip(names, refused.values()):
        message = runs[name]["error"]["message"]
        assert words in message and "hunter22" not in message
    assert "ALLOW_EXTERNAL is ignored" in runs[ignored]["warnings"][0]
    assert fleet.one("show", clean)["hosts"] == ["*.a.test:8443", "b.test"]
    assert fleet.one("show", clean, env=fleet.add_token("reader", "bot"))["hosts"] == []


def test_the_usual_clients_reach_the_named_hosts_and_no_other(granting):
    fleet = granting
    declared = (fleet.plain, fleet.secure, fleet.untrusted, fleet.unlisted)
    name = fleet.verified(CLIENTS % [it.host for it in declared])
    run = call(fleet, name, {"urls": [f"{it.url}/digest" for it in (fleet.plain, fleet.secure)]})
    digests = [hashlib.sha256(b"x" * size).hexdigest() for size in (0, 300_000)]
    assert (run["output"], run["warnings"]) == (digests * 6, []), run["error"]
    assert (grants_of(fleet, run), run["files"]) == (["hosts"], [])
    # The reflex's own header arrives, and the worker's credentials for that host do not.
    assert fleet.secure.header("/digest") == {None, "Basic YTpi"}

    def fetch(url, client="urllib"):
        return call(fleet, name, {"urls": [url], "clients": [client], "sizes": [0]})

    for url in (fleet.undeclared.url, f"{fleet.plain.url}/redirect?to={fleet.undeclared.url}"):
        run = fetch(url)
        assert run["outcome"] == "error" and "file's ALLOW_EXTERNAL" in run["warnings"][0]
    assert fetch(fleet.undeclared.url, "socket")["error"]["type"] == "ConnectionRefusedError"
    assert "not trusted" in fetch(fleet.untrusted.url)["warnings"][0]
    run = fetch(fleet.unlisted.url)
    assert (run["outcome"], run["trust"]["delta"]) == ("refused", 0)
    assert "REFLEX_PRIVATE_HOSTS" in run["error"]["message"]
    assert fleet.undeclared.connections == fleet.unlisted.connections == 0
    assert fleet.untrusted.requests == []


def test_the_sandbox_has_the_hosts_only_once_a_person_allows_them(granting):
    fleet, server = granting, granting.secure
    server.pages["/word"] = b"hello"
    source = f"""
        from urllib.request import urlopen
        ALLOW_EXTERNAL = [{server.host!r}]
        examples = [{{"inputs": {{}}, "output": "hello"}}]
        def run(): return urlopen("{server.url}/word").read().decode()
    """
    name, before = fleet.candidate(source), server.connections
    run = fleet.run_named(name)
    assert (run["outcome"], run["trust"]["delta"]) == ("refused", 0)
    assert f"reflex allow {name}" in run["error"]["message"]
    untried = fleet.promote(name, status=3)
    assert untried["edge_cases"]["verdict"] == "waiting" and server.connections == before
    assert untried["security"]["verdict"] == "passed"

    fleet.command("allow", name)
    tried = fleet.promote(name, status=3)
    assert tried["edge_cases"]["verdict"] == "passed"
    assert tried["terms"]["grants"] == [f"host:{server.host}"]
    assert grants_of(fleet, fleet.run_named(name)) == ["hosts"]
