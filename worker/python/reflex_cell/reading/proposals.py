"""Extracts the edge cases that a language model proposes from its answer, for the plan job."""

import contextlib
import json
import re
from typing import Any

_PROPOSALS_MAX = 50
_STARTS_MAX = 100
_ORDINARY_NUMBER_MAX = 20  # A reflex's work may grow exponentially with a number.
_ORDINARY_BYTES_MAX = 200


def read(answer: str) -> list[Any]:
    """Returns the answer's first JSON array of objects or arrays."""
    for start in list(re.finditer(r"\[\s*[{[]", answer))[:_STARTS_MAX]:
        with contextlib.suppress(ValueError, RecursionError):
            items: list[Any] = json.JSONDecoder().raw_decode(answer, start.start())[0]
            return [item for item in items[:_PROPOSALS_MAX] if _depth(item) < 8]
    return []


def is_huge(values: dict[str, Any]) -> bool:
    """Returns whether size alone could make a run slow. The model must not be able to fail a reflex
    just by naming a large size."""
    return len(json.dumps(values)) > _ORDINARY_BYTES_MAX or _largest(values) > _ORDINARY_NUMBER_MAX


def _parts(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, _parts(value)), default=0)


def _largest(value: Any) -> float:
    if isinstance(value, (int, float)):
        return abs(value)
    return max(map(_largest, _parts(value)), default=0)
