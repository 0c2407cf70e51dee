"""Turns any of xAI's error envelopes into one RequestFailed."""

import math
import re
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from ..errors import RequestFailed
from ..policy.failures import ADVICE, Kind, classify

MAX_QUOTED_CHARS = 500


def failure(kind: Kind, cause: str, status: int | None = None, wait_s: float = 0) -> RequestFailed:
    """Return the error for a cause, with the advice for its kind."""
    return RequestFailed(f"{cause}\n{ADVICE[kind]}", kind, status, wait_s)


def from_envelope(
    envelope: Mapping[str, Any], secret: str, status: int | None = None, retry_after: object = None
) -> RequestFailed:
    """Return the error that a frame or a JSON body describes."""
    inner = envelope.get("error")
    fields = {**envelope, **inner} if isinstance(inner, dict) else envelope
    message = str(fields.get("message") or (inner if isinstance(inner, str) else "") or "")
    for number in (envelope.get("status"), fields.get("code")):
        if status is None and re.fullmatch(r"[45][0-9][0-9]", str(number)):
            status = int(str(number))
    if isinstance(headers := envelope.get("headers"), dict):
        retry_after = {name.lower(): value for name, value in headers.items()}.get("retry-after")
    labels = [str(fields[name]) for name in ("code", "param", "type") if fields.get(name)]
    kind = classify(" ".join([message, *labels]), status)
    wait_s = _seconds(retry_after or fields.get("retry_after"))
    cause = f"The server said: {_quote(message or ' '.join(labels), secret) or 'nothing'}"
    cause += f" (HTTP {status})" if status else ""
    cause += f" It asks for a wait of {wait_s:.0f} s." if wait_s >= 1 else ""
    return failure(kind, cause, status, wait_s)


def from_http(status: int, body: bytes, retry_after: str | None, secret: str) -> RequestFailed:
    """Return the error for an HTTP status and its body."""
    try:
        envelope = msgspec.json.decode(body, type=dict[str, Any])
    except (ValueError, msgspec.DecodeError):
        page = body[:8_000].decode(errors="replace")
        envelope = {"message": re.sub(r"<[^<>]*>", " ", page)}
    return from_envelope(envelope, secret, status, retry_after)


def from_network(error: BaseException, server: str) -> RequestFailed:
    """A connection that could not be made."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return failure(Kind.CERTIFICATE, f"The certificate of {server} is not trusted: {error}")
    # A proxy's address may hold its password.
    said = re.sub(r"//[^/\s]*@", "//", str(error)) or type(error).__name__
    return failure(Kind.UNREACHABLE, f"Could not connect to {server}: {said}")


def _quote(message: str, secret: str) -> str:
    """Servers echo keys, whole or masked, and their text may hold terminal escapes."""
    if len(secret) >= 8:
        message = message.replace(secret, "[key]")
    words = message[:4_000].split()
    line = " ".join("[key]" if "**" in word else word for word in words)
    return "".join(filter(str.isprintable, line))[:MAX_QUOTED_CHARS]


def _seconds(retry_after: object) -> float:
    if not retry_after:
        return 0
    try:
        seconds = float(str(retry_after))
    except ValueError:
        from email.utils import parsedate_to_datetime

        try:
            seconds = parsedate_to_datetime(str(retry_after)).timestamp() - time.time()
        except (ValueError, OverflowError):
            return 0
    return max(seconds, 0) if math.isfinite(seconds) else 0
