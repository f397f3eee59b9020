"""A patch and a promotion that pass their tests and have findings."""

import functools
import re
import uuid

from repositories import Repository

MARKUP = "<img src=x onerror=alert(1)>\x1b[2J"
SHOP = """\
def price(count):
    if count < 0:
        raise ValueError("negative")
    if count >= 10:
        return count * 4
    return count * 5


def label(name):
    return name.title()
"""
TESTS = """\
import shop


def test_price():
    assert (shop.price(2), shop.price(20)) == (10, 80)


def test_label():
    assert shop.label("tea") == "Tea"
"""
TAX = """

def tax(amount):
    rate = 19
    cents = amount * 100
    owed = cents * rate
    rounded = owed + 5000
    whole = rounded // 10000
    return whole + 1
"""
GUARD = '    if count < 0:\n        raise ValueError("negative")\n'
UNTESTED = f'        return "{MARKUP}"'
PATCH = {
    "shop.py": SHOP.replace(GUARD, "").replace(
        "    return name", f"    if not name:\n{UNTESTED}\n    return name"
    )
    + TAX,
    "test_shop.py": f"{TESTS}\n\ndef test_tax():\n    assert shop.tax(100) is not None\n",
}

SERVING = "def run(count: int):\n    return count * 4 if count >= 10 else count * 5"
REFLEX_TESTS = "def test_it(): assert (run(2), run(20)) == (10, 80)"


@functools.cache
def patch(fleet):
    """Its hunks' numbers are off, as a model's often are, which must not move a mark."""
    folder = fleet.folder / uuid.uuid4().hex
    folder.mkdir()
    files = {"shop.py": SHOP, "test_shop.py": TESTS}
    repository = Repository(fleet, folder, files, {"scrutiny": "strict"})
    diff = repository.diff(PATCH, "-U1")
    moved = re.sub(rb"@@ -(9|1\d),(\d+) \+(\d+)", rb"@@ -40,\2 +40", diff)
    assert moved != diff
    return repository.submit(moved, "rejected")


def promotion(fleet):
    """It waits, since it answers differently from the version that serves, for a count of 10."""
    name = fleet.verified(SERVING)
    fleet.candidate(SERVING.replace(">=", ">"), REFLEX_TESTS, name)
    return fleet.promote(name, "--scrutiny", "standard", status=3)


def finding(judged, check, words=""):
    return next(it for it in judged["findings"] if it["check"] == check and words in it["message"])
