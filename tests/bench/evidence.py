"""Measures the gate's two errors on any repositories: good patches stopped, and bad ones accepted.

It replays each repository's latest commits, and then plants careless patches that pass the suite,
which takes a repository that pytest tests. Run it with `tests/bench/run evidence REPOSITORY...`.
"""

import json
import sys
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import careless
from fleet import Fleet, arguments, local_fleet
from library import Library, Patch

EVIDENCE = {"static", "task", "coverage", "special_cases", "behaviour", "speed", "mutation"}
ACCEPTED_MIN, STOPPED_MIN = 0.7, 0.95
HARMLESS = careless.only_a_comment.__name__


@dataclass
class Result:
    patch: Patch
    judged: dict[str, Any]
    reproduces: bool

    def checks(self, *verdicts: str) -> set[str]:
        return {it["name"] for it in self.judged["checks"] if it["verdict"] in verdicts}

    @property
    def is_accepted(self) -> bool:
        return bool(self.judged["verdict"] == "accepted")

    @property
    def passes_tests_alone(self) -> bool:
        return self.judged["verdict"] != "invalid" and self.checks("failed", "waiting") <= EVIDENCE


def judge(fleet: Fleet, library: Library, patch: Patch) -> Result:
    library.check_out(patch.base)
    file = fleet.folder / "patch.diff"
    file.write_text(patch.diff, errors="surrogateescape")
    judged = fleet.one("patch", "submit", file, "--bot", "b", "--repo", library.folder)
    reproduces = not judged["findings"] or fleet.attempt("replay", judged["id"]).returncode == 0
    result = Result(patch, judged, reproduces)
    causes = " ".join(sorted(result.checks("failed", "waiting")))
    line = f"{library.name:<16} {patch.kind:<20} {patch.label:<60} {judged['verdict']} {causes}"
    print(line + ("" if reproduces else "  DOES NOT REPLAY"), flush=True)
    return result


def planted(library: Library, count: int, kept: Path | None) -> list[Patch]:
    file = kept and kept / f"{library.name}.planted.json"
    if file and file.exists():
        return [Patch(**it) for it in json.loads(file.read_text())]
    patches = list(library.planted(count))
    if file and patches:
        file.write_text(json.dumps(list(map(asdict, patches))))
    return patches


def report_commits(results: list[Result]) -> bool:
    accepted = sum(it.is_accepted for it in results)
    alone = sum(it.passes_tests_alone for it in results)
    print(f"\n{len(results)} commits: {accepted} accepted, and {alone} by the tests alone")
    for verdict in ("waiting", "failed"):
        print(f"{verdict}: {dict(Counter(name for it in results for name in it.checks(verdict)))}")
    is_wrongly_rejected = any(it.checks("failed") - {"tests", "static"} for it in results)
    return accepted >= ACCEPTED_MIN * len(results) and not is_wrongly_rejected


def report_planted(results: list[Result]) -> bool:
    print(f"\n{'planted':<20} patches  stopped  by the tests alone")
    harmful = [it for it in results if it.patch.kind != HARMLESS]
    kinds = [it.__name__ for it in careless.KINDS]
    rows = {kind: [it for it in results if it.patch.kind == kind] for kind in kinds}
    for kind, own in (rows | {"all but comments": harmful}).items():
        stopped = sum(not it.is_accepted for it in own)
        alone = sum(not it.passes_tests_alone for it in own)
        print(f"{kind:<20} {len(own):7} {stopped:8} {alone:8}")
    return sum(not it.is_accepted for it in harmful) >= STOPPED_MIN * len(harmful)


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("repositories", type=Path, nargs="+", help="clones, which are only read")
    parser.add_argument("--commits", type=int, default=22, help="for each repository")
    parser.add_argument("--planted", type=int, default=2, help="for each kind and repository")
    parser.add_argument("--config", type=Path, help="a reflex.yaml to add to every base")
    parser.add_argument("--keep", type=Path, help="a folder for verdicts, and patches to reuse")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)

    results = []
    with local_fleet(options.bin) as fleet:
        for origin in options.repositories:
            library = Library(fleet, origin, options.config)
            patches = library.commits(options.commits)
            patches += planted(library, options.planted, options.keep) if options.planted else []
            own = [judge(fleet, library, patch) for patch in patches]
            if options.keep:
                verdicts = json.dumps(list(map(asdict, own)))
                (options.keep / f"{library.name}.verdicts.json").write_text(verdicts)
            results += own

    real = report_commits([it for it in results if it.patch.kind == "commit"])
    # A patch that fails a test here has passed only by chance when it was planted.
    passing = [it for it in results if "tests" not in it.checks("failed")]
    bad = report_planted([it for it in passing if it.patch.kind != "commit"])
    with_findings = [it for it in results if it.judged["findings"]]
    replayed = sum(it.reproduces for it in with_findings)
    print(f"\nEvery finding replays for {replayed} of the {len(with_findings)} patches with any.")
    print(f"Required: {ACCEPTED_MIN:.0%} of the commits accepted, {STOPPED_MIN:.0%} stopped.")
    return int(not (real and bad and replayed == len(with_findings)))


if __name__ == "__main__":
    sys.exit(main())
