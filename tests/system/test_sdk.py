"""The Python client."""

import asyncio
import contextlib
import os
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import textwrap
import threading
import uuid
from pathlib import Path

import httpx
import pytest
from harness import ECHO, HANG, MIB, ROOT, TAGS, free_address
from reflex_fleet import AsyncClient, Client, FleetError, Unreachable
from repositories import BUG, CALCULATOR, HARMLESS, NAME_OF_ADD, Repository, write


@pytest.fixture(scope="module")
def access(fleet):
    return fleet.one("status")["http_url"], fleet.add_token("sdk", "operator")["REFLEX_TOKEN"]


@pytest.fixture
def client(access):
    with Client(*access) as made:
        yield made


def new_name():
    return f"r_{uuid.uuid4().hex[:12]}"


def test_runs_and_their_failures(fleet, client):
    name = fleet.write("def run(a):\n open('f', 'w').write('kept')\n return 1 / a")
    path = fleet.folder / f"reflexes/sandbox/{name}.py"
    good, bad = client.batch(path, [[4], {"a": 0}])
    assert (good.ok, good.output, good.trust.delta, good.metrics.tokens) == (True, 0.25, 10, 0)
    assert (bad.ok, bad.error.type) == (False, "ZeroDivisionError")
    assert client.file(good.id, "f") == b"kept" and client.result(good.id) == good
    assert client.run(path, [2], key="k").id == client.run(str(path), [2], key="k").id
    assert client.run(path, [1], key="k").output == 1
    assert client.run(f"{name}@0.1.0", [2]).output == 0.5
    with pytest.raises(FleetError, match="no_such") as refused:
        client.run("no_such_reflex")
    assert (refused.value.code, refused.value.status) == ("not_found", 404)
    with pytest.raises(TypeError, match="run()"):
        client.batch(name, {"a": 1})


def test_call_is_production_and_run_is_the_sandbox(fleet, client):
    name = fleet.verified("def run(a): return 'old'")
    sent = []
    client._http.event_hooks["request"].append(sent.append)
    tried = client.run(name, [1], source=TAGS + "def run(a): return 'new'")
    called = client.call(name, {"a": 1})
    assert [(it.output, it.verified) for it in (tried, called)] == [("new", False), ("old", True)]
    assert len(sent) == 2
    assert client.call("get", "/v1/session") == client.request("GET", "/v1/session")

    restricted = fleet.verified(ECHO, given="restricted")
    asked = client.call(restricted, [5], key="k")
    assert (asked.state, asked.outcome, asked.verified) == ("awaiting_approval", None, True)
    fleet.command("approve", asked.id)
    assert client.call(restricted, [5], key="k", until_final=True).output == 5


def test_every_wait_has_a_limit(client, tmp_path):
    write(tmp_path, CALCULATOR)
    name, given = new_name(), {"source": TAGS + textwrap.dedent(HANG), "wait_s": 0.05}
    run = client.run(name, **given)
    with pytest.warns(UserWarning, match="no worker has"):
        [queued] = client.batch(name, [None], labels=["nowhere"], **given)
    try:
        assert client.results([queued.id, run.id], wait_s=0.05)[0] == queued
        assert run.outcome is queued.outcome is None
        assert next(client.logs(run.id, wait_s=50)).text
        with pytest.raises(TimeoutError, match="goes on"):
            list(client.logs(run.id, wait_s=0.05))
        with pytest.raises(TimeoutError, match=r"job (\d+)") as late:
            client.ci_plan(repo=tmp_path, labels=["nowhere"], wait_s=0.05)
        client.cancel([int(str(late.value).split()[1].strip(","))])
    finally:
        client.cancel([run.id, queued.id])


def test_the_wait_for_a_reflexs_files_has_a_limit(fleet, access, client, tmp_path):
    path = tmp_path / f"{new_name()}.py"
    path.write_text(f'{TAGS}\nfiles = ["{path.stem}.csv"]\ndef run(): return 1\n')
    path.with_suffix(".csv").touch()
    worker = fleet.pid("worker")
    os.kill(worker, signal.SIGSTOP)
    try:
        with Client(*access, patience_s=0) as hasty:
            for method in (hasty.run, hasty.promote):
                with pytest.raises(TimeoutError, match="nothing was submitted"):
                    method(path, wait_s=0.05)
            with pytest.raises(TimeoutError, match="nothing was submitted"):
                hasty.submit(path, [None])
    finally:
        os.kill(worker, signal.SIGCONT)
    [run] = client.batch(path, [None], wait_s=0)
    assert client.result(run.id).output == 1


def test_environments(client, tmp_path):
    source = TAGS + "import os\ndef run(): return os.environ['A']"
    write(tmp_path, {"variables.json": '{"A": "folder"}'})
    for env, value in (({"A": "dict"}, "dict"), (tmp_path, "folder"), (tmp_path.name, "folder")):
        assert client.run(new_name(), source=source, env=env).output == value


