"""Chooses how a value is rendered."""

import datetime
import numbers
import re
import types
from collections.abc import AsyncIterator, Awaitable, Iterator
from pathlib import Path, PurePath
from typing import Any

from ...errors import InputError
from . import limits
from .figures import figure_of
from .images import is_picture, render_picture
from .registry import customised, is_a, is_array, is_fitted, is_table, library_kind, renderer_for
from .rendered import SHORTENED, Image, Rendered, check_length, well_formed


def render(value: object) -> Rendered:
    """The text and images that stand for a value. InputError if it is oversized or unreadable."""
    try:
        rendered = _render(value, 0)
    except InputError:
        raise
    except Exception as error:  # A repr, a renderer or a plot can raise anything.
        raise InputError(
            f"Rendering a value of type {type(value).__name__} raised {type(error).__name__}: "
            f"{error}. Correct that, or send the value in another form."
        ) from error
    _check_size(rendered.parts)
    parts = (well_formed(part) if isinstance(part, str) else part for part in rendered.parts)
    return Rendered(tuple(parts), rendered.note)


def _check_size(parts: tuple[str | Image, ...]) -> None:
    check_length(sum(len(part) for part in parts if isinstance(part, str)))
    _check_image_count(sum(isinstance(part, Image) for part in parts))


def _check_image_count(count: int) -> None:
    if count > limits.MAX_IMAGES:
        raise InputError(f"It holds more than {limits.MAX_IMAGES} images. Send fewer at a time.")


def _render(value: Any, depth: int) -> Rendered:
    value = customised(value)
    if isinstance(value, Rendered):
        return value
    if isinstance(value, str):
        return Rendered((str.__str__(value),))
    # Most prompts hold only strings, so the other renderers load on first use.
    from . import arrays, code, displays, files, fits, frames, libraries, objects, pdfs

    if isinstance(value, Path):
        return files.render_file(value)
    if isinstance(value, bytes) and value.startswith(pdfs.PDF_MARK):
        return pdfs.render_pdf(value)
    if known := libraries.render_library_value(value):
        return known
    if is_picture(value) and (picture := render_picture(value)):
        return picture
    if is_table(value):
        return frames.render_frame(value)
    if is_array(value):
        return arrays.render_array(value)
    if (fits.is_fit(value) or fits.is_summary(value)) and (fit := fits.render_fit(value)):
        return fit
    if isinstance(value, BaseException):
        return code.render_exception(value)
    _refuse_undrawn_plot(value)
    if is_a(value, "pandas.core.window.rolling", "BaseWindow"):
        raise InputError("A window holds no results yet. Send one, such as its .mean().")
    if code.is_code(value):
        return code.render_code(value)
    if isinstance(value, dict | list | tuple) and depth < 3 and _holds_rich_items(value):
        return _render_items(value, depth)
    if isinstance(value, Iterator | AsyncIterator | Awaitable):
        raise InputError(
            f"Reading this {type(value).__name__} would use it up. Send its contents instead, "
            "for example with list(...) or .read(), or await it first."
        )
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta | numbers.Number):
        return Rendered((objects.scalar_text(value),))
    text, cut = objects.describe(value, limits.DATA_CHARS)
    if re.fullmatch(r"<[\w.<>]+ object>", text):
        if shown := displays.render_display(value):
            return shown
        instead = "the attributes or results that matter"
        if callable(getattr(value, "summary", None)):
            instead = "its .summary(), with --pin if that holds the time of day"
        raise InputError(
            f"{type(value).__name__} objects have no text form. Send {instead}, "
            "or teach it one with xaiws_jupyter.register_renderer."
        )
    return Rendered((text,), SHORTENED if cut else "")


def _refuse_undrawn_plot(value: object) -> None:
    """Each of these would go as text that shows the model nothing of the plot."""
    if isinstance(value, types.ModuleType) and value.__name__ == "matplotlib.pyplot":
        raise InputError("It is a module. Keep the figure, as in `fig = plt.gcf()`, and send that.")
    if is_a(value, "bokeh.models", "Plot"):
        raise InputError(
            "Only a browser draws this plot. Save it as a PNG and send its Path, or send its data."
        )


def _items(container: Any) -> Any:
    return container.values() if isinstance(container, dict) else container


def _holds_rich_items(container: Any) -> bool:
    """Whether items need a rendering of their own, which a literal could not hold."""
    from .fits import is_fit

    items = _items(container)
    if len(items) > limits.RICH_ITEMS:
        if not all(map(is_image, items)):
            return False
        _check_image_count(len({id(figure_of(item) or item) for item in items}))
        return True
    return any(
        is_image(item)
        or is_table(item)
        or is_fit(item)
        or is_fitted(item)
        or library_kind(item)
        or renderer_for(item)
        or isinstance(item, Rendered | types.FunctionType)
        or (is_array(item) and item.size > limits.SAMPLE_ARRAY_VALUES)
        for item in items
    )


def is_image(item: object) -> bool:
    if isinstance(item, Path):
        return item.suffix.lower() in {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tiff"}
    return is_picture(item)


def _render_items(container: Any, depth: int) -> Rendered:
    from .objects import describe

    parts: tuple[str | Image, ...] = ()
    notes: dict[str, None] = {}
    drawn = set()
    for key, item in container.items() if isinstance(container, dict) else enumerate(container):
        if figure := figure_of(item):
            if figure in drawn:
                continue
            drawn.add(figure)
        if isinstance(item, PurePath) and not is_image(item):
            item = describe(item, limits.DATA_CHARS)[0]  # A listing must not send every file.
        rendered = _render(item, depth + 1)
        parts += (f"\n[{describe(key, limits.SAMPLE_CELL_CHARS)[0]}]: ", *rendered.parts)
        notes[rendered.note] = None
        _check_size(parts)
    if len(drawn) == 1 and all(map(figure_of, _items(container))):
        return Rendered(parts[1:], rendered.note)  # One figure needs no label.
    return Rendered(parts, " and ".join(filter(None, notes)))
