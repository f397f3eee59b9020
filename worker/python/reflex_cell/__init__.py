"""The fleet's own Python inside a cell. Every zygote holds this package, so it imports little.

runner.py supports each run. suite.py, reading/ and repository/ have the other kinds of job, which
lib/base/kinds.def names, and resident/ has the agents of boxes and services.
"""

import _reflex


def clip(text: str, size: int) -> bytes:
    """Returns the text as at most `size` bytes of UTF-8. If it is longer, the middle is left
    out."""
    data = text.encode("utf-8", "backslashreplace")
    if len(data) <= size:
        return data
    half = size // 2 - 8
    head, tail = (part.decode("utf-8", "ignore") for part in (data[:half], data[-half:]))
    return f"{head} [...] {tail}".encode()


def warn(text: str) -> None:
    """Adds a warning to the run, at once, so that it outlives a timeout."""
    _reflex.send_warning(clip(text, 500))
