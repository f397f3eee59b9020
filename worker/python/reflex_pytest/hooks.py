"""pytest's decorator of hooks, with the type that Debian 12's pluggy does not declare."""

from typing import Any, Callable, TypeVar

import pytest

_Hook = TypeVar("_Hook", bound=Callable[..., Any])


def hookimpl(**options: bool) -> Callable[[_Hook], _Hook]:
    marker: Callable[..., Callable[[_Hook], _Hook]] = pytest.hookimpl
    return marker(**options)
