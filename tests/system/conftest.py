import contextlib

import pytest

pytest.register_assert_rewrite("harness")

from harness import Fleet  # noqa: E402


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


@pytest.fixture
def new_fleet(tmp_path_factory):
    """Makes fleets of the test's own, with the settings given."""
    with contextlib.ExitStack() as stack:

        def make(slots=2, folder=None, **options):
            made = Fleet(folder or tmp_path_factory.mktemp("own"), **options)
            stack.callback(made.close)
            if slots:
                made.command("up", "--slots", slots)
            return made

        yield make
