"""--env, the main memory, and sandbox simulate."""

import contextlib
import sqlite3

import pytest
from harness import wait_for

COUNT = """
    from reflex_sandbox import memory
    def run(then=None):
        memory().execute("CREATE TABLE IF NOT EXISTS seen (n)")
        memory().execute("INSERT INTO seen VALUES (1)")
        exec(then or "")
        return memory().execute("SELECT count(*) FROM seen").fetchone()[0]
"""


def test_an_environment_brings_its_files(fleet):
    for path, content in {
        "variables.json": '\ufeff{"REGION": "north",\r\n"PORT": 80}',
        "inputs.json": '{"a": 1, "b": 2, "not_a_parameter": 3}',
        "llm.json": '{"weather": "rain"}',
        "memory.sql": "CREATE TABLE t (n); INSERT INTO t VALUES (7);",
        "data/set/rows.csv": "x,y",
        "varables.json": "{}",
    }.items():
        fleet.write_file(f"environments/full/{path}", content)
    source = """
        import ctypes, os
        from reflex_sandbox import llm, memory
        region = os.environ["REGION"]
        def run(a, b):
            writes = ctypes.CDLL(None).open(b"/data/set/rows.csv", os.O_WRONLY) >= 0
            stored = memory().execute("SELECT n FROM t").fetchone()[0]
            rows = open("/data/set/rows.csv").read()
            return [region, os.environ["PORT"], a, b, llm("the weather?"), stored, rows, writes]
    """
    run = fleet.run(source, {"b": 5}, "--env", "full")
    assert run["output"] == ["north", "80", 1, 5, "rain", 7, "x,y", False], run
    assert (
        run["files"] == ["sandbox_memory.sqlite"]
        and "varables.json is ignored" in run["warnings"][0]
    )
    assert fleet.run("print(input())", {"b": 5}, "--env", "full")["stdout"].startswith(
        '{"a": 1, "b": 5'
    )
    assert fleet.output(
        "import os\ndef run(): return [os.path.exists('/data'), os.getenv('REGION')]"
    ) == [False, None]


def test_environments_side_by_side(fleet):
    for name, rate in (("low", 1), ("same", 1.0), ("high", 2)):
        fleet.write_file(f"environments/{name}/inputs.json", f'{{"rate": {rate}}}')
    name = fleet.write("def run(n, rate): return {'total': n * rate}")
    arguments = (
        "sandbox",
        "run",
        name,
        "--inputs",
        fleet.write_inputs([[0], [3]]),
        "--env",
        "low",
        "--env",
        "same",
        "--env",
        "high",
    )
    difference = 'output["total"] is 6, not 3'
    assert [(run["env"], run["difference"]) for run in fleet.lines(*arguments)] == [
        *[("low", None)] * 2,
        *[("same", None)] * 2,
        ("high", None),
        ("high", difference),
    ]
    assert f"in high: {difference}" in fleet.command(*arguments).stdout


@pytest.mark.parametrize(
    "file, content",
    [
        ("inputs.json", "[1]"),
        ("llm.json", "{"),
        ("memory.sql", "oops"),
        ("memory.sqlite", "x" * 200),
    ],
)
def test_a_bad_environment_costs_no_trust(fleet, file, content):
    fleet.write_file(f"environments/bad-{file}/{file}", content)
    run = fleet.run("def run(): pass", None, "--env", f"bad-{file}")
    assert run["outcome"] == "refused" and f"bad-{file}/{file}: " in run["error"]["message"]


def test_a_promotion_and_a_pin_keep_their_environment(fleet):
    fleet.write_file("environments/judged/variables.json", '{"WORD": "then"}')
    name = fleet.candidate(
        "import os\ndef run(): return os.environ['WORD']", "def test_it(): assert run()"
    )
    assert (
        "no environment 'absent'"
        in fleet.command("promote", name, "--env", "absent", status=2).stderr
    )
    fleet.command("regression", "add", fleet.run_named(name, None, "--env", "judged")["id"])
    fleet.write_file("environments/judged/variables.json", '{"WORD": "now"}')
    promotion = fleet.promote(name, "--env", "judged", status=0)
    assert promotion["regression"]["verdict"] == "passed" and promotion["terms"]["environment"]


def test_only_verified_runs_see_the_main_memory(new_fleet):
    fleet = new_fleet()
    name = fleet.verified(COUNT)
    assert [fleet.one("run", name)["output"] for _ in range(2)] == [1, 2]
    assert fleet.run_named(name)["output"] == 1
    assert fleet.one("run", name, "--input", '["1 / 0"]')["outcome"] == "error"
    runs = fleet.lines("run", name, "--inputs", fleet.write_inputs([[]] * 20))
    assert sorted(run["output"] for run in runs) == list(range(3, 23))
    assert "main memory" in fleet.command("regression", "add", runs[0]["id"], status=2).stderr
    with contextlib.closing(
        sqlite3.connect(fleet.folder / ".reflex/production/main_memory.sqlite")
    ) as real:
        assert real.execute("SELECT count(*) FROM seen").fetchone() == (22,)

    look = (
        "import os\nfrom reflex_sandbox import memory\ndef run(): return os.path.exists('/memory')"
    )
    assert fleet.output(look) is False
    assert (
        fleet.one("run", fleet.verified(look.replace("import memory", "import llm")))["output"]
        is False
    )


@pytest.mark.parametrize("fault", ["killed", "stopped"])
@pytest.mark.long
def test_a_run_with_real_memory_is_not_retried(new_fleet, fault):
    fleet = new_fleet(REFLEX_LEASE_MS=500)
    name = fleet.verified(COUNT)
    hang = '["memory().commit(); print(1); import time; time.sleep(600)"]'
    run = fleet.one("run", name, "--no-wait", "--input", hang)["id"]
    fleet.wait_for_log(run)
    fleet.kill("worker") if fault == "killed" else fleet.command("down")
    [lost] = fleet.results([run])
    assert (lost["outcome"], lost["attempts"]) == ("lost", 1) and "not tried again" in lost[
        "error"
    ]["message"]
    assert wait_for(lambda: fleet.one("run", name)["output"]) == 2


def test_simulate_executes_nothing_and_says_what_would_happen(fleet):
    name = fleet.write(
        """
        import os, subprocess as sp, no_such_package
        from pathlib import Path
        from urllib.request import urlopen
        print("ran"); os.abort()
        def run(path: str, n=2) -> list[int]:
            Path("notes.txt").write_text(open("/etc/passwd").read())
            open("/var/out", "a")
            sp.run(["ls"]), urlopen("http://example.invalid"), eval(path)
            raise ValueError(os.environ["KEY"])
        """
    )
    said = fleet.one("sandbox", "simulate", name, status=0)
    assert said["takes"] == [
        {"name": "path", "type": "str", "default": None},
        {"name": "n", "type": None, "default": "2"},
    ]
    assert (said["returns"], said["raises"]) == (["list[int]"], ["ValueError"])
    assert said["imports"] == ["no_such_package", "os", "pathlib", "subprocess", "urllib.request"]
    assert [each["what"] for each in said["writes"]] == ["'notes.txt'", "'/var/out'"]
    assert [each["what"] for each in said["reads"]] == ["'/etc/passwd'", "the variable 'KEY'"]
    assert sorted(each["line"] for each in said["blocked"]) == [3, 8, 9, 10, 10] and said["unknown"]
    assert "blocked  reading '/etc/passwd'" in fleet.command("sandbox", "simulate", name).stdout
    assert fleet.sql("SELECT * FROM report.runs WHERE reflex = %s", name) == []
