"""Applies a patch to the unpacked tree.

`git apply` does the work. What is here is what its options cannot do: choose -p, follow a file's
line ends, notice what git would pass over in silence, and show the hunk that git complained of.
"""

import os
import re

from reflex_cell.repository import TOP, Unusable, checkout, diff, text_of
from reflex_cell.repository.diff import Part

_HUNK_BYTES_MAX = 4000
_COUNTS = re.compile(rb"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_MISCOUNTED = "a hunk's @@ line must count the lines that follow it"
_BINARY = re.compile(rb"^Binary files (?!.*/(?:\.git|__pycache__)/).* differ$", re.MULTILINE)
_WITHOUT_PREFIXES = re.compile(
    rb'^diff --git (?:(.*) \1$|("?[^ "\n]+).*\nsimilarity .*\n(?:rename|copy) from \2)',
    re.MULTILINE,
)
# What git and diff write in place of a file's change. The groups make up the file's name.
_LEFT_OUT_BY_GIT = re.compile(
    r"^(?:Binary files (?:/dev/null and )?\"?(?:[ab]/)?(.*?)(?: and .*)? differ"
    r"|diff --(?:cc|combined) (.*)|\* Unmerged path (.*)"
    r"|Submodule (.*) (?:\w+\.{2,3}\w+(?::| \(.*)|contains \w+ content))$",
    re.MULTILINE,
)
_LEFT_OUT_BY_DIFF = re.compile(
    r"Only in (.*?)/?: (.*)|Common subdirectories: (.*?) and .*"
    r"|(?:Binary files|Files|Symbolic links) (.*?) (?:->|and) .* differ"
    r"|File (.*?) is a .* while file .*|Binary file (.*) has changed"
)


def _excerpt(text: bytes) -> str:
    return text[:_HUNK_BYTES_MAX].decode(errors="replace")


def _left_out_by_diff(text: str, folders: list[str]) -> list[str]:
    """Finds the files that diff only remarks on. Its remarks may be in any language, but they all
    name a folder that it compared."""
    named = re.compile(rf"(?<![\w/.])((?:{'|'.join(map(re.escape, folders))})(?=[/:])[^\s:]*)")
    is_recursive = bool(folders and re.search(r"(?m)^diff .*(-\w*r|--recursive)", text))
    names = []
    for line in re.findall(r"(?m)^(?![-+ @\\]|diff ).+", text):
        if remark := _LEFT_OUT_BY_DIFF.fullmatch(line):
            names.append("/".join(group.strip("'\"") for group in remark.groups() if group))
        elif is_recursive and (name := named.search(line)):
            rest = line[name.end() :]
            names.append(name[1].rstrip("/") + (f"/{rest[2:]}" if rest.startswith(": ") else ""))
    return [
        min((name.removeprefix(f"{folder}/") for folder in folders), key=len, default=name)
        for name in names
    ]


def left_out(given: bytes) -> list[str]:
    """Returns the paths that a diff mentions without their content, as storable text."""
    patch = diff.decode(given)
    parts, text = diff.split(patch), patch.decode(errors="replace")
    if all(part.is_gits for part in parts):
        paths = ["".join(groups).strip('"') for groups in _LEFT_OUT_BY_GIT.findall(text)]
    else:
        folders = ["/".join(it) for it in diff.compared_folders(parts) or () if it]
        paths = _left_out_by_diff(text, folders)
    wanted = (path for path in paths if not {".git", "__pycache__"} & set(path.split("/")))
    return sorted({text_of(path, 4096) for path in wanted})


def _check_names(part: Part) -> None:
    """Refuses a name that leads out of the tree, which -p would turn into a path inside it. Only
    the two copies that plain diff compared may be outside."""
    compares_copies = len({os.path.dirname(name) for name in part.names}) > 1 and not part.is_gits
    for name in part.names:
        rest = re.sub(r"^(/|(\.\./)+)", "", name) if compares_copies else name
        if {"..", ""} & set(rest.split("/")[:-1]):
            shown = _excerpt(part.header + part.body)
            raise Unusable(f"the patch reaches outside the tree: {text_of(name, 500)}", shown)


def _check_not_in_git(part: Part, depth: int) -> None:
    """git refuses such a path too, but only after it has told whether the patch would apply."""
    for path in part.paths(depth):
        if ".git" in path.lower().split("/"):
            shown = _excerpt(part.header + part.body)
            reason = f"the patch reaches outside the tree: {text_of(path, 500)} is git's own"
            raise Unusable(reason, shown)


def _check_counts(part: Part) -> None:
    """Refuses a hunk with more lines than its header counts, which git would silently leave out."""
    for hunk in part.hunks:
        if not (counts := _COUNTS.match(hunk)):
            continue
        old, new = (int(count or 1) for count in counts.groups())
        for line in hunk.split(b"\n")[1:]:
            mark = line.rstrip(b"\r")[:1]
            if mark not in b" +-\\" or (
                max(old, new) <= 0 and (not mark or line in (b"-- ", b"--"))
            ):
                break  # the end; "-- " begins a mail's signature
            if max(old, new) <= 0 and mark in b"+-":
                shown = _excerpt(part.header + hunk)
                raise Unusable(f"the patch does not apply: {_MISCOUNTED}", shown)
            old, new = old - (mark in b" -"), new - (mark in b" +")


def _depth(patch: bytes, parts: list[Part]) -> int:
    """Returns how many leading folders of the patch's names are not the repository's."""
    if any(part.is_gits for part in parts):
        return 0 if _WITHOUT_PREFIXES.search(patch) else 1
    if not (folders := diff.compared_folders(parts)):
        return int(
            all(name.startswith(("a/", "b/", "./")) for part in parts for name in part.names)
        )
    # Copies of one name, as in `diff -ruN /tmp/old/shop shop`, look like a folder of the tree.
    depth = len(folders[1])
    changed = [it for it in parts if it.names and not it.body.startswith(b"@@ -0,0 ")]
    if changed and folders[0] != folders[1] and folders != (["a"], ["b"]):
        for deeper in range(depth, changed[0].names[-1].count("/") + 1):
            if all(checkout.is_file(part.paths(deeper)[-1]) for part in changed):
                return deeper
    return depth


def _match_line_ends(part: Part, path: str) -> None:
    """Gives a part CRLF if its file has CRLF. This is for a patch that has no CR at all."""
    content = (TOP / path).read_bytes() if part.names and checkout.is_file(path) else b""
    if content.count(b"\n") == content.count(b"\r\n") > 0:
        part.body = re.sub(rb"(?m)^([ +-].*)\n(?!\\)", rb"\1\r\n", part.body)


def _find_hunk(parts: list[Part], depth: int, complaint: str) -> str:
    """Returns the hunk that git complained of. git names a file and its line, or a line of the
    patch, or only a file."""
    failed = re.search(r"patch failed: (.*):(\d+)", complaint)
    line = re.search(r"(?:at |\(|stdin>:)line (\d+)", complaint)
    lines_left = int(line[1]) if line else 0
    for part in parts:
        lines_left -= (part.header + part.body.partition(b"@@ ")[0]).count(b"\n")
        for hunk in part.hunks or [b""]:
            lines_left -= hunk.count(b"\n")
            if failed:
                is_there = re.match(rb"@@ -%d\b" % int(failed[2]), hunk)
                is_it = failed[1] in part.paths(depth) and bool(is_there)
            elif line:  # git's line may be the first one after the hunk.
                is_it = lines_left <= 1
            else:
                is_it = any(path in complaint for path in part.paths(depth))
            if is_it:
                return _excerpt(part.header + hunk)
    return _excerpt(parts[0].header + parts[0].body)


def _explain(complaint: str) -> str:
    said = "; ".join(re.findall(r"(?m)^(?:error|fatal): (.*)", complaint)[:2]) or complaint
    if "beyond a symbolic link" in said or "invalid path" in said:
        return f"the patch reaches outside the tree: {said}"
    if "corrupt patch" in said:
        said += f"; {_MISCOUNTED}"
    elif "No such file" in said:
        said += "; its paths must start at the top of the repository"
    elif "patch does not apply" in said:
        said += "; the base is not what it was made from, or has it already"
    return f"the patch does not apply: {said}"


def _check(patch: bytes, parts: list[Part]) -> None:
    if not parts:
        what = "has no change to a file in it" if patch.strip() else "is empty"
        raise Unusable(
            f"the patch {what}; give the output of `git diff`, `git format-patch` or `diff -u`"
        )
    for part in parts:
        _check_names(part)
        _check_counts(part)
    if binary := _BINARY.search(patch):
        raise Unusable(
            f"{_excerpt(binary[0])}, but the patch does not say how; use `git diff --binary`"
        )


def _read(given: bytes) -> tuple[bytes, list[Part], int]:
    """Returns the decoded patch, its parts and its depth, once its names are known to be safe."""
    patch = diff.decode(given)
    parts = diff.split(patch)
    _check(patch, parts)
    depth = _depth(patch, parts)
    for part in parts:
        _check_not_in_git(part, depth)
    return patch, parts, depth


def named_paths(given: bytes) -> list[str]:
    """Returns the files that the patch would read, write or delete."""
    _, parts, depth = _read(given)
    paths = {path for part in parts for path in part.paths(depth)}
    return sorted(it for it in paths if not {"", ".", ".."} & set(it.split("/")))


def moves_submodule(given: bytes) -> bool:
    return bool(re.search(rb"(?m)^(index \S+|[a-z ]+ mode) 160000\r?$", given))


def hash_name(given: bytes) -> str:
    """Returns the kind of hash by which a binary file's part names its old and new content."""
    return "sha256" if re.search(rb"(?m)^index [0-9a-f]{41}", diff.decode(given)) else "sha1"


def apply(given: bytes) -> None:
    patch, parts, depth = _read(given)
    has_context = any(re.search(rb"(?m)^@@ .*\n(?:[-+].*\n)* ", part.body) for part in parts)
    options = [f"-p{depth}", "--whitespace=nowarn", *([] if has_context else ["--unidiff-zero"])]
    named = {path for part in parts for path in part.paths(depth)}
    # diff compares files as they are checked out, and so does git where it finds CRLF in them.
    of_checkouts = [it for it in parts if not it.is_gits or re.search(rb"(?m)^[ -].*\r$", it.body)]
    kept = {path for part in of_checkouts for path in part.paths(depth)}
    with checkout.repository(hash_name(given)), checkout.as_committed(named, kept):
        if b"\r" not in patch:
            for part in parts:
                _match_line_ends(part, min(part.paths(depth), key=len))
        whole = b"".join(part.header + part.body for part in parts)
        status, complaint = checkout.git("apply", *options, given=whole)
        if status:
            raise Unusable(_explain(complaint), _find_hunk(parts, depth, complaint))
