import pytest
from reflex_sandbox import Reject
from summarize_invoice import run


def test_adds_tax():
    assert run([40, 60], tax_rate=0.2) == {"items": 2, "total": 120.0}


def test_an_empty_invoice_is_free():
    assert run([]) == {"items": 0, "total": 0}


def test_rejects_a_negative_amount():
    with pytest.raises(Reject):
        run([5, -1])
