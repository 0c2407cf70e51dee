"""The transcript: the output that shows a chat, and holds its record."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from ...conversation.record import Recording
from ...digests import digest
from ...document.record import Record, as_metadata
from ..display.markdown import escape
from ..display.rendering import answer_markdown
from ..display.wording import count

TRANSCRIPT_TYPE = "application/vnd.xaiws.chat+json"
"""Lets a page with the live chat skip the transcript, which is slow to draw after every turn."""


@dataclass(frozen=True)
class ChatTurn:
    """What was typed, how many images went with it, and the answer."""

    prompt: str
    images: int
    recording: Recording

    @cached_property
    def markdown(self) -> str:
        lines = [
            "&nbsp;" * (len(line) - len(line.lstrip(" "))) + escape(line)
            for line in self.prompt.expandtabs(4).split("\n")
        ]
        lines += [f"<sub>{count(self.images, 'image')} attached</sub>"] * bool(self.images)
        return f"> **You:** {'<br>'.join(lines)}\n\n{answer_markdown(self.recording.as_answer())}"


def transcript_markdown(name: str, turns: Sequence[ChatTurn]) -> str:
    """Return the Markdown that shows a chat where there is no kernel."""
    heading = f"<b>{escape(_title(name))}</b> · {count(len(turns), 'turn')}"
    blocks = [heading, *(turn.markdown for turn in turns)]
    return "\n\n".join(['<div class="xaiws-chat-transcript">', *blocks, "</div>"])


def transcript_output(record: Record, markdown: str) -> dict[str, Any]:
    """Return the data and metadata of the output that holds a chat's record."""
    data = {
        "text/plain": f"{_title(str(record.chat))} · {count(len(record.answers), 'turn')}",
        "text/markdown": markdown,
        TRANSCRIPT_TYPE: {"name": record.chat},
    }
    return {"data": data, "metadata": as_metadata(replace(record, markdown=digest(markdown)))}


def _title(name: str) -> str:
    return "Grok chat" if name == "chat" else f"Grok chat: {name}"
