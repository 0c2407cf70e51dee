"""Says what changed, when a call differs from its recording."""

from collections.abc import Sequence
from itertools import zip_longest

from ..conversation.record import Recording
from ..errors import ReplayMiss
from ..prompt.question import Question

_RECORD_AGAIN = "Undo the change, or run the notebook in `auto` mode and save it to record again."


def explain_miss(
    question: Question, history: str, saved: Sequence[Recording], nth: int, problem: str
) -> ReplayMiss:
    """Return the error for a call that replay mode cannot answer.

    `saved` is what the cell recorded, and this is its call number `nth`, from 0.
    """
    if problem or not saved:
        cause = problem or "This cell has no recording."
        return ReplayMiss(
            f"{cause}\nReplay mode never asks. Run the notebook in `auto` mode, then save it with "
            "its outputs or run `%grok export`."
        )
    nearby = [*saved[nth : nth + 1], *saved[:100]]
    changes = min((_changes(question, history, each) for each in nearby), key=len)
    if nth < len(saved) and not changes:
        changes = _changes(question, history, saved[nth])
    if not changes or (nth >= len(saved) and "the prompt" in changes):
        cause = f"This is call {nth + 1} of the cell, which recorded {len(saved)}."
        return ReplayMiss(f"No recording fits. {cause}\n{_RECORD_AGAIN}")
    advice = _RECORD_AGAIN
    if _only_values(changes):
        advice += " For a value that differs between runs or machines, add --pin."
    return ReplayMiss(f"No recording fits this cell: {' and '.join(changes)} changed.\n{advice}")


def refuse_setup(objection: str) -> ReplayMiss:
    """Return the error for a recording that was made under other settings."""
    return ReplayMiss(f"No recording fits this cell: {objection}.\n{_RECORD_AGAIN}")


def explain_asking_again(question: Question, history: str, last: Recording, objection: str) -> str:
    """Say why a cell is asked again, unless its prompt changed and the user expects that."""
    changes = _changes(question, history, last)
    if "the prompt" in changes:
        return ""
    if not changes:
        return objection and f"Asking again, because {objection}."
    advice = " --pin would keep the answer." * _only_values(changes)
    return f"Asking again, because {' and '.join(changes)} changed.{advice}"


def explain_pinned(question: Question, history: str, pinned: Recording) -> str:
    """Say what `--pin` overlooked, if anything."""
    changes = changes_since(question, history, pinned)
    return changes and f"--pin kept this answer, although {changes} changed."


def changes_since(question: Question, history: str, recording: Recording) -> str:
    """Name all that differs between a call and a recording."""
    return " and ".join(_changes(question, history, recording))


def _only_values(changes: list[str]) -> bool:
    return all(change.startswith("the value") for change in changes)


def _changes(question: Question, history: str, recording: Recording) -> list[str]:
    now, then = question.sent(recording.salt, history), recording.sent
    changes = []
    if now.prompt != then.prompt:
        changes.append("the prompt")
    else:
        labels = [value.label for value in question.values]
        changes += [
            f"the value of {label or 'a reference'}"
            for label, new, old in zip_longest(labels, now.values, then.values)
            if new != old
        ]
    for name in sorted(now.options.keys() | then.options.keys()):
        if now.options.get(name) != then.options.get(name):
            changes.append(f"the option {name.replace('_', '-')!r}")
    if now.history != then.history:
        changes.append("the history above it")
    return list(dict.fromkeys(changes))
