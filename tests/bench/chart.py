"""Draws the ratios that speed.py measures as a bar chart, for its --chart option."""

import statistics
from pathlib import Path
from typing import NamedTuple


class Bar(NamedTuple):
    label: str
    ratios: list[float]
    must: float
    goal: float


def draw(bars: list[Bar], path: Path) -> None:
    from matplotlib.figure import Figure

    bars = [bar for bar in reversed(bars) if bar.must]
    figure = Figure(figsize=(8, 0.6 * len(bars) + 1), layout="constrained")
    axes = figure.subplots()
    labels = [bar.label for bar in bars]
    medians = [statistics.median(bar.ratios) for bar in bars]
    axes.barh(labels, medians, 0.55, color="#7f9cf5", label="median")
    lows, highs = ([pick(bar.ratios) for bar in bars] for pick in (min, max))
    axes.hlines(labels, lows, highs, color="#1a2f8a", label="range")
    axes.scatter([bar.must for bar in bars], labels, 500, "#c92a2a", "|", label="must reach")
    for place, (median, high, bar) in enumerate(zip(medians, highs, bars)):
        axes.annotate(f"  {median:.1f}×", (max(high, bar.must), place), va="center")
    axes.set(xlabel="times as fast as the peer", xlim=(0, 1.15 * max(highs)))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False, markerscale=0.5)
    figure.savefig(path, dpi=100, metadata={"Software": None})
