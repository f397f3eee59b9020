"""The main program of a process that Subject.start() cannot fork, and so starts anew.

Its one argument is the descriptor of its channel, on which the first message says what to call.
"""

import os
import socket
import sys

import reflex_probe

if __name__ == "__main__":
    channel = socket.socket(fileno=int(sys.argv.pop()))
    channel.set_inheritable(False)
    entry, argument = reflex_probe.receive(channel)
    reflex_probe.find(entry)(channel, argument)
    os._exit(0)
