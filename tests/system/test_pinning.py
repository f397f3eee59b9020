"""`requires` and `binaries`, with wheels and an index that the tests make."""

import contextlib
import functools
import http.server
import json
import os
import subprocess
import threading
import zipfile
from importlib import metadata

import pytest
from harness import BUILD, make_wheel, wait_for

GREET = "requires = [{!r}]\nimport greeting\ndef run(): return greeting.version"


@pytest.mark.long
def test_a_runtime_is_built_once_from_wheels(new_fleet, tmp_path):
    make_wheel(tmp_path, "greeting", "1.0", needs="helper")
    make_wheel(tmp_path, "helper", "0.5")
    tmp_path.chmod(0o755)
    fleet = new_fleet(REFLEX_WHEELS=tmp_path)
    name = fleet.candidate(GREET.format("greeting == 1.0"), "def test_it(): assert run() == '1.0'")
    runs = fleet.results(fleet.submit(name, [[]] * 6))
    assert {(run["output"], *run["runtime"][1:]) for run in runs} == {
        ("1.0", "greeting==1.0", "helper==0.5")
    }
    assert "greeting==1.0" in fleet.promote(name, status=0)["terms"]["runtime"]
    assert fleet.run("import greeting")["error"]["type"] == "ModuleNotFoundError"

    # Not a source distribution, whose setup.py would run outside a cell.
    with zipfile.ZipFile(tmp_path / "greeting-2.0.zip", "w") as source:
        source.writestr("greeting-2.0/setup.py", "raise SystemExit('ran')")
    newer = fleet.write(GREET.format("greeting==2.0"))
    message = fleet.run_named(newer)["error"]["message"]
    assert (
        "greeting==2.0" in message
        and "from versions: 1.0)" in message
        and "REFLEX_WHEELS" in message
    )
    make_wheel(tmp_path, "greeting", "2.0")
    assert fleet.run_named(newer)["output"] == "2.0"

    fleet.command("down")
    for wheel in tmp_path.glob("*.whl"):
        wheel.unlink()
    assert fleet.run_named(name)["output"] == "1.0"


@pytest.mark.long
def test_a_verified_version_keeps_the_packages_that_were_judged(new_fleet, tmp_path):
    make_wheel(tmp_path, "greeting", "1.0", needs="helper")
    make_wheel(tmp_path, "helper", "0.5", needs="pluggy")
    tmp_path.chmod(0o755)
    fleet = new_fleet(slots=1, REFLEX_WHEELS=tmp_path)
    name = fleet.candidate("classification = 'trusted'\n" + GREET.format("greeting>=1"))
    judged = ["greeting==1.0", "helper==0.5", f"pluggy=={metadata.version('pluggy')}"]
    assert fleet.promote(name, status=0)["terms"]["runtime"][:-1] == judged

    def run_on_a_new_worker(runtimes):
        fleet.command("down")
        fleet.environment["REFLEX_RUNTIME_DIR"] = str(tmp_path / runtimes)
        return fleet.one("run", name)

    make_wheel(tmp_path, "greeting", "2.0", needs="helper")
    make_wheel(tmp_path, "helper", "0.6")
    run = run_on_a_new_worker("second")
    assert (run["output"], run["runtime"][1:]) == ("1.0", judged)

    (tmp_path / "helper-0.5-py3-none-any.whl").unlink()
    run = run_on_a_new_worker("third")
    assert run["outcome"] == "refused" and "helper==0.5" in run["error"]["message"]


@pytest.mark.long
def test_a_runtime_from_an_index(new_fleet, tmp_path):
    make_wheel(tmp_path / "greeting", "greeting", "3.0")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as index:
        threading.Thread(target=index.serve_forever).start()
        try:
            fleet = new_fleet(REFLEX_WHEELS=f"http://u:hunter2@127.0.0.1:{index.server_port}")
            assert fleet.output(GREET.format("greeting")) == "3.0"
            run = fleet.run(GREET.format("absent"))
            assert run["outcome"] == "refused" and "hunter2" not in json.dumps(run) + fleet.log()
        finally:
            index.shutdown()


@pytest.mark.long
def test_the_systems_own_packages_need_no_wheels(fleet):
    pinned = f"numpy=={metadata.version('numpy')}"
    run = fleet.run(
        f"requires = [{pinned!r}]\nimport numpy, platform\n"
        "def run(): return platform.python_version()"
    )
    assert run["runtime"] == [f"python=={run['output']}", pinned]
    refused = fleet.run("requires = ['numpy==0.0.1']")
    assert (refused["outcome"], refused["error"]["type"]) == ("refused", "Unavailable")


@pytest.mark.parametrize(
    "declaration",
    [
        "requires = ['--index-url=x']",
        "requires = ['a @ file:///x']",
        "requires = ['./x']",
        "requires = ['x.tar.gz']",
        "binaries = ['../sh']",
    ],
)
def test_a_pin_is_a_name_and_no_more(fleet, declaration):
    run = fleet.run(declaration)
    assert run["outcome"] == "refused" and "write each" in run["error"]["message"]


