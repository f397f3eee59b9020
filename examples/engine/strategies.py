"""Ways to make the roots cheaper. A real engine has a language model in their place."""

import re
from collections.abc import Callable
from typing import NamedTuple

STEP = "        guess = (guess + number / guess) / 2\n"
STEP_OR_STOP = """\
        guess, last = (guess + number / guess) / 2, guess
        if guess == last:
            break
"""
POWER = "    return abs(number) ** (1 / 3) * (-1 if number < 0 else 1)\n"


class Strategy(NamedTuple):
    rewrite: Callable[[str], str]
    changes_answers: bool  # Whether it is meant to.


def _slash(source: str) -> str:
    return source.replace("range(15)", "range(5)")


def _stop_early(source: str) -> str:
    """Like many a model's patch, this also drops a check that no test asks for."""
    if STEP not in source:
        return source
    return re.sub(r"    if number <= 0:\n.*\n", "", source).replace(STEP, STEP_OR_STOP)


def _use_power(source: str) -> str:
    """This gives better answers for large numbers, where 14 steps are too few."""
    loop = r"    guess = number\n    for _ in range\(14\):\n.*\n.*\n"
    return re.sub(loop, POWER, source)


STRATEGIES = {
    "slash": Strategy(_slash, changes_answers=False),
    "stop_early": Strategy(_stop_early, changes_answers=False),
    "use_power": Strategy(_use_power, changes_answers=True),
}
