"""What the gate takes from a patch's earlier jobs, and what it does when those are gone."""

import pytest
from repositories import BUG, CALCULATOR, HARMLESS

FORCE = ("--force", "--reason", "the test is wrong")
# It passes only if the bytecode of a module that nothing has imported yet is there already.
FINDS_BYTECODE = """
    import glob

    def test_it_starts_from_bytecode():
        assert glob.glob("__pycache__/late.*.pyc")

    def test_late():
        import late
"""


def test_a_patch_starts_from_the_bytecode_of_a_cached_base(new_repo):
    repo = new_repo({**CALCULATOR, "late.py": "", "tests/test_late.py": FINDS_BYTECODE})
    repo.submit({"first": "x"}, "accepted")
    second = repo.submit({"second": "x"}, "accepted")
    assert second["before"]["cached"]
    assert (second["before"]["test_failures"], second["after"]["test_failures"]) == (1, 0)


@pytest.mark.parametrize("purpose", ["survey_base", "survey_patch", "patched"])
@pytest.mark.long
def test_a_new_check_waits_if_retention_has_removed_its_facts(fleet, new_repo, purpose):
    rejected = new_repo().submit(BUG | {"tests/test_more.py": ""}, "rejected")
    [job] = [job["id"] for job in rejected["jobs"] if job["purpose"] == purpose]
    fleet.sql("DELETE FROM fleet.cached_job WHERE job_id = %s", job)
    fleet.sql("DELETE FROM fleet.result WHERE job_id = %s", job)
    # The patch is now as if it had been judged before the check existed.
    fleet.sql("DELETE FROM fleet.verdict WHERE flow_id = %s AND name = 'paths'", rejected["id"])

    waiting = fleet.one("approve", rejected["id"], *FORCE)
    assert waiting["verdict"] == "awaiting_approval"
    assert waiting["reasons"][-1] == (
        f"the check paths could not be made without job {job}: retention has removed it"
    )
    for key in ("new_failures", "changed", "before", "after", "delta", "jobs"):
        assert waiting[key] == rejected[key]
    assert fleet.one("approve", rejected["id"])["verdict"] == "accepted"


def test_a_new_check_is_made_if_its_facts_are_there(fleet, new_repo):
    patch = new_repo().submit(HARMLESS | {"setup.cfg": ""}, "awaiting_approval")["id"]
    fleet.sql("DELETE FROM fleet.verdict WHERE flow_id = %s AND name = 'tampering'", patch)
    approved = fleet.one("approve", patch)
    assert approved["verdict"] == "accepted"
    assert approved["checks"][5]["detail"] == "there is no sign of it"
