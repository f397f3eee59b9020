"""Square roots by Newton's method."""

STEPS = 40


def square_root(number: float) -> float:
    guess = number
    for _ in range(STEPS):
        guess = (guess + number / guess) / 2
    return guess
