"""`reflex ci`, the commands for CI runs, and the cell that a repository gets."""

import json
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from harness import ECHO, wait_for
from repositories import BUG, CALCULATOR, NAME_OF_ADD, toolz, write


def cases_in(path):
    cases = ElementTree.parse(path).iter("testcase")
    return sorted((it.get("classname"), it.get("name"), [each.tag for each in it]) for it in cases)


def test_three_shards_give_the_results_of_plain_pytest(new_repo, tmp_path):
    files = toolz()
    files["toolz/itertoolz.py"] = files["toolz/itertoolz.py"].replace("sum(1 for i", "sum(2 for i")
    repo = new_repo(files)
    done = repo.ci("--shards", 3, "--junit", tmp_path / "ours.xml", "--", "pytest", "-q", status=1)
    by_hand = ["/usr/bin/python3", "-m", "pytest", "-q", f"--junitxml={tmp_path}/theirs.xml"]
    assert subprocess.run(by_hand, cwd=repo.folder, env={}, capture_output=True).returncode == 1
    assert cases_in(tmp_path / "ours.xml") == cases_in(tmp_path / "theirs.xml")
    assert len(cases_in(tmp_path / "ours.xml")) == 180 and "179 passed, 1 failed" in done.stderr
    assert {line[:5] for line in done.stdout.splitlines()} == {"[1/3]", "[2/3]", "[3/3]"}


def test_shards_are_split_by_recorded_durations(fleet, new_repo):
    slow = "def test_slow():\n    sum(range(20_000_000))\n"
    quick = "".join(f"def test_{number}(): pass\n" for number in range(5))
    repo = new_repo({"test_it.py": slow + quick})

    def shares():
        jobs = json.loads(repo.ci("--shards", 2, "--json", "--", "pytest").stdout)["jobs"]
        return sorted(len(run["output"]["tests"]) for run in fleet.results(jobs))

    assert (shares(), shares()) == ([3, 3], [1, 5])


def test_shards_at_their_edges(new_repo):
    repo = new_repo()
    merged = json.loads(repo.ci("--shards", 3, "--json", "--", "pytest").stdout)
    assert (merged["status"], merged["passed"], len(merged["tests"])) == (0, 2, 2)
    none = repo.ci("--shards", 2, "--", "pytest", "-k", "nothing", status=5)
    assert "no test reported a result, in 2 shards" in none.stderr
    repo.ci("--shards", 2, "--", "sh", "-c", "pytest -k add && pytest -k double")
    assert (
        json.loads(repo.ci("--shards", 2, "--json", "--", "pytest", "-n", "1").stdout)["passed"]
        == 2
    )
    refusal = repo.ci("--shards", 2, "--", "true", status=125).stderr
    assert "pytest" in refusal and "cannot tell that `true` starts one" in refusal
    ids = "@pytest.mark.parametrize('x', [os.urandom(8).hex()])\ndef test(x): pass"
    write(repo.folder, {"test_ids.py": f"import os, pytest\n{ids}"})
    assert "different tests" in repo.ci("--shards", 2, "--", "pytest", status=125).stderr


def test_the_working_tree_the_streams_and_the_status(new_repo, tmp_path):
    repo = new_repo({**CALCULATOR, ".gitignore": "secret*\nbuild/\n"})
    write(
        repo.folder,
        {"new": "x", "secret.txt": "x", "build/kept": "x", "build/not": "x", "calc.py": None},
    )
    repo.git("add", "-f", "build/kept")
    script = 'find . -name .git -prune -o -type f -print | sort; echo "$A $B" >&2; exit 7'
    done = repo.ci(
        "--setenv", "A=1,2", "--setenv", "B", "sh", "-c", script, env={"B": "b"}, status=7
    )
    assert done.stdout.split() == ["./.gitignore", "./build/kept", "./new", "./tests/test_calc.py"]
    assert done.stderr == "1,2 b\n"
    repo.ci("--", "no-such-program", status=127)
    assert "`sh -c 'true && true'`" in repo.ci("--", "true && true", status=127).stderr
    for line, cause in [(b"#!/bin/sh\r\n", "CRLF"), (b"#!/no/sh -e\n", "interpreter /no/sh,")]:
        (repo.folder / "script").write_bytes(line)
        (repo.folder / "script").chmod(0o755)
        assert cause in repo.ci("--", "./script", status=127).stderr
    repo.ci("--", "sh", "-c", "kill -TERM $$", status=143)
    timed_out = repo.ci(
        "--timeout", 0.3, "--junit", tmp_path / "r.xml", "--", "sleep", 600, status=124
    )
    assert "--timeout" in timed_out.stderr and cases_in(tmp_path / "r.xml")[0][2] == ["error"]


def test_its_own_faults_are_125(fleet, new_repo):
    repo = new_repo()
    token = fleet.add_token(repo.bot, "bot")
    for arguments in (
        [""],
        ["--shards", 0, "true"],
        ["--memory", 99999, "true"],
        ["--setenv", "REFLEX_TOKEN", "true"],
    ):
        repo.ci(*arguments, env=token, status=125)
    repo.ci(
        "true",
        env={"REFLEX_BROKER": f"ipc://{repo.folder}/none", "REFLEX_PATIENCE_S": "1"},
        status=125,
    )
    fleet.command("ci", "--repo", repo.folder / "none", "true", status=125)
    write(repo.folder, {"reflex.yaml": "\nsteup: make\n"})
    assert "reflex.yaml, line 2" in repo.ci("true", status=125).stderr


