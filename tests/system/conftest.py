import contextlib
import ctypes
import signal
import subprocess

import pytest

pytest.register_assert_rewrite("harness", "landings", "mcp_peers", "repositories", "web")

from harness import Fleet, check_log  # noqa: E402
from hosts import Daemon  # noqa: E402
from landings import Project, shop_files  # noqa: E402
from remotes import Remote  # noqa: E402
from repositories import CALCULATOR, Repository  # noqa: E402

# A shell starts a background job with SIGINT ignored, which the programs under test would inherit.
# signal.signal() would fail in a worker of xdist that happens to run outside its main thread.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    ctypes.CDLL(None).signal(signal.SIGINT, signal.SIG_DFL.value)


@pytest.fixture(scope="session")
def prepare(tmp_path_factory):
    """Makes a folder with the data of a fleet that has run nothing. A copy costs a fraction of
    another initdb."""
    with contextlib.closing(Fleet(tmp_path_factory.mktemp("empty"))) as empty:
        empty.command("up", "--slots", 1)

    def copy(name):
        data = tmp_path_factory.mktemp(name) / ".reflex"
        data.mkdir(0o700)
        subprocess.run(["cp", "-a", empty.folder / ".reflex/postgres", data], check=True)
        return data.parent

    return copy


@pytest.fixture(scope="session")
def fleet(prepare):
    """For tests that leave the fleet as they found it."""
    with contextlib.closing(Fleet(prepare("shared"))) as shared:
        # The budget is only a ceiling. This one keeps a busy host from cutting a check short.
        settings = {"HOST_SECRET": "hunter2", "REFLEX_EVIDENCE_BUDGET_S": "60"}
        shared.command("up", "--slots", 2, env=settings)
        yield shared


@pytest.fixture(scope="session")
def one_slot(prepare):
    """As `fleet`, where each run follows the last in the same slot."""
    with contextlib.closing(Fleet(prepare("one_slot"))) as shared:
        shared.command("up", "--slots", 1)
        yield shared


@pytest.fixture
def new_fleet(tmp_path_factory, prepare):
    """Makes fleets of the test's own, with the settings given. One with no slots is left down, and
    with no data."""
    with contextlib.ExitStack() as stack:

        def make(slots=2, folder=None, **options):
            has_data = slots and "REFLEX_DATABASE_URL" not in options
            made = Fleet(
                folder or (prepare if has_data else tmp_path_factory.mktemp)("own"), **options
            )
            stack.callback(made.close)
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


@pytest.fixture
def new_project(fleet, tmp_path_factory):
    """Makes projects, each with a remote and a bot of its own, on the shared fleet or another. Ask
    for it after `new_fleet`, so that they are removed first."""
    with contextlib.ExitStack() as stack:

        def make(transport="path", files=None, on=fleet, **thresholds):
            folder = tmp_path_factory.mktemp("project")
            remote = stack.enter_context(Remote(folder, transport, files or shop_files()))
            return stack.enter_context(contextlib.closing(Project(on, remote, **thresholds)))

        yield make


@pytest.fixture
def new_daemon(tmp_path_factory):
    """Starts daemons by hand. Ask for it after `new_fleet`, so that they stop first."""
    with contextlib.ExitStack() as stack:

        def start(role, expected_errors=(), **settings):
            daemon = Daemon(role, tmp_path_factory.mktemp(role) / "log", **settings)
            stack.callback(lambda: check_log(daemon.log(), expected_errors))
            return stack.enter_context(contextlib.closing(daemon))

        yield start
