"""A self-improvement loop: ask which strategy to try, write a patch, mend it by what the gate has
found, and land it if it is accepted.

    python3 engine.py NEW_FOLDER [ROUNDS]

It makes a git repository of project/ in NEW_FOLDER.git, and a clone of that in NEW_FOLDER. It only
pulls: the fleet makes the commits. An engine with a language model would put each finding's
`prompt`, or a failed landing's `reason`, in its next request.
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
PROJECT = "roots"
FILE = "roots.py"
TRIES = 4

Files = dict[str, str]  # The text of each file that a patch writes, by its path.


def reflex(*arguments: str, given: str = "", is_quiet: bool = False) -> Any:
    """A verdict's exit status is not 0 unless it is `accepted`, so it is the output that tells."""
    command = ["reflex", *arguments, "--json"]
    errors = subprocess.PIPE if is_quiet else None
    done = subprocess.run(command, input=given, stdout=subprocess.PIPE, stderr=errors, text=True)
    if not done.stdout:
        sys.exit(done.stderr or 1)
    return json.loads(done.stdout)


def git(folder: Path, *arguments: str) -> None:
    subprocess.run(["git", "-C", folder, *arguments], check=True)


def make_project(clone: Path) -> None:
    """An admin does this once for a real engine, whose own token could not name a URL."""
    remote = f"{clone}.git"
    shutil.copytree(Path(__file__).with_name("project"), clone)
    git(clone, "init", "-q", "-b", "main")
    git(clone, "add", "*.py")
    git(clone, "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-qm", "Add roots")
    git(clone, "init", "-q", "--bare", "-b", "main", remote)
    git(clone, "remote", "add", "origin", remote)
    git(clone, "push", "-q", "origin", "main")
    # This is refused if an earlier run has added the project, which does no harm.
    subprocess.run(["reflex", "project", "add", PROJECT], capture_output=True)
    reflex("project", "set", PROJECT, f"url={remote}", "branch=main", f"bots={BOT}")


def pull(clone: Path) -> str:
    """Returns the source as it is on the branch now."""
    git(clone, "pull", "-q", "--ff-only", "origin", "main")
    return (clone / FILE).read_text()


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
        *("patch", "submit", "-", "--bot", BOT, "--project", PROJECT),
        *("--message", f"Divide less often, by {strategy}"),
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
        run = reflex("ci", "--repo", folder, "--project", PROJECT, is_quiet=True)
        return bool(run["state"] == "passed")


def mend(old: str, files: Files, finding: Any, strategy: str) -> Files:
    """A finding's `test` passes with the new behaviour, and fails with the old."""
    test = finding["test"]
    if test and STRATEGIES[strategy].changes_answers:
        print("    the change is meant, so the ready test is added")
        return files | {f"test_{strategy}_{len(files)}.py": test}
    print("    that is not meant, so the edit behind it is taken back")
    tried = undoings(old, files[FILE], finding["line"])
    return files | {FILE: next((it for it in tried if not (test and passes(it, test))), old)}


def land(patch: int) -> bool:
    landing = reflex("land", str(patch))
    print(f"    {landing['state']}: {landing['commit'] or landing['reason']}", *landing["tests"])
    return bool(landing["state"] == "landed")


def try_strategy(repository: Path, strategy: str) -> None:
    old = (repository / FILE).read_text()
    files = {FILE: STRATEGIES[strategy].rewrite(old)}
    for _ in range(TRIES):
        judged = submit(repository, files, strategy)
        roi = (judged["after"] or {}).get("roi")
        print(f"{strategy:12}{judged['verdict']:19}roi {roi}", *judged["new_failures"])
        if judged["verdict"] == "accepted":
            if land(judged["id"]):
                return
            # Somebody else's commit is in the way, so the patch is written anew on top of it.
            old = pull(repository)
            files = {FILE: STRATEGIES[strategy].rewrite(old)}
        elif judged["findings"]:
            # A finding that has a test says exactly what changed, so it is mended first.
            finding = min(judged["findings"], key=lambda it: not it["test"])
            print(f"    {finding['check']}: {finding['message']}")
            files = mend(old, files, finding, strategy)
        else:
            return
        if files[FILE] == old:
            return


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    repository = Path(sys.argv[1]).resolve()
    make_project(repository)
    source = pull(repository)
    for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 8):
        useful = [name for name, it in STRATEGIES.items() if it.rewrite(source) != source]
        if not useful:
            break
        try_strategy(repository, reflex("policy", "next", BOT, *useful)["strategy"])
        source = pull(repository)


if __name__ == "__main__":
    main()
