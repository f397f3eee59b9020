"""Prints the ROI: here, roots for each 40 steps."""

from roots import STEPS

print(round(40 / max(STEPS, 1), 3))
