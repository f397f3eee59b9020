"""The fleet's own code inside a cell. A zygote holds it, so it imports as little as it can."""

import _reflex


def clip(text: str, size: int) -> bytes:
    """As UTF-8 of at most `size` bytes. If it is longer, the middle is left out."""
    data = text.encode("utf-8", "backslashreplace")
    if len(data) <= size:
        return data
    half = size // 2 - 8
    head, tail = (part.decode("utf-8", "ignore") for part in (data[:half], data[-half:]))
    return f"{head} [...] {tail}".encode()


def warn(text: str) -> None:
    """Adds a warning to the run, at once, so that it outlives a timeout."""
    _reflex.send_warning(clip(text, 500))
