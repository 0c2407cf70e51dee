"""Which stored response a request may continue from.

xAI repeats response ids. On the socket that made it, an id means the newest state; on any other,
the first. So there are two positions: the socket's head, and a durable checkpoint.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from .items import Item, Prefix

CHECKPOINT_LIFE_S = 30 * 24 * 3600


class Position(Struct, frozen=True):
    """A stored response, and the items that it covers."""

    response_id: str
    covers: Prefix
    scope: str
    """The URL and conversation id that it was stored under."""
    saved_at: float


class Start(NamedTuple):
    """Where a request continues from, and whether it needs a new socket."""

    position: Position | None
    """None means that the full history is sent, and that both positions are dropped."""
    new_socket: bool


def choose_start(
    items: Sequence[Item],
    head: Position | None,
    checkpoint: Position | None,
    *,
    socket_has_stored: bool,
    scope: str,
    now: float,
) -> Start:
    """Return the position that these items can continue from, if any."""
    position = head if socket_has_stored else checkpoint
    if (
        position
        and position.scope == scope
        and now - position.saved_at < CHECKPOINT_LIFE_S
        and position.covers.count < len(items)
        and position.covers.begins(items)
    ):
        return Start(position, new_socket=False)
    # A new chain on a used socket could be given an old id, which elsewhere means the old state.
    return Start(None, new_socket=socket_has_stored)


def next_checkpoint(
    checkpoint: Position | None, reply: Position, *, first_on_socket: bool, id_is_new: bool
) -> Position | None:
    """Return the checkpoint that stands after a reply.

    Only an id's first use is sure to mean the same on another socket.
    """
    return reply if first_on_socket and id_is_new else checkpoint


def may_store(context_tokens: int, cutoff: int | None, *, refused: bool) -> bool:
    """Say whether a conversation is still small enough to be stored."""
    return not refused and (cutoff is None or context_tokens < cutoff)
