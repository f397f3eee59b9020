"""The job that runs a task's hidden tests, on the patched tree or on the base.

It is the command job, with two more steps. overlay.py lays the tests over the tree, and contents.py
says which tests those are, so that the runner takes them and no others. Only operators may read
anything of this job. lib/rules/patch/task/hidden.h orders it, and judges its report.
"""

from typing import Any

from reflex_cell.evidence import change
from reflex_cell.evidence.subject import File
from reflex_cell.repository import TOP, Unusable, checkout, command, text_of, tree
from reflex_cell.repository.hidden import contents, overlay


class _NotLaid(Exception):
    """The tests do not fit the base. Unlike Unusable, that is no fault of the worker's."""


def _changed_functions(paths: list[str]) -> list[str]:
    files = [
        File(path, tree.original(path).read_bytes(), (TOP / path).read_bytes(), False)
        for path in paths
        if checkout.is_file(path) and tree.original(path).is_file()
    ]
    return [it.key for module in change.modules(files) for it in module.functions]


def run(
    task: int,
    names: list[str],
    restore: list[str] | None = None,
    code: list[str] | None = None,
    **order: Any,
) -> dict[str, Any]:
    """`names` are the tests that must pass, if the task names any.

    `restore` are the changed files that are made the base's again, and `code` are those whose
    changed functions are reported. `order` has further arguments of the command job.
    """
    found: dict[str, Any] = {"own_tests": [], "aliases": {}, "changed": []}

    def lay_tests() -> list[str]:
        found["changed"] = _changed_functions(code or [])
        try:
            laid = contents.read(overlay.lay(restore or []))
        except (Unusable, OSError) as error:
            raise _NotLaid(f"the task's tests do not fit the base: {error}") from None
        found.update(own_tests=laid.names, aliases=laid.aliases)
        return contents.files_to_run(laid, names)

    print(f"reflex: these are the hidden tests of task {task}")
    try:
        report = command.run(
            for_verdict=True, overlay=lay_tests, reports_reach="watch" in order, **order
        )
    except _NotLaid as error:
        reason = text_of(str(error), 900)
        report = {"passed": False, "reason": reason, "unreadable": [], "why_unfinished": reason}
    return report | found
