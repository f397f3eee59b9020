"""The values of `reflex ci --setenv` are kept only while their job needs them."""

import subprocess

import pytest
from harness import wait_for
from hosts import POSTGRES

VALUE = "value-of-a-variable"


def is_stored(fleet):
    command = [POSTGRES / "pg_dump", "--data-only", "--schema=fleet", fleet.database_url()]
    dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return VALUE in dump or VALUE.encode().hex() in dump


@pytest.mark.parametrize("copies", [1, 1000])
@pytest.mark.long
def test_values_are_erased_when_the_job_ends(new_fleet, new_repo, copies):
    fleet = new_fleet(slots=1)
    repo = new_repo(on=fleet)
    variable = ("--setenv", f"KEY={VALUE * copies}")
    assert repo.ci(*variable, "sh", "-c", "echo ${#KEY}").stdout == f"{len(VALUE) * copies}\n"
    assert not is_stored(fleet)

    with fleet.start("ci", "--repo", repo.folder, *variable, "sleep", "600") as waiting:
        try:
            wait_for(lambda: is_stored(fleet))
        finally:
            waiting.terminate()
    wait_for(lambda: not fleet.sql("TABLE report.queue"))
    assert not is_stored(fleet)


def test_values_past_the_limit_are_refused(new_repo):
    variables = [f"--setenv=KEY{n}={'x' * 60_000}" for n in range(3)]
    assert "over 128 KiB" in new_repo().ci(*variables, "true", status=125).stderr
