"""The survey job: what a tree holds, or what a patch does to it. It executes nothing of either."""

import os
from pathlib import Path
from typing import Any

from reflex_cell.repository import PATCH, TOP, Unusable
from reflex_cell.repository import config, entropy, hunks, patch, patched_tree, plan, text_of, tree
from reflex_cell.repository import versions
from reflex_cell.repository.changes import describe
from reflex_cell.repository.ecosystems import Asked
from reflex_cell.repository.renames import Renames
from reflex_cell.repository.rows import Rows

_LEFT_OUT_MAX = 20


def _check_touched(path: str) -> None:
    if text_of(path, 4096) != path:
        raise Unusable(f"the name of a file that the patch touches is not UTF-8: {ascii(path)}")
    if (TOP / path).is_symlink() and not Path(os.path.realpath(TOP / path)).is_relative_to(TOP):
        target = os.readlink(TOP / path)
        raise Unusable(f"the patch reaches outside the tree: it links {path} to {target}")


def _describe_all(
    changes: dict[str, str], replaced: dict[str, Path], other_tests: dict[str, tuple[str, ...]]
) -> dict[str, Any]:
    described, renames, rows = {}, Renames(), Rows()
    for path, how in changes.items():
        old, new = versions.compare(versions.read(replaced.get(path)), versions.read(TOP / path))
        described[path] = describe(path, how, old, new)
        for command, suffixes in other_tests.items():
            if path.endswith(suffixes):
                described[path]["needs_command"] = text_of(command, 200)
        renames.add(old, new)
        rows.add(path, old.content, new.content)
    for path, test in rows.lost().items():
        described[path]["loses_row_of"] = test
    return {"changes": list(described.values()), "renamed": renames.found()}


def _of_patch(asked: Asked, with_entropy: bool) -> dict[str, Any]:
    file = config.load()
    base_plan = plan.make(asked, file)
    others = plan.other_tests(base_plan, asked, file)
    before, given = tree.stamps(), PATCH.read_bytes()
    roots, tops = tree.import_roots(), set(os.listdir(TOP))
    written, deleted, after = patched_tree.apply(before)
    if not written and not deleted:
        raise Unusable("the patch changes no file")
    for path in written + deleted:
        _check_touched(path)
    replaced = {path: tree.original(path) for path in written + deleted if path in before}
    changes = {path: "modified" if path in before else "added" for path in written}
    changes |= dict.fromkeys(deleted, "deleted")
    return {
        "tree": tree.digest(after),
        **_describe_all(changes, replaced, others),
        "setup_change": plan.setup_change(base_plan, asked, file, sorted(changes)),
        "left_out": patch.left_out(given)[:_LEFT_OUT_MAX],
        "hunks": hunks.locate(given, set(changes), replaced),
        "new_at_top": sorted(set(os.listdir(TOP)) - tops),
        "moves_modules": roots != tree.import_roots()
        and any(path.startswith("src/") and path.endswith(".py") for path in after | before),
        "moves_submodule": patch.moves_submodule(given),
        "entropy": entropy.tally({it: TOP / it for it in written}) if with_entropy else None,
        "entropy_removed": entropy.tally(replaced) if with_entropy else None,
    }


def _of_tree(asked: Asked, with_entropy: bool) -> dict[str, Any]:
    files, file = tree.stamps(), config.load()
    plan.require_inputs(file)
    made = plan.make(asked, file)
    plan.warn_of_other_tests(made, asked, file)
    return {
        "tree": tree.digest(files),
        "plan": plan.report(made),
        "requires": "\n".join(made.packages.get("python", [])),
        "entropy": entropy.tally({it: TOP / it for it in files}) if with_entropy else None,
    }


def run(
    requirements: list[str] | None = None,
    command: list[str] | None = None,
    with_entropy: bool = False,
) -> dict[str, Any]:
    try:
        tree.unpack()
        tree.settle(with_times=False)
        asked = Asked(requirements, command)
        return _of_patch(asked, with_entropy) if PATCH.exists() else _of_tree(asked, with_entropy)
    except Unusable as error:
        return {
            "unusable": text_of(str(error), 900),
            "hunk": error.hunk and text_of(error.hunk, 8000),
        }
