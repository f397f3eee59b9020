"""Checks, compares and shows the descriptions of values that reflex_probe/description.py makes.

blur() adds two forms, for answers that vary from run to run: ["bag", length, items] is a sequence
in any order, and ["words", words] is a string in which the words that are None may be anything.
"""

import math
import re
from dataclasses import dataclass
from typing import Any

ANY = ["any"]
SEQUENCES = ("list", "tuple", "iterator", "async iterator")
_VIEW = re.compile(r"\.[^\W\d]\w*(\(\))?|str|list|set|dict")
_WORD = re.compile(r"\w+|\W")
_DEPTH_MAX = 40
_SHOWN_MAX = 160

# A step leads into a value: ("index", n), ("key", description), ("view", view), ("drawn", tag).
Steps = tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Mismatch:
    part: str
    steps: Steps
    old: Any
    new: Any


def tag_of(node: Any) -> str:
    return str(node[0]) if isinstance(node, list) else ""


def checked(node: Any, depth: int = 0) -> Any:
    """Returns the description with ANY in place of all that is malformed."""
    if not isinstance(node, list | dict):
        return node
    match node if depth < _DEPTH_MAX else None:
        case ["list" | "tuple" | "set" | "iterator" | "async iterator" as tag, int(n), list(items)]:
            return [tag, n, [checked(it, depth + 1) for it in items]]
        case ["dict", int(n), list(items)]:
            pairs = [checked(it, depth + 1) for it in items]
            return ["dict", n, [it for it in pairs if tag_of(it) == "tuple" and len(it[2]) == 2]]
        case ["object", str(name), dict(views)]:
            known = {k: checked(v, depth + 1) for k, v in views.items() if _VIEW.fullmatch(k)}
            return ["object", name, known]
        case ["value", str(), str()] | ["callable", int()]:
            return node
    return ANY


def _close(a: float, b: float) -> bool:
    if isinstance(a, float) or isinstance(b, float):
        try:
            return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12) or (a != a and b != b)
        except OverflowError:
            return False
    return a == b


def _is_whole(node: Any) -> bool:
    return bool(node[1] == len(node[2]))


def _same_items(old: list[Any], new: list[Any]) -> bool:
    """Pairs the items in any order. Most pair by their text, which keeps the search short."""
    rest: dict[str, list[Any]] = {}
    for item in new:
        rest.setdefault(repr(item), []).append(item)
    unpaired = [it for it in old if not (rest.get(repr(it)) and [rest[repr(it)].pop()])]
    others = [it for items in rest.values() for it in items]
    for item in unpaired[:50]:
        index = next((n for n, it in enumerate(others) if not compare(item, it)), None)
        if index is None:
            return False
        del others[index]
    return True


def _inner_pairs(old: Any, new: Any) -> list[tuple[Steps, Any, Any]] | None:
    """Returns the parts to compare, or None if the two differ as wholes."""
    tag = tag_of(old)
    if tag == "words" and tag_of(new) == "words":
        return []
    if tag == "words":
        words = _WORD.findall(new) if isinstance(new, str) else []
        # What is random may have any number of words, so only the two ends are compared.
        head, tail = old[1].index(None), old[1][::-1].index(None)
        is_same = old[1][:head] == words[:head] and old[1][::-1][:tail] == words[::-1][:tail]
        return [] if is_same and isinstance(new, str) else None
    if tag != tag_of(new) and not (tag == "bag" and tag_of(new) in SEQUENCES):
        return None
    if tag == "callable":
        return []
    if tag == "object":
        is_renamed = old[1] != new[1] and not old[1].startswith("_")
        if is_renamed or any(it[0] == "." and it not in new[2] for it in old[2]):
            return None
        return [((("view", k),), v, new[2][k]) for k, v in old[2].items() if k in new[2]]
    if tag == "value" or old[1] != new[1]:
        return None
    if tag in SEQUENCES:
        drawn: Steps = (("drawn", tag),) if tag.endswith("iterator") else ()
        return [((*drawn, ("index", n)), *it) for n, it in enumerate(zip(old[2], new[2]))]
    if not (_is_whole(old) and _is_whole(new)):
        return []
    if tag == "dict":
        before, after = ({repr(it[2][0]): it[2] for it in side[2]} for side in (old, new))
        if before.keys() == after.keys() and len(before) == old[1]:
            return [((("key", key),), it, after[k][1]) for k, (key, it) in before.items()]
    return [] if _same_items(old[2], new[2]) else None


