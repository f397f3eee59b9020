"""Words that agree with a number, for the checks' messages."""


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def were(count: int) -> str:
    return "was" if count == 1 else "were"
