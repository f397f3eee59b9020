"""Prints the ROI: here, roots for each 100 divisions."""

from roots import cube_root, square_root


class Counted(float):
    divisions = 0

    def __truediv__(self, other: float) -> float:
        Counted.divisions += 1
        return float(self) / other


for number in range(1, 101):
    square_root(Counted(number))
    cube_root(Counted(number))
print(round(100 * 200 / max(Counted.divisions, 1), 1))
