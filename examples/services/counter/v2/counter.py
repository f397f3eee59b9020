"""Counts by ten."""

status = {"sandbox": True, "verified": False, "dangerous": False}


def init() -> dict[str, int]:
    return {"count": 0}


def increment(state: dict[str, int]) -> int:
    state["count"] += 10
    return state["count"]
