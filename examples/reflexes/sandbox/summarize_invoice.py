"""Total an invoice, with tax."""

from reflex_sandbox import Reject

status = {"sandbox": True, "verified": False, "dangerous": False}
classification = "trusted"
limits = {"timeout_s": 5, "memory_mb": 128}
examples = [
    {"inputs": {"amounts": [40, 60], "tax_rate": 0.2}, "output": {"items": 2, "total": 120.0}}
]


def run(amounts: list[float], tax_rate: float = 0.0) -> dict[str, float]:
    if any(amount < 0 for amount in amounts):
        raise Reject("an invoice cannot have a negative amount")
    print(f"adding up {len(amounts)} amounts")
    return {"items": len(amounts), "total": round(sum(amounts) * (1 + tax_rate), 2)}
