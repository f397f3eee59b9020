"""The helper module of convert_currency."""

import csv
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path


def read_rates() -> dict[str, float]:
    """Returns how much of each currency one euro buys."""
    with open(Path(__file__).parent / "data/rates.csv", newline="") as file:
        return {row["currency"]: float(row["per_euro"]) for row in csv.DictReader(file)}


def round_to_cents(amount: float) -> float:
    return float(Decimal(str(amount)).quantize(Decimal("0.01"), ROUND_HALF_UP))
