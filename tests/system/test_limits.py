"""Each limit, just under and just over."""

import contextlib
import json

import pytest
from harness import ECHO, MIB, TAGS, Fleet


@pytest.fixture(scope="module", params=["auto", "off"], ids=["cgroup", "sampling"])
def limited(request, prepare):
    folder = prepare("limited")
    with contextlib.closing(Fleet(folder, REFLEX_CGROUP=request.param, REFLEX_SLOTS=1)) as fleet:
        yield fleet


@pytest.mark.parametrize(
    "body, outcome",
    [
        ("keep = b'x' * (40 << 20)", "ok"),
        ("keep = b'x' * (80 << 20)", "memory"),
        ("ctypes.memset(ctypes.create_string_buffer(80 << 20), 1, 80 << 20)", "memory"),
        ("os.fork(); os.fork(); keep = b'x' * (30 << 20); time.sleep(600)", "memory"),
        ("keep = b'x' * (30 << 20); os.fork() and os.fork(); time.sleep(0.1)", "ok"),
        ("keep = [0] * 10**14", "memory"),
    ],
    ids=["under", "over", "through ctypes", "between processes", "shared pages", "absurd"],
)
def test_memory(limited, body, outcome):
    run = limited.run(
        f'import ctypes, os, time\nlimits = {{"memory_mb": 64, "timeout_s": 5}}\n{body}'
    )
    assert run["outcome"] == outcome, run["error"]
    assert limited.output(ECHO, [1]) == 1


def test_the_usual_memory(fleet):
    """Python itself takes a few MiB."""
    name = fleet.write("def run(mib): keep = b'x' * (mib << 20); import time; time.sleep(0.1)")
    assert [fleet.run_named(name, [mib])["outcome"] for mib in (240, 257)] == ["ok", "memory"]


def test_processes(fleet):
    assert 64 == fleet.output(
        """
        import ctypes
        libc = ctypes.CDLL(None)
        def run():
            for count in range(1, 1000):
                pid = libc.fork()
                if pid < 0:
                    return count
                if pid == 0:
                    libc.pause()
    """
    )
    run = fleet.run(
        """
        import threading, time
        while True:
            threading.Thread(target=time.sleep, args=[600], daemon=True).start()
    """
    )
    assert "64 processes and threads (REFLEX_PROCESSES_MAX)" in run["error"]["message"]


def test_files(fleet):
    name = fleet.write(
        """
        def run(mib):
            for folder in ("/tmp", "/dev/shm"):
                with open(f"{folder}/data", "wb") as file:
                    for _ in range(mib):
                        file.write(bytes(1 << 19))
    """
    )
    assert fleet.run_named(name, [64])["outcome"] == "ok"
    assert "64 MiB (REFLEX_FILES_MB)" in fleet.run_named(name, [65])["error"]["message"]


def test_sparse_files_do_not_get_round_the_limit(fleet):
    run = fleet.run(
        """
        open("a", "w").truncate(2 << 20)
        open("b", "w").truncate(63 << 20)
    """
    )
    assert run["files"] == ["a"] and "REFLEX_FILES_MB" in run["warnings"][0]


@pytest.mark.parametrize(
    "body",
    [
        "while True: pass",
        "libc.sigprocmask(0, b'\\xff' * 128, None); libc.sleep(600)",
        "os.kill(os.getpid(), 19)",
        "os.closerange(0, 1024); libc.sleep(600)",
    ],
    ids=["busy", "signals blocked", "stopped", "descriptors closed"],
)
def test_time(fleet, body):
    run = fleet.run(f"import ctypes, os\nlibc = ctypes.CDLL(None)\n{body}", None, "--timeout", 0.2)
    assert run["outcome"] == "timeout" and run["metrics"]["wall_ms"] >= 200


def test_the_queue_and_the_start_of_a_cell_do_not_count(new_fleet):
    fleet = new_fleet(slots=1)
    blocker = fleet.write("import time\ntime.sleep(1.5)")
    quick = fleet.write('limits = {"timeout_s": 1}\ndef run(): pass')
    _, run = fleet.lines("sandbox", "run", blocker, quick)
    waited = "SELECT finished_at - submitted_at > interval '1 s' FROM report.runs WHERE id = %s"
    assert run["outcome"] == "ok" and fleet.value(waited, run["id"])


def assert_past(run, outcome, setting):
    assert (run["outcome"], run["error"]["type"]) == (outcome, "LimitExceeded")
    assert setting in run["error"]["message"]


def test_the_ceilings_on_time_and_memory(fleet):
    assert fleet.run(ECHO, None, "--timeout", 3600)["outcome"] == "ok"
    assert_past(fleet.run(ECHO, None, "--timeout", 3601), "refused", "REFLEX_TIMEOUT_MAX_S")
    assert_past(fleet.run('limits = {"memory_mb": 4097}'), "refused", "REFLEX_MEMORY_MAX_MB")


def test_source(fleet):
    padding = "#" * (MIB - len(TAGS))
    assert fleet.run(padding)["outcome"] == "ok"
    assert_past(fleet.run(padding + "#"), "refused", "REFLEX_SOURCE_MB")


def test_inputs_and_output(fleet):
    size = 8 * MIB - len('[""]')
    name = fleet.write("def run(text, more=''): return [text + more]")
    assert fleet.run_named(name, ["x" * size])["output"] == ["x" * size]
    assert_past(fleet.run_named(name, ["x" * (size + 1)]), "refused", "REFLEX_INPUTS_MB")
    assert_past(fleet.run("def run(n): return ['x' * n]", [size + 1]), "error", "REFLEX_OUTPUT_MB")


def test_depth(fleet):
    def nested(depth):
        return json.loads("[" * depth + "]" * depth)

    assert fleet.output("def run(*items): return items", nested(200)) == nested(200)
    assert_past(fleet.run(ECHO, nested(201)), "refused", "REFLEX_JSON_DEPTH")
    for depth in (201, 100_000):
        run = fleet.run(
            """
            def run(depth):
                value = []
                for _ in range(depth - 1):
                    value = [value]
                return value
        """,
            [depth],
        )
        assert_past(run, "error", "REFLEX_JSON_DEPTH")


def test_logs(fleet):
    name = fleet.write("import sys\ndef run(n): sys.stderr.write('<' + 'x' * (n - 2) + '>')")
    assert fleet.run_named(name, [MIB])["stderr"] == "<" + "x" * (MIB - 2) + ">"
    cut = fleet.run_named(name, [MIB + 1])["stderr"]
    assert len(cut) <= MIB and cut[0] + cut[-1] == "<>" and "REFLEX_LOG_MB" in cut


def test_a_setting_moves_its_limit(new_fleet):
    fleet = new_fleet(REFLEX_PROCESSES_MAX=1, REFLEX_TIMEOUT_MAX_S=10, REFLEX_SOURCE_MB=2)
    assert fleet.run("import os\nos.fork()")["error"]["type"] == "BlockingIOError"
    assert fleet.run(ECHO, None, "--timeout", 11)["outcome"] == "refused"
    assert fleet.run("#" * MIB)["outcome"] == "ok"


@pytest.mark.long
def test_a_source_that_breaks_its_inspection_is_refused_alone(new_fleet):
    fleet = new_fleet(REFLEX_SOURCE_MB=16)
    neighbour, huge = fleet.write(ECHO), fleet.write("x = [" + "1," * 7 * MIB + "]")
    good, bad = fleet.lines("sandbox", "run", neighbour, huge)
    assert (good["outcome"], bad["outcome"]) == ("ok", "refused")
    assert bad["error"]["type"] == "InspectionFailed"
