"""The agent of a service, which supervises its children.

It starts a child process for each module that has init(), passes calls to them, restarts those that
die, and reloads their code. service_child.py runs in each child, and handover.py carries their
state from one worker to the next.
"""

import contextlib
import json
import signal
import sys
from collections import deque
from collections.abc import AsyncIterator
from typing import NoReturn

from reflex_cell.failure import summary
from reflex_cell.resident import agent, handover, loop, processes
from reflex_cell.resident.agent import Call, Json, Refusal
from reflex_cell.resident.service_child import ModuleHost
from reflex_cell.resident.version import Version

_RESTARTS_MAX, _RESTARTS_WITHIN_S = 3, 5
_INIT_S = 30
_SETTLE_S = 5
_INTERRUPT_S = 1
# A reload holds new calls for at most twice this: for the old calls to end, and for loading.
_RELOAD_STEP_S = 10
_SHOWN_MAX = 20


class Failed(Exception):
    """A child could not take up a version. Its text names the module."""


class Child:
    def __init__(self, name: str, saved: memoryview | None = None) -> None:
        self.name = name
        self.process = processes.Child(ModuleHost(name, saved).serve)
        self.functions: list[str] = []
        self.turns = loop.Turns()
        self.restarts = 0

    async def prepare(self, version: Version, migrates: bool, deadline: float) -> list[str]:
        """Returns the version's functions."""
        path = version.modules[self.name]
        given = {
            "folder": version.folder,
            "path": path,
            "label": version.label,
            "migrates": migrates,
        }
        line = await self.process.ask(["prepare", given], deadline)
        if line is None and self.process.status is None:
            await self.process.interrupt()
            raise Failed(f"{path} took too long to load")
        if line is None:
            raise Failed(f"{path} {self.process.fate} while it loaded")
        said = json.loads(line.partition(b" ")[2])
        if error := said.get("error"):
            why = summary(error["type"], error["message"])
            raise Failed(f"{path}: {why} (its log has the traceback)")
        functions: list[str] = said["functions"]
        return functions

    async def settle(self, step: str) -> None:
        """Has the child "commit" or "drop" the version that it has prepared."""
        if await self.process.ask([step, {}], loop.now() + _SETTLE_S) is None:
            await self.process.end()


def _outcome(outcome: str, kind: str, message: str) -> Json:
    error = {"type": kind, "message": message, "traceback": None}
    return {"outcome": outcome, "output": None, "error": error}


