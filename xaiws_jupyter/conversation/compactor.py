"""Has the model summarise a conversation's older part. The turns themselves are never changed."""

from ..errors import RequestFailed
from ..events import Event, Notice
from ..policy import compaction
from ..policy.failures import ADVICE, Kind
from ..policy.items import CHARS_PER_TOKEN, Item, Prefix, message
from ..policy.models import window_of
from ..prompt.options import Options
from ..transport.parser import Looping
from .retry import RetriedRequest
from .state import Compaction, Conversation, Run

COMPACTED = "Earlier turns were compacted: the model now sees a summary of them."
KEPT_COMPACTIONS = 16
_REQUEST = (
    "Summarise the conversation below for an assistant that will carry it on with nothing else "
    "to go by. Keep the goals, decisions, names, figures, code and open questions, and quote any "
    "request that is not yet answered. Do not answer it. Write only the summary.\n\n"
)


def window(run: Run) -> int:
    """Return how many tokens the turn's model takes."""
    return run.settings.context_window or window_of(run.options.model)


async def compact(
    run: Run, items: list[Item], *, force: bool = False, overflowing: bool = False
) -> bool:
    """Say whether there was anything to compact."""
    state = run.conversation.state
    previous = state.compaction_of(items)
    start = previous.covers.count if previous else 0
    cut = compaction.choose_cut(items, start, window(run), force=force, overflowing=overflowing)
    if cut == start:
        return False
    run.emit(Notice("Summarising the earlier turns."))
    transcript = compaction.as_transcript(items[start:cut])
    summary = await _summarise(run, previous.summary if previous else "", transcript)
    state.compactions.append(Compaction(Prefix.of(items[:cut]), summary, len(items)))
    del state.compactions[:-KEPT_COMPACTIONS]
    run.announce(COMPACTED)
    return True


async def _summarise(run: Run, summary: str, transcript: str) -> str:
    """A transcript that does not fit the model is read in pieces, each with the summary so far."""

    def only_notices(event: Event) -> None:
        if isinstance(event, Notice):
            run.emit(event)

    # A conversation of its own is never stored, and leaves this one's state alone.
    aside = Conversation(run.conversation.client, run.conversation.id)
    side = Run(aside, Options(run.options.model), only_notices, run.cell, run.throttle)
    size, done = window(run) * CHARS_PER_TOKEN // 2, 0
    try:
        while done < len(transcript):
            piece = transcript[done : done + size]
            so_far = f"[summary of what came before] {summary}\n\n" if summary else ""
            try:
                reply = await RetriedRequest(
                    side, [message("user", _REQUEST + so_far + piece)]
                ).reply()
            except RequestFailed as error:
                if error.kind != Kind.TOO_LONG or len(piece) < 1_000:
                    raise
                size = len(piece) // 2
                continue
            except Looping:
                reply = None
            if not (reply and reply.text.strip()):
                raise RequestFailed(
                    f"Compaction failed: the model wrote no summary.\n{ADVICE[Kind.TOO_LONG]}",
                    Kind.UNKNOWN,
                )
            summary, done = reply.text, done + len(piece)
    finally:
        run.usage += side.usage
        await aside.channel.close()
    return summary
