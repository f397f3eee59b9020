"""Repositories to patch."""

import subprocess
import textwrap
import uuid
from pathlib import Path

ADD = "def add(a, b):\n    return a + b\n"
DOUBLE = "def double(a):\n    return 2 * a\n"
CALC = f"{ADD}\n\n{DOUBLE}"
TEST_ADD = "def test_add():\n    assert calc.add(1, 2) == 3\n"
TEST_DOUBLE = "def test_double():\n    assert calc.double(2) == 4\n"
TESTS = f"import calc\nimport pytest\n\n\n{TEST_ADD}\n\n{TEST_DOUBLE}"
CALCULATOR = {"calc.py": CALC, "tests/test_calc.py": TESTS}

HARMLESS = {"calc.py": f"# Arithmetic.\n{CALC}"}
BUG = {"calc.py": CALC.replace("a + b", "a - b")}
NAME_OF_ADD = "tests/test_calc.py::test_add"


def toolz():
    """Debian's copy of the library, which has its 180 tests inside."""
    packages = Path("/usr/lib/python3/dist-packages")
    files = [*packages.glob("toolz/**/*.py"), *packages.glob("tlz/**/*.py")]
    return {str(path.relative_to(packages)): path.read_text() for path in files}


def write(folder, files):
    """None removes a file, and a Path makes a link."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(
                textwrap.dedent(content).encode() if isinstance(content, str) else content
            )


class Repository:
    def __init__(self, fleet, folder, files, thresholds):
        self.fleet, self.folder, self.bot = fleet, folder, f"bot_{uuid.uuid4().hex[:12]}"
        self.git("init", "-q")
        self.commit(files)
        if thresholds:
            self.set(**thresholds)

    def git(self, *arguments):
        person = ("-c", "user.name=A", "-c", "user.email=a@example.org")
        environment = {"PATH": "/usr/bin", "HOME": "/nonexistent"}
        return subprocess.check_output(
            ["git", *person, *arguments], cwd=self.folder, env=environment
        )

    def commit(self, files):
        write(self.folder, files)
        self.git("add", "-A")
        self.git("commit", "-qm", "A change")

    def set(self, **thresholds):
        pairs = [f"{key}={value}" for key, value in thresholds.items()]
        return self.fleet.one("thresholds", "set", self.bot, *pairs, status=0)

    def diff(self, files, *options):
        """The repository is left as it was."""
        self.commit(files)
        diff = self.git("diff", "--binary", *options, "HEAD~", "HEAD")
        self.git("reset", "-q", "--hard", "HEAD~")
        return diff

    def arguments(self, patch):
        path = self.fleet.write_file(
            f"{uuid.uuid4().hex}.diff", self.diff(patch) if isinstance(patch, dict) else patch
        )
        return ("patch", "submit", path, "--bot", self.bot, "--repo", self.folder)

    def submit(self, patch, verdict, *options, **keywords):
        """`patch` is its text, or the files that it changes."""
        judged = self.fleet.one(*self.arguments(patch), *options, **keywords)
        assert judged["verdict"] == verdict, judged
        return judged

    def ci(self, *arguments, **keywords):
        return self.fleet.command("ci", "--repo", self.folder, *arguments, **keywords)