class Supervisor:
    def __init__(self) -> None:
        self._version: Version
        self._children: dict[str, Child] = {}
        self._counts = {"calls": 0, "errors": 0, "restarts": 0}
        self._restarted_at: deque[float] = deque(maxlen=_RESTARTS_MAX + 1)
        self._failed_restarts = 0
        # Calls take this lock one at a time, in order, to choose their child. Whoever restarts or
        # reloads children holds it throughout.
        self._entry_lock = loop.Turns()
        self._calls_inside = 0
        self._is_leaving = False
        self._arrival = handover.Arrival(b"")

    def _send_standing(self) -> None:
        children = [{"name": name, "restarts": it.restarts} for name, it in self._children.items()]
        standing = {**self._counts, "version": self._version.id, "children": children}
        agent.tell_standing(standing | self._arrival.describe())

    def _first_dead(self) -> Child | None:
        return next((it for it in self._children.values() if it.process.status is not None), None)

    # Supervision

    async def _restart(self, dead: Child) -> None:
        """Needs the entry lock. Calls that a child has taken finish or fail before it restarts."""
        why = f"{dead.name} {dead.process.fate}"
        print(f"supervisor: {why}", file=sys.stderr)
        if self._failed_restarts == _RESTARTS_MAX:
            agent.end(f"{_RESTARTS_MAX} restarts in a row have failed; lastly, {why}")
        self._restarted_at.append(loop.now())
        if (
            len(self._restarted_at) > _RESTARTS_MAX
            and loop.now() - self._restarted_at[0] < _RESTARTS_WITHIN_S
        ):
            agent.end(
                f"more than {_RESTARTS_MAX} restarts in {_RESTARTS_WITHIN_S} s; lastly, {why}"
            )
        children = list(self._children.values())
        is_rest = self._version.strategy == "rest_for_one"
        affected = children[children.index(dead) :] if is_rest else [dead]
        self._counts["restarts"] += 1
        async with contextlib.AsyncExitStack() as turns:
            for child in reversed(affected):
                await turns.enter_async_context(child.turns.take())
                await child.process.end()
            for child in affected:
                child.restarts += 1
                child.process = processes.Child(ModuleHost(child.name).serve)
                try:
                    await child.prepare(self._version, False, loop.now() + _INIT_S)
                    await child.settle("commit")
                except Failed as failure:
                    print(f"supervisor: {failure}", file=sys.stderr)
                    await child.process.end()
                    self._failed_restarts += 1
                    break
            else:
                self._failed_restarts = 0
        self._send_standing()

    async def _restart_dead(self) -> None:
        while not self._is_leaving and (dead := self._first_dead()):
            await self._restart(dead)

    async def _watch(self) -> None:
        while await loop.until(lambda: self._first_dead() and not self._is_leaving):
            async with self._entry_lock.take():
                await self._restart_dead()

    # Loading

    async def _load(self, version: Version, old: Version | None, deadline: float) -> None:
        """Every child takes up the version, or none does."""
        version.write()
        asked: dict[str, Child] = {}
        functions = {}
        try:
            for name in version.children:
                child = self._children.get(name) or Child(name, self._arrival.saved.get(name))
                asked[name] = child
                migrates = bool(old and old.source_of(name) != version.source_of(name))
                functions[name] = await child.prepare(version, migrates, deadline)
        except Failed:
            for name, child in asked.items():
                await (child.settle("drop") if name in self._children else child.process.end())
            version.remove()
            raise
        for name, child in asked.items():
            await child.settle("commit")
            child.functions = functions[name]
        for name in self._children.keys() - asked.keys():
            await self._children[name].process.end()
        self._children, self._version = asked, version
        if old:
            old.remove()
        self._send_standing()

    async def _restore(self, child: Child, deadline: float) -> None:
        """A child that cannot take up its saved state starts afresh."""
        if not await self._arrival.restore(child.name, child.process, deadline):
            await child.process.end()
            child.process = processes.Child(ModuleHost(child.name).serve)
            await child.prepare(self._version, False, deadline)
            await child.settle("commit")

    async def start(self, call: Call) -> Json:
        try:
            self._arrival = handover.Arrival(call.data)
            await self._load(Version(call), None, call.deadline)
            for name in self._children.keys() & self._arrival.saved.keys():
                await self._restore(self._children[name], call.deadline)
            self._send_standing()
        except Failed as failure:
            raise Refusal("invalid", f"the service did not start: {failure}")
        loop.spawn(self._watch())
        return {}

    async def reload(self, call: Call) -> Json:
        if not call.extra:
            raise Refusal(
                "not_found", "there is no such earlier version; `reflex service health` lists them"
            )
        try:
            version = Version(call)
            async with self._entry_lock.take(call.deadline) as has_lock:
                if has_lock and version.files == self._version.files:
                    return {"changed": False}
                if not has_lock or not await loop.until(
                    lambda: not self._calls_inside, loop.now() + _RELOAD_STEP_S
                ):
                    raise Refusal("timeout", "calls were under way for too long; try again")
                await self._restart_dead()
                await self._load(version, self._version, loop.now() + _RELOAD_STEP_S)
        except (Failed, Refusal) as why:
            dead = isinstance(why, Failed) and self._first_dead()
            fate = f"the code is as it was, but {dead.name} has lost its state" if dead else None
            raise Refusal(
                getattr(why, "code", "invalid"), f"{fate or 'nothing has changed'}: {why}"
            )
        return {"changed": True}

    async def save(self, call: Call) -> Json:
        """The worker sends no call after this one, and ends the cell once it has the answer."""
        async with self._entry_lock.take():
            if not await loop.until(lambda: not self._calls_inside, call.deadline):
                self._is_leaving = True
                for child in self._children.values():
                    child.process.kill(signal.SIGINT)
                await loop.until(lambda: not self._calls_inside, loop.now() + _INTERRUPT_S)
            self._is_leaving = True
            departure = handover.Departure(call)
            for child in self._children.values():
                async with child.turns.take(loop.now()) as is_idle:
                    await departure.add(child.name, child.process, is_idle)
            departure.finish()
        return {}

    # Calls

    def _choose(self, name: str) -> tuple[Child, str]:
        module, _, function = name.rpartition(".")
        found = [
            it
            for it in self._children.values()
            if function in it.functions and module in ("", it.name)
        ]
        if len(found) == 1:
            return found[0], function
        known = [
            f"{it.name}.{each}"
            for it in found or self._children.values()
            for each in ([function] if found else it.functions)
        ]
        shown = ", ".join(known[:_SHOWN_MAX]) or "none"
        raise Failed(
            f"several children have {name}; call one of {shown}"
            if found
            else f"there is no function {name}; the service has {shown}"
        )

    @contextlib.asynccontextmanager
    async def _turn_with(self, call: Call) -> AsyncIterator[tuple[Child, str] | None]:
        """Gives None at the deadline. A call whose child dies before its turn goes round again."""
        while True:
            async with self._entry_lock.take(call.deadline) as has_lock:
                if not has_lock:
                    break
                await self._restart_dead()
                child, function = self._choose(call.given["function"])
            self._calls_inside += 1
            try:
                async with child.turns.take(call.deadline) as has_turn:
                    if not has_turn or loop.now() >= call.deadline:
                        break
                    if self._is_leaving:
                        raise Refusal("conflict", "the service has moved; call it again")
                    if child.process.status is None:
                        yield child, function
                        return
            finally:
                self._calls_inside -= 1
        yield None

    async def _carry_out(self, call: Call) -> tuple[str, Json | bytes]:
        late = f"the call timed out after {call.timeout_s:g} s"
        async with self._turn_with(call) as turn:
            if not turn:
                return "timeout", _outcome("timeout", "Timeout", f"{late}, unstarted")
            child, function = turn
            given = {"function": function, "inputs": call.given.get("inputs")}
            given["bytes_max"] = call.header["output_mb"] << 20
            if line := await child.process.ask(["call", given], call.deadline):
                outcome, _, said = line.partition(b" ")
                return outcome.decode(), said
            if child.process.status is not None:
                return "crashed", _outcome("crashed", "Crash", f"{child.name} {child.process.fate}")
            fate = (
                "lives on" if await child.process.interrupt() else "would not stop, and was killed"
            )
            return "timeout", _outcome("timeout", "Timeout", f"{late}; {child.name} {fate}")

    async def call(self, call: Call) -> Json | bytes:
        if not isinstance(call.given.get("inputs"), (dict, list, type(None))):
            return _outcome("refused", "InputMismatch", "the inputs must be a JSON object or array")
        try:
            outcome, result = await self._carry_out(call)
        except Failed as failure:
            return _outcome("refused", "NoSuchFunction", str(failure))
        self._counts["calls"] += 1
        self._counts["errors"] += outcome not in ("ok", "rejected", "refused")
        self._send_standing()
        return result


def run() -> NoReturn:
    supervisor = Supervisor()
    agent.serve(
        {
            **dict.fromkeys(("service.start", "service.restart"), supervisor.start),
            **dict.fromkeys(("service.reload", "service.rollback"), supervisor.reload),
            "service.call": supervisor.call,
            "resident.save": supervisor.save,
        }
    )
