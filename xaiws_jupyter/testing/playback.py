"""Sends a reply's events at its pace, through its gate, up to its fault."""

import asyncio
from collections.abc import Callable, Sequence

from .script import Reply
from .wire import Peer
from .wordings import Json

_BATCH_EVENTS = 128
_GATE_POLL_S = 0.002


async def play(
    peer: Peer, reply: Reply, events: Sequence[Json], before_last: Callable[[], None]
) -> None:
    """Send a reply's events to a client.

    `before_last` runs just before the terminal event, unless the stream stops short of it.
    """

    def position(after: int) -> int:
        return slice(after).indices(len(events))[1]

    end = position(reply.fault_after) if reply.fault else len(events)
    gate_at = position(reply.gate_after)
    batch: list[Json] = []

    async def flush(then_wait_s: float = 0) -> None:
        peer.send(batch)
        batch.clear()
        await peer.drain()
        if then_wait_s:
            await asyncio.sleep(then_wait_s)

    waited = not reply.wait_s
    for index in range(end + 1):
        while index == gate_at and reply.gate and not reply.gate.is_set():
            await flush(_GATE_POLL_S)
        # The first two events only acknowledge the request.
        if not waited and index in (2, end):
            waited = True
            await flush(reply.wait_s)
        if index == end:
            break
        if index == len(events) - 1:
            before_last()
        batch.append(events[index])
        if reply.delay_s and "delta" in events[index]:
            await flush(reply.delay_s)
        elif len(batch) == _BATCH_EVENTS:
            await flush()
    peer.send(batch)
    if reply.fault:
        peer.strike(reply.fault, events[0].get("response"))
