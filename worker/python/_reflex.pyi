"""The types of the built-in module that runner.c defines."""

CHANNEL_FD: int
FRAME_REPLY: int
FRAME_STANDING: int


def send_warning(text: bytes, /) -> None:
    """Adds a warning to the job."""


def set_private(on: bool, /) -> None:
    """Hides this process's memory and descriptors from the others of its cell, or shows them."""


def ask_model(prompt: bytes, /) -> tuple[bool, bytes] | None:
    """Returns (True, the answer) or (False, why not); or None if replies are to be simulated."""
