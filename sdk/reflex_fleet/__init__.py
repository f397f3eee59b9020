"""The client of Reflex Fleet's HTTP API."""

from ._clients import AsyncClient, Client
from ._errors import FleetError, Unreachable
from ._results import Failure, Log, Metrics, Patch, Promotion, Run, Stage, Trust

__all__ = [
    "AsyncClient",
    "Client",
    "Failure",
    "FleetError",
    "Log",
    "Metrics",
    "Patch",
    "Promotion",
    "Run",
    "Stage",
    "Trust",
    "Unreachable",
]
