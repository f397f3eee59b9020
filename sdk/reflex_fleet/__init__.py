"""The Python client of Reflex Fleet's HTTP API: `Client`, and `AsyncClient` for asyncio."""

from ._boxes import AsyncBox, Box
from ._build_plans import Build
from ._clients import AsyncClient, Client
from ._errors import FleetError, Unreachable
from ._project_plans import Project, Secret
from ._replay_plans import Replay
from ._results import (
    Answer,
    Check,
    CiRun,
    Command,
    Execution,
    Failure,
    Finding,
    Image,
    Landing,
    Log,
    Metrics,
    Patch,
    Promotion,
    Queue,
    Run,
    Setup,
    Stage,
    TestResult,
    Trust,
    Variant,
)
from ._task_plans import Task, TaskResult

__all__ = [
    "Answer",
    "AsyncBox",
    "AsyncClient",
    "Box",
    "Build",
    "Check",
    "CiRun",
    "Client",
    "Command",
    "Execution",
    "Failure",
    "Finding",
    "FleetError",
    "Image",
    "Landing",
    "Log",
    "Metrics",
    "Patch",
    "Project",
    "Promotion",
    "Queue",
    "Replay",
    "Run",
    "Secret",
    "Setup",
    "Stage",
    "Task",
    "TaskResult",
    "TestResult",
    "Trust",
    "Unreachable",
    "Variant",
]
