"""The typed results that the clients return, and the functions that read them from JSON.

A result has the usual fields of the API's answer as attributes, and the whole answer in `raw`.
"""

from __future__ import annotations

import base64
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

Json = dict[str, Any]
_T = TypeVar("_T", bound="_Result")


@dataclass(frozen=True)
class _Result:
    raw: Json = field(repr=False, compare=False)

    @classmethod
    def _make(cls: type[_T], given: Json, **parts: Any) -> _T:
        known: Json = {each.name: given.get(each.name) for each in fields(cls)}
        known |= {**parts, "raw": given}
        return cls(**known)


@dataclass(frozen=True)
class Failure(_Result):
    type: str
    message: str
    traceback: str | None


@dataclass(frozen=True)
class Metrics(_Result):
    wall_ms: float | None
    cpu_ms: float | None
    memory_peak_bytes: int | None
    return_bytes: int | None
    tokens: int | None


@dataclass(frozen=True)
class Trust(_Result):
    delta: int | None
    score: int | None


@dataclass(frozen=True)
class Run(_Result):
    id: int
    reflex: str
    version: str | None
    #: This is True if the verified version ran in production, and False for a run in the sandbox.
    verified: bool
    state: str
    # The outcome is None until the run has ended.
    outcome: str | None
    output: Any
    error: Failure | None
    stdout: str
    stderr: str
    warnings: list[str]
    files: list[str]
    metrics: Metrics
    trust: Trust
    worker: str | None
    attempts: int

    @property
    def ok(self) -> bool:
        """Whether the run ended well. A suite or a CI job must also have passed its tests."""
        return self.outcome == "ok" and self.raw.get("passed") is not False


@dataclass(frozen=True)
class Check(_Result):
    """One check of a patch, with its verdict and what that rests on."""

    name: str
    verdict: str
    detail: str
    evidence: Json


@dataclass(frozen=True)
class Stage(Check):
    """One check of a promotion."""


@dataclass(frozen=True)
class Finding(_Result):
    """Something that a check of evidence holds against a patch or a promotion."""

    #: This is the number that replay() takes.
    number: int
    check: str
    path: str
    line: int
    message: str
    advice: str
    #: This is a whole pytest file, which would claim the difference.
    test: str | None
    #: This has all of the above in one text, for an engine's next prompt.
    prompt: str


@dataclass(frozen=True)
class Promotion(_Result):
    id: int
    reflex: str
    version: str | None
    state: str
    classification: str | None
    stages: list[Stage]
    warnings: list[str]
    model_summary: str | None
    scrutiny: str
    findings: list[Finding]

    @property
    def promoted(self) -> bool:
        return self.state == "promoted"


@dataclass(frozen=True)
class Landing(_Result):
    """A request to put a patch on a project's branch, or to take it off again."""

    #: This is the id of the patch.
    id: int
    project: str
    bot: str
    subject: str | None
    is_revert: bool
    #: This is the reason that was given for a revert.
    revert_reason: str | None
    #: The state is queued or testing, and then landed, failed or cancelled.
    state: str
    commit: str | None
    #: It has landed, but somebody has since taken its commit off the branch.
    is_rewound: bool
    #: This says why it failed or was cancelled, or that it was rewound.
    reason: str | None
    #: The front of the queue is position 1.
    position: int | None
    waits_for: str | None
    #: This is the trouble of the project's remote, while that holds the landing up.
    held_by: str | None
    #: This is the patch that judges the same diff on the branch, if the sender chose the base.
    retest: int | None
    #: These are the commit that a failed landing clashed with, and its patch if it has one.
    clash_commit: str | None
    clashed_with: int | None
    #: These tests fail on the branch, and these files conflict.
    tests: list[str]
    paths: list[str]
    flaky: list[str]

    @property
    def landed(self) -> bool:
        """Whether it has landed, and is still on the branch."""
        return self.state == "landed" and not self.is_rewound


@dataclass(frozen=True)
class Queue(_Result):
    """A project's branch as it was last fetched, and what waits to land on it."""

    project: str
    branch: str | None
    tip: str | None
    fetched_at: str | None
    #: This says why the last fetch or push failed.
    trouble: str | None
    troubled_since: str | None
    #: This counts all the open landings. `landings` has them from the front, up to a limit.
    length: int
    landings: list[Landing]
    #: These are the latest landings that have ended.
    ended: list[Landing]


@dataclass(frozen=True)
class Patch(_Result):
    id: int
    bot: str
    # The verdict is None while the patch is being judged.
    verdict: str | None
    before: Json | None
    after: Json | None
    delta: Json | None
    reasons: list[str]
    breaches: list[str]
    new_failures: list[str]
    flaky: list[str]
    checks: list[Check]
    #: Whether an admin has overruled a rejection of the patch.
    forced: bool
    scrutiny: str
    findings: list[Finding]
    #: These tests failed on the base, and pass with the patch.
    fixed: list[str]
    warnings: list[str]
    project: str | None
    #: This is branch, operator or bot. Only a base from the branch has a `base_commit`.
    base_chosen_by: str
    base_commit: str | None
    #: These are None unless somebody has asked to land the patch, or to revert it.
    landing: Landing | None
    revert: Landing | None

    @property
    def accepted(self) -> bool:
        return self.verdict == "accepted"

    @property
    def landed(self) -> bool:
        return self.landing is not None and self.landing.landed


