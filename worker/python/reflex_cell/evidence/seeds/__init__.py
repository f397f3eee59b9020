"""Finds the calls from which the checks begin."""

from typing import Any

from reflex_cell.evidence import Side
from reflex_cell.evidence.seeds.seed import Seed

__all__ = ["Seed", "gather", "recorder_config", "why_none"]


def recorder_config(case: Any, side: Side) -> dict[str, Any]:
    return {}


def gather(case: Any) -> list[Seed]:
    return []


def why_none(case: Any, key: str) -> str:
    """Says why a changed function has no seed."""
    return "no call of it was found"
