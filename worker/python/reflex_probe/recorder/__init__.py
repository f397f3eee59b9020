"""Writes down the calls that tests make, as scripts that make those calls again.

The recorder is a profile function, so it replaces nothing that a test could see. When a test calls
into the library, the call is written at once, before it can change its arguments. If a changed
function then runs, the call becomes a record.

    project.py      which code is the library's, and the public name of each of its things
    calls.py        a frame as a call, whose arguments values.py writes
    histories.py    how each of the library's objects was made, and what was done to it since
    records.py      which calls are kept

reflex_cell/evidence/seeds/recorded.py makes the configuration, and reads the records.
"""

from __future__ import annotations

import inspect
import sys
from types import FrameType, GeneratorType
from typing import Any

from reflex_probe.recorder import looking, records
from reflex_probe.recorder.entries import Entry
from reflex_probe.recorder.histories import Histories
from reflex_probe.recorder.project import LIBRARY, TEST, Project, is_private
from reflex_probe.recorder.values import Writer

# A test goes on unwatched once it has used up either, which bounds the cost to about 0.1 s.
_FRAMES_A_TEST = 60_000
_ENTRIES_A_TEST = 250
_INNER_CALLS_A_TEST = 8  # This is for each changed function.
_CALLERS_MAX = 12
# Once there are enough records, this many more tests are watched briefly, for a new branch.
_LATE_TESTS_MAX, _LATE_SHARE = 100, 0.1


class Recorder:
    def __init__(self, config: dict[str, Any]) -> None:
        self._project = Project(config)
        self._public = set(config["public"])
        # A reflex has no public function but run(), and those that its tests call.
        self._by_tests_alone = config["by_tests_alone"]
        spans = (span for it in config["spans"].values() for span in it)
        self._records = records.Records(key for _, _, key in spans)
        self._places = self._project.places
        self._watcher = self._watch
        self._late_tests = 0
        self._forget("")

    def _forget(self, test: str) -> None:
        self._test = test
        self._histories = Histories()
        self._frames_left, self._entries_left = _FRAMES_A_TEST, _ENTRIES_A_TEST
        self._inner_calls: dict[str, int] = {}
        self._frame: FrameType | None = None  # This is the outermost frame of the library.
        self._entry: Entry | None = None
        self._suspended: dict[int, Entry] = {}  # These are by the id of a generator's frame.
        self._lazy: Entry | None = None  # This is the latest entry that returned an iterator.

    def begin(self, test: str) -> None:
        self._forget(test)
        if self.has_enough():
            self._late_tests += 1
            self._frames_left = int(_FRAMES_A_TEST * _LATE_SHARE)
            self._entries_left = int(_ENTRIES_A_TEST * _LATE_SHARE)
        if self._late_tests <= _LATE_TESTS_MAX and sys.getprofile() is None:
            sys.setprofile(self._watcher)

    def end(self) -> None:
        if sys.getprofile() is self._watcher:
            sys.setprofile(None)
        self._report()
        self._forget("")

    def records(self) -> list[dict[str, Any]]:
        return self._records.as_json()

    def has_enough(self) -> bool:
        return self._records.has_enough()

    def _watch(self, frame: FrameType, event: str, result: Any) -> None:
        # An error here would be raised in the test.
        try:
            if event == "call":
                self._frames_left -= 1
                place = self._places.get(id(frame.f_code)) or self._project.place(frame)
                self._note_call(frame.f_back)
                if self._frames_left < 0:
                    self.end()
                elif place.role is LIBRARY:
                    if self._frame is None:
                        self._enter(frame)
                    if place.key:
                        self._reach(frame, place.key)
            elif event == "c_call":
                self._note_call(frame)
            elif event == "return" and self._frame is not None:
                if self._entry and self._places[id(frame.f_code)].key:
                    self._entry.exits.add(frame.f_lineno)
                if frame is self._frame:
                    self._leave(frame, result)
        except Exception:
            self._frame = self._entry = None

    def _note_call(self, caller: FrameType | None) -> None:
        if self._entry and caller and self._entry.reached:
            place = self._places.get(id(caller.f_code))
            if place and place.key:
                self._entry.passed.add(caller.f_lineno)

    def _role(self, frame: FrameType | None) -> str | None:
        if frame is None:
            return None
        return (self._places.get(id(frame.f_code)) or self._project.place(frame)).role

    def _enter(self, frame: FrameType) -> None:
        flags = frame.f_code.co_flags
        self._frame, self._entry = frame, None
        if not flags & inspect.CO_OPTIMIZED:
            return  # A module is being imported.
        if flags & looking.SUSPENDS:
            entry = self._suspended.get(id(frame))
            if not looking.is_starting(frame):
                self._entry = entry or self._lazy
                return
            # Otherwise the id may be that of a generator which has gone.
            if entry and entry.awaits is frame.f_code:
                self._entry, entry.awaits = entry, None
                return
        self._entries_left -= 1
        if self._entries_left < 0:
            self.end()
            return
        self._entry = Entry(Writer(self._project, self._histories), frame)
        name = frame.f_code.co_name
        is_callback = self._role(frame.f_back) is not TEST and is_private(name)
        if self._lazy and (not self._entry.call or is_private(name)):
            self._entry = self._lazy  # An iterator such as map() calls the library's functions.
        elif is_callback:
            self._entry.call, self._entry.reason = None, "only private functions lead to it"
        else:
            self._entry.frame_id = id(frame)
        if flags & looking.SUSPENDS:
            self._suspended[id(frame)] = self._entry

    def _reach(self, frame: FrameType, key: str) -> None:
        entry = self._entry
        if entry is None:
            return
        entry.reached.add(key)
        count = self._inner_calls.get(key, 0)
        if frame is self._frame or count >= _INNER_CALLS_A_TEST:
            return
        self._inner_calls[key] = count + 1
        is_starting = not frame.f_code.co_flags & looking.SUSPENDS or looking.is_starting(frame)
        if key in self._public and is_starting and self._offer_inner(frame, key, records.INNER):
            return
        caller = None if entry.call or self._by_tests_alone else frame.f_back
        for _ in range(_CALLERS_MAX):
            if caller is None or caller is self._frame:
                return
            if self._role(caller) is LIBRARY and self._offer_inner(caller, key, records.GUESSED):
                return
            caller = caller.f_back

    def _offer_inner(self, frame: FrameType, key: str, kind: str) -> bool:
        if not self._records.wants(key, kind):
            return True
        entry = Entry(Writer(self._project, self._histories, is_by_test=False), frame)
        # The test's own call is better than one with objects that are only like the real ones.
        is_guess = any(it.is_guess for it in entry.writer.needs)
        if entry.call and not (is_guess and self._entry and self._entry.call):
            entry.reached.add(key)
            self._records.offer(entry, self._test, kind)
        return entry.call is not None

    def _leave(self, frame: FrameType, result: Any) -> None:
        entry = self._entry
        self._report()
        self._frame = self._entry = None
        if entry and entry.frame_id == id(frame):
            entry.returned(frame, result)
            if type(result) is GeneratorType and result.gi_frame:
                entry.awaits = result.gi_code
                self._suspended[id(result.gi_frame)] = entry
            if entry.call and hasattr(type(result), "__next__"):
                self._lazy = entry
            if not frame.f_code.co_flags & looking.SUSPENDS:
                entry.frame_id = None
        if entry:
            entry.settle()

    def _report(self) -> None:
        entry = self._entry
        if entry and entry.reported < len(entry.reached):
            entry.reported = len(entry.reached)
            self._records.offer(entry, self._test)
