"""Adds HTML to what the live view and the chat are sent, since the page reads no Markdown.

The page's end is labextension/src/answer/view.ts.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .transcript import Change

if TYPE_CHECKING:
    from .markdown.live import GrowingHtml

_TEXTS = "text", "thinking"


def finished_html(text: str, thinking: str) -> dict[str, list[str]]:
    """Return the `html` of a finished answer."""
    from .markdown.live import html_blocks

    return {"text": html_blocks(text), "thinking": html_blocks(thinking)}


def _is_a_few_words(text: str) -> bool:
    """The page shows these as they are, so the start of an answer need load nothing here."""
    return len(text) < 80 and text.replace(" ", "").rstrip(".,").isalpha()


class LiveHtml:
    """Follows the changes of one transcript, and says which blocks each of them replaces."""

    def __init__(self) -> None:
        self._texts = dict.fromkeys(_TEXTS, "")
        self._html: dict[str, GrowingHtml] = {}

    def with_blocks(self, change: Change) -> Iterator[Change]:
        """Yield what to send for a change. The first words go ahead, and wait for no parser."""
        if change.get("reset"):
            self._texts, self._html = dict.fromkeys(_TEXTS, ""), {}
        grown = [name for name in _TEXTS if change.get(name)]
        for name in grown:
            self._texts[name] += change[name]
        grown = [
            name for name in grown if not _is_a_few_words(self._texts[name]) or name in self._html
        ]
        if any(name not in self._html for name in grown):
            yield change
            change = {}
        yield change | {"blocks": {name: self._grow(name) for name in grown}}

    def so_far(self) -> Change:
        """Return the blocks for a page that has none."""
        edits = {name: {"keep": 0, "add": [*html.blocks]} for name, html in self._html.items()}
        return {"blocks": edits}

    def _grow(self, name: str) -> Change:
        from .markdown.live import GrowingHtml

        html = self._html[name] = self._html.get(name) or GrowingHtml()
        keep = html.update(self._texts[name])
        return {"keep": keep, "add": html.blocks[keep:]}
