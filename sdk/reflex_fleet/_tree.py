"""A repository as a tar stream, with the files that `reflex patch submit` would send.

`git archive` would not do: it follows export-ignore and export-subst, and leaves submodules out.
"""

from __future__ import annotations

import os
import stat
import subprocess
import tarfile
import warnings
from pathlib import Path
from typing import IO

_NEVER_SENT = set(".git .hg .svn .reflex .tox .nox .mypy_cache .pytest_cache __pycache__".split())
_SUBMODULE = 0o160000
#: The same content makes the same stream, which the fleet then stores once.
_TIME = 946684800


def write(repo: Path, base: str | None, out: IO[bytes]) -> None:
    if not repo.is_dir():
        raise NotADirectoryError(f"{repo} is not a folder")
    with tarfile.open(fileobj=out, mode="w", format=tarfile.GNU_FORMAT) as tar:
        if _is_in_git(repo):
            _add_commit(tar, repo, base or "HEAD", "")
        elif base:
            raise ValueError(f"{repo} is a plain folder, which has no revision {base!r}")
        else:
            _add_folder(tar, repo, "")


def _git(repo: Path, *arguments: str) -> bytes:
    done = subprocess.run(["git", "-C", repo, *arguments], capture_output=True)
    if done.returncode != 0:
        raise ValueError(f"git cannot read {repo}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _is_in_git(repo: Path) -> bool:
    """An untracked folder inside a repository is a plain one."""
    if (repo / ".git").exists() or ((repo / "HEAD").is_file() and (repo / "objects").is_dir()):
        return True
    is_below = any((parent / ".git").exists() for parent in repo.resolve().parents)
    return is_below and bool(_git(repo, "ls-files"))


def _add(tar: tarfile.TarFile, path: str, mode: int, size: int, content: IO[bytes]) -> None:
    entry = tarfile.TarInfo(path)
    entry.mtime, entry.size, entry.mode = _TIME, size, 0o755 if mode & stat.S_IXUSR else 0o644
    tar.addfile(entry, content)


def _add_link(tar: tarfile.TarFile, path: str, target: str) -> None:
    entry = tarfile.TarInfo(path)
    entry.mtime, entry.type, entry.linkname = _TIME, tarfile.SYMTYPE, target
    tar.addfile(entry)


def _add_folder(tar: tarfile.TarFile, folder: Path, prefix: str) -> None:
    for path in sorted(folder.iterdir()):
        status, name = path.lstat(), prefix + path.name
        if path.name in _NEVER_SENT:
            continue
        if path.is_symlink():
            _add_link(tar, name, os.readlink(path))
        elif path.is_file():
            with path.open("rb") as content:
                _add(tar, name, status.st_mode, status.st_size, content)
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            _add_folder(tar, path, f"{name}/")


def _add_commit(tar: tarfile.TarFile, repo: Path, revision: str, prefix: str) -> None:
    listing = _git(repo, "ls-tree", "-r", "-z", "--end-of-options", revision)
    command = ["git", "-C", str(repo), "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as objects:
        assert objects.stdin and objects.stdout
        for line in os.fsdecode(listing).split("\0")[:-1]:
            about, path = line.split("\t", 1)
            mode, name = int(about.split()[0], 8), about.split()[2]
            if mode == _SUBMODULE and (repo / path / ".git").exists():
                _add_commit(tar, repo / path, name, f"{prefix}{path}/")
                continue
            if mode == _SUBMODULE:
                warnings.warn(f"the submodule {prefix}{path} is not checked out, so it is empty")
                continue
            objects.stdin.write(f"{name}\n".encode())
            objects.stdin.flush()
            size = objects.stdout.readline().rpartition(b" ")[2].strip()
            if not size.isdigit():
                raise ValueError(f"git cannot read {prefix}{path}")
            if stat.S_ISLNK(mode):
                _add_link(tar, prefix + path, os.fsdecode(objects.stdout.read(int(size))))
            else:
                _add(tar, prefix + path, mode, int(size), objects.stdout)
            objects.stdout.read(1)
