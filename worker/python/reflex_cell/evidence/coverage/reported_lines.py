"""Says which changed lines ran in the languages other than Python, by the tests' own reports.

repository/coverage_files.py has kept those reports. checks/coverage.py adds these lines to its own.
"""

import difflib
import os
import re
from collections import Counter
from dataclasses import dataclass, field

from reflex_cell.evidence import Side
from reflex_cell.evidence.subject import File
from reflex_cell.repository import coverage_files

_TEXT = rb"""(?:\\.|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`(?:\\.|[^`\\])*+`)"""
_SLASHES = re.compile(_TEXT + rb"|(//[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_HASH = re.compile(_TEXT + rb"|((?<!\S)#[^\n]*)", re.DOTALL)
_ONLY_PUNCTUATION = re.compile(rb"[][(){};,]*(else|end|fi|done)?[][(){};,]*")
_COMPARISONS_MAX = 4_000_000


@dataclass(frozen=True)
class _Language:
    suffixes: str
    how: str  # What the test command must do, so that there is a report.
    comments: re.Pattern[bytes] = _SLASHES


_ANY_TOOL = "write an LCOV or Cobertura file inside the repository"
_LANGUAGES = (
    _Language(
        ".js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte",
        "write LCOV, as `c8 --reporter=lcov COMMAND` does, or `node --test "
        "--experimental-test-coverage --test-reporter=lcov --test-reporter-destination=lcov.info`",
    ),
    _Language(".go", "be `go test -coverpkg=./... -coverprofile=cover.out ./...`"),
    _Language(".rs", "be `cargo llvm-cov --lcov --output-path lcov.info`"),
    _Language(
        ".c .h .cc .cpp .cxx .hh .hpp",
        "run a build made with `--coverage`, and then `gcovr --xml coverage.xml`",
    ),
    _Language(".java .kt .scala", "be `mvn jacoco:prepare-agent test jacoco:report`"),
    _Language(".cs .swift .php .dart", _ANY_TOOL),
    _Language(".rb .sh .bash .pl .pm .pyx .ex .jl .r", _ANY_TOOL, _HASH),
)
_BY_SUFFIX = {suffix: it for it in _LANGUAGES for suffix in it.suffixes.split()}


@dataclass
class Reported:
    """Each line is a path and a number. The new side's were added, and the old side's removed."""

    executable: dict[Side, list[tuple[str, int]]] = field(
        default_factory=lambda: {"old": [], "new": []}
    )
    missed: dict[Side, list[tuple[str, int]]] = field(
        default_factory=lambda: {"old": [], "new": []}
    )
    not_checked: list[str] = field(default_factory=list)


def _code(source: bytes | None, language: _Language) -> dict[int, bytes]:
    """Returns the lines that have code, by their numbers, with no comments and no spaces.

    A report cannot be left to say which those are: that of Node.js counts every line."""
    text = (source or b"").removeprefix(b"\xef\xbb\xbf")
    bare = language.comments.sub(lambda it: b"\n" * it[1].count(b"\n") if it[1] else it[0], text)
    lines = enumerate((b"".join(it.split()) for it in bare.split(b"\n")), 1)
    return {number: line for number, line in lines if not _ONLY_PUNCTUATION.fullmatch(line)}


def _unmatched(lines: dict[int, bytes], others: dict[int, bytes]) -> list[int]:
    left, numbers = Counter(others.values()), []
    for number, line in lines.items():
        left[line] -= 1
        if left[line] < 0:
            numbers.append(number)
    return numbers


def _changed(old: dict[int, bytes], new: dict[int, bytes]) -> dict[Side, list[int]]:
    before, after = list(old.items()), list(new.items())
    for _ in range(2):  # This drops the lines that both end with, and then those they start with.
        while before and after and before[-1][1] == after[-1][1]:
            del before[-1], after[-1]
        before, after = before[::-1], after[::-1]
    old, new = dict(before), dict(after)
    if len(old) * len(new) > _COMPARISONS_MAX:  # difflib can take the square of the size.
        return {"old": _unmatched(old, new), "new": _unmatched(new, old)}
    changed: dict[Side, list[int]] = {"old": [], "new": []}
    matcher = difflib.SequenceMatcher(None, list(old.values()), list(new.values()))
    for how, a, b, c, d in matcher.get_opcodes():
        if how != "equal":
            changed["old"] += [it[0] for it in before[a:b]]
            changed["new"] += [it[0] for it in after[c:d]]
    return changed


def measure(files: list[File], reports: dict[Side, bytes | None]) -> Reported:
    """`reports` has what each side's test run kept, if it kept anything."""
    reported = Reported()
    known = {side: coverage_files.decode(it or b"") for side, it in reports.items()}
    unmeasured: dict[str, dict[str, None]] = {}
    for file in files:
        language = _BY_SUFFIX.get(os.path.splitext(file.path)[1].lower())
        if file.is_test or not language or file.path.endswith(".d.ts"):
            continue
        for side, numbers in _changed(_code(file.old, language), _code(file.new, language)).items():
            lines = known[side].get(file.path)
            if lines is not None:
                reported.executable[side] += [(file.path, it) for it in numbers if it in lines]
                reported.missed[side] += [(file.path, n) for n in numbers if lines.get(n) is False]
            elif numbers:
                why = f"no coverage was reported; to get it, have the test command {language.how}"
                if any(_BY_SUFFIX.get(os.path.splitext(it)[1]) is language for it in known[side]):
                    tests = "the tests'" if side == "new" else "the base's"
                    why = f"not in {tests} coverage report, perhaps because no test loads it"
                unmeasured.setdefault(why, {})[file.path] = None
    for why, paths in unmeasured.items():
        more = f" and {len(paths) - 5} more" if len(paths) > 5 else ""
        reported.not_checked.append(f"{', '.join(list(paths)[:5])}{more}: {why}")
    return reported
