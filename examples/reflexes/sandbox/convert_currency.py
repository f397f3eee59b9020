"""Convert an amount of money between currencies, at the rates in data/rates.csv."""

from money import read_rates, round_to_cents
from reflex_sandbox import Reject

status = {"sandbox": True, "verified": False, "dangerous": False}
classification = "trusted"
files = ["money.py", "data/rates.csv"]
examples = [{"inputs": {"amount": 10, "source": "EUR", "target": "USD"}, "output": 11.0}]


def run(amount: float, source: str, target: str) -> float:
    rates = read_rates()
    for currency in (source, target):
        if currency not in rates:
            raise Reject(f"there is no rate for {currency!r}; use one of {', '.join(rates)}")
    return round_to_cents(amount / rates[source] * rates[target])
