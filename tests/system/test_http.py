"""The API's routes and rules."""

import base64
import contextlib
import hashlib
import json
import subprocess
import textwrap
import uuid

import pytest
from harness import HANG, MIB, TAGS, tcp_address, wait_for
from landings import feature
from repositories import BUG, CALCULATOR, HARMLESS, NAME_OF_ADD
from stand_in import Model, draft
from web import BOXES, Api

# Its own, since what a bot has sent is marked for the whole fleet.
ECHO = "def run(given=None): return given"
GOOD = {"name": "good", "source": TAGS + ECHO}


@pytest.fixture(scope="module")
def api(fleet):
    with contextlib.closing(Api.of(fleet)) as made:
        yield made


@pytest.fixture(scope="module")
def bot(fleet):
    with contextlib.closing(Api.of(fleet, "bot")) as made:
        yield made


def test_a_run_is_the_same_as_the_command_shows(fleet, api):
    source = "def run(a):\n print('é<b>')\n open('f x', 'wb').write(b'\\xff')\n return [a, 2**70]"
    run = api.result(api.submit(source, inputs={"a": "x" * MIB}))
    assert run["output"] == ["x" * MIB, 2**70] and run["stdout"] == "é<b>\n"
    assert run == fleet.one("result", run["id"])
    assert api.send("GET", f"/v1/runs/{run['id']}/files/f%20x", 200).content == b"\xff"
    api.get(f"/v1/runs/{run['id']}/files/other", 404)


def test_an_unfinished_run_is_202(api):
    run = api.submit(textwrap.dedent(HANG))
    for wait in ({}, {"wait": 0.05}):
        assert api.get(f"/reflex/sandbox/{run}/result", 202, **wait)["outcome"] is None
    api.get(f"/v1/runs/{run}/files/early", 409)
    assert api.post("/v1/runs/cancel", ids=[run]) == {"cancelled": [run]}
    assert api.result(run)["outcome"] == "cancelled"


def test_a_run_takes_one_request(fleet, api):
    name = fleet.verified(ECHO)
    given = {"name": name, "source": TAGS + "def run(a): return -a", "inputs": [1], "wait": 50}
    tried = api.post("/reflex/sandbox", **given, tests="def test_it(): pass")
    assert api.result(tried.pop("tests_id"))["passed"] and tried == api.result(tried["id"])
    path, key = f"/v1/reflexes/{name}/run", {"Idempotency-Key": name}
    called = api.send("POST", path, 200, json={"inputs": [1], "wait": 50}, headers=key).json()
    assert [(it["output"], it["verified"]) for it in (tried, called)] == [(-1, False), (1, True)]
    again = api.send("POST", path, 202, json={"inputs": [1]}, headers=key).json()
    assert again == {"id": called["id"]}

    runs = [{"inputs": [n]} for n in range(300)]
    batch = api.post("/v1/runs", programs=[{"name": name}], runs=runs, verified=True, wait=50)
    assert [(run["output"], run["id"]) for run in batch["runs"]] == list(enumerate(batch["ids"]))

    nowhere = {"labels": ["nowhere"], "wait": 0.05}
    late = api.post(path, 202, inputs=[1], **nowhere)
    late_batch = api.post("/v1/runs", 202, programs=[{"name": name}], runs=[{}], **nowhere)
    assert (late["state"], late["outcome"], late_batch["runs"]) == ("queued", None, [])
    api.post("/v1/runs/cancel", ids=[late["id"], *late_batch["ids"]])


def test_tests_and_environments(api):
    source = "import os\ndef run(): return os.environ.get('WHERE')"
    tests = "from with_tests import run\ndef test_it(): assert run() == 'here'"
    given = {"name": "with_tests", "source": TAGS + source, "tests": tests}
    both = api.post("/reflex/sandbox", 202, **given, inputs={}, env={"WHERE": "here"})
    assert api.result(both["id"])["output"] == "here"
    assert api.result(both["tests_id"])["output"]["passed"]
    assert not api.result(api.post("/reflex/sandbox", 202, **given)["id"])["output"]["passed"]

    assert "env_files" in api.post("/reflex/sandbox", 400, **GOOD, env="web")["error"]["message"]
    api.submit(source, env="web", env_files={"variables.json": '{"WHERE": "there"}'})
    assert api.result(api.submit(source, env="web"))["output"] == "there"


