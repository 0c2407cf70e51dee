"""What a test tells the simulator to do with a request."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec

from ..errors import InputError
from .wordings import ERRORS, Envelope, Json, Wording


@dataclass(frozen=True)
class Fault:
    """A way for a turn to go wrong. Make one with a class method."""

    action: Literal["error", "drop", "close", "hang", "frame"]
    wording: Wording = ERRORS["internal"][0]
    envelope: Envelope = "untyped"
    retry_after_s: float | None = None
    close_code: int | None = None
    raw: str | bytes = b""

    @classmethod
    def error(
        cls,
        kind: str,
        envelope: Envelope | None = None,
        retry_after_s: float | None = None,
        variant: int = 0,
    ) -> "Fault":
        """An error from `ERRORS`. As on xAI, `connection_limit` then closes the socket.

        The envelope defaults to "untyped", and to "typed" for `connection_limit`.
        """
        if kind not in ERRORS:
            raise InputError(f"There is no error kind {kind!r}. Use one of: {', '.join(ERRORS)}.")
        if variant not in range(len(ERRORS[kind])):
            raise InputError(
                f"{kind!r} has no variant {variant}. Use 0 to {len(ERRORS[kind]) - 1}."
            )
        if envelope not in (None, *get_args(Envelope)):
            known = ", ".join(get_args(Envelope))
            raise InputError(f"There is no envelope {envelope!r}. Use one of: {known}.")
        closes = kind == "connection_limit"
        envelope = envelope or ("typed" if closes else "untyped")
        wording = ERRORS[kind][variant]
        return cls("error", wording, envelope, retry_after_s, 1000 if closes else None)

    @classmethod
    def drop(cls) -> "Fault":
        """End the TCP connection with no close frame, which a client sees as code 1006."""
        return cls("drop")

    @classmethod
    def close(cls, code: int = 1000) -> "Fault":
        """Close the socket in good order. An HTTP stream just ends."""
        return cls("close", close_code=code)

    @classmethod
    def hang(cls) -> "Fault":
        """Never send another byte on this connection, not even a pong."""
        return cls("hang")

    @classmethod
    def frame(cls, raw: str | bytes) -> "Fault":
        """Send `raw` in place of the rest: a text frame for a string, else a binary one."""
        return cls("frame", raw=raw)

    @property
    def headers(self) -> dict[str, str]:
        return {} if self.retry_after_s is None else {"retry-after": f"{self.retry_after_s:g}"}


@dataclass(frozen=True)
class Reply:
    """One response. Its items come in this order: thinking, searches, message, calls."""

    text: str = ""
    thinking: str | Sequence[str] = ""
    _: KW_ONLY
    calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    web_searches: Sequence[str] = ()
    x_searches: Sequence[str] = ()
    citations: Sequence[str] = ()
    refusal: str = ""
    incomplete: str | None = None
    context_tokens: int | None = None
    cost_ticks: int | None = None
    model: str | None = None

    chunk: int = 4
    delay_s: float = 0
    wait_s: float = 0
    fault: Fault | None = None
    fault_after: int = 0
    gate: threading.Event | None = None
    gate_after: int = 0

    reasoning: Literal["summary", "text", "both"] = "summary"
    empty_output: bool = False
    ending: Literal["response.completed", "response.done"] = "response.completed"
    noise: bool = False

    events: Sequence[Json] = ()

    def __post_init__(self) -> None:
        if self.chunk < 1:
            raise InputError(f"A delta cannot hold {self.chunk} characters. Use chunk=1 or more.")

    @classmethod
    def recorded(cls, path: str | PathLike[str], **options: Any) -> "Reply":
        """Play a file of one event per line. The timing, gate and fault options apply."""
        lines = Path(path).read_text(encoding="utf-8-sig")
        return cls(events=msgspec.json.Decoder().decode_lines(lines), **options)


Step = str | Reply | Fault
