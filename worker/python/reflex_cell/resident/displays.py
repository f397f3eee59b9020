"""What the code in a Python context shows: the values that it passes to display(), and its result.

A value is shown as a *bundle*, as in Jupyter: a dict from each media type to the value in that
form. A bundle always has text/plain, and a binary image is in base64.
"""

import binascii
import os
import sys

from reflex_cell import clip, failure
from reflex_cell.resident import agent, plots
from reflex_cell.resident.agent import Json

_TEXT_BYTES_MAX = 1 << 20
_METHODS = {
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "image/svg+xml": "_repr_svg_",
    "text/html": "_repr_html_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
}
_BINARY_TYPES = ("image/png", "image/jpeg")

_shown: list[Json] = []
_bytes_left = 0
# This is the context's process while a call is under way, and otherwise 0.
_caller_pid = 0


def begin(bytes_max: int) -> None:
    global _shown, _bytes_left, _caller_pid
    _shown, _bytes_left, _caller_pid = [], bytes_max, os.getpid()


def take() -> list[Json]:
    """Ends the call, and returns what it has displayed."""
    global _caller_pid
    _caller_pid = 0
    return _shown


def _ask(value: object, method: str, **keywords: object) -> object:
    """Returns one form of the value, or None. A method that fails costs only its own form. It is
    looked up on the type, since a class has it unbound, and a mock claims to have any method."""
    if not hasattr(type(value), method):
        return None
    try:
        form = getattr(value, method)(**keywords)
    except NotImplementedError:
        return None
    except Exception as error:
        why = failure.summary(type(error).__name__, failure.text_of(error))
        print(f"{type(value).__name__}.{method}() failed: {why}", file=sys.stderr)
        return None
    return form[0] if isinstance(form, tuple) and form else form  # The rest is metadata.


def _forms_of(value: object) -> Json:
    if plots.is_figure(value):
        return {"image/png": plots.render(value)}
    given = _ask(value, "_repr_mimebundle_", include=None, exclude=None)
    forms = dict(given) if isinstance(given, dict) else {}
    return {kind: _ask(value, name) for kind, name in _METHODS.items() if kind not in forms} | forms


def _bundle(value: object, forms: Json) -> Json:
    text = forms.get("text/plain")
    text = text if isinstance(text, str) else repr(value)
    bundle = {"text/plain": clip(text, _TEXT_BYTES_MAX).decode()}
    for kind in _METHODS:
        form = forms.get(kind)
        if isinstance(form, bytes) and kind in _BINARY_TYPES:
            bundle[kind] = binascii.b2a_base64(form, newline=False).decode()
        elif isinstance(form, str):
            bundle[kind] = "".join(form.split()) if kind in _BINARY_TYPES else form
    return bundle


def _fits(bundle: Json) -> bool:
    global _bytes_left
    size = len(agent.encode(bundle))
    if size > _bytes_left:
        print(f"[a display of {size} bytes was left out (REFLEX_OUTPUT_MB)]", file=sys.stderr)
        return False
    _bytes_left -= size
    return True


def describe_result(value: object) -> Json:
    """The result keeps its text, even if its other forms do not fit."""
    bundle = _bundle(value, _forms_of(value))
    return bundle if len(bundle) == 1 or _fits(bundle) else {"text/plain": bundle["text/plain"]}


def display(*values: object, raw: bool = False, **unused: object) -> None:
    """Shows each value in the call's reply. With `raw`, each is a dict of forms by media type."""
    for value in values:
        bundle = _bundle(value, value if raw and isinstance(value, dict) else _forms_of(value))
        if _caller_pid != os.getpid():  # Between calls, and in a fork, there is no reply to add to.
            print(bundle["text/plain"])
        elif _fits(bundle):
            _shown.append(bundle)
