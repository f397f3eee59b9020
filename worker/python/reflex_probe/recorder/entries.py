"""An entry is a call from outside the library into it, from its start to the end of its result."""

from __future__ import annotations

import inspect
from types import CodeType, FrameType, FunctionType
from typing import Any

from reflex_probe.recorder import calls, histories, looking
from reflex_probe.recorder.script import Step, Unwritable, variable
from reflex_probe.recorder.values import Writer

_PARTS_MAX = 10
_YIELDS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


def reason_of(error: Exception) -> str:
    # An object that is not what its class makes it seem can break any assumption of the writer.
    return str(error) if isinstance(error, Unwritable) else "one of its arguments is too unusual"


class Entry:
    def __init__(self, writer: Writer, frame: FrameType) -> None:
        self.writer = writer
        self.reached: set[str] = set()
        self.exits: set[int] = set()  # The changed functions returned or raised on these lines.
        self.passed: set[int] = set()  # They made calls on these, which tells of their branches.
        self.reported = -1  # This is the size of `reached` when it was last offered as a record.
        self.call: calls.Written | None = None
        self.reason = ""
        self.frame_id: int | None = None  # This is the call's own frame, until that has returned.
        self.awaits: CodeType | None = None  # It returned a generator of this, yet to start.
        self._before: list[Any] = []
        try:
            self.call = calls.write(writer, frame)
            self._use_globals(frame)
            if not self.call.only_reads:
                self._before = [looking.fingerprint(it.value()) for it in writer.used]
        except Exception as error:
            self.call, self.reason = None, reason_of(error)

    def _use_globals(self, frame: FrameType) -> None:
        """A function may stand for a method of its module's one instance, which has a history."""
        project, known = self.writer.project, self.writer.histories
        for name in frame.f_code.co_names:
            value = frame.f_globals.get(name)
            if value is not None and not callable(value) and project.is_own(value):
                found = project.name(value)
                if found and not found.is_private and not known.of(value):
                    step = Step(f"from {found.module} import {found.name}", binds=found.name)
                    # In a variable of the script, its state after the call is compared too.
                    named = Step(f"{variable('shared')} = {found.name}", [step])
                    known.add(value, found.name, [named], None)
                history = known.of(value)
                if history:
                    self.writer.used.append(history)
                    self.writer.needs += history.made + history.timeline.last

    def returned(self, frame: FrameType, result: Any) -> None:
        """Adds the call to the histories of what it has changed, and begins that of its result."""
        call, writer = self.call, self.writer
        if not call or not looking.has_returned(frame) or frame.f_code.co_flags & _YIELDS:
            return
        text = call.text
        if frame.f_code.co_flags & inspect.CO_COROUTINE:
            text = f"{writer.module('asyncio')}.run({text})"
        result = result if call.constructs is None else call.constructs
        parts = self._new_objects(result, is_new=call.constructs is not None)
        if parts:
            way, first = parts[0]
            is_function = type(first) is FunctionType
            hint = first.__code__.co_name if is_function else type(first).__name__
            name = variable(hint + "s" * bool(way))
            text = f"{name} = {text}"
        step = Step(text if parts else call.statement or text, writer.needs, reached=self.reached)
        for history, before in zip(writer.used, self._before):
            is_same = before is not None and before == looking.fingerprint(history.value())
            if not is_same and history.timeline.last != [step]:
                history.timeline.append(step)
        timeline = writer.used[0].timeline if writer.used else histories.Timeline()
        for way, part in parts:
            writer.histories.add(part, name + way, [step], timeline)

    def settle(self) -> None:
        """What the library has done to its objects is not to be taken for a test's assignments."""
        for history in self.writer.used:
            for it in {history, *history.timeline.members}:
                it.remember()

    def _new_objects(self, result: Any, is_new: bool) -> list[tuple[str, Any]]:
        if is_new:
            return [("", result)]
        writer = self.writer
        parts = [("", result), *histories.items_of(result)][:_PARTS_MAX]
        return [
            (way, it)
            for way, it in parts
            if type(it) not in looking.ATOMS
            and writer.project.is_own(it)
            and not writer.histories.of(it)
            and not writer.project.name(it)
        ]
