"""Thresholds on a running fleet, bots' health, and their policies."""

import json
import subprocess
import uuid

import pytest
import yaml
from harness import DEADLINE_S, ROOT
from repositories import BUG, HARMLESS
from test_corpus import CORPUS

FILES = sorted(CORPUS.glob("self_coding_thresholds*.yaml"))
BUILT_IN = {
    "roi_drop": -0.1,
    "error_increase": 1,
    "test_failure_increase": 0,
    "test_command": ["pytest", "-q"],
}


@pytest.mark.skipif(not FILES, reason="no thresholds file is in REFLEX_CORPUS_DIR")
@pytest.mark.long
def test_real_files_load_with_the_values_that_pyyaml_reads(new_fleet):
    """They are from Demi-urge/menace_sandbox (MIT), and are not part of this project."""
    fleet = new_fleet(slots=1)
    for path in FILES:
        file = yaml.safe_load(path.read_text())
        loaded = fleet.one("thresholds", "load", path, status=0)
        assert loaded["bots"] == len(file["bots"]) and "patch_success_drop" in loaded["warning"]
        with fleet.peer() as peer:
            for bot, entry in file["bots"].items():
                meant = {**BUILT_IN, **file.get("default", {}), **(entry or {})}
                shown = json.loads(peer.ask("thresholds.show", bot=bot)["ok"]["thresholds"])
                assert [shown[key] for key in BUILT_IN] == [meant[key] for key in BUILT_IN], bot


def test_precedence_versions_and_replacement(new_fleet, new_repo):
    fleet = new_fleet(slots=1, SELF_CODING_TEST_COMMAND="sh -c 'exit 0'")
    text = "default: {roi_drop: -0.2, test_command: a}\nbots:\n  own: {test_command: b}\n  bare:\n"
    starter = (ROOT / "examples/config/self_coding_thresholds.yaml").read_text()
    for file, bot, warns in [(starter, "own", False), (starter, "tuner", True), ("[", "own", True)]:
        fleet.write_file("config/self_coding_thresholds.yaml", file)
        assert ("not in force" in fleet.command("thresholds", "show", bot).stderr) == warns
    path = fleet.write_file("config/self_coding_thresholds.yaml", text)

    def shown(bot, key):
        thresholds = fleet.one(
            "thresholds", "show", bot, env={"SELF_CODING_TEST_COMMAND": "not this"}
        )
        return thresholds[key], thresholds["sources"][key]

    assert "thresholds load" in fleet.command("thresholds", "show", "own").stderr
    assert shown("own", "roi_drop") == (-0.1, "built_in")
    fleet.command("thresholds", "load")
    assert shown("bare", "roi_drop") == shown("unlisted", "roi_drop") == (-0.2, "file_default")
    assert shown("bare", "test_command") == (["sh", "-c", "exit 0"], "SELF_CODING_TEST_COMMAND")
    assert shown("own", "test_command") == (["b"], "file_bot")
    assert "did you mean 'bare'" in fleet.command("thresholds", "show", "Bare").stderr
    fleet.command("thresholds", "set", "own", 'test_command=["c", "d e"]', "roi_drop=-1")

    path.write_text("bots:\n  own:\n    roi_dorp: 1\n\n    error_increase: lots\n")
    refused = fleet.command("thresholds", "load", status=2).stderr
    assert "line 5" in refused and "lots" in refused and shown("bare", "roi_drop")[0] == -0.2
    fleet.command("thresholds", "set", "own", "roi_drop=-2", "reruns=x", status=2)
    path.write_text("bots:\n  own:\n    roi_dorp: 1\n")
    assert "did you mean roi_drop" in fleet.command("thresholds", "load").stderr
    assert shown("bare", "roi_drop") == (-0.1, "built_in") and shown("own", "roi_drop") == (
        -1,
        "set",
    )
    fleet.command("thresholds", "set", "own", "roi_drop=")
    assert shown("own", "roi_drop")[1] == "built_in" and shown("own", "test_command") == (
        ["c", "d e"],
        "set",
    )

    repo = new_repo(on=fleet)
    roi = ("--roi-before", 1.0, "--roi-after", 0.9)
    verdicts = [
        repo.submit(BUG, "rejected", *roi),
        repo.set(roi_drop=-0.11) and repo.submit(BUG, "accepted", *roi),
    ]
    assert [(it["thresholds"]["roi_drop"], it["thresholds_version"]) for it in verdicts] == [
        (-0.1, 3),
        (-0.11, 5),
    ]
    assert fleet.sql("SELECT bot FROM report.thresholds ORDER BY version")[:2] == [
        (None,),
        ("own",),
    ]


