import pytest
from convert_currency import run
from money import round_to_cents
from reflex_sandbox import Reject


def test_converts_by_way_of_the_euro():
    assert run(85, "GBP", "USD") == 110.0


def test_rounds_half_a_cent_up():
    assert round_to_cents(2.675) == 2.68


def test_rejects_an_unknown_currency():
    with pytest.raises(Reject, match="XYZ"):
        run(1, "EUR", "XYZ")
