"""Runs the git program on a user's repository, for _tree.py and _history.py.

The repository is only read. git gets the same options and environment as from the `reflex` command
(cli/pack/), so that both send the same files.
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

#: git sets these variables for a hook. A client that runs in a hook must not pass them on, since
#: they would name the hook's repository instead of the one to send.
_VARIABLES_OF_A_REPOSITORY = set(
    "GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_PREFIX "
    "GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_GRAFT_FILE GIT_SHALLOW_FILE".split()
)


@dataclass
class Git:
    """A folder to run git in, with the `-c` settings and the environment to give it."""

    folder: Path
    settings: list[str]
    environment: dict[str, str]

    def attempt(
        self, *arguments: str, out: IO[bytes] | None = None, given: str = ""
    ) -> subprocess.CompletedProcess[bytes]:
        options = [word for setting in self.settings for word in ("-c", setting)]
        return subprocess.run(
            ["git", "-C", self.folder, *options, *arguments],
            env=self.environment,
            input=os.fsencode(given),
            stdout=out or subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *arguments: str, out: IO[bytes] | None = None, given: str = "") -> str:
        """Returns git's output, unless that goes to `out`. Raises ValueError if git fails."""
        done = self.attempt(*arguments, out=out, given=given)
        if done.returncode != 0:
            raise _failure(done)
        return os.fsdecode(done.stdout or b"")


def _failure(done: subprocess.CompletedProcess[bytes]) -> ValueError:
    said = done.stderr.decode(errors="replace").strip()
    return ValueError(f"git cannot read the repository: {said}")


def _environment(**added: str) -> dict[str, str]:
    kept = {name: it for name, it in os.environ.items() if name not in _VARIABLES_OF_A_REPOSITORY}
    return {**kept, "LC_ALL": "C", **added}


def reader(folder: Path) -> Git:
    """Returns a Git that is safe to use in anyone's repository.

    It fetches nothing, and starts no program that the repository's configuration names.
    """
    environment = _environment(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="")
    return Git(folder, ["core.fsmonitor=", "safe.directory=*"], environment)


@dataclass
class Location:
    """Where a folder lies in a repository."""

    folder: Path
    hash_name: str
    # This is the folder's path in the repository. It is empty, or ends with a slash.
    prefix: str
    git_folder: Path
    # This folder has the index. It differs from git_folder in a linked worktree.
    own_git_folder: Path
    # This is the id of the revision that was asked for, or None if there is no such revision.
    id: str | None


def find(folder: Path, revision: str) -> Location | None:
    """Finds a folder's repository. Returns None if it has none, or git tracks nothing in it."""
    is_bare = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    if not is_bare and not any((it / ".git").exists() for it in (folder, *folder.parents)):
        return None
    asked = ("--show-object-format", "--show-prefix", "--path-format=absolute", "--git-common-dir")
    verified = ("--verify", "--quiet", "--end-of-options", revision)
    done = reader(folder).attempt("rev-parse", *asked, "--git-dir", *verified)
    if b"not a git repository (or any" in done.stderr:
        return None
    # Status 1 means that there is no such revision.
    if done.returncode not in (0, 1):
        raise _failure(done)
    hash_name, prefix, common, own, found = os.fsdecode(done.stdout).split("\n")[:5]
    if prefix and not reader(folder).run("ls-files", "-z"):
        return None
    id = None if done.returncode else found
    return Location(folder, hash_name, prefix, Path(common), Path(own), id)


def _fetch_missing(location: Location, revision: str, objects: Path) -> None:
    """Fetches the files that a partial clone lacks into `objects`.

    Counting the lines of a diff makes git fetch them all in one request, and not one by one.
    """
    settings = ["core.fsmonitor=", "maintenance.auto=false", "fetch.writeCommitGraph=false"]
    environment = _environment(GIT_OBJECT_DIRECTORY=str(objects), GIT_NO_REPLACE_OBJECTS="1")
    empty = hashlib.new(location.hash_name, b"tree 0\0").hexdigest()
    Git(location.folder, settings, environment).run(
        "diff-tree", "-r", "--shortstat", empty, revision, "--", f":(top,literal){location.prefix}"
    )


@contextmanager
def scratch(location: Location, revision: str | None) -> Iterator[Git]:
    """Yields a temporary repository with the user's objects, but none of their configuration.

    What a partial clone lacks of `revision` is fetched.
    """
    files = {
        "HEAD": "ref: refs/heads/none\n",
        "refs/.keep": "",
        "objects/pack/.keep": "",
        "config": "[core]\nrepositoryFormatVersion = 1\nbare = true\n"
        f"[extensions]\nobjectFormat = {location.hash_name}\n",
        "objects/info/alternates": f"{location.git_folder / 'objects'}\n",
        # These attributes override the tree's own, so that an archive has what a checkout has.
        "info/attributes": "* -export-ignore -export-subst\n",
    }
    environment = {name: it for name, it in _environment().items() if not name.startswith("GIT_")}
    environment.update(GIT_DIR=".", GIT_LITERAL_PATHSPECS="1", GIT_CONFIG_GLOBAL=os.devnull)
    environment.update(GIT_CONFIG_NOSYSTEM="1", GIT_ATTR_NOSYSTEM="1")
    with tempfile.TemporaryDirectory(prefix="reflex-git-") as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(os.fsencode(content))
        Path(folder, "shallow").symlink_to(location.git_folder / "shallow")
        git = Git(Path(folder), [f"core.attributesFile={os.devnull}"], environment)
        is_partial = any(location.git_folder.glob("objects/pack/*.promisor"))
        check = ("rev-list", "--objects", "--quiet", f"{revision}:{location.prefix}", "--")
        if revision and is_partial and git.attempt(*check).returncode != 0:
            _fetch_missing(location, revision, Path(folder, "objects"))
        yield git
