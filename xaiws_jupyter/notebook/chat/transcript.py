"""What lasts of a chat: a note in the journal, and a transcript in the notebook."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec import Struct

from ...conversation.book.files import Files
from ...conversation.book.library import chat_owner
from ...conversation.record import Record, Recording, as_metadata, make_record
from ..display.markdown import escape
from ..display.rendering import answer_markdown
from ..display.wording import count

TRANSCRIPT_TYPE = "application/vnd.xaiws.chat+json"
"""Lets a page with the live chat skip the transcript, which is slow to draw after every turn."""


@dataclass(frozen=True)
class ChatTurn:
    prompt: str
    images: int
    recording: Recording

    @cached_property
    def markdown(self) -> str:
        """nbval compares this text, so it is part of the record's format."""
        lines = [
            "&nbsp;" * (len(line) - len(line.lstrip(" "))) + escape(line)
            for line in self.prompt.expandtabs(4).split("\n")
        ]
        lines += [f"<sub>{count(self.images, 'image')} attached</sub>"] * bool(self.images)
        return f"> **You:** {'<br>'.join(lines)}\n\n{answer_markdown(self.recording.as_answer())}"


class _Note(Struct):
    kernel: str
    written: float
    record: Record


def record_of(name: str, stamp: int, turns: Sequence[ChatTurn]) -> Record:
    return make_record(
        stamp,
        [turn.recording for turn in turns],
        chat=name,
        prompts=tuple(turn.prompt for turn in turns),
        images=tuple(turn.images for turn in turns),
    )


def transcript_of(name: str, stamp: int, turns: Sequence[ChatTurn]) -> dict[str, Any]:
    """The data and metadata of the output that shows the chat where there is no kernel."""
    title = "Grok chat" if name == "chat" else f"Grok chat: {name}"
    size = count(len(turns), "turn")
    blocks = [f"<b>{escape(title)}</b> · {size}", *(turn.markdown for turn in turns)]
    data = {
        "text/plain": f"{title} · {size}",
        "text/markdown": "\n\n".join(['<div class="xaiws-chat-transcript">', *blocks, "</div>"]),
        TRANSCRIPT_TYPE: {"name": name},
    }
    return {"data": data, "metadata": as_metadata(record_of(name, stamp, turns))}


def write_turns(files: Files, name: str, turns: Sequence[ChatTurn]) -> None:
    note = _Note(files.timeline.kernel, time.time(), record_of(name, 0, turns))
    files.journal.put_notes({chat_owner(name): note})
    files.write_runs()


def read_turns(files: Files, name: str) -> list[ChatTurn]:
    """The newer of the saved record and the journal's note. Replay mode has no such note."""
    saved = (
        (cell.recorded_at, record)
        for cell in files.timeline.saved.cells.values()
        for record in cell.records
        if record.chat == name
    )
    saved_at, record = max(saved, key=lambda pair: pair[0], default=(0.0, record_of(name, 0, ())))
    note = files.journal.note(chat_owner(name), _Note)
    if note and files.timeline.vouches(note.kernel):
        # A page that was closed before the last answers came can save a file without them.
        missed_some = note.record.answers[: len(record.answers)] == record.answers
        if note.written >= saved_at or missed_some:
            record = note.record
    return list(map(ChatTurn, record.prompts, record.images, record.answers))
