"""A claim is proved inside the cell, by running its test with one edit undone."""

import careless
from repositories import Repository

OLD = "def fee(n): return n\ndef price(n): return n * 4 if n >= 10 else n * 5\n"
NEW = OLD.replace(">=", ">").replace("return n\n", "return n + 1\n")
RUN = "def run(n: int): return price(n) if n > 5 else fee(n)\n"
CLAIM = "def test_it(): assert (run(2), run(20)) == ({}, 80)\n"


def assert_that_only_price_is_blamed(judged):
    assert [it["message"].split()[0] for it in judged["findings"]] == ["price"]
    assert "10)" in careless.finding(judged, "behaviour")["message"]


def test_a_patchs_test_does_not_claim_what_it_only_passes_through(fleet, tmp_path):
    old, new = (
        {"shop.py": source + RUN, "test_shop.py": f"from shop import *\n{CLAIM.format(fee)}"}
        for source, fee in ((OLD, 2), (NEW, 3))
    )
    repository = Repository(fleet, tmp_path, old, {"scrutiny": "standard"})
    assert_that_only_price_is_blamed(repository.submit(repository.diff(new), "awaiting_approval"))


def test_nor_does_a_reflexs(fleet):
    name = fleet.verified(OLD + RUN)
    fleet.candidate(NEW + RUN, CLAIM.format(3), name)
    assert_that_only_price_is_blamed(fleet.promote(name, "--scrutiny", "standard", status=3))
