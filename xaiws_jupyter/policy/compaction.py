"""When a conversation is compacted, and where it is cut."""

from collections.abc import Sequence

from msgspec import Struct

from .items import Item, Prefix, parts_of

RESERVE_TOKENS = 16_384
KEEP_RECENT_TOKENS = 20_000


class Measured(Struct, frozen=True):
    """The size that the server reported for a prefix of the conversation."""

    covers: Prefix
    tokens: int


def estimate_tokens(items: Sequence[Item], measured: Measured | None) -> int:
    if measured and measured.covers.begins(items):
        return measured.tokens + sum(item.tokens for item in items[measured.covers.count :])
    return sum([item.tokens for item in items])


def is_near_window(tokens: int, window: int) -> bool:
    return tokens > window - min(RESERVE_TOKENS, window // 4)


def keep_tokens(window: int) -> int:
    return min(KEEP_RECENT_TOKENS, window // 4)


def choose_cut(items: Sequence[Item], keep: int, start: int = 0) -> int:
    """How many items to summarise so that about `keep` tokens stay, or `start` for none more.

    The cut comes before a user's message or, in one long turn, after a whole round of tools.
    The last such unit always stays.
    """
    cut = turn_cut = kept = 0
    for index in range(len(items) - 1, start - 1, -1):
        kept += items[index].tokens
        if kept > keep and cut:
            return turn_cut or cut
        if items[index].kind == "user":
            cut = turn_cut = index
        elif index and items[index - 1].kind == "function_call_output" != items[index].kind:
            cut = index
    return start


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