def test_a_batch_of_any_size_keeps_its_order(client):
    values = ["\ud800", "x" * MIB, *("é" * 1500 + str(n) for n in range(270))]
    runs = client.batch(new_name(), ([value] for value in values), source=TAGS + ECHO)
    assert [run.output for run in runs] == values


class Forgetful(socketserver.BaseRequestHandler):
    """A proxy that loses the answer to each first try."""

    def handle(self):
        with socket.create_connection(self.server.gateway) as gateway:

            def pass_requests():
                with contextlib.suppress(OSError):
                    while data := self.request.recv(MIB):
                        gateway.sendall(data)
                    gateway.shutdown(socket.SHUT_RDWR)

            threading.Thread(target=pass_requests, daemon=True).start()
            while data := gateway.recv(MIB):
                self.server.answers += data.startswith(b"HTTP/")
                if self.server.answers % 2:
                    return
                self.request.sendall(data)


def test_a_lost_answer_repeats_nothing(fleet, access, new_repo):
    url, repository, name = httpx.URL(access[0]), new_repo(), new_name()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forgetful) as proxy:
        proxy.gateway, proxy.answers = (url.host, url.port), 0
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            with Client("http://{}:{}".format(*proxy.server_address), access[1]) as client:
                assert client.run(name, [1], source=TAGS + ECHO).output == 1
                diff = repository.diff(HARMLESS)
                assert client.submit_patch(
                    diff, bot=repository.bot, repo=repository.folder
                ).accepted
        finally:
            proxy.shutdown()
    assert proxy.answers == 8
    assert fleet.value("SELECT count(*) FROM report.runs WHERE reflex = %s", name) == 1
    assert fleet.value("SELECT count(*) FROM report.patches WHERE bot = %s", repository.bot) == 1


def test_no_gateway_and_no_token(access):
    with Client("http://{}:{}".format(*free_address()), access[1], patience_s=0.2) as client:
        with pytest.raises(Unreachable):
            client.run("anything")
        with pytest.raises(Unreachable):
            next(client.logs(1))
    with pytest.raises(ValueError, match="REFLEX_TOKEN") as error:
        Client(access[0], "rfx_se\ncret")
    assert "cret" not in str(error.value)


def test_asyncio_has_the_same_methods(access, new_repo):
    repository, name = new_repo(reruns=0), new_name()
    source = TAGS + 'classification = "trusted"\ndef run(): print("a\\u2028b")'

    async def use():
        async with AsyncClient(*access) as client:
            tests = f"import {name}\ndef test_it(): {name}.run()"
            promotion, patch = await asyncio.gather(
                client.promote(name, source=source, tests=tests),
                client.submit_patch(
                    repository.diff(BUG), bot=repository.bot, repo=repository.folder
                ),
            )
            assert promotion.promoted and patch.new_failures == [NAME_OF_ADD]
            assert [check.name for check in patch.checks if check.verdict == "failed"] == ["tests"]
            ci = await client.ci("exit 3", repo=repository.folder)
            assert (ci.ok, ci.state, ci.status) == (False, "failed", 3)
            [run] = await client.submit(name, [None], verified=True)
            assert "".join([log.text async for log in client.logs(run)]) == "a\u2028b\n"
            with pytest.raises(FleetError, match="no run"):
                await anext(client.logs(2**60))

    asyncio.run(use())
    public = [{name for name in vars(kind) if name[0] != "_"} for kind in (Client, AsyncClient)]
    assert public[0] ^ public[1] == {"close", "aclose"}


def test_ci_runs_the_files_on_disk_and_merges_the_shards(client, new_repo):
    folder = new_repo().folder
    write(folder, BUG)
    run = client.ci(["pytest", "-q"], repo=folder, shards=2)
    assert (run.ok, run.status, run.passed, run.failed, len(run.jobs)) == (False, 1, 1, 1, 2)
    assert [test.name for test in run.tests if test.outcome == "failed"] == [NAME_OF_ADD]
    assert client.ci_run(run.id) == run and run.project == folder.name
    assert client.ci("grep -q 'a + b' calc.py", tree=client.upload(folder)).ok


def test_a_ci_run_is_started_once_and_then_listed_and_cancelled(access, client, new_repo):
    given = {"repo": new_repo().folder, "project": new_name()}
    first = client.submit_ci("sleep 600", **given, key="once")
    assert client.submit_ci("sleep 600", **given, key="once") == first
    second = client.ci("sleep 600", **given, wait_s=0.05)
    assert (second.state, second.status, second.tests) == ("running", None, [])
    assert client.cancel_ci(first) and not client.cancel_ci(first)

    def listed(**options):
        return [run.id for run in client.ci_runs(project=given["project"], **options)]

    assert listed() == [second.id, first] and listed(limit=1) == [second.id]
    assert listed(state="cancelled") == [first] and client.cancel_ci(second.id)
    with pytest.raises(ValueError, match="token"):
        client.submit_ci("env", **given, env={"SECRET": f"Bearer {access[1]}"})
    with pytest.raises(TypeError, match="repo or tree"):
        client.submit_ci("true")


