"""The Shannon entropy of a Python file's tokens."""

import contextlib
import math
import tokenize
from collections import Counter
from pathlib import Path

_COUNTED = (tokenize.NAME, tokenize.NUMBER, tokenize.STRING, tokenize.OP)


def of_file(path: Path) -> float:
    """In bits. Layout and comments are no tokens; of a broken file, those before the break are."""
    counts: Counter[str] = Counter()
    with open(path, "rb") as file, contextlib.suppress(
        tokenize.TokenError, SyntaxError, ValueError
    ):
        for token in tokenize.tokenize(file.readline):
            if token.type in _COUNTED:
                counts[token.string] += 1
    total = counts.total()
    return math.fsum(count / total * math.log2(total / count) for count in counts.values())


def tally(files: dict[str, Path]) -> dict[str, float]:
    """Of those that are Python files. Tallies add up, so a patch's needs only its own files."""
    counted = [it for path, it in files.items() if path.endswith(".py") and not it.is_symlink()]
    return {"files": len(counted), "bits": math.fsum(map(of_file, counted))}
