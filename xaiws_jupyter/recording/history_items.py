"""Turns a history into items for the wire: from the journal, or else from what the cells show."""

from collections.abc import Callable, Sequence
from itertools import chain

from ..conversation.record import Recording
from ..conversation.turn import Past, Segments, rebuild
from ..document.history import Turn
from ..policy.items import Item, message, parts_of
from ..prompt.question import with_placeholders
from .journal import Journal

PLACEHOLDERS = (
    "Some turns above were answered elsewhere, so the values and tool results in them were sent "
    "as placeholders. Run those cells to send the real ones."
)
MISSING = "Some turns above have no readable record, and were left out. Run those cells again."
Mask = Callable[[str], str]


def lacked_history(recording: Recording) -> bool:
    """Say whether an answer was given without part of its history, as its notes tell."""
    return any(note in (PLACEHOLDERS, MISSING) for call in recording.calls for note in call.notes)


class HistoryItems:
    """Keeps the history that each conversation is using in memory, already encoded."""

    def __init__(self) -> None:
        self._items: dict[str | None, dict[str, list[Item]]] = {}

    def add(self, session: str, link: str, segments: Segments) -> None:
        self._items.setdefault(session, {})[link] = list(chain(*segments))

    def past(
        self, journal: Journal, session: str | None, turns: Sequence[Turn], mask: Mask
    ) -> Past:
        """Return the items of these turns, with a note if some had to be made up or left out."""
        known, used = self._items.get(session, {}), {}
        items: list[Item] = []
        notes: dict[str, None] = {}
        for turn in turns:
            if found := known.get(turn.link) or list(chain(*journal.segments(turn.link) or ())):
                used[turn.link] = found
            else:
                found, note = _rebuilt(turn, mask)
                notes[note] = None
            items += found
        self._items[session] = used
        return Past(items, list(filter(None, notes)))


def answer_of(journal: Journal, turn: Turn) -> str:
    """Return the text that a turn ended with."""
    if turn.recording:
        return turn.recording.calls[-1].text
    said = [item for item in chain(*journal.segments(turn.link) or ()) if item.kind == "assistant"]
    return "".join(part.get("text", "") for item in said[-1:] for part in parts_of(item.content))


def _rebuilt(turn: Turn, mask: Mask) -> tuple[list[Item], str]:
    """Return the items of a turn that this machine never saw. Nothing in it is evaluated."""
    recording, prompt = turn.recording, turn.prompt and mask(turn.prompt)
    if recording is None:
        return [], MISSING
    is_whole = prompt is not None and not recording.sent.values and len(recording.calls) == 1
    if prompt and recording.sent.values:
        prompt = with_placeholders(prompt)
    user = message("user", prompt or "[This prompt was made by code, and was not kept.]")
    return list(chain(*rebuild(user, recording))), "" if is_whole else PLACEHOLDERS
