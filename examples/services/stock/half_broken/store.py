"""What is on the shelves, now in dozens. This half of the update works."""

status = {"sandbox": True, "verified": False, "dangerous": False}


def init() -> dict[str, float]:
    return {}


def code_change(old_version: str, state: dict[str, float]) -> dict[str, float]:
    for item in state:
        state[item] /= 12
    return state


def add(state: dict[str, float], item: str, count: int = 1) -> float:
    state[item] = state.get(item, 0) + count / 12
    return state[item]