@dataclass(frozen=True)
class TestResult(_Result):
    # Without this, pytest would try to collect the class from a test module that imports it.
    __test__ = False

    name: str
    outcome: str
    wall_ms: float | None
    detail: str | None
    #: This is None unless the run has a matrix.
    variant: str | None


@dataclass(frozen=True)
class Setup(_Result):
    """A CI run's set-up. It counts as cached if nothing had to be installed."""

    cached: bool
    seconds: float


@dataclass(frozen=True)
class Variant(_Result):
    """The result of one combination of a CI run's matrix."""

    name: str
    status: int
    reason: str | None
    passed: int
    failed: int
    errors: int
    skipped: int


@dataclass(frozen=True)
class CiRun(_Result):
    """A command that was run on a repository, with the results of its shards merged."""

    id: int
    project: str
    command: list[str]
    #: The state is running, passed, failed or cancelled; or not_judged, after a fault of the fleet.
    state: str
    #: This is the exit status that `reflex ci` would have. Only a passed or failed run has one.
    status: int | None
    reason: str | None
    #: These four count the tests.
    passed: int | None
    failed: int | None
    errors: int | None
    skipped: int | None
    tests: list[TestResult]
    #: These are the ids of the shards, whose output logs() and result() give.
    jobs: list[int]
    warnings: list[str]
    #: This is None until the set-up has ended.
    setup: Setup | None
    variants: list[Variant]
    #: These are the paths that ci_artifact() takes.
    artifacts: list[str]
    priority: str
    group: str | None
    untrusted: bool
    #: This is the commit that was tested, if the run is of a project's branch.
    commit: str | None

    @property
    def ok(self) -> bool:
        return self.state == "passed"


@dataclass(frozen=True)
class Command(_Result):
    stdout: str
    stderr: str
    exit_code: int
    duration_ms: int
    success: bool


@dataclass(frozen=True)
class Image:
    """A plot or another image that a box's code has shown. `data` is the content of its file."""

    media_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Execution(_Result):
    stdout: str
    stderr: str
    # If the code ends with an expression, this is the repr of its value.
    result: str | None
    error: Failure | None
    # Each is a plot or a value given to display(), in its forms by media type.
    displays: list[dict[str, str]] = field(repr=False)

    @property
    def images(self) -> list[Image]:
        """The images among the displays, and then the result's."""
        bundles = [*self.displays, self.raw["results"].get("result", {}).get("data", {})]
        return [image for bundle in bundles if (image := _read_image(bundle))]

    @property
    def ok(self) -> bool:
        return self.error is None


@dataclass(frozen=True)
class Answer(_Result):
    """The result of a call to a service."""

    outcome: str
    output: Any
    error: Failure | None

    @property
    def ok(self) -> bool:
        return self.outcome == "ok"


@dataclass(frozen=True)
class Log:
    """A piece of a run's output. After a `restart`, which has no text, the output begins again."""

    stream: Literal["stdout", "stderr", "restart"]
    text: str


def read_run(given: Json) -> Run:
    return Run._make(
        given,
        error=given["error"] and Failure._make(given["error"]),
        metrics=Metrics._make(given["metrics"]),
        trust=Trust._make(given["trust"]),
    )


def _read_findings(given: Json) -> list[Finding]:
    return [Finding._make(each) for each in given.get("findings") or []]


def read_promotion(given: Json) -> Promotion:
    stages = [Stage._make(each) for each in given["stages"]]
    return Promotion._make(given, stages=stages, findings=_read_findings(given))


def read_patch(given: Json) -> Patch:
    names = ("reasons", "breaches", "new_failures", "flaky", "fixed", "warnings")
    lists = {name: given.get(name) or [] for name in names}
    checks = [Check._make(each) for each in given["checks"]]
    landings = {key: Landing._make(given[key]) for key in ("landing", "revert") if given.get(key)}
    return Patch._make(given, checks=checks, findings=_read_findings(given), **lists, **landings)


def read_queue(given: Json) -> Queue:
    lists = {key: [Landing._make(each) for each in given[key]] for key in ("landings", "ended")}
    return Queue._make(given, **lists)


def read_ci_run(given: Json) -> CiRun:
    return CiRun._make(
        given,
        tests=[TestResult._make(each) for each in given.get("tests") or []],
        jobs=given.get("jobs") or [],
        setup=Setup._make(given["setup"]) if given.get("setup") else None,
        variants=[Variant._make(each) for each in given.get("variants") or []],
        artifacts=given.get("artifacts") or [],
        warnings=given.get("warnings") or [],
    )


def read_command(given: Json) -> Command:
    return Command._make(given)


def _read_image(bundle: dict[str, str]) -> Image | None:
    for media_type in ("image/png", "image/jpeg"):
        if media_type in bundle:
            return Image(media_type, base64.b64decode(bundle[media_type]))
    drawing = bundle.get("image/svg+xml")
    return Image("image/svg+xml", drawing.encode()) if drawing else None


def read_execution(given: Json) -> Execution:
    error = given["error"]
    return Execution._make(
        given,
        **{
            stream: "".join(f"{line}\n" for line in lines)
            for stream, lines in given["logs"].items()
        },
        result=given["results"].get("result", {}).get("data", {}).get("text/plain"),
        error=error and Failure._make(error, type=error["name"], message=error["value"]),
        displays=[each["data"] for each in given["results"].get("displays", ())],
    )


def read_answer(given: Json) -> Answer:
    return Answer._make(given, error=given["error"] and Failure._make(given["error"]))
