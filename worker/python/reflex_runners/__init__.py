"""The fleet's code that runs inside a command's test runners, and writes down their results.

The command job makes FOLDER and leaves its orders there. Each runner then appends to a journal in
that folder, which journal.py describes, and reflex_cell/repository/runners/ reads the journals.

    pytest                        the plugin reflex_pytest
    unittest                      on_import.py, and then unittest_session.py
    Jest, Vitest, Mocha           node/hook.js, which NODE_OPTIONS loads
    node --test, go, cargo, ctest shim.py, which stands before the program on the PATH

This package runs under any Python from 3.8 on, so it imports nothing of reflex_cell.
"""

FOLDER = "/sandbox/scratch/results"
ORDERS = FOLDER + "/orders.json"
# This file exists if the command job watches some files. reach.py reads it.
WATCH = "/sandbox/scratch/reach/watch"
# This folder exists in an evidence job. reflex_probe/startup.py reads it.
PROBE_FOLDER = "/sandbox/scratch/probe"
