"""Turns the figures of matplotlib into images, as a notebook does: at show(), and when a call ends.
The figures are then closed, so the next plot starts a new one.

This wraps show(), and is no backend of matplotlib's. Code often chooses the backend Agg itself, and
the programs that it starts could not import ours. matplotlib is loaded only if the code imports it.
"""

import importlib.machinery
import io
import sys
import weakref
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

_PYPLOT = "matplotlib.pyplot"

# install() sets this.
_display: Callable[[object], None] = print
# These figures have been shown in this call, and are not shown again as it ends.
_rendered: weakref.WeakSet[Any] = weakref.WeakSet()


def is_figure(value: object) -> bool:
    module = sys.modules.get("matplotlib.figure")
    return isinstance(value, getattr(module, "Figure", ()))


def render(figure: Any) -> bytes:
    """Returns the figure as a PNG."""
    _rendered.add(figure)
    image = io.BytesIO()
    figure.savefig(image, format="png", bbox_inches="tight")
    return image.getvalue()


def _show_open(is_wanted: Callable[[Any], bool]) -> None:
    pyplot = sys.modules[_PYPLOT]
    try:
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            if figure.get_children()[1:] and is_wanted(figure):  # The first is its background.
                _display(figure)
    finally:
        pyplot.close("all")
        _rendered.clear()


def show_rest() -> None:
    if _PYPLOT in sys.modules:
        _show_open(lambda figure: figure not in _rendered)


def _wrap(pyplot: Any) -> None:
    def show(*unused: object, **also_unused: object) -> None:
        """Shows the open figures in the call's reply, and closes them."""
        _show_open(lambda figure: True)

    pyplot.show = show
    pyplot.Figure.show = lambda figure, warn=True: _display(figure)


class _Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _wrap(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == _PYPLOT else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


def install(display: Callable[[object], None]) -> None:
    global _display
    _display = display
    sys.meta_path.insert(0, _Finder())
