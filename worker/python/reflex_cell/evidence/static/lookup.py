"""Finds out whether a reference leads anywhere.

The tree's sources answer most questions at no cost. The tests' environment answers the others, and
has the last word on anything that seems to be missing.
"""

import os
from dataclasses import dataclass
from typing import Literal

from reflex_cell.evidence import Side
from reflex_cell.evidence.static import Unchecked, namespaces
from reflex_cell.evidence.static.inspection import Inspection
from reflex_cell.evidence.static.pruning import SOURCE_BYTES_MAX
from reflex_cell.evidence.static.references import Reference
from reflex_cell.evidence.static.tree import Tree


@dataclass(frozen=True)
class Missing:
    place: int  # The index of the first part that does not exist.
    is_foreign: bool = False  # It would be a package of its own, which nobody has installed.


Answer = Missing | Literal["found", "unknown"]


def in_folder(tree: Tree, side: Side, root: str, reference: Reference) -> Answer:
    folder: str | None = root
    source = None
    for place, part in enumerate(reference.parts):
        space = namespaces.of(source or b"")
        if place >= reference.modules and source is not None and part in space.names:
            is_last = place + 1 == len(reference.parts)
            return "found" if is_last or part not in space.imported else "unknown"
        stem = os.path.join(folder, part) if folder is not None else None
        if stem and (inner := tree.read(side, f"{stem}/__init__.py")) is not None:
            folder, source = stem, inner
        elif stem and (inner := tree.read(side, f"{stem}.py")) is not None:
            folder, source = None, inner
        elif stem and tree.is_folder(side, stem):
            folder, source = stem, None
        elif source is None and reference.root is None:
            return "unknown"  # It is not the tree's, or is in a namespace that others share.
        else:
            return "unknown" if space.is_open else Missing(place)
        if len(source or b"") > SOURCE_BYTES_MAX:
            return "unknown"
    return "found"


def in_tree(tree: Tree, side: Side, reference: Reference) -> Answer:
    """A script, or a test under pytest, also imports from the folder above its own packages."""
    own = os.path.dirname(reference.path)
    while own and tree.read(side, f"{own}/__init__.py") is not None:
        own = os.path.dirname(own)
    roots = [own, "src", ""] if reference.root is None else [reference.root]
    answers = [in_folder(tree, side, it, reference) for it in dict.fromkeys(roots)]
    known = [it for it in answers if it != "unknown"]
    return "found" if "found" in known else known[0] if known else "unknown"


def _is_bound_in(origin: object, name: str) -> bool:
    """A module may define a name only on other platforms, or when a function is called."""
    if not isinstance(origin, str) or not origin.endswith(".py") or not os.path.isfile(origin):
        return False
    with open(origin, "rb") as file:
        source = file.read(SOURCE_BYTES_MAX)
    return name.encode() in source and name in namespaces.of(source).names


def missing(inspection: Inspection, side: Side, reference: Reference) -> Missing | None:
    """Raises Unchecked if neither the sources nor the environment can tell."""
    by_source = in_tree(inspection.tree, side, reference)
    if by_source == "found":
        return None
    answer = {"unknown": "the tests do not import its package"}
    question = ("look_up", reference.parts, reference.modules)
    if reference.is_importable:
        answer = inspection.ask(side, *question)
    if "missing" in answer:
        # The file, or what it imports, may extend the path or add to other modules.
        inspection.has_global(side, reference.path, "")
        answer = inspection.ask(side, *question)
    if answer.get("found"):
        return None
    place, is_foreign = answer.get("missing"), bool(answer.get("is_foreign"))
    if isinstance(by_source, Missing) and (is_foreign or not isinstance(place, int)):
        return by_source  # A broken import often keeps the very module that it names from loading.
    if not isinstance(place, int) or not 0 <= place < len(reference.parts):
        raise Unchecked(f"{reference.name} could not be looked up ({answer.get('unknown')})")
    if place >= reference.modules and _is_bound_in(answer.get("origin"), reference.parts[place]):
        return None
    return Missing(place, is_foreign)
