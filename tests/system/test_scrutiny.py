"""The scrutiny decides which checks of evidence run, and what their findings lead to.

tests/unit/test_evidence.c has the whole table. These tests follow it through a fleet.
"""

import json

from repositories import CALC, CALCULATOR

UNDEFINED = {"calc.py": f"{CALC}\n\ndef half(a):\n    return a / TWO\n"}
UNTESTED = {"calc.py": f"{CALC}\n\ndef half(a):\n    b = a / 2\n    c = round(b)\n    return c\n"}
EVIDENCE = ["coverage", "special_cases", "behaviour", "speed", "mutation"]
CLAMP = "classification = 'trusted'\ndef run(n: int):\n    return n if n < {} else 0\n"
CLAMP_TESTS = "def test_it(): assert (run(3), run(50)) == (3, 0)"


def checks(patch):
    return {check["name"]: check for check in patch["checks"]}


def purposes(patch):
    return [job["purpose"] for job in patch["jobs"]]


def inputs_of(fleet, flow, purpose):
    query = "SELECT inputs FROM fleet.task JOIN fleet.job ON id = job_id"
    query += " WHERE flow_id = %s AND purpose = %s"
    return json.loads(bytes(fleet.value(query, flow, purpose)))


def test_static_rejects_at_every_scrutiny_and_its_finding_is_ready_for_a_prompt(fleet, new_repo):
    repo = new_repo()
    patch = repo.submit(UNDEFINED, "rejected", "--strategy", "guess", "--prompt", "halve")
    assert (patch["scrutiny"], checks(patch)["tests"]["verdict"]) == ("tests", "passed")
    [finding] = patch["findings"]
    place = [finding[key] for key in ("number", "check", "path", "line")]
    assert place == [1, "static", "calc.py", 10] and "TWO" in finding["message"]
    assert all(it in finding["prompt"] for it in ("calc.py:10", "TWO", finding["advice"]))
    assert patch["reasons"] == [f"calc.py:10: {finding['message']}"] and patch["breaches"] == []

    listed = "SELECT kind, bot, check_name, verdict, message FROM report.findings WHERE id = %s"
    assert fleet.sql(listed, patch["id"]) == [
        ("patch", repo.bot, "static", "failed", finding["message"])
    ]
    reason = "SELECT reason FROM report.failed_prompts WHERE patch_id = %s"
    assert fleet.value(reason, patch["id"]) == patch["reasons"][0]
    policy = fleet.value("SELECT policy FROM report.bots WHERE name = %s", repo.bot)
    assert policy["none"]["guess"] < 0


def test_static_starts_with_the_tests_and_is_judged_when_they_fail(new_repo):
    repo = new_repo(scrutiny="standard", reruns=1)
    patch = repo.submit({"calc.py": CALC.replace("a + b", "a + c")}, "rejected")
    found = checks(patch)
    assert (found["tests"]["verdict"], found["static"]["verdict"]) == ("failed", "failed")
    assert {found[name]["detail"] for name in EVIDENCE} == {"not reached"}
    assert purposes(patch)[2:] == ["base", "patched", "static", "alone_base", "alone_patched"]


def test_a_request_can_raise_the_scrutiny_and_cannot_lower_it(fleet, new_repo):
    repo = new_repo(scrutiny="standard")
    lowered = fleet.command(*repo.arguments(UNTESTED), "--scrutiny", "tests", "--json", status=3)
    waiting = json.loads(lowered.stdout)
    assert "can only raise" in lowered.stderr and waiting["scrutiny"] == "standard"
    assert checks(waiting)["coverage"]["verdict"] == "waiting"
    assert "not run" in checks(waiting)["mutation"]["detail"]
    assert fleet.one("approve", waiting["id"])["verdict"] == "accepted"

    rejected = repo.submit(UNTESTED, "rejected", "--scrutiny", "strict")
    assert rejected["thresholds"]["sources"]["scrutiny"] == "request"
    assert checks(rejected)["coverage"]["verdict"] == "failed"
    assert "not reached" not in [check["detail"] for check in rejected["checks"]]
    assert purposes(rejected).count("evidence") == 1

    wrong = fleet.command(*repo.arguments(UNTESTED), "--scrutiny", "harsh", status=2)
    assert "tests, standard or strict" in wrong.stderr


def test_a_patch_of_tests_and_docs_needs_no_evidence_job(new_repo):
    repo = new_repo(CALCULATOR, scrutiny="strict")
    added = {"README.md": "Sums.\n", "more_test.py": "def test_more():\n    assert 1\n"}
    patch = repo.submit(added, "accepted")
    assert {checks(patch)[name]["verdict"] for name in EVIDENCE} == {"skipped"}
    assert "evidence" not in purposes(patch)


def test_by_default_a_promotion_waits_for_a_difference_that_no_test_claims(new_fleet):
    fleet = new_fleet(REFLEX_SCRUTINY="", REFLEX_SLOWDOWN_MAX=7)
    thresholds = fleet.one("thresholds", "show", "any")
    assert (thresholds["scrutiny"], thresholds["slowdown_max"]) == ("standard", 7)

    name = fleet.candidate(CLAMP.format(10), CLAMP_TESTS)
    assert fleet.promote(name, status=0)["terms"]["scrutiny"] == "standard"
    fleet.candidate(CLAMP.format(11), CLAMP_TESTS, name)
    waiting = fleet.promote(name, "--scrutiny", "tests", status=3)
    assert waiting["behaviour"]["verdict"] == "waiting"
    assert "no test claims" in waiting["approval"]["detail"]
    assert {finding["check"] for finding in waiting["findings"]} == {"behaviour"}
    assert inputs_of(fleet, waiting["id"], "evidence")["slowdown_max"] == 7

    skips = ("--force", "--reason", "it is meant", "--skip", "coverage,behaviour")
    forced = fleet.promote(name, *skips, status=0)
    assert inputs_of(fleet, forced["id"], "evidence")["checks"] == ["special_cases", "speed"]


def test_an_evidence_job_is_not_given_the_network(fleet):
    name = fleet.candidate("ALLOW_EXTERNAL = True\ndef run(): return 1", "def test_it(): run()")
    fleet.run_named(name)
    fleet.command("allow", name)
    only_evidence = "tests,edge_cases,resources,security,regression"
    forced = ("--force", "--reason", "for a test", "--skip", only_evidence)
    promotion = fleet.promote(name, *forced, "--scrutiny", "standard", status=3)
    query = "SELECT DISTINCT grants FROM fleet.task JOIN fleet.job_detail ON id = job_id"
    query += " WHERE flow_id = %s AND kind = 'reflex_evidence'"
    assert fleet.sql(query, promotion["id"]) == [([],)]
