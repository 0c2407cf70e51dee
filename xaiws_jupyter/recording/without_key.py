"""A reader with no key changes a value: name the change, or go on with the recorded answer."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from ..conversation.record import Recording
from ..document.history import Turn, history_digest
from ..errors import CredentialError, RequestFailed
from ..policy.failures import Kind
from ..prompt.question import Question
from .explain_miss import changes_since

FOLLOWS = "This recorded answer follows one that is for other values."


class WithoutKey:
    """Compares each call of one run with the answer that the cell recorded in its place.

    `for_other_values` has the links of the turns that stand in, and outlasts the run.
    """

    def __init__(
        self, last_answers: Callable[[], Iterable[Recording]], for_other_values: set[str]
    ) -> None:
        self._last_answers, self._for_other_values = last_answers, for_other_values
        self._notes: dict[int, str] = {}

    def stand_in(self, question: Question, history: Sequence[Turn], nth: int) -> Recording | None:
        """Return the recorded answer of call `nth`, if only its values or its history differ."""
        above = history_digest(history)
        for recording in self._recorded[nth : nth + 1]:
            changes = changes_since(question, above, recording)
            if changes and question.sent(recording.salt, above).pin == recording.sent.pin:
                self._notes[nth] = (
                    f"This is the recorded answer, for other values: {changes} changed, and there "
                    "is no key to ask again."
                )
                return recording
        return None

    def notes(self, history: Sequence[Turn], nth: int, recording: Recording) -> list[str]:
        """Return the mark of an answer that stood in, or that was replayed below such a one."""
        if note := self._notes.pop(nth, ""):
            self._for_other_values.add(recording.link)
            return [note]
        if not self._for_other_values:
            return []
        self._for_other_values.discard(recording.link)
        return [FOLLOWS] * any(turn.link in self._for_other_values for turn in history)

    def why_it_asks(self, question: Question, history: Sequence[Turn], nth: int) -> str:
        """Say what changed since call `nth` was recorded, if it was."""
        for recording in self._recorded[nth : nth + 1]:
            changes = changes_since(question, history_digest(history), recording)
            return changes or "the result of a tool" * (len(recording.calls) > 1)
        return ""

    @cached_property
    def _recorded(self) -> list[Recording]:
        return list(self._last_answers())


@contextlib.contextmanager
def naming(changes: str) -> Iterator[None]:
    """If the request inside fails for want of a key, say first why no recording answered it."""
    try:
        yield
    except (CredentialError, RequestFailed) as error:
        if changes and getattr(error, "kind", Kind.NO_KEY) == Kind.NO_KEY:
            error.args = (
                f"The recorded answer no longer fits: {changes} changed. Undo that and run the "
                f"cells again from there, or use a key to ask again.\n{error}",
            )
        raise
