"""The examples of the pages on HTTP, Python, boxes and services. A comment is a line printed."""

import contextlib
import re
import subprocess
import sys

import pytest
from harness import DEADLINE_S, ROOT, needs_root
from hosts import Network
from remotes import Remote
from repositories import HARMLESS, write


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def follow(command, blocks, folder, environment):
    script = "".join(blocks)
    done = subprocess.run(
        [*command, script],
        cwd=folder,
        env={**environment, "PYTHONPATH": ROOT / "sdk", "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        timeout=DEADLINE_S,
    )
    assert done.returncode == 0, done
    expected = re.findall(r"^ *# (.*)", script, re.MULTILINE)
    assert expected and [line for line in expected if line not in done.stdout.split("\n")] == []


BASH = ["bash", "-eo", "pipefail", "-c"]


@contextlib.contextmanager
def project_shop(fleet, folder):
    """The examples of landing ask for this project, and for a bot that may land on it."""
    with Remote(folder) as remote:
        remote.add_to(fleet, "shop")
        fleet.command("thresholds", "set", "tuner", "may_land=true")
        yield


@pytest.mark.long
def test_beside_the_fleet(new_fleet, new_repo, tmp_path):
    fleet = new_fleet(REFLEX_SCRUTINY="")
    folder = new_repo().folder
    write(folder, HARMLESS)
    path = f"{fleet.program.parent}:/usr/bin:/bin"
    environment = {"PATH": path, "SANDBOX_REPO_PATH": fleet.folder}
    with project_shop(fleet, tmp_path):
        follow(BASH, examples("http.md", "sh"), folder, environment)


@needs_root
@pytest.mark.long
def test_from_another_host(new_fleet, new_repo, tmp_path):
    folder = new_repo().folder
    write(folder, HARMLESS)
    with Network() as network:
        near, far = network.add("fleet", "10.0.0.1"), network.add("engine", "10.0.0.2")
        fleet = new_fleet(slots=0, REFLEX_TLS_PROXY=True, REFLEX_SCRUTINY="")
        url = fleet.one("up", "--http", near.address, through=near.through)["http_url"]
        assert url == "http://10.0.0.1:7451"
        environment = {"PATH": "/usr/bin", "REFLEX_URL": url, **fleet.add_token("tuner", "bot")}
        python = [*far.through, sys.executable, "-c"]
        with project_shop(fleet, tmp_path):
            follow([*far.through, *BASH], examples("http.md", "sh")[1:], folder, environment)
            follow(python, examples("python.md", "python"), folder, environment)


def test_boxes_and_services(new_fleet):
    fleet = new_fleet()
    environment = {"PATH": f"{fleet.program.parent}:/usr/bin", "SANDBOX_REPO_PATH": fleet.folder}
    follow(BASH, examples("boxes.md", "sh") + examples("services.md", "sh"), ROOT, environment)
