"""Where the survey finds a patch's hunks, with no fleet."""

import difflib
import importlib

import pytest
import sides  # noqa: F401
from repositories import write

hunks = importlib.import_module("reflex_cell.repository.hunks")

OLD = "".join(f"line {number}\n" for number in range(1, 31))
NEW = OLD.replace("line 20\n", "twenty\n")
LATER = f"first\nsecond\n{NEW}"


def diff(old, new, names=("a/m.py", "b/m.py")):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), *names))


PLAIN = diff(OLD, NEW)
CASES = {
    "true numbers": (PLAIN, NEW, [(3, 17, 17)]),
    "numbers that are too low": (PLAIN.replace("17,7", "2,7"), NEW, [(3, 17, 17)]),
    "numbers past the end": (PLAIN.replace("17,7", "900,7"), NEW, [(3, 17, 17)]),
    "no prefix": (diff(OLD, NEW, ("m.py", "m.py")), NEW, [(3, 17, 17)]),
    "two folders": (diff(OLD, NEW, ("/tmp/old/m.py", "/tmp/new/m.py")), NEW, [(3, 17, 17)]),
    "a mail": (f"Subject: x\n\n@@ -1 +1 @@\n{PLAIN}-- \n2.39\n", NEW, [(6, 17, 17)]),
    "CRLF and a mark": ("\ufeff" + PLAIN.replace("\n", "\r\n"), NEW, [(3, 17, 17)]),
    "a file with CRLF": (PLAIN, NEW.replace("\n", "\r\n"), [(3, 17, 17)]),
    "a series": (PLAIN + diff(NEW, LATER), LATER, [(3, 17, 19), (14, 1, 1)]),
    "a line changed twice": (
        PLAIN + diff(NEW, NEW.replace("twenty", "xx")),
        NEW.replace("twenty", "xx"),
        [(3, 17, None), (14, None, 17)],
    ),
}


@pytest.mark.parametrize(("patch", "new", "places"), CASES.values(), ids=CASES)
def test_a_hunk_is_found_by_its_lines(tmp_path, monkeypatch, patch, new, places):
    write(tmp_path, {"old": OLD.encode(), "m.py": new.encode()})
    monkeypatch.setattr(hunks, "TOP", tmp_path)
    found = hunks.locate(patch.encode(), {"m.py"}, {"m.py": tmp_path / "old"})
    assert found == [dict(row=row, path="m.py", old=old, new=new) for row, old, new in places]


def test_of_equal_places_the_nearest_is_taken(tmp_path, monkeypatch):
    write(tmp_path, {"old": "x\n" * 9, "m.py": "x\n" * 5 + "y\n" + "x\n" * 3})
    monkeypatch.setattr(hunks, "TOP", tmp_path)
    patch = b"--- a/m.py\n+++ b/m.py\n@@ -6 +6 @@\n-x\n+y\n"
    [found] = hunks.locate(patch, {"m.py"}, {"m.py": tmp_path / "old"})
    assert (found["old"], found["new"], found["ambiguous"]) == (6, 6, True)
