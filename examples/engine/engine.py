"""A self-improvement loop: ask which strategy to try, write a patch, mend it by what the gate has
found, and keep it if it is accepted.

    python3 engine.py NEW_FOLDER [ROUNDS]

It works on a copy of project/. An engine with a language model would put each finding's `prompt`
in its next request, where this one calls mend().
"""

import difflib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from strategies import STRATEGIES

BOT = "tuner"
FILE = "roots.py"
TRIES = 3

Files = dict[str, str]  # The text of each file that a patch writes, by its path.


def reflex(*arguments: str, given: str = "") -> Any:
    """A verdict's exit status is not 0 unless it is `accepted`, so it is the output that tells."""
    command = ["reflex", *arguments, "--json"]
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def write(folder: Path, files: Files) -> None:
    for path, text in files.items():
        (folder / path).write_text(text)


def submit(repository: Path, files: Files, strategy: str) -> Any:
    lines: list[str] = []
    for path, new in files.items():
        is_new = not (repository / path).exists()
        old = [] if is_new else (repository / path).read_text().splitlines(True)
        old_name = "/dev/null" if is_new else path
        lines += difflib.unified_diff(old, new.splitlines(True), old_name, path)
    return reflex(
        *("patch", "submit", "-", "--bot", BOT, "--repo", str(repository)),
        *("--strategy", strategy, "--prompt", "Divide less often."),
        given="".join(lines),
    )


def undoings(old: str, new: str, line: int) -> Iterator[str]:
    """Yields `new` with one of its edits taken back, beginning with the nearest to `line`."""
    before, after = old.splitlines(True), new.splitlines(True)
    edits = difflib.SequenceMatcher(None, before, after).get_opcodes()
    for kind, old_start, old_end, start, end in sorted(edits, key=lambda it: abs(it[3] + 1 - line)):
        if kind != "equal":
            yield "".join(after[:start] + before[old_start:old_end] + after[end:])


def passes(source: str, test: str) -> bool:
    """Runs a test in the fleet, since no generated code should run on the engine's own host."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), {FILE: source, "test_it.py": test})
        return bool(reflex("ci", "--repo", folder, "--project", "roots")["state"] == "passed")


def mend(old: str, files: Files, finding: Any, strategy: str) -> Files:
    """A finding's `test` passes with the new behaviour, and fails with the old."""
    test = finding["test"]
    if test and STRATEGIES[strategy].changes_answers:
        print("    the change is meant, so the ready test is added")
        return files | {f"test_{strategy}_{len(files)}.py": test}
    print("    that is not meant, so the edit behind it is taken back")
    tried = undoings(old, files[FILE], finding["line"])
    return files | {FILE: next((it for it in tried if not (test and passes(it, test))), old)}


def try_strategy(repository: Path, strategy: str) -> None:
    old = (repository / FILE).read_text()
    files = {FILE: STRATEGIES[strategy].rewrite(old)}
    for _ in range(TRIES):
        judged = submit(repository, files, strategy)
        roi = judged["after"]["roi"]
        print(f"{strategy:12}{judged['verdict']:19}roi {roi}", *judged["new_failures"])
        if judged["verdict"] == "accepted":
            write(repository, files)
        if judged["verdict"] == "accepted" or not judged["findings"]:
            return
        # A finding that has a test says exactly what changed, so it is mended first.
        finding = min(judged["findings"], key=lambda it: not it["test"])
        print(f"    {finding['check']}: {finding['message']}")
        files = mend(old, files, finding, strategy)
        if files[FILE] == old:
            return


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    repository = Path(shutil.copytree(Path(__file__).with_name("project"), sys.argv[1]))
    for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 8):
        source = (repository / FILE).read_text()
        useful = [name for name, it in STRATEGIES.items() if it.rewrite(source) != source]
        if not useful:
            break
        try_strategy(repository, reflex("policy", "next", BOT, *useful)["strategy"])


if __name__ == "__main__":
    main()