def test_ci_sends_the_files_folders_and_times_that_the_command_sends(client, new_repo, tmp_path):
    repository = new_repo({**CALCULATOR, ".gitignore": "ignored/\n*.o\n"})
    more = {"ignored/d/a": "", "objects/a.o": "", "v/pyvenv.cfg": "", "l": Path("new"), "new": ""}
    show = "find . -mindepth 1 -printf '%p %y %m\\n' | sort; ls -t calc.py new tests/*; echo $A"
    write(tmp_path, CALCULATOR)
    for folder in (repository.folder, tmp_path):
        write(folder, more)
        (folder / "empty").mkdir()
        for age, name in enumerate(("tests/test_calc.py", "new", "calc.py")):
            os.utime(folder / name, (0, 1000 - age))
        [job] = client.ci(show, repo=folder, env={"A": "b=c"}).jobs
        ours = client.result(job).stdout
        command = ("ci", "--repo", folder, "--setenv", "A=b=c", "--", "sh", "-c", show)
        assert ours == repository.fleet.command(*command).stdout
        assert "./empty d" in ours and ours.endswith("tests/test_calc.py\nnew\ncalc.py\nb=c\n")


def test_a_box_and_a_service(client, tmp_path):
    (tmp_path / "up").write_bytes(b"\xff" * 3 * MIB)
    with client.create_box(env={"A": "b"}, metadata={"for": "a test"}) as box:
        assert box.id in [each["sandbox_id"] for each in client.boxes()]
        assert box.run("echo $A").stdout == "b\n" and box.run(["no such"]).exit_code == 127
        assert box.code("x = 2; print(x); x * 2").result == "4" and box.code("x").stdout == ""
        assert box.code("x", context=box.create_context()).error.type == "NameError"
        assert box.write("a b&c", "é") == "/home/user/a b&c" and box.read("a b&c") == "é".encode()
        (tmp_path / "down.part").write_text("mine")
        box.download(box.upload(tmp_path / "up"), tmp_path / "down")
        assert (tmp_path / "down.part").read_text() == "mine"
        assert (tmp_path / "down").read_bytes() == (tmp_path / "up").read_bytes()
        with pytest.raises(FleetError) as late:
            box.run("sleep 9", timeout_s=0.01)
        assert late.value.code == "timeout"
    with pytest.raises(FleetError, match="not found"):
        box.info()

    name, counter = new_name(), ROOT / "examples/services/counter"
    client.start_service(name, counter / "v1")
    assert client.reload_service(name, counter / "v2")["result"] == "reloaded"
    assert client.call_service(name, "increment").output == 10
    client.stop_service(name)


def test_a_box_with_asyncio(access, tmp_path):
    async def use():
        async with AsyncClient(*access) as client:
            async with client.create_box() as box:
                await box.download(await box.write("a", b"\0"), tmp_path / "a")
                first, second = await asyncio.gather(box.code("1 + 1"), box.run("echo 3"))
                assert (first.result, second.stdout, (tmp_path / "a").read_bytes()) == (
                    "2",
                    "3\n",
                    b"\0",
                )
            await (await client.create_box()).kill()
            assert await client.boxes() == []

    asyncio.run(use())


def test_a_tree_is_the_one_that_the_command_sends(fleet, client, new_repo, tmp_path):
    odd = {"d/é \t" + "n" * 120: b"\0\r\n", "d/link": Path("../calc.py"), "d/run": "#!/bin/sh"}
    repository = new_repo({**CALCULATOR, **odd, ".gitattributes": "tests export-ignore"})
    (repository.folder / "d/run").chmod(0o755)
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", new_repo().folder, "d/s")
    repository.commit({})
    write(repository.folder, {"untracked": "", "calc.py": "uncommitted"})
    write(tmp_path, {**CALCULATOR, **odd, "__pycache__/a": "", "v/pyvenv.cfg": ""})
    for folder in (repository.folder, repository.folder / "d", tmp_path):
        pinned = fleet.one("bot", "pin", repository.bot, "--repo", folder)["base"]
        survey = client.request("POST", "/v1/surveys", tree=client.upload(folder))
        assert client.result(survey["id"]).output["tree"] == pinned
    with pytest.raises(ValueError, match="nowhere"):
        client.upload(repository.folder, "nowhere")


def test_pip_installs_it_typed_from_a_git_url(tmp_path):
    clone, target = tmp_path / "clone", tmp_path / "installed"
    shutil.copytree(ROOT / "sdk", clone / "sdk", ignore=shutil.ignore_patterns("build", "*-info"))
    Repository(None, clone, {}, {})
    options = "--quiet --no-index --no-deps --no-build-isolation --no-cache-dir --target".split()
    url = f"git+file://{clone}#subdirectory=sdk"
    subprocess.run([sys.executable, "-m", "pip", "install", *options, target, url], check=True)
    assert (target / "reflex_fleet/py.typed").exists()
    use = "import reflex_fleet; print(reflex_fleet.__file__)"
    assert str(target) in subprocess.check_output(
        [sys.executable, "-c", use], cwd=target, text=True
    )
