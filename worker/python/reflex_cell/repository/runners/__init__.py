"""Has each test runner that a command starts write a result for each test, and reads those.

    shardable.py   tells the survey whether a command's tests can be split
    shims.py       brings the package reflex_runners into the command's runners
    journals.py    reads what that package writes
    printed.py     reads the command's output, for the runners that have nothing else
    watchdog.py    holds the command to its time limit, and ends the tests that hang
    supervisor.py  runs the command with all of these
"""

from reflex_cell.repository.runners.shardable import why_no_shards

__all__ = ["why_no_shards"]
