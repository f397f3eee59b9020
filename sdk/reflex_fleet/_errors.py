"""The exceptions that the clients raise when a request is refused or gets no answer."""

from __future__ import annotations


class FleetError(Exception):
    """The fleet refused a request. A run that fails does not raise this: it is a result."""

    def __init__(self, message: str, code: str = "internal", status: int = 0) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        #: If a batch was interrupted, these are the ids of the runs that the fleet had accepted.
        #: If the wait of ci(), land() or revert() was interrupted, this has the ids it waited for.
        self.accepted: list[int] = []
        #: If a box's command or code was cut short, this is what it had printed.
        self.stdout = self.stderr = ""


class Unreachable(FleetError):
    """The fleet did not answer within the client's patience. The request may have taken effect."""
