"""Recognises types: those with a user's renderer, and those of optional libraries."""

import sys
from collections.abc import Callable
from typing import Any

from ...errors import InputError

Renderer = Callable[[Any], object]

_renderers: dict[type, Renderer] = {}


def register_renderer(kind: type, renderer: Renderer) -> None:
    """Sends instances of `kind`, and of its subclasses, as whatever `renderer` returns for them.

    The result is rendered in turn, so it can be a string, a frame, a figure or a list of those.
    """
    if not isinstance(kind, type) or not callable(renderer):
        raise InputError(
            "register_renderer takes a class and a function, "
            "as in register_renderer(Order, lambda order: order.summary())."
        )
    _renderers[kind] = renderer


def renderer_for(value: object) -> Renderer | None:
    return next((_renderers[kind] for kind in type(value).__mro__ if kind in _renderers), None)


def customised(value: object) -> object:
    """The value after users' renderers. Each runs once, so one may return its own type."""
    used = []
    while _renderers and (renderer := renderer_for(value)) and renderer not in used:
        used.append(renderer)
        value = renderer(value)
    return value


def is_a(value: object, module: str, *names: str) -> bool:
    """`isinstance` without an import: a library that is not loaded has no instances."""
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(value, getattr(loaded, n, ())) for n in names)


def is_table(value: object) -> bool:
    return (
        is_a(value, "pandas", "DataFrame", "Series", "Index")
        or is_a(value, "pandas.api.extensions", "ExtensionArray")
        or is_a(value, "polars", "DataFrame", "Series", "LazyFrame")
    )
