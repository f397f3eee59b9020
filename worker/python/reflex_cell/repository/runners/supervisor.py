"""Runs the command job's command under the watchdog, with its runners writing their journals."""

import signal
import sys
from dataclasses import dataclass
from typing import Any, NoReturn

from reflex_cell.clock import Clock
from reflex_cell.repository import launch
from reflex_cell.repository.runners import printed, shims
from reflex_cell.repository.runners.journals import Journals, Session
from reflex_cell.repository.runners.watchdog import Watchdog


@dataclass
class Run:
    status: int  # It is minus the signal, if one ended the command.
    sessions: list[Session]
    # What the command printed that may have results, and whether that is all there.
    output: tuple[str, bool]
    reached_limit_s: float | None
    was_stopped: bool  # The time limit has ended the command.
    # shims.py has told Maven to go on after a failure, and so its status of 0 is not its own.
    hides_failure: bool = False


def run(command: list[str], variables: dict[str, str], orders: dict[str, Any]) -> Run:
    """`orders` are for the runners. They get them through read_orders() of reflex_runners."""
    variables = shims.install(orders, variables)
    journals = Journals()
    watchdog = Watchdog(journals)
    while True:
        tee = None if orders["is_only_pytest"] else printed.Tee()
        watchdog.start()
        status = launch.run(command, variables, tee.pipe if tee else None)
        runs_again = watchdog.finish()
        output = tee.close() if tee else ("", True)
        if not runs_again:
            break
        print("\nreflex: a test hangs, so the command runs again for the rest", file=sys.stderr)
        journals.start_again()
    limit_s = watchdog.clock.limit_s if watchdog.has_reached_limit else None
    hides_failure = orders["to_the_end"] and printed.has_ignored_failure(output[0])
    return Run(status, journals.follow(), output, limit_s, watchdog.has_stopped, hides_failure)


def time_out() -> NoReturn:
    """Has the cell's init end the job as it ends any that is past its time limit."""
    Clock().ask_for_overtime(False)
    while True:
        signal.pause()
