"""Makes the .git that goes with a tree, for _tree.py, as the `reflex` command does (cli/pack/).

It has the commit, its ancestors, their tags, the current branch's name and the index. It is made
anew in a scratch repository, so nothing else of the user's .git can travel. It has no contents of
files but those that the tree lacks, since the cell can take the rest from the tree.
"""

from __future__ import annotations

import shutil
import warnings

from . import _git
from ._git import Git, Location

#: A history of up to this many commits goes whole.
_USUAL_COMMITS = 1000
_COMMITS_MAX = 20_000
#: The committed contents of changed files are sent up to these sizes, each and in all.
_CHANGED_FILE_BYTES_MAX = 1 << 20
_CHANGED_BYTES_MAX = 8 << 20

Files = dict[str, bytes]


def _lines(items: list[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def _write(git: Git, name: str, text: str) -> bytes:
    (git.folder / name).write_bytes(content := text.encode(errors="surrogateescape"))
    return content


def _pack(git: Git, ids: list[str]) -> Files:
    """Nothing is compressed or reused, so every clone makes the same bytes of the same objects."""
    options = ("--quiet", "--include-tag", "--no-reuse-object", "--window=0", "--compression=0")
    id = git.run("pack-objects", *options, "objects/pack/pack", given=_lines(ids)).strip()
    names = (f"objects/pack/pack-{id}.{ending}" for ending in ("pack", "idx"))
    return {name: (git.folder / name).read_bytes() for name in names}


def _changed(git: Git, location: Location) -> Files:
    """Returns what `git diff` compares the changed files with. No filter of the user's runs."""
    own = location.own_git_folder
    for path in (*own.glob("index"), *own.glob("sharedindex.*")):
        shutil.copy2(path, git.folder)
    if location.id:
        _write(git, "HEAD", location.id)
    asked = ("--porcelain=v2", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules")
    status = git.run(f"--work-tree={location.folder}", "--no-optional-locks", "status", *asked)
    ids = []
    for kind, state, *fields in (line.split(" ") for line in status.split("\0")[:-1]):
        is_conflict, is_as_staged = kind == "u", state.endswith(".")
        ids += fields[5:8] if is_conflict else fields[4:5] if is_as_staged else fields[4:6]
    chosen, total = [], 0
    for line in git.run("cat-file", "--batch-check", given=_lines(ids)).splitlines():
        id, kind, *size = line.split()
        if kind == "blob" and int(size[0]) <= _CHANGED_FILE_BYTES_MAX:
            total += int(size[0])
            chosen += [id] if total <= _CHANGED_BYTES_MAX else []
    return _pack(git, chosen) if chosen else {}


def _rewrite_index(git: Git) -> None:
    """Makes an index with the entries of the user's, but none of their times, owners or inodes."""
    lines = git.run("ls-files", "-z", "-t", "--stage").split("\0")[:-1]
    git.run("read-tree", "--empty")
    git.run("update-index", "-z", "--index-info", given="".join(f"{it[2:]}\0" for it in lines))
    if skipped := "".join(it.split("\t", 1)[1] + "\0" for it in lines if it.startswith("S")):
        git.run("--work-tree=.", "update-index", "--skip-worktree", "-z", "--stdin", given=skipped)


def _count_needed(git: Git, commit: str, option: str) -> int:
    """Returns how many of the latest commits `git describe` needs to count those since its tag.

    They reach back to where the oldest branch that was merged since then had forked.
    """
    try:
        tag = git.run("describe", option, "--abbrev=0", commit).rstrip("\n")
        listed = git.run("rev-list", "--boundary", "--timestamp", f"refs/tags/{tag}..{commit}")
        oldest = min(int(line.split()[0]) for line in listed.splitlines())
    except ValueError:  # There is no such tag, or no commit since.
        return 0
    return min(int(git.run("rev-list", "--count", f"--max-age={oldest}", commit)), _COMMITS_MAX)


def _tags(location: Location) -> dict[str, str]:
    """Returns the id that each tag leads to, by the tag's line for the file packed-refs."""
    said = _git.reader(location.folder).attempt("show-ref", "--tags", "--dereference").stdout
    tags, last = {}, ""
    for line in said.decode(errors="surrogateescape").split("\n")[:-1]:
        last = last if line.endswith("^{}") else line
        tags[last] = line.split(" ")[0]
    return tags


def _commits(git: Git, location: Location, commit: str, branch: str | None) -> Files:
    def latest(count: int) -> list[str]:
        """The history is cut at the parents of the last commits, which each follow a dash."""
        return git.run("rev-list", "--boundary", "-n", str(count), commit).split()

    tags, listed = _tags(location), latest(_USUAL_COMMITS)
    if tags and listed[-1].startswith("-"):
        _write(git, "packed-refs", _lines(list(tags)))
        needed = (_count_needed(git, commit, option) for option in ("--tags", "--no-tags"))
        listed = latest(max(_USUAL_COMMITS, *needed))
    commits = {id.lstrip("-") for id in listed}
    shallow = [id[1:] for id in listed if id.startswith("-")]
    if (git.folder / "shallow").exists():
        shallow += [id for id in (git.folder / "shallow").read_text().split() if id in commits]
    references = [line for line, id in tags.items() if id in commits]
    references += [f"{commit} {branch}"] if branch else []
    files = {"packed-refs": _write(git, "packed-refs", _lines(references))}
    files["shallow"] = _lines(shallow).encode()
    asked = ("--objects", "--no-object-names", "--filter=blob:none", "--no-walk")
    return files | _pack(git, git.run("rev-list", *asked, commit).split() + sorted(commits))


def _make(git: Git, location: Location, revision: str, is_on_disk: bool) -> Files:
    asked = ["rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", revision]
    name = _git.reader(location.folder).run(*(asked if location.id else ["symbolic-ref", "HEAD"]))
    branch = name.rstrip("\n") if name.startswith("refs/heads/") else None
    files = _changed(git, location) if is_on_disk else {}
    commit, abbrev = "", 7
    if location.id:
        commit = git.run("rev-parse", "--verify", f"{location.id}^{{commit}}").strip()
        # git shortens an id by how many objects it has, and the cell has fewer.
        abbrev = len(git.run("rev-parse", "--short", commit).strip())
        files |= _commits(git, location, commit, branch)
    if is_on_disk:
        _rewrite_index(git)
    else:
        git.run("read-tree", commit)
    files["index"] = (git.folder / "index").read_bytes()
    files["HEAD"] = _write(git, "HEAD", f"ref: {branch}\n" if branch else f"{commit}\n")
    files["config"] = (
        f"[core]\nrepositoryFormatVersion = 1\nabbrev = {abbrev}\n"
        f"[extensions]\nobjectFormat = {location.hash_name}\n"
    ).encode()
    return {f".git/{name}": content for name, content in files.items() if content}


def files(location: Location | None, revision: str, is_on_disk: bool) -> Files:
    """Returns the files of the .git by their paths, or none unless this is a repository's top.

    `is_on_disk` says that the tree is the working tree, and not a checkout of `revision`.
    """
    if not location or location.prefix:
        return {}
    try:
        with _git.scratch(location, None if is_on_disk else location.id) as git:
            return _make(git, location, revision, is_on_disk)
    except ValueError as error:
        warnings.warn(f"the tree is sent without .git: {error}")
        return {}
