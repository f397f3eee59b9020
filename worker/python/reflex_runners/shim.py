"""The program behind the shims. The system's Python runs it as `shim.py MODULE REAL ARGUMENT...`.

Each MODULE of this package has a function main(real, arguments, orders). It starts the real program
so that it writes machine-readable results, and returns its status. It returns None if it has
nothing to do with this call, and the real program then takes this process's place.
"""

from __future__ import annotations

import importlib
import os
import signal
import sys


def main() -> None:
    sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
    from reflex_runners.journal import read_orders

    module, real, *arguments = sys.argv[1:]
    orders = read_orders()
    runner = importlib.import_module(f"reflex_runners.{module}")
    status = runner.main(real, arguments, orders) if orders else None
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
        signal.signal(number, signal.SIG_DFL)
    if status is None:
        os.execvp(real, [real, *arguments])
    if status < 0:  # Whoever waits for the shim is to see what became of the real program.
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)


if __name__ == "__main__":
    main()
