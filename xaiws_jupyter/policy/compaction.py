"""When a conversation is compacted, and where it is cut."""

from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

from .items import Item, Prefix, parts_of
from .recovery import begins_turn

RESERVE_TOKENS = 16_384
KEEP_RECENT_TOKENS = 20_000


class Measured(Struct, frozen=True):
    """The size that the server reported for a prefix of the conversation."""

    covers: Prefix
    tokens: int


def estimate_tokens(items: Sequence[Item], measured: Measured | None) -> int:
    """Return the items' size: the server's count as far as it goes, then an estimate."""
    if measured and measured.covers.begins(items):
        return measured.tokens + sum(item.tokens for item in items[measured.covers.count :])
    return sum([item.tokens for item in items])


def is_near_window(tokens: int, window: int) -> bool:
    """Say whether so little of the window is left that it is time to compact."""
    return tokens > window - min(RESERVE_TOKENS, window // 4)


def choose_cut(
    items: Sequence[Item], start: int, window: int, *, force: bool, overflowing: bool
) -> int:
    """How many items the summary should cover. It covers `start` now, so that means no more.

    Recent turns stay, and the last always does. `force` cuts even a short conversation. Only
    when the last turn is itself `overflowing` does the cut fall inside it, between tool rounds.
    """
    keep = min(KEEP_RECENT_TOKENS, window // 4)
    kept_from = [*accumulate((item.tokens for item in reversed(items)), initial=0)][::-1]
    is_short = kept_from[start] <= keep
    cuts = [at for at in range(start + 1, len(items)) if begins_turn(items[at])]
    last_turn = cuts[-1] if cuts else start
    if overflowing and (not cuts or is_near_window(kept_from[last_turn], window)):
        cuts += [
            at
            for at in range(last_turn + 1, len(items))
            if items[at - 1].kind == "function_call_output" != items[at].kind
        ]
    if not cuts or (is_short and not force):
        return start
    return cuts[-1] if is_short else next((at for at in cuts if kept_from[at] <= keep), cuts[-1])


def as_transcript(items: Sequence[Item]) -> str:
    """Items as text for the summariser. Reasoning and images are not carried over."""
    lines = []
    for item in items:
        content = item.content
        if item.kind == "function_call":
            lines.append(f"[tool call] {content.get('name')}({content.get('arguments')})")
        elif item.kind in ("user", "assistant", "function_call_output"):
            said = "".join(str(part.get("text", "[image]")) for part in parts_of(content))
            lines.append(f"[{item.kind.replace('function_call_output', 'tool result')}] {said}")
    return "\n\n".join(lines)
