"""report.ci_runs, report.test_results and report.flaky_tests, and their retention."""

import json

import pytest
from repositories import BUG, CALCULATOR, HARMLESS, NAME_OF_ADD

MOODY = """
    import os, pytest
    def test_moody():
        assert os.environ.get("MOOD") != "bad"
    def test_shy():
        if os.environ.get("MOOD") == "bad":
            pytest.skip()
    def test_by_variant():
        assert not os.path.exists("second")
"""
CONFIG = "matrix: {build: ['true', touch second]}\nartifacts: [kept.txt]"
KEPT = "an artifact, " * 1000


@pytest.mark.long
def test_results_are_kept_until_retention_and_flakiness_needs_evidence(
    new_fleet, new_repo, new_daemon
):
    fleet = new_fleet()
    files = {**CALCULATOR, "tests/test_moody.py": MOODY, "reflex.yaml": CONFIG, "kept.txt": KEPT}
    repository = new_repo(files, on=fleet)

    def ci(*options):
        return json.loads(repository.ci("--project", "shop", "--json", *options, status=1).stdout)

    first = ci("--group", "main", "--priority", "high")
    columns = "state, passed, failed, priority, group_name, matrix, artifacts, submitted_by"
    [row] = fleet.sql(f"SELECT {columns} FROM report.ci_runs")
    variants = [each["name"] for each in first["variants"]]
    paths = first["artifacts"]
    assert row == ("failed", 9, 1, "high", "main", variants, paths, "owner") and paths
    stored = """SELECT variant, test, outcome, duration_ms FROM report.test_results
                WHERE ci_run_id = %s AND project = 'shop' AND tree = %s"""
    shown = [(it["variant"], it["name"], it["outcome"], it["wall_ms"]) for it in first["tests"]]
    assert sorted(fleet.sql(stored, first["id"], first["tree"])) == sorted(shown)

    # Neither another variant, another tree nor a skip is evidence.
    second = ci("--setenv", "MOOD=bad")
    repository.commit(BUG)
    last = ci()
    flaky = "SELECT project, test, passes, failures, ci_run_ids FROM report.flaky_tests"
    evidence = [first["id"], second["id"]]
    assert fleet.sql(flaky) == [("shop", "tests/test_moody.py::test_moody", 2, 2, evidence)]

    patched = new_repo(on=fleet, reruns=0)
    bad, good = patched.submit(BUG, "rejected")["id"], patched.submit(HARMLESS, "accepted")["id"]
    fleet.command("approve", bad, "--force", "--reason", "it is judged a second time")
    of_patches = """SELECT patch_id, side, outcome FROM report.test_results
                    WHERE bot = %s AND test = %s ORDER BY 1, 2"""
    assert fleet.sql(of_patches, patched.bot, NAME_OF_ADD) == [
        (bad, "base", "passed"),
        (bad, "patched", "failed"),
        (good, "patched", "passed"),
    ]
    assert len(fleet.sql(flaky)) == 1

    def retain():
        settings = {"REFLEX_DATABASE_URL": fleet.database_url(), "REFLEX_KEEP_RUNS_DAYS": 30}
        new_daemon("scheduler", **settings).await_event("retention")
        fleet.sql("UPDATE fleet.chunk SET unused_since = unused_since - interval '25 hours'")

    def age(flows):
        fleet.sql(
            """DELETE FROM fleet.cached_job;
               UPDATE fleet.job SET submitted_at = submitted_at - interval '40 days';
               UPDATE fleet.result SET finished_at = finished_at - interval '40 days'
               WHERE job_id IN (SELECT job_id FROM fleet.task WHERE flow_id IN %s);
               UPDATE fleet.test_suite SET recorded_at = recorded_at - interval '40 days'
               WHERE flow_id IN %s""",
            *[tuple(flows)] * 2,
        )

    age([first["id"], second["id"], bad])
    retain()
    owners = "SELECT DISTINCT coalesce(ci_run_id, patch_id) FROM report.test_results ORDER BY 1"
    assert fleet.sql(owners) == [(last["id"],), (good,)] and fleet.sql(flaky) == []
    assert fleet.sql("SELECT id FROM report.ci_runs") == [(last["id"],)]
    assert fleet.sql("SELECT 1 FROM fleet.log WHERE job_id IN %s", tuple(first["jobs"])) == []
    age([last["id"]])
    artifacts = "SELECT count(*) FROM fleet.chunk WHERE data = %s"
    assert fleet.value(artifacts, KEPT.encode()) == 1
    retain()
    retain()
    assert fleet.value(artifacts, KEPT.encode()) == 0
    assert len(fleet.sql("TABLE report.patches")) == 2