def test_a_body_and_a_source_as_users_save_them(api):
    body = b'\xef\xbb\xbf\r\n{\r\n"name": "saved",\r\n"source": {"base64": "%s"}\r\n}\r\n'
    source = b"# coding: latin-1\r\n" + TAGS.encode() + b"def run(): return '\xe9'\r\n"
    run = api.send("POST", "/reflex/sandbox", 202, content=body % base64.b64encode(source)).json()
    assert api.result(run["id"])["output"] == "é"
    assert api.get("/v1/reflexes/saved")["source_sha256"] == hashlib.sha256(source).hexdigest()


@pytest.mark.parametrize(
    "method, path, body, status, words",
    [
        ("POST", "/reflex/sandbox", b"{", 400, "not JSON"),
        ("POST", "/reflex/sandbox", b"[]", 400, "object"),
        ("POST", "/reflex/sandbox", b"[" * 100_000, 400, "not JSON"),
        ("POST", "/reflex/sandbox", {"name": "a"}, 400, "source"),
        ("POST", "/reflex/sandbox", {**GOOD, "input": 1}, 400, "did you mean 'inputs'"),
        ("POST", "/reflex/sandbox", {**GOOD, "name": "../a"}, 400, "name"),
        ("POST", "/reflex/sandbox", {**GOOD, "timeout_ms": "1"}, 400, "timeout_ms"),
        ("POST", "/reflex/sandbox", {**GOOD, "tests": {"../x": ""}}, 400, "inside"),
        ("POST", "/reflex/sandbox", {**GOOD, "source": "#" * 2 * MIB}, 413, "REFLEX_SOURCE_MB"),
        ("POST", "/reflex/sandbox", {**GOOD, "inputs": ["x" * 9 * MIB]}, 413, "REFLEX_INPUTS_MB"),
        ("POST", "/reflex/sandbox", {**GOOD, "source": 1}, 400, "must be a string"),
        ("POST", "/reflex/sandbox", {**GOOD, "source": {"base64": "!"}}, 400, "not base64"),
        ("POST", "/reflex/sandbox", {**GOOD, "tests": []}, 400, "texts by their paths"),
        ("POST", "/reflex/sandbox", {**GOOD, "env": 1}, 400, "env must be a name"),
        ("POST", "/reflex/sandbox", b'{"name": "a", "name": "b"}', 400, "given twice"),
        ("POST", "/v1/runs/cancel", {"ids": 1}, 400, "must be an array"),
        ("POST", "/v1/runs/cancel", {"ids": [1, "2"]}, 400, "ids: item 1"),
        ("POST", "/v1/runs/cancel", {"ids": [1] * 100_000}, 413, "at most"),
        ("GET", "/v1/runs/1/events?after=x", None, 400, "an event's id"),
        ("POST", "/v1/trees", b"\x1f\x8b" + bytes(600), 400, "not compressed"),
        ("GET", "/reflex/sandbox/x/result", None, 400, "id"),
        ("GET", "/reflex/sandbox/999999999/result", None, 404, "no run"),
        ("GET", "/v1/runs/999999999/events", None, 404, "no run"),
        ("GET", "/v1/runs/1?wait=-1", None, 400, "seconds"),
        ("GET", "/v1/runs?limit=501", None, 400, "limit"),
        ("GET", "/v1/runs?after=1&after=2", None, 400, "twice"),
        ("GET", "/v1/reflexes/%ff%00", None, 400, "name"),
        ("GET", "/v1/reflexs", None, 404, "did you mean /v1/reflexes"),
        ("GET", "/dashboard/..%2f..%2fetc%2fpasswd", None, 404, "no such file"),
        ("PUT", "/v1/runs", None, 405, "POST, GET"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_requests(api, method, path, body, status, words):
    given = {"json" if isinstance(body, dict) else "content": body}
    assert words in api.send(method, path, status, **given).json()["error"]["message"]


@pytest.mark.parametrize("name, value", [("Idempotency-Key", "k" * 999), ("Content-Encoding", "x")])
def test_bad_headers(api, name, value):
    refusal = api.send("POST", "/reflex/sandbox", 400, json=GOOD, headers={name: value})
    assert name in refusal.json()["error"]["message"]


def test_every_route_but_one_needs_a_token(fleet, api):
    revoked = fleet.add_token("web_revoked", "admin")["REFLEX_TOKEN"]
    fleet.command("token", "revoke", "web_revoked")
    for header in ("", "Bearer", "Basic YTpi", "Bearer rfx_0", f"Bearer {revoked}"):
        for path, methods in api.document["paths"].items():
            for method in methods:
                status = 200 if path == "/healthz" else 401
                filled = path.replace("{id}", "1").replace("{sandbox_id}", str(uuid.uuid4()))
                api.send(method, filled, status, headers={"Authorization": header})
    assert revoked not in fleet.log()


def test_roles_and_ownership_hold(api, bot):
    name = f"r_{uuid.uuid4().hex}"
    run = api.submit(ECHO, name)
    bot.get(f"/v1/runs/{run}", 404)
    bot.get(f"/v1/runs/{run}/events", 404)
    bot.get(f"/v1/runs/{run}/submission", 404)
    assert bot.result(bot.submit(ECHO, name))["outcome"] == "refused"
    bot.post(f"/v1/reflexes/{name}/quarantine", 403)
    bot.get("/v1/approvals", 403)
    assert run not in [each["id"] for each in bot.get("/v1/runs")["runs"]]


def test_a_bot_neither_reads_a_persons_environment_nor_chooses_their_tests(api, bot):
    given = {"name": "guarded", "source": TAGS + ECHO}
    api.submit(ECHO, "guarded", tests="import guarded\ndef test_it(): assert 0", env={"A": "b"})
    bot.post("/reflex/sandbox", 400, **GOOD, env="request")
    bot.result(bot.post("/reflex/sandbox", 202, **given, tests="def test_it(): pass")["id"])
    promotion = api.post("/v1/promotions", 202, name="guarded")["id"]
    [tests, *_] = api.get(f"/v1/promotions/{promotion}", wait=50)["stages"]
    assert "1 of 1" in tests["detail"] and tests["verdict"] == "failed"


def test_a_diff_of_very_long_files_replaces_the_whole(api):
    for mark in "ab":
        api.result(api.submit("#\n" * 20_000 + f"# {mark}\n", "long"))
    assert "@@ -1,20002 +1,20002 @@" in api.get("/v1/reflexes/long/diff?from=0.1.0")["diff"]


def test_an_idempotency_key(api, bot):
    key = {"Idempotency-Key": uuid.uuid4().hex}
    given = {**GOOD, "name": "keyed", "inputs": ["k" * 10_000]}
    first = api.send("POST", "/reflex/sandbox", 202, json=given, headers=key).json()
    reordered = dict(reversed(given.items()))
    assert api.send("POST", "/reflex/sandbox", 202, json=reordered, headers=key).json() == first
    api.send("POST", "/reflex/sandbox", 409, json={**given, "inputs": [2]}, headers=key)
    bot.send("POST", "/reflex/sandbox", 202, json={**GOOD, "name": "keyed_too"}, headers=key)
    assert len(api.get("/v1/runs", name="keyed")["runs"]) == 1


def test_paging(api):
    programs = [{**GOOD, "name": "paged"}]
    ids = api.post("/v1/runs", 202, programs=programs, runs=[{}] * 6)["ids"]
    pages = [api.get("/v1/runs", name="paged", limit=3)]
    while pages[-1]["next"]:
        pages.append(api.get("/v1/runs", name="paged", limit=3, after=pages[-1]["next"]))
    assert [[run["id"] for run in page["runs"]] for page in pages] == [ids[:2:-1], ids[2::-1]]


def test_logs_come_as_they_are_printed_and_can_be_resumed(api):
    source = "import sys, time\nprint('a\\n\\nevent: end')\nsys.stderr.write('b')\ntime.sleep(600)"
    run = api.submit(source)
    with api.events(run) as events:
        texts = {"stdout": "", "stderr": ""}
        while texts != {"stdout": "a\n\nevent: end\n", "stderr": "b"}:
            stream, last, data = next(events)
            texts[stream] += data["text"]
        api.post("/v1/runs/cancel", ids=[run])
        assert list(events) == [("end", last, {"outcome": "cancelled"})]
    with api.events(run, **{"Last-Event-ID": last}) as events:
        assert [name for name, _, _ in events] == ["end"]


def test_a_ticket_gives_one_session_which_ends_with_its_token(fleet, api):
    def as_(secret):
        return {"headers": {"Authorization": f"Bearer {secret}"}}

    person = fleet.add_token("signs_in", "operator")
    ticket = fleet.one("dashboard", env=person)["url"].partition("#ticket=")[2]
    api.send("GET", "/v1/runs", 401, **as_(ticket))
    session = api.send("POST", "/v1/session", 200, **as_(ticket)).json()["token"]
    api.send("POST", "/v1/session", 401, **as_(ticket))
    api.send("POST", "/v1/session", 403, **as_(session))
    who = api.send("GET", "/v1/session", 200, **as_(session)).json()
    assert who == {"name": "signs_in", "role": "operator"}
    fleet.command("token", "revoke", "signs_in")
    fleet.add_token("signs_in", "operator")
    api.send("GET", "/v1/session", 401, **as_(session))

    old = api.post("/v1/session")["token"]
    api.send("POST", "/v1/tokens", 403, json={"name": "lasting", "role": "admin"}, **as_(old))
    secret = hashlib.sha256(old[:68].encode()).digest()
    fleet.sql("UPDATE fleet.session SET expires_at = now() WHERE secret_hash = %s", secret)
    api.send("GET", "/v1/session", 401, **as_(old))


def test_metrics_pass_promtool_and_count_runs(api):
    def scrape():
        text = api.send("GET", "/metrics", 200).text
        return text, dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")

    _, before = scrape()
    api.result(api.submit("raise SystemExit(3)"))
    text, after = scrape()
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    errors = 'reflex_jobs_total{kind="run",outcome="error"}'
    assert int(after[errors]) == int(before[errors]) + 1
    assert after['reflex_worker_slots{state="ready"}'] == "2"
    assert sum(step["failed"] for step in api.get("/v1/fleet/activity")["steps"]) > 0


def upload(api, repository):
    return api.send("POST", "/v1/trees", 200, content=repository.git("archive", "HEAD")).json()


def test_a_ci_run_merges_its_shards_after_a_survey(bot, new_repo):
    given = {**upload(bot, new_repo({**CALCULATOR, **BUG})), "command": ["pytest", "-q"]}
    started = bot.post("/v1/ci", 202, **given, shards=2, survey=True)
    assert started["ids"] == []
    run = bot.get(f"/v1/ci/{started['id']}", wait=50)
    assert (run["state"], run["status"], run["passed"], run["failed"]) == ("failed", 1, 1, 1)
    assert [test["name"] for test in run["tests"] if test["outcome"] == "failed"] == [NAME_OF_ADD]
    assert len(run["jobs"]) == 2 and run["command"] == given["command"]


def test_ci_runs_are_listed_and_cancelled_by_their_owner(api, bot, new_repo):
    project, repository = uuid.uuid4().hex, new_repo()
    given = {"project": project, "command": ["sleep", "600"], "survey": True}
    ours = api.post("/v1/ci", 202, **upload(api, repository), **given)["id"]
    bots = bot.post("/v1/ci", 202, **upload(bot, repository), **given)["id"]
    assert api.get(f"/v1/ci/{ours}", 202, wait=0.05)["state"] == "running"
    [job] = wait_for(lambda: api.http.get(f"/v1/ci/{ours}?wait=50&until_started").json()["jobs"])

    def listed(client, **query):
        return [run["id"] for run in client.get("/v1/ci", project=project, **query)["runs"]]

    assert (listed(api), listed(bot)) == ([bots, ours], [bots])
    assert listed(api, after=api.get("/v1/ci", project=project, limit=1)["next"]) == [ours]
    bot.get(f"/v1/ci/{ours}", 404)
    bot.post(f"/v1/ci/{ours}/cancel", 404)
    assert api.post(f"/v1/ci/{ours}/cancel")["changed"]
    assert (listed(api, state="cancelled"), listed(api, state="running")) == ([ours], [bots])
    assert bot.post(f"/v1/ci/{bots}/cancel")["changed"]
    assert api.get(f"/v1/ci/{ours}")["status"] is None
    assert api.result(job)["outcome"] == "cancelled"


def test_only_an_admin_with_a_reason_overrules_a_rejection(fleet, api, new_repo):
    patch = new_repo(reruns=0).submit(BUG, "rejected")["id"]
    approve = f"/v1/approvals/{patch}/approve"
    with contextlib.closing(Api.of(fleet, "operator")) as operator:
        operator.post(approve, 403, force=True, reason="the test is wrong")
    api.post(approve, 400, force=True)
    api.post(approve, force=True, reason="the test is wrong")
    judged = api.get(f"/v1/patches/{patch}", wait=50)
    [failed] = [check for check in judged["checks"] if check["verdict"] == "failed"]
    assert (judged["verdict"], judged["forced"], failed["name"]) == ("accepted", True, "tests")
    assert "the test is wrong" in failed["detail"]


def call_routes_of_reflexes(api, tuner):
    run = api.result(api.submit(ECHO, "echo", inputs=[1]))["id"]
    for path in ("", "/submission", "/logs"):
        api.get(f"/v1/runs/{run}{path}")
    api.send("GET", f"/v1/runs/{run}/events", 200)
    assert api.get("/v1/results", ids=f"{run},{run}")["runs"][1]["output"] == 1
    api.post("/v1/runs/cancel", ids=[run])
    filed = api.result(api.submit("open('f', 'w')"))["id"]
    api.send("GET", f"/v1/runs/{filed}/files/f", 200)
    api.post(f"/v1/regressions/{run}")
    assert api.get("/v1/regressions")["pins"][0]["output"] == 1
    api.delete(f"/v1/regressions/{run}")
    for source in (ECHO, ECHO + " # again"):
        forced = {"force": True, "reason": "r", "tests": ""}
        asked = api.post("/v1/promotions", 202, name="echo", source=TAGS + source, **forced)
        assert api.get(f"/v1/promotions/{asked['id']}", wait=50)["state"] == "promoted"
    assert api.get(f"/v1/promotions/{asked['id']}/tests")["files"] == {
        "tests/reflex/echo_tests.py": ""
    }
    assert "+" + ECHO + " # again" in api.get("/v1/reflexes/echo/diff?from=1.0.0")["diff"]
    for path in ("", "/metrics", "/trust", "/versions", "/source", "/promotions"):
        api.get(f"/v1/reflexes/echo{path}")
    inspection = api.post("/v1/inspections", 202, name="echo", source="files = ['a.txt']")["id"]
    assert api.get(f"/v1/inspections/{inspection}", wait=50)["files"] == ["a.txt"]
    assert [each["name"] for each in tuner.get("/v1/catalog")["reflexes"]] == ["echo"]
    for act in ("rate", "quarantine", "release", "rollback"):
        assert api.post(f"/v1/reflexes/echo/{act}")["changed"]
    api.result(api.submit("ALLOW_EXTERNAL = True", "outgoing"))
    assert api.post("/v1/reflexes/outgoing/allow")["network_allowed"]

    # No wait outlasts the news that a person is needed.
    waiting = tuner.post("/v1/reflexes/echo/run", 202, wait=3600)
    assert waiting["state"] == "awaiting_approval"
    asked = {"programs": [{"name": "echo"}], "runs": [{}], "verified": True, "wait": 3600}
    first, [second] = waiting["id"], tuner.post("/v1/runs", 202, **asked)["ids"]
    assert [each["id"] for each in api.get("/v1/approvals")["requests"]] == [first, second]
    api.post(f"/v1/approvals/{first}/approve")
    api.post(f"/v1/approvals/{second}/deny", reason="no")
    assert [api.result(run)["outcome"] for run in (first, second)] == ["ok", "refused"]


def call_routes_of_bots(api, tuner, repository):
    api.post("/v1/thresholds", text="bots: {tuner: {reruns: 0}}")
    assert api.post("/v1/bots/tuner/thresholds", assignments=["roi_drop=-1"])["roi_drop"] == -1
    assert tuner.get("/v1/bots/tuner/thresholds")["reruns"] == 0
    tree = upload(tuner, repository)
    for files, verdict in ((HARMLESS, "accepted"), (BUG, "rejected")):
        diff = repository.diff(files).decode()
        patch = tuner.post("/v1/patches", 202, bot="tuner", **tree, diff=diff)["id"]
        judged = tuner.get(f"/v1/patches/{patch}", wait=50, with_diff=True)
        assert (judged["verdict"], judged["diff"]) == (verdict, diff)
    api.post(f"/v1/approvals/{patch}/approve", 409)
    assert len(tuner.get("/v1/bots/tuner/patches")["patches"]) == 2
    assert not tuner.post("/v1/bots/tuner/readings", roi=1)["degraded"]
    assert tuner.post("/v1/bots/tuner/strategy", strategies=["a"])["strategy"] == "a"
    assert api.get("/v1/bots")["bots"][0]["latest"]["breaches"] == ["test_failure_increase"]
    diff = repository.diff({"unused.py": "print(total)\n"}).decode()
    patch = tuner.post("/v1/patches", 202, bot="tuner", **tree, diff=diff)["id"]
    [finding] = tuner.get(f"/v1/patches/{patch}", wait=50)["findings"]
    [replay] = tuner.post("/v1/replays", 202, subject_id=patch, finding=finding["number"])["ids"]
    assert tuner.get(f"/v1/replays/{replay}", wait=50)["reproduces"]
    survey = api.result(api.post("/v1/surveys", 202, **tree)["id"])
    assert survey["output"]["tree"] == judged["before"]["tree"]
    started = api.post("/v1/ci", 202, **tree, command=["ls"])
    [job] = started["ids"]
    assert api.result(job)["stdout"] == "calc.py\ntests\n"
    assert api.get(f"/v1/ci/{started['id']}", wait=50)["jobs"] == [job]
    assert [run["state"] for run in api.get("/v1/ci")["runs"]] == ["passed"]
    assert not api.post(f"/v1/ci/{started['id']}/cancel")["changed"]
    repository.commit({"reflex.yaml": "test: cp calc.py copy\nartifacts: [copy]"})
    run = f"/v1/ci/{api.post('/v1/ci', 202, **upload(api, repository))['id']}"
    assert api.get(run, wait=50)["artifacts"] == ["copy"]
    assert api.send("GET", f"{run}/artifacts/copy", 200).text == CALCULATOR["calc.py"]


def call_routes_of_residents(api):
    api.post("/v1/templates", name="own")
    box = api.box(template="own")
    api.delete("/v1/templates/own")
    context = api.post(f"{box}/code/contexts", 201)["context_id"]
    for path in (box, f"{box}/metrics", f"{box}/host/1", f"{box}/code/contexts/{context}", BOXES):
        api.get(path)
    api.delete(f"{box}/code/contexts/{context}")
    api.code(box, "1 / 0")
    api.shell(box, "true")
    api.post(f"{box}/timeout", timeout=60)
    api.send("POST", f"{box}/upload", 200, files={"file": ("a", b"b")})
    api.send("GET", f"{box}/download?path=a", 200)
    for act, path in {"write": "a", "read": "a", "mkdir": "b", "list": ".", "delete": "a"}.items():
        api.post(f"{box}/files/{act}", path=path, content="c")
    api.delete(box)

    files = {"a.py": TAGS + "def init(): pass\ndef f(state): return 1"}
    resident = api.post("/v1/services", 201, service="s", files=files)["resident"]
    api.post("/v1/services/s/call", function="f")
    api.post("/v1/services/s/reload", files={**files, "b": ""})
    api.post("/v1/services/s/explain", wait=50)
    for path in (
        "services",
        "services/s/health",
        "residents",
        f"residents/{resident}",
        "agents/templates",
    ):
        api.get(f"/v1/{path}")
    api.post("/v1/services/s/rollback")
    assert api.delete(f"/v1/residents/{resident}")["changed"]
    api.post("/v1/services/s/restart")
    api.delete("/v1/services/s")


def call_routes_of_projects(api):
    api.post("/v1/projects", name="shop", branch="main")
    assert api.post("/v1/projects/shop", hosts=["A.example"])["hosts"] == ["a.example"]
    api.post("/v1/secrets", name="KEY", project="shop", value="long enough")
    for path in ("projects", "projects/shop", "secrets", "secrets?project=shop"):
        assert "KEY" in (found := str(api.get(f"/v1/{path}"))) and "long enough" not in found
    api.delete("/v1/secrets/KEY?project=shop")
    api.delete("/v1/projects/shop")


def call_routes_of_landing(api, shop):
    diff = shop.remote.diff(feature("x")).decode()
    id = api.post("/v1/patches", 202, bot=shop.bot, project=shop.name, diff=diff)["id"]
    assert api.get(f"/v1/patches/{id}", wait=50)["base_commit"] == shop.remote.tip()
    with shop.without_lander():
        api.post("/v1/landings", 202, ids=[id])
        [queue] = api.get("/v1/queues", project=shop.name)["queues"]
        assert [it["id"] for it in queue["landings"]] == [id]
        assert api.delete(f"/v1/landings/{id}")["state"] == "cancelled"
    api.post("/v1/landings", 202, ids=[id])
    assert api.get(f"/v1/landings/{id}", wait=50)["commit"] == shop.remote.tip()
    api.post(f"/v1/landings/{id}/revert", reason="It is not wanted")
    assert api.get(f"/v1/landings/{id}", revert="true", wait=50)["state"] == "landed"
    assert api.get(f"/v1/patches/{id}")["revert"]["commit"] == shop.remote.tip()
    states = [it["state"] for it in api.get("/v1/landings")["landings"]]
    assert states == ["landed", "landed", "cancelled"]


def call_routes_of_tasks(api, repository):
    diff = repository.diff({"test_more.py": "def test_more(): pass\n"}).decode()
    api.post("/v1/tasks", name="first", diff=diff)
    api.post("/v1/task-imports", text=json.dumps({"instance_id": "second", "test_patch": diff}))
    assert [it["name"] for it in api.get("/v1/tasks")["tasks"]] == ["first", "second"]
    given = {"bot": "other", **upload(api, repository), "diff": diff, "task": "first"}
    patch = api.post("/v1/patches", 202, **given)["id"]
    assert api.get(f"/v1/patches/{patch}/task")["task"] == "first"
    api.delete("/v1/tasks/first")


def call_routes_of_the_rest(api):
    digest = api.get("/v1/catalog/digest")["digest"]
    assert api.get("/v1/catalog/digest", 202, digest=digest) == {"digest": digest}
    for made in (api.post("/v1/tokens", name="a/b", role="bot"), api.post("/v1/session")):
        with contextlib.closing(Api(api.url, made["token"])) as other:
            other.get("/v1/runs")
    assert api.delete("/v1/tokens/a%2Fb")["changed"] and not api.delete("/v1/session")["changed"]
    assert api.post("/v1/workers", name="far")["key"].startswith("rfw_")
    assert api.post("/v1/workers/far/labels", labels=["GPU"])["labels"] == ["gpu"]
    api.delete("/v1/workers/far")
    worker = next(each["name"] for each in api.get("/v1/workers")["workers"] if each["name"])
    for act in ("drain", "resume"):
        api.post(f"/v1/workers/{worker}/{act}")
    lists = "fleet fleet/metrics fleet/activity notifications runs reflexes changelog tokens"
    for path in (*lists.split(), "session", "reports", "reports?name=slowest", "openapi.json"):
        api.get(f"/v1/{path}")
    api.get("/healthz")
    api.send("GET", "/metrics", 200)


def test_every_route_answers_as_the_document_says(new_fleet, new_repo, new_project):
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(contextlib.closing(Model()))
        fleet = new_fleet(**model.settings, REFLEX_LISTEN=tcp_address())
        api = stack.enter_context(contextlib.closing(Api.of(fleet)))
        tuner = stack.enter_context(contextlib.closing(Api.of(fleet, "bot", "tuner")))
        call_routes_of_reflexes(api, tuner)
        call_routes_of_bots(api, tuner, new_repo(on=fleet))
        assert api.post("/v1/reflexes/echo/explain", wait=50)["model_summary"] == "Words."
        model.say(draft("one", "1", "run(0) == 1"))
        build = tuner.post("/v1/builds", 202, goal="give one", name="one")["id"]
        assert tuner.get(f"/v1/builds/{build}", wait=50)["state"] == "built"
        wait_for(lambda: api.get("/v1/notifications")["notifications"][0]["event"] == "built")
        model.say(draft("one", "2", "run(0) == 2"))
        revision = tuner.post("/v1/revisions", 202, name="one", goal="give two")["id"]
        assert tuner.get(f"/v1/builds/{revision}", wait=50)["revises"] == "0.1.0"
        call_routes_of_residents(api)
        call_routes_of_projects(api)
        call_routes_of_landing(api, new_project(on=fleet))
        call_routes_of_tasks(api, new_repo(on=fleet))
        call_routes_of_the_rest(api)
    paths = api.document["paths"].values()
    described = {each["operationId"] for path in paths for each in path.values()}
    assert described == api.succeeded | tuner.succeeded
