"""Counts by one."""

status = {"sandbox": True, "verified": False, "dangerous": False}


def init() -> dict[str, int]:
    return {"count": 0}


def increment(state: dict[str, int]) -> int:
    state["count"] += 1
    return state["count"]
