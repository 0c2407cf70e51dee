"""The turns of a history as items for the wire: from the journal, or else from their records."""

from itertools import chain

from ...policy.items import Item, message, parts_of
from ...prompt.question import with_placeholders
from ..state import Run
from ..turn import Outcome, rebuild
from .cells import read_grok_cell
from .files import Files
from .histories import Turns

PLACEHOLDERS = (
    "Some turns above were answered elsewhere, so the values and tool results in them were sent "
    "as placeholders. Run those cells to send the real ones."
)
MISSING = "Some turns above have no readable record, and were left out. Run those cells again."


class Past:
    """Only each conversation's history in use stays in memory, already encoded."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._items: dict[str | None, dict[str, list[Item]]] = {}

    def add(self, session: str, outcome: Outcome) -> None:
        self._items.setdefault(session, {})[outcome.recording.link] = list(chain(*outcome.segments))

    def items(self, run: Run, session: str | None, turns: Turns) -> list[Item]:
        with self._files.lock:
            known, now = self._items.get(session, {}), {}
            items: list[Item] = []
            for cell, link in turns:
                found = known.get(link) or self._journalled(link)
                if found:
                    now[link] = found
                items += found or self._rebuilt(run, cell, link)
            self._items[session] = now
            return items

    def answer_of(self, link: str) -> str:
        """The text that a turn ended with."""
        with self._files.lock:
            if recording := self._files.library.by_link(link):
                return recording.calls[-1].text
            last = [item for item in self._journalled(link) if item.kind == "assistant"][-1:]
            return "".join(part.get("text", "") for each in last for part in parts_of(each.content))

    def _journalled(self, link: str) -> list[Item]:
        files = self._files
        return list(chain(*(files.journal.segments(link) or files.memory.segments(link) or ())))

    def _rebuilt(self, run: Run, cell: str, link: str) -> list[Item]:
        """A turn that this machine never saw. Nothing in its saved source is evaluated."""
        recording = self._files.library.by_link(link)
        if recording is None:
            run.announce(MISSING)
            return []
        prompt = self._saved_prompt(cell, link)
        if prompt is None or recording.sent.values or len(recording.calls) > 1:
            run.announce(PLACEHOLDERS)
        if prompt and recording.sent.values:
            prompt = with_placeholders(prompt)
        user = message("user", prompt or "[This prompt was made by code, and was not kept.]")
        return list(chain(*rebuild(user, recording)))

    def _saved_prompt(self, cell: str, link: str) -> str | None:
        saved = self._files.timeline.saved.cells
        if cell in saved:
            grok = read_grok_cell(saved[cell].source)
            return grok.prompt if grok else None
        chats = (record for each in saved.values() for record in each.records if record.prompts)
        pairs = (pair for chat in chats for pair in zip(chat.prompts, chat.answers, strict=False))
        return next((prompt for prompt, answer in pairs if answer.link == link), None)