def test_output_is_live_and_a_signal_cancels(fleet, new_repo):
    repo = new_repo()
    with fleet.start(
        "ci", "--repo", repo.folder, "sh", "-c", f"echo {repo.bot}; sleep 600"
    ) as running:
        assert running.stdout.readline() == f"{repo.bot}\n"
        running.send_signal(signal.SIGTERM)
        assert running.wait() == 130
    query = "SELECT run_id FROM report.logs WHERE text LIKE %s"
    job = wait_for(lambda: fleet.value(query, f"{repo.bot}%"))
    assert fleet.one("result", job)["outcome"] == "cancelled"
    assert [run["state"] for run in runs_of(repo)] == ["cancelled"]


def runs_of(repo, *options, **keywords):
    arguments = ("ci", "list", "--project", repo.folder.name, *options)
    return repo.fleet.lines(*arguments, status=0, **keywords)


def start(repo, *arguments, **keywords):
    return int(repo.ci("--no-wait", *arguments, **keywords).stdout)


def test_a_run_finishes_after_its_command_is_killed(fleet, new_repo):
    """No worker can take the survey until the command is dead, so the fleet does all the rest."""
    repo = new_repo({**CALCULATOR, **BUG})
    [worker] = [each["name"] for each in fleet.one("status")["workers"]]
    fleet.command("worker", "drain", worker)
    try:
        with fleet.start("ci", "--repo", repo.folder, "--shards", 2, "pytest") as running:
            try:
                [listed] = wait_for(lambda: runs_of(repo))
            finally:
                running.kill()
        assert fleet.one("ci", "show", listed["id"], status=3)["jobs"] == []
    finally:
        fleet.command("worker", "resume", worker)
    run = fleet.one("ci", "show", listed["id"], "--wait", status=1)
    assert (run["state"], run["status"], run["passed"], run["failed"]) == ("failed", 1, 1, 1)
    assert len(run["jobs"]) == len(run["tests"]) == 2


def test_a_run_is_shown_again_by_its_id(fleet, new_repo, tmp_path):
    repo = new_repo({**CALCULATOR, **BUG})
    first, again = tmp_path / "first.xml", tmp_path / "again.xml"
    run = json.loads(repo.ci("--json", "--junit", first, "pytest", status=1).stdout)
    assert (run["project"], run["state"]) == (repo.folder.name, "failed")
    assert fleet.one("ci", "show", run["id"], "--junit", again, status=1) == run
    assert first.read_text() == again.read_text() and len(cases_in(again)) == 2
    shown = fleet.command("ci", "show", run["id"], status=1).stdout
    for words in (f"CI run {run['id']}", "1 passed, 1 failed", NAME_OF_ADD, "assert -1 == 3"):
        assert words in shown
    assert "test_double" not in shown

    job = fleet.run(ECHO)["id"]
    results = fleet.lines("result", job, run["id"], job, status=1)
    assert [each["id"] for each in results] == [job, run["id"], job] and results[1] == run
    assert "1 failed, 1 passed" in fleet.command("logs", run["id"]).stdout
    assert fleet.command("result", run["id"], 1 << 60, status=2).stdout == ""
    assert str(job) in fleet.command("ci", "show", job, status=2).stderr


def test_a_run_that_is_not_waited_for_can_be_cancelled(fleet, new_repo, tmp_path):
    repo, report = new_repo(), tmp_path / "report.xml"
    assert "ci show" in repo.ci("--no-wait", "--junit", report, "true", status=125).stderr
    first = start(repo, "sh", "-c", "echo started; sleep 600")
    second = json.loads(repo.ci("--no-wait", "--json", "--on", "nobody", "true").stdout)["id"]
    with fleet.start("logs", first, "--follow") as follower:
        assert follower.stdout.readline() == "started\n"
        [job] = fleet.one("ci", "show", first, "--junit", report, status=3)["jobs"]
        assert not report.exists()
        shown = fleet.command("ci", "show", first, status=3).stdout
        assert "sh -c 'echo started; sleep 600'" in shown
        assert fleet.one("ci", "cancel", first) == {"id": first, "cancelled": True}
        assert follower.wait(timeout=60) == 0
    assert fleet.one("result", "--wait", job)["outcome"] == "cancelled"
    assert fleet.one("ci", "show", first, "--junit", report, status=1)["state"] == "cancelled"
    assert cases_in(report)[0][2] == ["error"]

    fleet.command("cancel", second, 1 << 60, status=2)
    answers = fleet.lines("cancel", first, job, second, status=0)
    assert [each["cancelled"] for each in answers] == [False, False, True]


