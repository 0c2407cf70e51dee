"""What kind of failure a server's error is, and what the user can do about it."""

import re
from enum import StrEnum


class Kind(StrEnum):
    """The cause of a failed request, which decides the remedy."""

    OVERLOADED = "overloaded"
    RATE_LIMIT = "rate_limit"
    TOO_LONG = "too_long"
    STORAGE = "storage"
    LOST_REFERENCE = "lost_reference"
    CIPHERTEXT = "ciphertext"
    IMAGE = "image"
    CREDITS = "credits"
    BAD_KEY = "bad_key"
    NO_KEY = "no_key"
    UNKNOWN_MODEL = "unknown_model"
    MODERATION = "moderation"
    BAD_REQUEST = "bad_request"
    CONNECTION = "connection"
    UNREACHABLE = "unreachable"
    CERTIFICATE = "certificate"
    UNKNOWN = "unknown"


# Wording decides before status does: spent credits can be a 429, and a wrong key is a 400.
_WORDING = {
    Kind.CREDITS: r"available credits|spending.limit|out of credits|free.usage"
    r"|insufficient_quota|quota exceeded|out of budget|billing"
    r"|have any credits|active grok subscription",
    Kind.MODERATION: r"violates usage guidelines|safety_check_type",
    Kind.NO_KEY: r"no.credentials",
    Kind.BAD_KEY: r"(incorrect|invalid).api.key|access token could not be validated"
    r"|bad-credentials|authentication.error",
    Kind.STORAGE: r"too large to store",
    Kind.TOO_LONG: r"maximum prompt length|input_too_large|prompt is too long|exceeds budget"
    r"|context.length.exceeded|exceeds the available context",
    Kind.BAD_REQUEST: r"argument not supported|does not support parameter|tool_choice was set"
    r"|at least one content element",
    Kind.LOST_REFERENCE: r"previous_response"
    r"|(previous response|response with id=).{0,200}not found"
    r"|not found.{0,200}(previous response|response with id=)",
    Kind.CIPHERTEXT: r"could not decrypt|decode the compaction blob",
    Kind.IMAGE: r"invalid_image|at least 8 pixels|minimum of 512 pixels|valid jpg, png",
    Kind.UNKNOWN_MODEL: r"model.not.found|invalid model name",
    Kind.CONNECTION: r"connection.limit",
    Kind.OVERLOADED: r"currently at capacity|due to high demand|temporarily unavailable"
    r"|currently degraded|overloaded|service unavailable|internal (server )?error|server.error",
    Kind.RATE_LIMIT: r"too many requests|rate.limit|resource.exhausted",
}
# Frames on a socket often have no status. Only then do these words decide.
_WORDING_WITHOUT_STATUS = {
    Kind.OVERLOADED: r"timed out|timeout|deadline.exceeded|bad gateway"
    r"|connection (error|reset|refused)",
    Kind.BAD_REQUEST: r"bad.?request|invalid.(request|argument)|validation error",
}
_STATUSES = {
    400: Kind.BAD_REQUEST,
    401: Kind.BAD_KEY,
    402: Kind.CREDITS,
    422: Kind.BAD_REQUEST,
    429: Kind.RATE_LIMIT,
} | dict.fromkeys((408, 500, 502, 503, 504, 520, 524, 525, 529), Kind.OVERLOADED)

ADVICE = {
    Kind.OVERLOADED: "The server is overloaded. Try again soon, or raise Grok.max_retries.",
    Kind.RATE_LIMIT: "You are over the rate limit. Wait a little, and try again.",
    Kind.TOO_LONG: "Send less, or start afresh with `%grok reset`.",
    Kind.STORAGE: "Set XAIWS_STORE=0 and try again.",
    Kind.LOST_REFERENCE: "Try again: the full history will be sent.",
    Kind.CIPHERTEXT: "Start afresh with `%grok reset`.",
    Kind.IMAGE: "Send a PNG or JPEG of at least 8 pixels a side and 512 in all.",
    Kind.CREDITS: "Add credit or raise the limit at https://console.x.ai. "
    "A SuperGrok login needs an active subscription.",
    Kind.BAD_KEY: "Check the key. `%grok status` shows which is used; `%grok login` saves one.",
    Kind.NO_KEY: "No key was sent. Run `%grok login` or set XAI_API_KEY.",
    Kind.UNKNOWN_MODEL: "`%grok models` lists the models that you can use.",
    Kind.MODERATION: "Reword the prompt. xAI charges for each refusal, so it is not retried.",
    Kind.BAD_REQUEST: "Check the model, flags and settings. `--dry-run` shows what is sent.",
    Kind.CONNECTION: "Check the network and try again.",
    Kind.UNREACHABLE: "Check the network, any proxy, and the URL in `%grok status`.",
    Kind.CERTIFICATE: "If your network has its own authority, set XAIWS_CA_BUNDLE to its PEM file.",
    Kind.UNKNOWN: "Check the model and the URL in `%grok status`. If they are right, try again.",
}


def classify(said: str, status: int | None) -> Kind:
    """Return the kind of failure that a server's error describes.

    `said` is the error's message followed by its code and parameter, where it has them.
    """
    said = said[:4_000].lower()
    vague = _WORDING_WITHOUT_STATUS.items() if status is None else ()
    for kind, pattern in (*_WORDING.items(), *vague):
        if re.search(pattern, said):
            return kind
    return _STATUSES.get(status or 0, Kind.UNKNOWN)


def tries_http(kind: Kind) -> bool:
    """Whether a refused upgrade may be the fault of something that blocks only WebSockets."""
    return kind not in (Kind.BAD_KEY, Kind.NO_KEY, Kind.CREDITS, Kind.RATE_LIMIT)
