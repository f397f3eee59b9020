"""A seed is a call from which the checks begin."""

from dataclasses import dataclass
from typing import Literal

Origin = Literal["test", "example", "doctest", "annotation", "model"]


@dataclass(frozen=True)
class Seed:
    script: str  # Imports, statements that build objects, and last the call as an expression.
    origin: Origin
    test: str | None
    functions: frozenset[str]  # The keys of the changed functions that it is expected to reach.
    # Whether both sides are meant to take it. That is not known of a guess at a parameter's type,
    # of a model's proposal, or of a call that only the patch's own tests make.
    is_valid: bool = True
