"""Roots by Newton's method."""


def square_root(number: float) -> float:
    if number <= 0:
        raise ValueError("the number must be positive")
    guess = number
    for _ in range(15):
        guess = (guess + number / guess) / 2
    return guess


def cube_root(number: float) -> float:
    guess = number
    for _ in range(14):
        guess = (2 * guess + number / (guess * guess)) / 3
    return guess
