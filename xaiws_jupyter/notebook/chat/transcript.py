"""The transcript: the output that shows a chat, and holds its record."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from ...conversation.record import Recording
from ...digests import digest
from ...document.record import Record, as_metadata
from ..display.live_html import finished_html
from ..display.markdown import escape
from ..display.rendering import answer_markdown
from ..display.transcript import MAX_SHOWN_ARGUMENT_CHARS
from ..display.wording import count

TRANSCRIPT_TYPE = "application/vnd.xaiws.chat+json"
"""Lets a page with the live chat skip the transcript, which is slow to draw after every turn."""


@dataclass(frozen=True)
class ChatTurn:
    """What was typed, how many images and which texts went with it, and the answer."""

    prompt: str
    images: int
    recording: Recording
    texts: tuple[str, ...] = ()

    @classmethod
    def all_of(cls, record: Record) -> list["ChatTurn"]:
        """Return the turns of a chat's record."""
        texts = [record.attached.get(answer.id, ()) for answer in record.answers]
        return list(map(cls, record.prompts, record.images, record.answers, texts))

    @cached_property
    def described(self) -> dict[str, Any]:
        """The turn as the page shows it."""
        answer = self.recording.as_answer()
        tools = [
            {"name": call.name, "arguments": call.arguments[:MAX_SHOWN_ARGUMENT_CHARS]}
            for call in answer.tool_calls
        ]
        return {
            "prompt": self.prompt,
            "images": self.images,
            "texts": self.texts,
            "answer": {
                "text": answer.text,
                "thinking": answer.thinking,
                "html": finished_html(answer.text, answer.thinking),
                "tools": tools,
                "notices": answer.notes,
            },
            "outcome": {
                "id": self.recording.id,
                "citations": [{"url": each.url, "title": each.title} for each in answer.citations],
                "model": answer.model,
                "tokens": answer.usage.input_tokens + answer.usage.output_tokens,
                "cost_usd": answer.usage.cost_usd,
            },
        }

    @cached_property
    def markdown(self) -> str:
        lines = [
            "&nbsp;" * (len(line) - len(line.lstrip(" "))) + escape(line)
            for line in self.prompt.expandtabs(4).split("\n")
        ]
        attached = [*map(escape, self.texts), *[count(self.images, "image")] * bool(self.images)]
        lines += [f"<sub>{', '.join(attached)} attached</sub>"] * bool(attached)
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
