from pathlib import Path

import pytest
from reflex_sandbox import Reject
from sales_report import run


def test_writes_the_report_and_its_chart():
    assert run({"Jan": 1000, "Feb": 250.5}, "Pumps") == {"total": 1250.5, "best": "Jan"}
    assert "The total is 1,250.50" in Path("report.md").read_text()
    assert Path("sales.png").read_bytes().startswith(b"\x89PNG")


def test_rejects_no_sales():
    with pytest.raises(Reject):
        run({})
