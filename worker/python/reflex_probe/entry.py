"""The main program of a process that Subject.start() cannot fork, and so starts anew.

Its arguments are more folders to import from, and last the descriptor of its channel. The first
message on that says what to call.
"""

import os
import socket
import sys

import reflex_probe

if __name__ == "__main__":
    channel = socket.socket(fileno=int(sys.argv.pop()))
    channel.set_inheritable(False)
    sys.path += [it for it in sys.argv[1:] if it not in sys.path]
    del sys.argv[1:]
    entry, argument = reflex_probe.receive(channel)
    reflex_probe.find(entry)(channel, argument)
    os._exit(0)
