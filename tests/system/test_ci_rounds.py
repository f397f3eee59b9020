"""A CI run's plan, set-up, matrix and artifacts, and its place among other runs."""

import contextlib
import json
import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import ECHO, make_wheel, wait_for
from reflex_fleet import Client, FleetError
from repositories import CALCULATOR, write
from web import Api


def run_of(repo, *arguments, **keywords):
    return json.loads(repo.ci("--json", *arguments, **keywords).stdout)


def start(repo, *arguments, **keywords):
    return int(repo.ci("--no-wait", *arguments, **keywords).stdout)


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


@pytest.mark.long
def test_the_set_up_is_shown_cached_and_never_taken_for_the_tests(fleet, new_repo, tmp_path):
    plan = f"""
        setup: echo installing; echo {uuid.uuid4().hex} > /dev/null; cp deps installed
        build: cat installed source > built
        test: cat built
    """
    repo = new_repo({"reflex.yaml": plan, "deps": "dependency\n", "source": "one\n"})
    printed = repo.ci("--plan").stdout
    assert "test: cat built\n" in printed and "setup_inputs: [deps]\n" in printed
    assert run_of(repo, "--plan", "ls", "-l")["variants"][0]["test"] == ["ls", "-l"]
    assert fleet.lines("ci", "list", "--project", repo.folder.name, status=0) == []

    first = repo.ci()
    assert first.stdout == "dependency\none\n"
    assert first.stderr.startswith("[set-up] ") and "[set-up] installing\n" in first.stderr
    write(repo.folder, {"source": "two\n"})
    second = repo.ci("--json")
    assert second.stderr == "dependency\ntwo\n"
    run = json.loads(second.stdout)
    assert (run["command"], run["setup"]) == (["cat", "built"], {"cached": True, "seconds": 0})
    forked = run_of(repo, "--untrusted")
    assert forked["untrusted"] and forked["setup"]["cached"]
    write(repo.folder, {"deps": "changed\n"})
    assert not run_of(repo, "--untrusted")["setup"]["cached"]
    assert not run_of(repo)["setup"]["cached"]

    write(repo.folder, {"source": None})
    unbuilt = run_of(repo, status=1)
    assert "the build failed" in unbuilt["reason"] and unbuilt["failed"] == 0

    write(repo.folder, {"reflex.yaml": "setup: echo no such package; exit 3\ntest: echo ran\n"})
    bot, report = fleet.add_token(repo.bot, "bot"), tmp_path / "report.xml"
    failed = run_of(repo, "--junit", report, env=bot, status=125)
    assert (failed["state"], failed["failed"], failed["jobs"]) == ("not_judged", None, [])
    assert "since the run is untrusted" in run_of(repo, "--untrusted", status=125)["reason"]
    [setup] = failed["parts"]
    for words in ("the set-up failed", f"reflex logs {setup['job']}", f"{repo.bot} may_install"):
        assert words in failed["reason"] and words in report.read_text()
    assert "[set-up] no such package\n" in fleet.command("logs", failed["id"], env=bot).stderr
    repo.set(may_install="true")
    assert "may_install" not in repo.ci(env=bot, status=125).stderr


@pytest.mark.parametrize(
    "plan, options, words",
    [
        ("setup: echo ran", (), "no test command"),
        ("setup: echo ran\ntest: ls", ("--shards", 2), "--shards"),
        ("setup: echo ran\ntest: ls\nsecrets: [KEY]", (), "--project"),
        ("setup: echo ran\ntests: ls", (), "line 2"),
    ],
)
def test_what_cannot_be_done_is_refused_before_anything_runs(new_repo, plan, options, words):
    run = run_of(new_repo({"reflex.yaml": plan}), *options, status=125)
    assert words in run["reason"] and run["parts"] == []


def test_a_request_without_a_survey_has_its_jobs_at_once(new_fleet, new_repo, tmp_path):
    make_wheel(tmp_path / "wheels", "tiny", "1.5")
    fleet = new_fleet(slots=1, REFLEX_WHEELS=tmp_path / "wheels")
    assert "run `reflex ci`" in fleet.command("ci", "list").stdout
    with contextlib.closing(Api.of(fleet, "bot")) as api:
        archive = new_repo({"a": ""}, fleet).git("archive", "HEAD")
        tree = api.send("POST", "/v1/trees", 200, content=archive).json()["tree"]
        command = ["python", "-c", "import tiny; print(tiny.version)"]
        [job] = api.post("/v1/ci", 202, tree=tree, command=command, requires="tiny>=1\n")["ids"]
        assert api.result(job)["stdout"] == "1.5\n"
        wrong = tree[:-1] + ("1" if tree[-1] == "0" else "0")
        assert "no such tree" in api.send("POST", "/v1/ci", 404, json={"tree": wrong}).text