@pytest.mark.parametrize("setting", ["POLICY_ALPHA=2", "SELF_CODING_TEST_COMMAND=a && b"])
def test_a_bad_setting_is_refused_at_start(new_fleet, setting):
    name, value = setting.split("=")
    fleet = new_fleet(slots=1)
    fleet.command("down")
    fleet.expected_errors = ("start_failed", "process_ended")
    done = fleet.command("up", env={name: value}, status=None)
    assert done.returncode and name in done.stderr


def test_health(fleet):
    bot = uuid.uuid4().hex

    def report(*options):
        done = fleet.command("bot", "report", bot, *options, "--json", status=None)
        health = json.loads(done.stdout)
        assert done.returncode == health["degraded"] == bool(health["breaches"])
        return health

    assert report("--roi", 1, "--errors", 5)["baseline"] == {
        "roi": 1,
        "errors": 5,
        "test_failures": None,
    }
    dropped = report("--roi", 0.9)
    assert (dropped["breaches"], dropped["baseline"]["roi"]) == (["roi_drop"], 0.99)
    assert report("--roi", 0.5)["degraded"] and report("--errors", 5)["degraded"]
    assert fleet.sql("SELECT degraded, breaches FROM report.bots WHERE name = %s", bot) == [
        (True, ["roi_drop"])
    ]
    assert not report("--roi", 1, "--errors", 5.9)["degraded"]
    query = "SELECT message FROM report.notifications WHERE event = 'degraded' AND message LIKE %s"
    assert "roi_drop is -0.1" in fleet.value(query, f"{bot}%")
    for options in ([], ["--roi", "nan"], ["--errors", -1]):
        fleet.command("bot", "report", bot, *options, status=2)


@pytest.mark.long
def test_the_policy_learns_from_verdicts_and_keeps_it(new_fleet, new_repo):
    fleet = new_fleet(POLICY_EPSILON=0)
    repo = new_repo({"x": "x"}, fleet, test_command="test ! -e bug.txt", reruns=0)

    def following():
        return fleet.one("policy", "next", repo.bot, "bold", "careful", "bold", status=0)

    assert following()["values"] == {"bold": 0, "careful": 0}
    repo.submit({"bug.txt": "x"}, "rejected", "--strategy", "bold")
    repo.submit(
        {"y": "y"}, "accepted", "--strategy", "careful", "--roi-before", 1, "--roi-after", 2
    )
    repo.submit({"y": "y"}, "accepted", "--strategy", "careful")
    waiting = repo.submit({"conftest.py": "#"}, "awaiting_approval", "--strategy", "careful")
    fleet.command("approve", waiting["id"])
    fleet.command("down")
    assert following() == {
        **following(),
        "strategy": "careful",
        "state": "accepted",
        "explored": False,
    }
    second = 0.75 + 0.5 * (1 + 0.9 * 0.75 - 0.75)  # which starts from its value in the other state
    assert fleet.value("SELECT policy FROM report.bots") == {
        "none": {"bold": -0.5},
        "rejected": {"careful": 0.75},
        "accepted": {"careful": pytest.approx(second + 0.5 * (1 + 0.9 * second - second))},
    }
    assert fleet.command("policy", "next", repo.bot, "bold", "careful").stdout == "careful\n"