def compare(old: Any, new: Any) -> tuple[Steps, Any, Any] | None:
    """Returns the steps to the first difference, and what each side has there.

    Numbers that Python holds equal are the same, and an attribute that only the new side has is
    no difference.
    """
    if old == new or old == ANY or new == ANY:
        return None
    if isinstance(old, int | float) and isinstance(new, int | float):
        return None if _close(old, new) else ((), old, new)
    pairs = _inner_pairs(old, new) if isinstance(old, list) else None
    if pairs is None:
        return (), old, new
    for steps, before, after in pairs:
        if found := compare(before, after):
            return steps + found[0], found[1], found[2]
    return None


def blur(known: Any, other: Any) -> Any:
    """Returns a description that fits both runs of one side, and keeps all that they share."""
    if not compare(known, other):
        return known
    tag = tag_of(known)
    if isinstance(other, str) and (isinstance(known, str) or tag == "words"):
        mine, theirs = known[1] if tag else _WORD.findall(known), _WORD.findall(other)
        head = _shared(mine, theirs)
        tail = _shared(mine[head:][::-1], theirs[head:][::-1])
        return ["words", [*mine[:head], None, *mine[len(mine) - tail :]]]
    if tag != tag_of(other):
        return ANY
    if tag == "object" and known[1] == other[1]:
        views = {k: blur(v, other[2][k]) for k, v in known[2].items() if k in other[2]}
        return ["object", known[1], views]
    if tag in SEQUENCES and known[1] == other[1]:
        if _is_whole(known) and _same_items(known[2], other[2]):
            return ["bag", *known[1:]]
        return [tag, known[1], list(map(blur, known[2], other[2]))]
    if tag == "dict" and known[1] == other[1]:
        after = {repr(it[2][0]): it[2][1] for it in other[2]}
        pairs = [it[2] for it in known[2]]
        if all(repr(key) in after for key, _ in pairs):
            return [tag, known[1], [["tuple", 2, [k, blur(v, after[repr(k)])]] for k, v in pairs]]
    return ANY


def _shared(a: list[Any], b: list[Any]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b)) if x != y), min(len(a), len(b)))


def _write(node: Any) -> str:
    tag = tag_of(node)
    if not tag:
        return repr(node)
    if tag == "value":
        return str(node[2])
    if tag == "words":
        return repr("".join("..." if it is None else it for it in node[1]))
    if tag == "object":
        views = (f"{k.strip('.')}={_write(v)}" for k, v in node[2].items() if v != ANY)
        return f"{node[1]}({', '.join(views)})"
    if tag in ("any", "callable"):
        return "..." if tag == "any" else "<function>"
    if tag == "dict":
        items = [": ".join(map(_write, it[2])) for it in node[2]]
    else:
        items = sorted(map(_write, node[2])) if tag == "set" else list(map(_write, node[2]))
    text = ", ".join(items if _is_whole(node) else [*items, "..."])
    if tag == "tuple":
        return f"({text},)" if node[1] == 1 else f"({text})"
    if tag in ("set", "dict"):
        return f"{{{text}}}" if text or tag == "dict" else "set()"
    return f"yields [{text}]" if tag.endswith("iterator") else f"[{text}]"


def show(node: Any) -> str:
    text = " ".join(_write(node).splitlines())
    return text if len(text) <= _SHOWN_MAX else f"{text[:_SHOWN_MAX - 45]} ... {text[-40:]}"