def test_a_matrix_keeps_its_variants_apart(fleet, new_repo, tmp_path):
    plan = """
        test: pytest -q
        artifacts: [made]
        matrix:
          build: [echo good > made, echo bad > made]
    """
    tests = "def test_made(): assert open('made').read() == 'good\\n'\ndef test_other(): pass\n"
    repo = new_repo({"reflex.yaml": plan, "test_it.py": tests})
    good, bad = "echo good > made", "echo bad > made"
    report, out = tmp_path / "report.xml", tmp_path / "out"
    done = repo.ci("--shards", 2, "--junit", report, "--artifacts", out, status=1)
    prefixes = {f"[{name} {shard}/2" for name in (good, bad) for shard in (1, 2)}
    assert {line.partition("] ")[0] for line in done.stdout.splitlines()} == prefixes
    assert f"[{good}] passed: 2 passed" in done.stderr and "3 passed, 1 failed" in done.stderr
    assert f"[{bad}] failed with status 1: 1 passed, 1 failed" in done.stderr
    assert files_in(out) == {
        f"echo-{word}-made/shard-{shard}/made": f"{word}\n".encode()
        for word in ("good", "bad")
        for shard in (1, 2)
    }
    suites = list(ElementTree.parse(report).iter("testsuite"))
    assert [(it.get("name"), it.get("tests"), it.get("failures")) for it in suites] == [
        (f"{repo.folder.name} [{good}]", "2", "0"),
        (f"{repo.folder.name} [{bad}]", "2", "1"),
    ]
    assert len({case.get("name") for suite in suites for case in suite}) == 4

    [listed] = fleet.lines("ci", "list", "--project", repo.folder.name)
    run = fleet.one("ci", "show", listed["id"], status=1)
    assert [(it["name"], it["status"]) for it in run["variants"]] == [(good, 0), (bad, 1)]
    assert [it["variant"] for it in run["tests"] if it["outcome"] == "failed"] == [bad]
    assert f"test_made [{bad}]" in fleet.command("ci", "show", run["id"], status=1).stdout
    logs = fleet.command("logs", run["id"]).stdout
    assert {line.partition("] ")[0] for line in logs.splitlines()} == prefixes


MAKE_ARTIFACTS = r"""
mkdir -p dist/deep dist/.git; cd dist
echo "$WORD" > 'a b?.txt'; : > deep/.empty; seq 200000 > deep/large; echo x > .git/config
ln -s deep/large alias; ln -s /usr/bin/env outside; mkfifo pipe; echo x > "$(printf 'bad\033[2J')"
ln -s . circle; ln -s .. wider_circle
exit 4
"""


def test_artifacts_come_back_safely_to_those_who_may_read_the_run(fleet, new_repo, tmp_path):
    repo = new_repo({"reflex.yaml": "artifacts: [dist, '**/absent**.xml']", "make": MAKE_ARTIFACTS})
    owner, out = fleet.add_token(repo.bot, "bot"), tmp_path / "out"

    def make(word, status):
        given = ("--json", "--artifacts", out, "--setenv", f"WORD={word}", "sh", "make")
        return repo.ci(*given, env=owner, status=status)

    done = make("one", 4)
    run, large = json.loads(done.stdout), "".join(f"{n}\n" for n in range(1, 200001)).encode()
    wanted = {"a b?.txt": b"one\n", "alias": large, "deep/.empty": b"", "deep/large": large}
    assert files_in(out / "dist") == wanted and not (out / "dist/alias").is_symlink()
    assert sorted(run["artifacts"]) == [f"dist/{name}" for name in wanted]
    for words in ("dist/outside", "dist/pipe", "dist/bad", "no file matches '**/absent"):
        assert words in done.stderr
    assert "\033" not in done.stderr

    # A later run replaces what an earlier one saved, but nothing that the user made or changed.
    changed = out / "dist/a b?.txt"
    make("two", 4)
    assert changed.read_text() == "two\n"
    changed.write_text("my own\n")
    show = ("ci", "show", run["id"], "--artifacts")
    assert "in the way" in fleet.command(*show, out, status=2).stderr
    assert changed.read_text() == "my own\n"
    write(tmp_path, {"linked/dist": Path("../elsewhere"), "elsewhere/other": ""})
    assert "in the way" in fleet.command(*show, tmp_path / "linked", status=2).stderr
    assert os.listdir(tmp_path / "elsewhere") == ["other"]
    assert "must be a folder" in repo.ci("--artifacts", changed, "true", status=125).stderr

    url, stranger = fleet.one("status")["http_url"], fleet.add_token(f"{repo.bot}_other", "bot")
    with Client(url, owner["REFLEX_TOKEN"]) as client:
        assert client.ci_run(run["id"]).artifacts == run["artifacts"]
        assert {it: client.ci_artifact(run["id"], f"dist/{it}") for it in wanted} == wanted
        with pytest.raises(FleetError, match="no such artifact"):
            client.ci_artifact(run["id"], "make")
    with Client(url, stranger["REFLEX_TOKEN"]) as client:
        with pytest.raises(FleetError, match="no CI run"):
            client.ci_artifact(run["id"], "dist/alias")
    fleet.command(*show, tmp_path / "theirs", env=stranger, status=2)
    assert not (tmp_path / "theirs").exists()


