"""`reflex ci`, and the cell that a repository gets."""

import json
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from harness import wait_for
from repositories import CALCULATOR, toolz, write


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
    repo.ci("--shards", 2, "--", "pytest", "-k", "nothing", status=5)
    repo.ci("--shards", 2, "--", "sh", "-c", "pytest -k add && pytest -k double")
    assert (
        json.loads(repo.ci("--shards", 2, "--json", "--", "pytest", "-n", "1").stdout)["passed"]
        == 2
    )
    assert "pytest" in repo.ci("--shards", 2, "--", "true", status=125).stderr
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
    script = 'find . -type f | sort; echo "$A $B" >&2; exit 7'
    done = repo.ci(
        "--setenv", "A=1,2", "--setenv", "B", "sh", "-c", script, env={"B": "b"}, status=7
    )
    assert done.stdout.split() == ["./.gitignore", "./build/kept", "./new", "./tests/test_calc.py"]
    assert done.stderr == "1,2 b\n"
    repo.ci("--", "no-such-program", status=127)
    repo.ci("--", "sh", "-c", "kill -TERM $$", status=143)
    timed_out = repo.ci(
        "--timeout", 0.3, "--junit", tmp_path / "r.xml", "--", "sleep", 600, status=124
    )
    assert "--timeout" in timed_out.stderr and cases_in(tmp_path / "r.xml")[0][2] == ["error"]


def test_its_own_faults_are_125(fleet, new_repo):
    repo = new_repo()
    token = fleet.add_token(repo.bot, "bot")
    for arguments in (
        [],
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
    write(repo.folder, {"requirements.txt": "\ngit+https://example.org/x\n"})
    assert "requirements.txt, line 2" in repo.ci("true", status=125).stderr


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
        socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)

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
