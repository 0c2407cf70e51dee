"""What a model can read of a display: its picture, and one text that says what it shows."""

import re
from collections.abc import Mapping
from typing import Any

PICTURES = "image/png", "image/jpeg"
SHOWS = "xaiws_figure"
"""In an output's metadata, the digest of what its matplotlib figure shows."""
NOTE = "note"
"""In the result of `readable`, what the user is told of its text."""

_RICH_TEXTS = "text/markdown", "text/latex", "text/html"
_ONLY_A_NAME = re.compile(
    r"<[\w.<>]+(?: object)?(?: at 0x\w+)?>|<Figure size .*>|alt\.\w+\(\.\.\.\)|"
)
_CHART = re.compile(r"application/vnd\.(?:plotly|vega)")
# Scripts, and the widgets and records that we show ourselves.
_SHOWS_NOTHING = re.compile(r"text/plain|application/javascript|.*(?:widget-view|xaiws|_load\.)")
_LEFT_OUT = "had an output that cannot be sent"


def mark_figures(shell: Any) -> None:
    """Have the output of each figure say what it shows, so that a saved one is keyed alike."""

    def metadata_of(figure: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        from ...prompt.values.figures import content_digest

        return {}, {SHOWS: content_digest(figure)}

    formatter = shell.display_formatter.mimebundle_formatter
    formatter.for_type("matplotlib.figure.Figure", metadata_of)


def readable(output: Mapping[str, Any]) -> dict[str, Any]:
    """Return the pictures and the text of an output, from the kernel or from the saved file."""
    data = output.get("data") or {}
    kept = {mime: data[mime] for mime in PICTURES if isinstance(data.get(mime), str | bytes | list)}
    if kept and isinstance(shows := (output.get("metadata") or {}).get(SHOWS), str):
        kept[SHOWS] = shows
    text = _joined(data.get("text/plain"))
    if text.startswith("<IPython.core.display.") and (
        rich := [m for m in _RICH_TEXTS if m in data]
    ):
        return kept | {"text/plain": _joined(data[rich[0]])}
    shown = [mime for mime in data if not _SHOWS_NOTHING.match(mime)]
    if kept or not shown or not (_ONLY_A_NAME.fullmatch(text) or any(map(_CHART.match, shown))):
        return kept | {"text/plain": text}
    from ...prompt.values.displays import render_bundle

    try:
        rendered = render_bundle(data)
    except Exception:  # Any library may have made the bundle, and its cell must not fail for it.
        rendered = None
    if rendered:
        body = str(rendered.parts[0]).strip("\n").split("\n")[1:-1]  # Without its fence.
        return {
            "text/plain": "\n".join(body),
            NOTE: f"had an output that {rendered.note}" * bool(rendered.note),
        }
    if not text and shown == ["text/html"] and "<script" in _joined(data["text/html"]):
        return {"text/plain": ""}  # A library loads its scripts once, with the first of its charts.
    return {"text/plain": f"{text}[An output of type {shown[0]} was left out.]", NOTE: _LEFT_OUT}


def _joined(text: object) -> str:
    """A saved file holds text as a list of lines."""
    return (
        "".join(map(str, text)) if isinstance(text, list) else text if isinstance(text, str) else ""
    )