@pytest.mark.long
def test_a_reflex_starts_only_what_it_declares_and_the_worker_offers(new_fleet):
    fleet = new_fleet(REFLEX_BINARIES="rev, /usr/bin/id")
    source = """
        import ctypes, os, shutil, subprocess
        binaries = ["rev"]
        def run(how):
            if how == "declared":
                return subprocess.run(["rev"], input=b"abc", capture_output=True).stdout.decode()
            if how == "offered":
                subprocess.run(["id"])
            if how == "shell":
                os.system("rev")
            if how == "a copy":
                shutil.copy("/usr/bin/rev", "/tmp/rev")
            libc = ctypes.CDLL(None, use_errno=True)
            path = b"/tmp/rev" if how == "a copy" else b"/usr/bin/id"
            return [libc.execv(path, (ctypes.c_char_p * 2)(path, None)), os.listdir("/usr/bin")]
    """
    hows = ["declared", "offered", "through ctypes", "shell", "a copy"]
    declared, offered, direct, shell, copy = (fleet.run(source, [how]) for how in hows)
    assert declared["output"].strip() == "cba" and declared["runtime"][1].startswith("rev==sha256:")
    assert (
        offered["outcome"] == shell["outcome"] == "violation"
        and "other than rev" in offered["error"]["message"]
    )
    assert direct["output"] == [-1, ["rev"]]
    if "Landlock" in fleet.one("status")["workers"][0]["isolation"]:
        assert copy["output"] == [-1, ["rev"]]
    assert fleet.run("import subprocess\nsubprocess.run(['rev'])")["outcome"] == "violation"

    name = fleet.candidate("binaries = ['rev', 'ffmpeg']\ndef run(): pass")
    for message in (
        fleet.run_named(name)["error"]["message"],
        fleet.promote(name)["tests"]["detail"],
    ):
        assert (
            "the program 'ffmpeg'" in message
            and "REFLEX_BINARIES" in message
            and "rev" not in message
        )


@contextlib.contextmanager
def second_worker(fleet, **settings):
    endpoint = fleet.one("status")["broker"].replace("/private/", "/workers/")
    environment = {"REFLEX_WORKER_ENDPOINT": endpoint, "REFLEX_SLOTS": "1", **settings}
    with subprocess.Popen(
        BUILD / "bin/reflex-worker", env=environment, stderr=subprocess.DEVNULL
    ) as worker:
        try:
            wait_for(lambda: len(fleet.one("status")["workers"]) == 2)
            yield f"{os.uname().nodename}:{worker.pid}"
        finally:
            worker.terminate()
    assert worker.returncode == 0


@pytest.mark.long
def test_a_job_goes_to_a_worker_that_has_what_it_needs(new_fleet, tmp_path):
    fleet = new_fleet()
    make_wheel(tmp_path / "wheels", "greeting", "1.0")
    folders = {"REFLEX_WHEELS": tmp_path / "wheels", "REFLEX_RUNTIME_DIR": tmp_path / "runtimes"}
    remembers = fleet.verified("import reflex_sandbox\ndef run(): reflex_sandbox.memory()")
    inputs = fleet.write_inputs([[]] * 12)

    def workers(*command):
        return {run["worker"] for run in fleet.lines(*command, "--inputs", inputs, status=0)}

    with second_worker(fleet, REFLEX_BINARIES="rev", **folders) as other:
        assert workers("sandbox", "run", fleet.write("binaries = ['rev']")) == {other}
        assert workers("sandbox", "run", fleet.write(GREET.format("greeting"))) == {other}
        assert other not in workers("run", remembers)
        assert fleet.run(GREET.format("absent"))["error"]["type"] == "Unavailable"


def test_an_offer_that_cannot_be_kept_stops_the_start(new_fleet):
    fleet = new_fleet(slots=0, REFLEX_BINARIES="no-such-program")
    fleet.expected_errors = ("start_failed", "process_ended")
    assert "no-such-program" in fleet.command("up", status=4).stderr


@pytest.mark.long
def test_a_version_that_drops_a_package_is_not_promoted_uncompared(new_fleet, tmp_path):
    make_wheel(tmp_path, "greeting", "1.0")
    tmp_path.chmod(0o755)
    fleet = new_fleet(REFLEX_WHEELS=tmp_path, REFLEX_EVIDENCE_BUDGET_S="60")
    name = fleet.verified(GREET.format("greeting == 1.0"))
    fleet.candidate("def run(): return '2.0'", "def test_it(): assert run()", name)
    behaviour = fleet.promote(name, "--scrutiny", "standard")["behaviour"]
    assert behaviour["verdict"] == "waiting" and "No module named 'greeting'" in behaviour["detail"]
