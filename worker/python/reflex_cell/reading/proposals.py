"""The edge cases that a language model proposes, out of whatever it has said."""

import contextlib
import json
import re
from typing import Any

_PROPOSALS_MAX = 50
_STARTS_MAX = 100
_ORDINARY_NUMBER_MAX = 20  # since the work may grow exponentially with one
_ORDINARY_BYTES_MAX = 200


def read(answer: str) -> list[Any]:
    """The first JSON array of objects or arrays in it."""
    for start in list(re.finditer(r"\[\s*[{[]", answer))[:_STARTS_MAX]:
        with contextlib.suppress(ValueError, RecursionError):
            items: list[Any] = json.JSONDecoder().raw_decode(answer, start.start())[0]
            return [item for item in items[:_PROPOSALS_MAX] if _depth(item) < 8]
    return []


def is_huge(values: dict[str, Any]) -> bool:
    """Whether size alone could make it slow; the model must not fail a reflex by naming a size."""
    return len(json.dumps(values)) > _ORDINARY_BYTES_MAX or _largest(values) > _ORDINARY_NUMBER_MAX


def _parts(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, _parts(value)), default=0)


def _largest(value: Any) -> float:
    if isinstance(value, (int, float)):
        return abs(value)
    return max(map(_largest, _parts(value)), default=0)
