"""What has been ordered, now by number. Its migration takes items for numbers, and raises."""

status = {"sandbox": True, "verified": False, "dangerous": False}


def init() -> list[int]:
    return []


def code_change(old_version: str, state: list[str]) -> list[int]:
    return [int(state.pop()) for _ in range(len(state))]


def place(state: list[int], item: int) -> int:
    state.append(item)
    return len(state)
