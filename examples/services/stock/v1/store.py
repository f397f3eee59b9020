"""What is on the shelves."""

status = {"sandbox": True, "verified": False, "dangerous": False}


def init() -> dict[str, int]:
    return {}


def add(state: dict[str, int], item: str, count: int = 1) -> int:
    state[item] = state.get(item, 0) + count
    return state[item]
