"""Gathers the files that go to the fleet with a reflex's source.

The client parses no reflex. It has the fleet inspect the source, and reads the files that the
inspection names, by the same rules as the `reflex` command.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ._http import Api, Deadline, Plan
from ._results import Json

_BYTES_MAX = 8 << 20
_DECLARATION = re.compile(rb"(?:^(?:\xef\xbb\xbf)?|[\r\n])files\s*[=:]")


def _folder_of(reflex: Path) -> Path:
    own, folder = reflex.with_suffix(".files"), reflex.parent.resolve()
    if own.exists():
        return own.resolve()
    return folder.parent if folder.match("reflexes/sandbox/quarantine") else folder


def _read(folder: Path, inside: str) -> bytes:
    path = folder / inside
    if not path.resolve().is_relative_to(folder):
        raise ValueError(f"{path} is a link that leads out of the reflex's folder; use a copy")
    if not path.is_file():
        raise ValueError(f"{path} is not a regular file; `files` names each file")
    if path.stat().st_size > _BYTES_MAX:
        raise ValueError(f"{path} is past the limit of {_BYTES_MAX >> 20} MiB on a reflex's files")
    return path.read_bytes()


def _may_import_neighbour(codes: Iterable[bytes], neighbours: Callable[[str], bool]) -> bool:
    """This search of the text only spares most reflexes a question to the fleet."""
    lines = (line[:1000] for it in codes for line in it.splitlines() if b"import" in line)
    words = {it for line in lines for it in re.findall(r"\w+", line.decode(errors="replace"))}
    return any(neighbours(it) or neighbours(f"{it}.py") for it in words if len(it) <= 100)


def gather(
    api: Api, reflex: Path, program: Json, as_json: Callable[[bytes], Any], deadline: Deadline
) -> Plan[dict[str, bytes]]:
    """Returns the files that the reflex declares, as far as they exist, by their paths.

    Each file beside the reflex that is imported but not declared is there too, empty. In either
    case the fleet then refuses the reflex's runs, and says what to declare.

    Nothing can be submitted until a worker has inspected the source. So that may take the client's
    patience even if the deadline is sooner, and then this raises TimeoutError.
    """
    deadline = Deadline(max(deadline.left_s(), api._patience_s))
    folder, source = _folder_of(reflex), reflex.read_bytes()
    files: dict[str, bytes] = {}

    def is_other(inside: str) -> bool:
        return inside != reflex.name and inside not in files and (folder / inside).exists()

    def inspect() -> Plan[Json]:
        sent = {path: as_json(content) for path, content in files.items()}
        reply: Json = yield from api._call("POST", "v1/inspections", {**program, "files": sent})
        if reply["state"] == "running":
            reply = yield from api._await(f"v1/inspections/{reply['id']}", deadline.left_s())
        if reply["state"] == "running":
            raise TimeoutError(
                f"no worker has read {reflex.name} yet, to say which files go with it, so nothing"
                " was submitted; try again, or give `files`"
            )
        return reply

    if not _DECLARATION.search(source) and not _may_import_neighbour([source], is_other):
        return {}
    found = yield from inspect()
    files.update((it, _read(folder, it)) for it in found["files"] if (folder / it).exists())
    if _may_import_neighbour((files[it] for it in files if it.endswith(".py")), is_other):
        found = yield from inspect()
    stems = (it.replace(".", "/") for it in found["imports"])
    candidates = [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
    files.update(dict.fromkeys(filter(is_other, candidates), b""))
    return files
