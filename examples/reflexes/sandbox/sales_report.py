"""Report on monthly sales, in report.md, with a bar chart in sales.png."""

from pathlib import Path

import matplotlib.pyplot as plt
from reflex_sandbox import Reject

status = {"sandbox": True, "verified": False, "dangerous": False}
classification = "trusted"
examples = [
    {"inputs": {"sales": {"Jan": 120, "Feb": 180}}, "output": {"total": 300, "best": "Feb"}}
]


def draw(sales: dict[str, float], title: str) -> None:
    figure, axes = plt.subplots(figsize=(6, 3))
    axes.bar(list(sales), list(sales.values()))
    axes.set_title(title)
    figure.savefig("sales.png")
    plt.close(figure)


def run(sales: dict[str, float], title: str = "Sales") -> dict[str, float | str]:
    if not 1 <= len(sales) <= 36 or len(title) > 80:
        raise Reject("give the sales of 1 to 36 months, and a short title")
    total, best = sum(sales.values()), max(sales, key=lambda month: sales[month])
    draw(sales, title)
    Path("report.md").write_text(
        f"# {title}\n\nThe total is {total:,.2f}, and {best} was the best month.\n\n"
        "![Sales by month](sales.png)\n"
    )
    return {"total": total, "best": best}
