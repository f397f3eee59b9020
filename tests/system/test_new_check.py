"""The recipe in docs/contributing.md for adding a check, followed on a copy of the sources."""

import contextlib
import re
import shutil
import subprocess

import pytest
from harness import ROOT, Fleet
from repositories import CALC, HARMLESS


def read_recipe():
    """Returns the code for each file that the section names before a block."""
    text = (ROOT / "docs/contributing.md").read_text()
    section = text.split("\n## Add a check\n")[1].split("\n## ")[0]
    return dict(re.findall(r"`([\w/.]+)`:\n\n```\w+\n(.*?)```", section, re.DOTALL))


@pytest.mark.long
def test_a_check_that_runs_a_job_takes_four_files(tmp_path, prepare, new_repo):
    recipe = read_recipe()
    assert len(recipe) == 4
    sources, build = tmp_path / "sources", tmp_path / "build"
    shutil.copytree(ROOT, sources, ignore=shutil.ignore_patterns("build", ".*", "__pycache__"))
    for path, code in recipe.items():
        with (sources / path).open("a") as file:
            file.write(code)
    options = ["-GNinja", "-DCMAKE_BUILD_TYPE=None", "-DREFLEX_WERROR=ON"]
    subprocess.run(["cmake", "-S", sources, "-B", build, *options], check=True)
    subprocess.run(["cmake", "--build", build], check=True)

    with contextlib.closing(Fleet(prepare("checked"), program=build / "bin/reflex")) as fleet:
        fleet.command("up", "--slots", 1)
        repo = new_repo(on=fleet)
        clean = repo.submit(HARMLESS, "accepted")["checks"][-1]
        assert (clean["name"], clean["verdict"]) == ("spaces", "passed")
        untidy = repo.submit({"calc.py": f"# Sums. \n{CALC}"}, "awaiting_approval")
        assert untidy["reasons"] == ["calc.py has a line that ends in a space"]
        assert fleet.one("approve", untidy["id"])["verdict"] == "accepted"
