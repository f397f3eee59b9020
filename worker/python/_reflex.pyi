CHANNEL_FD: int
FRAME_REPLY: int
FRAME_STANDING: int


def send_warning(text: bytes, /) -> None:
    """Adds a warning to the job."""


def set_private(on: bool, /) -> None:
    """Closes this process's memory and descriptors to the others of its cell, or opens them."""


def ask_model(prompt: bytes, /) -> tuple[bool, bytes] | None:
    """Whether there is an answer, and that or why not. None if replies are to be simulated."""
