"""Makes the .git that came with a tree ready for a job. cli/pack/history.h says what it has.

It lacks the contents of the tree's files, which would otherwise be sent and unpacked twice. A shim
for git stores them from the tree as it was sent, when a command first may need them. So a job that
asks git for no more than a version pays nothing for that, however large its tree is.
"""

import os
import re

from reflex_cell.repository import SCRATCH, TOP, remove
from reflex_cell.repository.tree_index import ORIGINAL

# This folder is on the PATH, just before that of the system's git.
SHIM_FOLDER = SCRATCH / "history"
_GIT = TOP / ".git"
# The tree's hash does not cover .git, so it may have only data: no hook, setting or attribute.
_KEPT = {"HEAD", "index", "objects", "packed-refs", "refs", "shallow"}
_CONFIG_BYTES_MAX = 4096
_CONFIG = """\
[core]
\trepositoryformatversion = {version}
\tfilemode = true
\tbare = false
\tabbrev = {abbrev}
[gc]
\tauto = 0
"""
# `git add` stores each file as a commit would have it, and all of them in one pack. A file that
# still differs from the index may have been committed before its attributes were, so it is also
# stored as it is. The index came without times, and `git diff-index` needs them.
_STORE = """\
[ -e {folder}/stored ] && exit
export GIT_DIR={git} GIT_WORK_TREE={top}
git hash-object -w /dev/null
GIT_WORK_TREE={original} GIT_INDEX_FILE={folder}/index git -C {original} \\
    -c core.bigFileThreshold=0 -c core.compression=0 -c core.fsync=none add --all --force
git -C {top} update-index -q --refresh
cd {original} && git -C {top} diff-files -z --name-only | xargs -0r ls -d -- |
    git hash-object -w --no-filters --stdin-paths
git -C {top} update-index -q --refresh
: >{folder}/stored
"""
_SHIM = """#!/bin/sh
store() {{
    [ -e {folder}/stored ] ||
        /usr/bin/env -i PATH=/usr/bin flock {folder} sh {folder}/store </dev/null >/dev/null 2>&1
}}
case " $* " in
*" --dirty"* | *" -m "* | *" --modified "*) store ;;
*" describe "* | *" ls-files "* | *" rev-list "* | *" rev-parse "* | " --version ") ;;
*) store ;;
esac
exec /usr/bin/git "$@"
"""


def _config() -> str:
    """Returns our own settings, with the two facts that only the sender knows."""
    path, sent = _GIT / "config", b""
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as file:
            sent = file.read(_CONFIG_BYTES_MAX)
    is_sha256 = bool(re.search(rb"(?i)objectformat = sha256", sent))
    abbrev = re.search(rb"abbrev = ([4-9]|[1-3][0-9])\n", sent)
    config = _CONFIG.format(version=int(is_sha256), abbrev=int(abbrev[1]) if abbrev else "auto")
    return config + ("[extensions]\n\tobjectformat = sha256\n" if is_sha256 else "")


def prepare() -> None:
    if not os.path.lexists(_GIT):
        return
    if _GIT.is_symlink() or not (_GIT / "HEAD").is_file():
        remove(_GIT)
        return
    config = _config()
    for path in _GIT.iterdir():
        if path.name not in _KEPT or path.is_symlink():
            remove(path)
    (_GIT / "config").write_text(config)
    for name in ("objects", "refs", "hooks", "info"):
        if not (_GIT / name).exists():
            (_GIT / name).mkdir()
    SHIM_FOLDER.mkdir(parents=True, exist_ok=True)
    paths = {"folder": SHIM_FOLDER, "git": _GIT, "top": TOP, "original": ORIGINAL}
    (SHIM_FOLDER / "store").write_text(_STORE.format(**paths))
    (SHIM_FOLDER / "git").write_text(_SHIM.format(**paths))
    (SHIM_FOLDER / "git").chmod(0o755)
