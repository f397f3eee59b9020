"""Running the git program on a user's repository, which it only reads, as `reflex` runs it."""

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

#: git sets these for a hook, where they would name another repository than the one that is meant.
_VARIABLES_OF_A_REPOSITORY = set(
    "GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_PREFIX "
    "GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_GRAFT_FILE GIT_SHALLOW_FILE".split()
)


@dataclass
class Git:
    folder: Path
    settings: list[str]
    environment: dict[str, str]

    def attempt(
        self, *arguments: str, out: IO[bytes] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        options = [word for setting in self.settings for word in ("-c", setting)]
        return subprocess.run(
            ["git", "-C", self.folder, *options, *arguments],
            env=self.environment,
            stdout=out or subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *arguments: str, out: IO[bytes] | None = None) -> str:
        """Returns the output, unless that goes to `out`."""
        done = self.attempt(*arguments, out=out)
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
    """It fetches nothing and starts no configured program, so the repository may be anyone's."""
    environment = _environment(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="")
    return Git(folder, ["core.fsmonitor=", "safe.directory=*"], environment)


@dataclass
class Location:
    """Where a folder lies in a repository."""

    folder: Path
    hash_name: str
    prefix: str  # the folder's path in the repository: empty, or with a slash at its end
    git_folder: Path
    id: str | None  # of the revision that was asked for, if there is one such


def find(folder: Path, revision: str) -> Location | None:
    """Returns None for a plain folder, as an untracked one inside a repository is too."""
    is_bare = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    if not is_bare and not any((it / ".git").exists() for it in (folder, *folder.parents)):
        return None
    asked = ("--show-object-format", "--show-prefix", "--path-format=absolute", "--git-common-dir")
    verified = ("--verify", "--quiet", "--end-of-options", revision)
    done = reader(folder).attempt("rev-parse", *asked, *verified)
    if b"not a git repository (or any" in done.stderr:
        return None
    if done.returncode not in (0, 1):  # 1 says that there is no such revision.
        raise _failure(done)
    hash_name, prefix, git_folder, found = os.fsdecode(done.stdout).split("\n")[:4]
    if prefix and not reader(folder).run("ls-files", "-z"):
        return None
    return Location(folder, hash_name, prefix, Path(git_folder), None if done.returncode else found)


def _fetch_missing(location: Location, revision: str, objects: Path) -> None:
    """To count a diff's lines git fetches its files in one request, and not one by one."""
    settings = ["core.fsmonitor=", "maintenance.auto=false", "fetch.writeCommitGraph=false"]
    environment = _environment(GIT_OBJECT_DIRECTORY=str(objects), GIT_NO_REPLACE_OBJECTS="1")
    empty = hashlib.new(location.hash_name, b"tree 0\0").hexdigest()
    Git(location.folder, settings, environment).run(
        "diff-tree", "-r", "--shortstat", empty, revision, "--", f":(top,literal){location.prefix}"
    )


@contextmanager
def scratch(location: Location, revision: str) -> Iterator[Git]:
    """A temporary repository with the revision's objects, and none of the user's configuration."""
    files = {
        "HEAD": "ref: refs/heads/none\n",
        "refs/.keep": "",
        "config": "[core]\nrepositoryFormatVersion = 1\nbare = true\n"
        f"[extensions]\nobjectFormat = {location.hash_name}\n",
        "objects/info/alternates": f"{location.git_folder / 'objects'}\n",
        # These outrank the tree's own attributes, and make an archive equal a checkout.
        "info/attributes": "* -export-ignore -export-subst\n",
    }
    environment = {name: it for name, it in _environment().items() if not name.startswith("GIT_")}
    environment.update(GIT_DIR=".", GIT_LITERAL_PATHSPECS="1", GIT_CONFIG_GLOBAL=os.devnull)
    environment.update(GIT_CONFIG_NOSYSTEM="1", GIT_ATTR_NOSYSTEM="1")
    with tempfile.TemporaryDirectory(prefix="reflex-git-") as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(os.fsencode(content))
        git = Git(Path(folder), [f"core.attributesFile={os.devnull}"], environment)
        is_partial = any(location.git_folder.glob("objects/pack/*.promisor"))
        check = ("rev-list", "--objects", "--quiet", f"{revision}:{location.prefix}", "--")
        if is_partial and git.attempt(*check).returncode != 0:
            _fetch_missing(location, revision, Path(folder, "objects"))
        yield git