@pytest.mark.parametrize(
    "script, words",
    [
        ("truncate -s 60M 1 2 3 4 5", "REFLEX_ARTIFACTS_MB"),
        ("truncate -s 65M 1", "64 MiB of one file"),
        ("touch $(seq 4097)", "over 4096 files"),
    ],
)
def test_a_run_does_not_pass_without_its_artifacts(new_repo, script, words):
    repo = new_repo({**CALCULATOR, "reflex.yaml": "artifacts: ['[0-9]*']"})
    run = run_of(repo, "sh", "-c", script, status=125)
    assert (run["state"], run["artifacts"]) == ("failed", []) and words in run["reason"]


def test_the_python_client_plans_and_runs_without_a_command(fleet, new_repo):
    repo = new_repo({"reflex.yaml": "matrix: {test: ['true', 'false']}"})
    token = fleet.add_token(repo.bot, "bot")["REFLEX_TOKEN"]
    with Client(fleet.one("status")["http_url"], token) as client:
        assert client.ci_plan(repo=repo.folder) == repo.ci("--plan").stdout
        run = client.ci(repo=repo.folder, priority="high", group="main", untrusted=True)
        assert [(it.name, it.status) for it in run.variants] == [("true", 0), ("false", 1)]
        assert (run.priority, run.group, run.untrusted) == ("high", "main", True)
        assert run.setup.cached and run.project == repo.folder.name
        write(repo.folder, {"reflex.yaml": "tets: x"})
        with pytest.raises(ValueError, match="line 1"):
            client.ci_plan(repo=repo.folder)


def test_a_priority_orders_a_tokens_own_jobs_and_no_others(one_slot, new_repo):
    """The urgent run comes last, and has a round more than the others, since it has a set-up."""
    fleet, plain = one_slot, new_repo({"a": ""}, one_slot)
    with_setup = new_repo({"reflex.yaml": "setup: 'true'"}, fleet)
    other = fleet.add_token(plain.bot, "bot")
    with_setup.ci("true")
    blocker = fleet.start_hanging()
    runs = {
        "low": start(plain, "--priority", "low", "true"),
        "other": start(plain, "--priority", "low", "true", env=other),
        "normal": start(plain, "true"),
        "high": start(with_setup, "--priority", "HIGH", "true"),
    }
    fleet.command("cancel", blocker)
    jobs = {run["jobs"][0]: name for name, run in zip(runs, fleet.results(runs.values()))}
    query = "SELECT job_id FROM fleet.result WHERE job_id = ANY (%s) ORDER BY leased_at, job_id"
    order = [jobs[job] for job, in fleet.sql(query, list(jobs))]
    assert [name for name in order if name != "other"] == ["high", "normal", "low"]
    assert order.index("other") < order.index("normal")

    # A run of low priority has not moved its token's later runs behind the next such run.
    assert fleet.value("SELECT max(turn) FROM fleet.token") < 1 << 40
    assert fleet.run(ECHO)["outcome"] == "ok"
    assert "low, normal or high" in plain.ci("--priority", "top", "true", status=125).stderr


def test_a_newer_run_cancels_the_older_of_its_group(fleet, new_repo):
    repo = new_repo({"a": ""})
    bot, waiting = fleet.add_token(repo.bot, "bot"), ("--on", "nobody", "true")
    apart = [
        start(repo, *waiting),
        start(repo, "--group", "other", *waiting),
        start(repo, "--group", "main", *waiting, env=bot),
        start(repo, "--group", "main", "--project", uuid.uuid4().hex, *waiting),
    ]
    hanging = ("--group", "main", "--project", "", "sh", "-c", "echo started; sleep 600")
    with fleet.start("ci", "--repo", repo.folder, *hanging) as first:
        assert first.stdout.readline() == "started\n"
        with ThreadPoolExecutor(6) as pool:
            racing = sorted(pool.map(lambda _: start(repo, "--group", "main", *waiting), range(6)))
        said = first.communicate(timeout=60)[1]
    assert first.returncode == 125 and f"superseded by CI run {racing[0]} " in said

    def running():
        query = "SELECT id FROM fleet.flow WHERE state = 'running' AND id >= %s ORDER BY id"
        return [id for id, in fleet.sql(query, apart[0])]

    assert running() == [*apart, racing[-1]]
    fleet.command("cancel", *running())
    assert fleet.one("ci", "show", apart[2], env=bot, status=1)["reason"].startswith("stopped by ")
    assert "empty" in repo.ci("--group", "", "true", status=125).stderr
    wait_for(lambda: fleet.one("status")["running"] == 0)
