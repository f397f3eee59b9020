def send_warning(text: bytes, /) -> None:
    """Adds a warning to the job."""


def shield(on: bool, /) -> None:
    """Closes this process's memory and descriptors to the others of its cell, or opens them."""