def test_the_meta_planner(fleet, new_repo):
    name = f"planner_{uuid.uuid4().hex[:8]}"
    repo = new_repo(test_command="true", enable_meta_planner="yes", meta_planner=name)
    ask = ("policy", "next", repo.bot, "a", "b", "c")
    missing = fleet.command(*ask, status=2).stderr
    assert "meta planner is missing" in missing and name in missing

    untried = "return [c for c in candidates if c not in [it['strategy'] for it in history]]"
    fleet.verified(f"def run(history, candidates): {untried}", name)
    for strategy in "ac":
        repo.submit(HARMLESS, "accepted", "--strategy", strategy)
    assert fleet.one(*ask)["values"] == {"b": 0}
    assert "kept no candidate" in fleet.command(*ask[:4], status=2).stderr
    fleet.verified("def run(history, candidates): 1 / 0", name)
    assert "division by zero" in fleet.command(*ask, status=2).stderr


# This stands in for the command. It offers the policy one strategy at a time, since the policy
# breaks ties by chance. Before the first landing, it pushes a commit that conflicts.
MEDDLER = """#!/bin/sh -e
if [ "$1" = policy ]; then
    echo >>{work}.rounds
    strategy=$(echo slash stop_early use_power | cut -d " " -f "$(wc -l <{work}.rounds)")
    set -- policy next "$3" "$strategy" --json
fi
if [ "$1" = land ] && git clone -q {work} {work}.other 2>/dev/null; then (
    cd {work}.other
    sed -i 's/return guess$/&  # Near enough./' roots.py
    git -c user.name=B -c user.email=b@example.org commit -qam Comment
    git push -q {work}.git main
) fi
exec {program} "$@"
"""


@pytest.mark.long
def test_the_example_engine_mends_its_patches_and_lands_them(new_fleet, tmp_path):
    fleet = new_fleet(POLICY_EPSILON=0, REFLEX_SCRUTINY="", REFLEX_EVIDENCE_BUDGET_S=60)
    fleet.command("thresholds", "load", ROOT / "examples/config/self_coding_thresholds.yaml")
    environment, work = {"PATH": f"{tmp_path}:/usr/bin:/bin"}, tmp_path / "work"
    (tmp_path / "reflex").write_text(MEDDLER.format(work=work, program=fleet.program))
    (tmp_path / "reflex").chmod(0o755)
    engine = ["/usr/bin/python3", "-B", ROOT / "examples/engine/engine.py", work, "3"]
    subprocess.run(engine, cwd=fleet.folder, env=environment, check=True, timeout=3 * DEADLINE_S)
    tries = "SELECT strategy, array_agg(verdict ORDER BY id) FROM report.patches GROUP BY 1"
    assert dict(fleet.sql(tries)) == {
        "slash": ["rejected"],
        "stop_early": ["awaiting_approval", "accepted"] * 2,
        "use_power": ["awaiting_approval", "accepted"],
    }
    assert [it["state"] for it in fleet.lines("land", "list")] == ["landed", "landed", "failed"]
    authors = subprocess.check_output(["git", "-C", work, "log", "--format=%an"], text=True)
    assert authors.split() == ["tuner", "tuner", "B", "A"]
    assert fleet.value("SELECT min(roi_delta) FROM report.patches WHERE verdict = 'accepted'") > 0
    source = (work / "roots.py").read_text()
    assert all(kept in source for kept in ("raise ValueError", "break", "(1 / 3)"))
    [ready] = work.glob("test_use_power*.py")
    assert (ready.read_text(),) in fleet.sql("SELECT test FROM report.findings")


def test_a_file_that_sets_nothing_or_has_curly_quotes_changes_nothing(new_fleet):
    fleet = new_fleet()

    def load(text, status):
        said = fleet.command("thresholds", "load", fleet.write_file("t.yaml", text), status=status)
        return said.stderr, fleet.one("thresholds", "show", "tuner")["protected_paths"]

    assert load("default:\n  protected_paths: [billing/]\n", 0)[1] == ["billing/"]
    for text in "", "# Our thresholds.\n", "default:\n":
        said, paths = load(text, 2)
        assert "`bots: {}`" in said and paths == ["billing/"]
    said, paths = load("default:\n  protected_paths: [“billing/”]\n", 2)
    assert "line 2" in said and "curly quote" in said and paths == ["billing/"]
    refused = fleet.command("thresholds", "set", "tuner", "test_command=‘make test’", status=2)
    assert "type ' in its place" in refused.stderr
    assert load("bots: {}\n", 0)[1] == []
