"""What has been ordered."""

status = {"sandbox": True, "verified": False, "dangerous": False}


def init() -> list[str]:
    return []


def place(state: list[str], item: str) -> int:
    state.append(item)
    return len(state)
