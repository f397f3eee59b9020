import contextlib
import subprocess

import pytest

pytest.register_assert_rewrite("harness", "repositories")

from harness import Fleet  # noqa: E402
from repositories import CALCULATOR, Repository  # noqa: E402


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """For tests that leave the fleet as they found it."""
    with contextlib.closing(Fleet(tmp_path_factory.mktemp("shared"))) as shared:
        shared.command("up", "--slots", 2, env={"HOST_SECRET": "hunter2"})
        yield shared


@pytest.fixture(scope="session")
def one_slot(tmp_path_factory):
    """As `fleet`, where each run follows the last in the same slot."""
    with contextlib.closing(Fleet(tmp_path_factory.mktemp("one_slot"))) as shared:
        shared.command("up", "--slots", 1)
        yield shared


@pytest.fixture(scope="session")
def empty_data(tmp_path_factory):
    """The data of a fleet that has run nothing. A copy costs a fraction of another initdb."""
    with contextlib.closing(Fleet(tmp_path_factory.mktemp("empty"))) as empty:
        empty.command("up", "--slots", 1)
    return empty.folder / ".reflex/postgres"


@pytest.fixture
def new_fleet(tmp_path_factory, empty_data):
    """Makes fleets of the test's own, with the settings given. One with no slots is left down, and
    with no data."""
    with contextlib.ExitStack() as stack:

        def make(slots=2, folder=None, **options):
            made = Fleet(folder or tmp_path_factory.mktemp("own"), **options)
            stack.callback(made.close)
            if slots and not folder:
                (made.folder / ".reflex").mkdir(0o700)
                subprocess.run(["cp", "-a", empty_data, made.folder / ".reflex"], check=True)
            if slots:
                made.command("up", "--slots", slots)
            return made

        yield make


@pytest.fixture
def new_repo(fleet, tmp_path_factory):
    """Makes git repositories, each with a bot of its own on the shared fleet or another."""
    return lambda files=CALCULATOR, on=fleet, **thresholds: Repository(
        on, tmp_path_factory.mktemp("repo"), files, thresholds
    )
