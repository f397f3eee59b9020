"""Lets the evidence job wait for several children at once.

The job cannot have threads, since it forks. So whatever waits is a generator, which yields what it
waits for, and together() drives several of those.
"""

import select
import socket
from collections.abc import Generator
from typing import Any, TypeVar

import reflex_probe
from reflex_cell.evidence import Budget

_Result = TypeVar("_Result")
# It yields descriptors and a budget, and is sent those that can be read: none if the time is up.
Task = Generator[tuple[list[int], Budget], set[int], _Result]

MESSAGE_S = 1.0  # A message that has begun has this long to end.


def together(*tasks: Task[_Result]) -> list[_Result]:
    results: dict[int, _Result] = {}
    ready: dict[int, Any] = dict.fromkeys(range(len(tasks)))
    waits: dict[int, tuple[list[int], Budget]] = {}
    while True:
        for number, readable in ready.items():
            try:
                waits[number] = tasks[number].send(readable)
            except StopIteration as end:
                results[number] = end.value
                waits.pop(number, None)
        if not waits:
            return [results[it] for it in sorted(results)]
        descriptors = [it for wanted, _ in waits.values() for it in wanted]
        wait_s = reflex_probe.wait_s(min(it[1].left for it in waits.values()))
        found = set(select.select(descriptors, [], [], wait_s)[0])
        ready = {number: found.intersection(it[0]) for number, it in waits.items()}
        ready = {number: it for number, it in ready.items() if it or not waits[number][1].left}


def receive(channel: socket.socket, budget: Budget) -> Task[dict[str, Any]]:
    """Raises TimeoutError or EOFError."""
    if not (yield [channel.fileno()], budget):
        raise TimeoutError
    message = reflex_probe.receive(channel, Budget(MESSAGE_S))
    if not isinstance(message, dict):
        raise EOFError
    return message
