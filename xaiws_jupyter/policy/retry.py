"""What to do after a failed attempt. Each remedy has a budget of its own."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from .failures import Kind

MAX_DELAY_S = 60
MAX_RETRY_AFTER_S = 300


class Remedy(Enum):
    """The value is what the live view says."""

    REPLAY = "The connection failed before the answer began. Reconnecting."
    FULL_HISTORY = "The server no longer has the stored conversation. Sending all of it."
    SEND_UNSTORED = "The conversation is too large for xAI to store. Sending it unstored."
    KEEP_OUTPUT = "The conversation is too large for xAI to store. Storage is off until compaction."
    NEW_TOKEN = "The login token was refused. Getting a new one."
    STRIP_REASONING = "The server could not read its earlier reasoning. Sending without it."
    DROP_IMAGES = "The server refused an image. Sending without it."
    COMPACT = "The conversation no longer fits the model."
    BACK_OFF = "Retrying"
    FAIL = ""


class Circumstances(NamedTuple):
    """What the failed attempt sent, and how far it came."""

    saw_output: bool = False
    continued: bool = False
    stored: bool = False
    oauth: bool = False
    has_ciphertext: bool = False
    has_images: bool = False
    ever_connected: bool = True
    retry_after_s: float = 0


def choose_remedy(
    kind: Kind, attempt: Circumstances, used: Sequence[Remedy], retries: int
) -> Remedy:
    """Return the next thing to try after a failure, given what has been tried."""
    limits = {Remedy.BACK_OFF: retries, Remedy.DROP_IMAGES: 2}
    for remedy in _remedies(kind, attempt):
        if used.count(remedy) < limits.get(remedy, 1):
            return remedy
    return Remedy.FAIL


def _remedies(kind: Kind, attempt: Circumstances) -> tuple[Remedy, ...]:
    match kind:
        case Kind.UNREACHABLE if not attempt.ever_connected:
            # A server that has never answered is most likely a wrong URL: say so at once.
            return (Remedy.REPLAY,)
        case Kind.CONNECTION | Kind.UNREACHABLE:
            return (Remedy.BACK_OFF,) if attempt.saw_output else (Remedy.REPLAY, Remedy.BACK_OFF)
        case Kind.OVERLOADED | Kind.RATE_LIMIT if attempt.retry_after_s <= MAX_RETRY_AFTER_S:
            return (Remedy.BACK_OFF,)
        case Kind.LOST_REFERENCE if attempt.continued and not attempt.saw_output:
            return (Remedy.FULL_HISTORY,)
        case Kind.STORAGE if attempt.stored:
            return (Remedy.KEEP_OUTPUT if attempt.saw_output else Remedy.SEND_UNSTORED,)
        case Kind.BAD_KEY if attempt.oauth:
            return (Remedy.NEW_TOKEN,)
        case Kind.CIPHERTEXT if attempt.has_ciphertext:
            return (Remedy.STRIP_REASONING,)
        case Kind.IMAGE if attempt.has_images:
            return (Remedy.DROP_IMAGES,)
        case Kind.TOO_LONG:
            return (Remedy.COMPACT,)
    return ()


def backoff_s(retry: int, base_s: float, retry_after_s: float, chance: float) -> float:
    """The wait before retry number `retry`, from 1. `chance`, in [0, 1), spreads clients out."""
    doubled = min(base_s * 2.0 ** min(retry - 1, 30), MAX_DELAY_S)
    return max(retry_after_s, doubled * (1 - chance / 4))
