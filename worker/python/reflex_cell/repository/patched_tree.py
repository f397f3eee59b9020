"""Gives a job its repository, unpacked in TOP and with the job's patch applied.

The run() of a kind of job that reads a patched tree starts with a call of unpack().
"""

from typing import NamedTuple

from reflex_cell.repository import PATCH, origins, patch, tree


class Changes(NamedTuple):
    """What a patch did to the tree. The paths are relative to TOP, and the lists are sorted."""

    written: list[str]  # The files and links that the patch added or modified.
    deleted: list[str]
    stamps: tree.Stamps  # Every file and link of the patched tree.


def apply(before: tree.Stamps) -> Changes:
    """Applies the job's patch, if it has one, to the unpacked tree whose stamps are `before`."""
    if not PATCH.exists():
        return Changes([], [], before)
    patch.apply(PATCH.read_bytes())
    after = tree.stamps()
    return Changes(tree.written_since(before, after), sorted(before.keys() - after.keys()), after)


def unpack() -> Changes:
    """Raises Unusable if the repository cannot be unpacked or the patch does not apply."""
    tree.unpack()
    tree.settle()
    changes = apply(tree.stamps())
    origins.record(changes.stamps, {})
    return changes
