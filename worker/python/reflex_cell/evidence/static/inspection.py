"""What the rules share: the tree, the time left, and a process in the tests' environment."""

import contextlib
import tempfile
from collections.abc import Iterator
from typing import Any

import reflex_probe
from reflex_cell.evidence import Budget, Side
from reflex_cell.evidence.case import Case
from reflex_cell.evidence.static.tree import Tree
from reflex_cell.evidence.subject import Process

_PATHS_SHOWN_MAX = 5
# A module may hang when it is imported, and a script may start its work.
_ANSWER_S_MAX = 15.0
_OWN_IMPORT_S_MAX = 3.0


@contextlib.contextmanager
def as_file(content: bytes, suffix: str) -> Iterator[str]:
    with tempfile.NamedTemporaryFile(suffix=suffix) as file:
        file.write(content)
        file.flush()
        yield file.name


class Inspection:
    def __init__(self, case: Case, budget: Budget) -> None:
        self.subject, self.terms, self.budget = case.subject, case.terms, budget
        self.tree = Tree(case.subject, budget)
        self.left_to_build: list[str] = []  # The files that only the tests' own build checks.
        self.unparsed: set[str] = set()  # The files that no parser has accepted.
        self.has_lazy_annotations = False  # The repository's Python evaluates none, as from 3.14.
        self.doubts: list[str] = []  # Each says what may be wrong, for a person to decide.
        self._skipped: dict[str, dict[str, None]] = {}
        self._processes: dict[Side, Process] = {}
        self._unimportable: set[tuple[Side, str]] = set()

    def skip(self, place: str, why: str) -> None:
        self._skipped.setdefault(why, {})[place] = None

    def not_checked(self) -> list[str]:
        texts = list(self.doubts)
        for why, places in self._skipped.items():
            shown, more = list(places)[:_PATHS_SHOWN_MAX], len(places) - _PATHS_SHOWN_MAX
            texts.append(f"{', '.join(shown)}{f' and {more} more' * (more > 0)}: {why}")
        return texts

    def ask(self, side: Side, *question: Any, limit_s: float = _ANSWER_S_MAX) -> dict[str, Any]:
        """Asks reflex_probe/lookups.py. An answer with the key `unknown` says why there is none."""
        if not self.budget.left:
            return {"unknown": "the time ran out"}
        if side not in self._processes:
            self._processes[side] = self.subject.start(side, "lookups:serve", None)
        channel = self._processes[side].channel
        try:
            reflex_probe.send(channel, question, self.budget)
            answer = reflex_probe.receive(channel, Budget(min(self.budget.left, limit_s)))
        except (OSError, EOFError) as error:
            self._processes.pop(side).end()
            is_late = isinstance(error, TimeoutError)
            return {"unknown": "the time ran out" if is_late else "its process ended"}
        return answer if isinstance(answer, dict) else {"unknown": "its answer cannot be read"}

    def has_global(self, side: Side, path: str, name: str) -> bool | None:
        """Imports a file of the tree, and looks for the name. None means that it does not load."""
        module = self.subject.module_of(path)
        if module and (side, module) not in self._unimportable:
            answer = self.ask(side, "has_global", module, name, limit_s=_OWN_IMPORT_S_MAX)
            if "found" in answer:
                return bool(answer["found"])
            self._unimportable.add((side, module))
        return None

    def close(self) -> None:
        while self._processes:
            self._processes.popitem()[1].end()