def test_a_command_whose_run_another_cancels_does_not_pass(fleet, new_repo):
    repo = new_repo()
    with fleet.start("ci", "--repo", repo.folder, "--on", "nobody", "true") as waiting:
        [run] = wait_for(lambda: runs_of(repo))
        fleet.command("ci", "cancel", run["id"], env=fleet.add_token(repo.bot, "operator"))
        said = waiting.communicate(timeout=60)[1]
    assert waiting.returncode == 125 and "--on nobody" in said
    assert f"was cancelled: stopped by {repo.bot}" in said


def test_a_command_waits_while_the_scheduler_is_away(fleet, new_repo):
    repo, scheduler = new_repo(), fleet.pid("scheduler")
    os.kill(scheduler, signal.SIGSTOP)
    try:
        waiting = fleet.start("ci", "--repo", repo.folder, "echo", "at last")
        wait_for(lambda: runs_of(repo, "--state", "running"))
    finally:
        os.kill(scheduler, signal.SIGCONT)
    assert waiting.communicate(timeout=60)[0] == "at last\n" and waiting.returncode == 0


def test_runs_are_listed_newest_first_and_filtered(fleet, new_repo):
    repo = new_repo()
    bot = fleet.add_token(repo.bot, "bot")
    passed, failed = start(repo, "true"), start(repo, "--", "list", env=bot)
    elsewhere = start(new_repo(), "true")
    fleet.lines("result", "--wait", passed, failed, elsewhere, status=1)

    def listed(*options, **keywords):
        return [(run["id"], run["status"]) for run in runs_of(repo, *options, **keywords)]

    assert listed() == [(failed, 127), (passed, 0)]
    assert listed("--state", "passed") == [(passed, 0)]
    assert listed("--limit", 1) == listed(env=bot) == [(failed, 127)]
    before = fleet.command("ci", "--json", "--project", repo.folder.name, "list").stdout
    assert list(map(json.loads, before.splitlines())) == runs_of(repo)
    lines = fleet.command("ci", "list", "--limit", 3).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ID", *map(str, (elsewhere, failed, passed))]
    assert "not_judged" in fleet.command("ci", "list", "--state", "green", status=2).stderr


def test_a_pytest_that_a_test_starts_is_its_own_affair(new_repo):
    outer = "import os\ndef test_outer(): assert os.system('pytest inner.py') == 1 << 8\n"
    repo = new_repo({"test_it.py": outer, "inner.py": "def test_inner(): assert 0"})
    assert [it["name"] for it in json.loads(repo.ci("--json", "pytest").stdout)["tests"]] == [
        "test_it.py::test_outer"
    ]


PROBE = """
import os, socket, subprocess, sys, pytest

def test_the_host_is_out_of_reach():
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(os.environ["PORT"])))
    with pytest.raises(OSError, match="unreachable"):
        socket.socket(type=socket.SOCK_DGRAM).connect(("192.0.2.1", 9))  # which sends nothing
    assert not any(map(os.path.exists, [os.environ["HOST_FILE"], "/root", "/home", "/etc/shadow"]))
    assert "HOST_SECRET" not in os.environ and not os.path.exists("/sandbox/given")

def test_loopback_is_its_own():
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()

def test_the_toolchains_are_read_only():
    for folder in ("/usr/bin", "/usr/local", "/etc", "/fleet"):
        assert subprocess.run(["touch", f"{folder}/x"]).returncode

def test_no_privilege_is_to_be_had():
    assert "CapEff:\\t0000000000000000" in subprocess.getoutput("cat /proc/self/status")
    assert subprocess.run(["unshare", "-U", "true"]).returncode
    with pytest.raises(PermissionError):
        socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_XFRM)

def test_the_jobs_own_process_is_closed_to_it():
    for path in ("/proc/2/mem", "/proc/2/fd/63", "/proc/self/fd/63"):
        with pytest.raises(OSError):
            os.open(path, os.O_RDWR)
    with pytest.raises(OSError):
        os.write(63, b"x")

def test_processes_are_limited():
    with pytest.raises(BlockingIOError):
        [subprocess.Popen(["sleep", "600"]) for _ in range(40)]
"""


def test_a_repositorys_cell_starts_programs_and_keeps_the_other_rules(
    new_fleet, new_repo, tmp_path
):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, socket.create_server(
        ("127.0.0.1", 0)
    ) as listener:
        write(Path(folder), {"bin/hello": "#!/bin/sh\necho hello from afar"})
        for path in (folder, f"{folder}/bin/hello"):
            os.chmod(path, 0o755)
        fleet = new_fleet(
            slots=1, REFLEX_TOOLCHAINS=folder, REFLEX_SUITE_PROCESSES_MAX=20, HOST_SECRET="x"
        )
        repo = new_repo({"test_it.py": PROBE}, fleet)
        variables = (
            "--setenv",
            f"PORT={listener.getsockname()[1]}",
            "--setenv",
            f"HOST_FILE={repo.folder}",
        )
        for command in (["pytest"], ["env", "pytest"]):  # in the warm interpreter, and in a new one
            assert "6 passed" in repo.ci(*variables, "--", *command).stdout
        assert repo.ci("hello").stdout == "hello from afar\n"
        assert fleet.run("import os\nos.system('true')")["outcome"] == "violation"
