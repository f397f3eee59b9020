"""The set-up job: installs a repository's tools and packages, which the worker keeps as a layer.

It follows a recipe of plan.py, in the steps that ecosystems/__init__.py lists. The installers run
packages' code, so all of this happens in a cell whose only way out is the worker's proxy.
"""

import time
from typing import Any

import _reflex

from reflex_cell.repository import GIVEN, PATCH, Unusable, remove
from reflex_cell.repository import ecosystems, network, patched_tree, text_of, tools, tree
from reflex_cell.repository.layer import ENV, Environment, SetupFailed
from reflex_cell.repository.runners import processes


def _warn_of_lost_changes(before: tree.Stamps, environment: Environment) -> None:
    """Each job's tree lies above the layer, so what the set-up did to its files is lost."""
    touched = [it for it in tree.written_since(before, tree.stamps()) if it in before]
    if lost := [it for it in touched if isinstance(before[it], str) and tree.differs(it)]:
        more = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        environment.warnings.append(
            f"the set-up changed {text_of(lost[0], 200)}{more}, but the tests get the repository's"
            " own files; if they need the change, make it in `build`"
        )


def _install(recipe: dict[str, Any], environment: Environment) -> list[str]:
    before = tree.stamps()
    used = [ecosystems.load(name) for name in recipe["ecosystems"]]
    environment.setup_variables = network.variables({})
    runtime = tools.provide(recipe["tools"], environment)
    for ecosystem in used:
        ecosystem.prepare(environment)
    # An ecosystem may have moved the folder in which its installer looks for its mirrors.
    network.variables(environment.variables)
    if recipe["setup"]:
        print(f"+ {recipe['setup']}".replace("\n", "\n+ "), flush=True)
        environment.run("sh", "-ec", recipe["setup"], shown=recipe["setup"])
    processes.end_all()  # What is left running must not write to the layer later.
    for ecosystem in used:
        runtime += ecosystem.finish(environment)
    _warn_of_lost_changes(before, environment)
    environment.save()
    return sorted({"".join(text_of(it, 200).split()) for it in runtime})


def run(recipe: dict[str, Any], pins: list[str] | None, **_: Any) -> dict[str, Any]:
    """Takes the job's field `setup`, of which the worker has used the other keys."""
    started = time.monotonic()
    versions = dict(it.rpartition("==")[::2] for it in pins or [])
    environment = Environment(pins=versions, tools=recipe["tools"])
    try:
        if PATCH.exists():
            patched_tree.unpack()
        else:
            tree.unpack()
        remove(GIVEN)
        ENV.mkdir(exist_ok=True)
        _reflex.set_private(True)
        report: dict[str, Any] = {"passed": True, "runtime": _install(recipe, environment)}
    except (SetupFailed, Unusable) as error:
        report = {"passed": False, "reason": text_of(str(error), 900)}
    return report | {"seconds": round(time.monotonic() - started, 3), "cached": False}
