"""Makes a script that is near another, by changing one to three of its values."""

import ast
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING

from reflex_cell.evidence import literals
from reflex_cell.evidence.values import Pool, Varier

if TYPE_CHECKING:
    from reflex_cell.evidence.case import Case


@dataclass
class Constants:
    """What the changed code says about the inputs that matter to it."""

    pool: Pool = field(default_factory=Pool)


def constants_of(case: "Case") -> Constants:
    constants = Constants()
    for function in case.functions:
        for definition in function.old + function.new:
            for node in ast.walk(definition):
                if isinstance(node, ast.Constant):
                    constants.pool.add(node.value)
    return constants


def vary(script: str, constants: Constants, random: Random) -> str:
    parsed = literals.parse(script)
    nearby = Pool()
    for literal in parsed.literals:
        nearby.add(literal.value)
    varier = Varier(random, constants.pool, nearby)
    chosen = random.sample(parsed.literals, min(len(parsed.literals), random.randint(1, 3)))
    return parsed.edited([(it.start, it.end, literals.write(varier.vary(it.value))) for it in chosen])
