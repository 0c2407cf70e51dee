"""xAI's error messages, and the envelopes that they arrive in."""

from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
Envelope = Literal["untyped", "typed", "flat", "api_error", "message", "text", "http", "failed"]


class Wording(NamedTuple):
    message: str
    status: int = 400
    code: str | None = "invalid-argument"
    param: str | None = None

    def wrap(self, envelope: Envelope) -> Json:
        error: Json = {"code": self.code, "message": self.message}
        param = {"param": self.param} if self.param else {}
        frames: dict[Envelope, Json] = {
            "untyped": {"error": {"message": self.message, "type": "api_error"}},
            "typed": {"type": "error", "status": self.status, "error": error | param},
            "flat": {"type": "error", "code": None, "message": self.message, "param": self.param},
            "api_error": {"type": "api_error", "message": self.message},
            "message": {"message": self.message},
            "text": {"error": self.message},
            "http": {"code": self.code, "error": self.message},
            "failed": {"type": "response.failed", "response": {"status": "failed", "error": error}},
        }
        return frames[envelope]


class Refusal(Exception):
    """The simulated server turns a request down."""

    def __init__(self, reason: Wording | str) -> None:
        self.wording = Wording(reason) if isinstance(reason, str) else reason
        super().__init__(self.wording.message)


def too_long(tokens: int, window: int) -> Wording:
    return Wording(
        f"{_TOO_LARGE}The prompt is too long for this model's context window "
        f"({tokens} tokens > {window} tokens)"
    )


def lost_id(response_id: str) -> Wording:
    return Wording(f"gRPC error: Response with id={response_id} not found", 404, None)


def unknown_model(model: str) -> Wording:
    return Wording(f"Model not found: {model}")


def unsupported(model: str, parameter: str) -> Wording:
    return Wording(f"Model {model} does not support parameter {parameter}.")


_TEAM = "00000000-0000-4000-8000-000000000000"
_TOO_LARGE = "Failed to start sampling: [input_too_large] "
_CAPACITY = (
    "The model is currently at capacity due to high demand. Please try again in a few minutes"
)
_CREDITS = (
    f"Your team {_TEAM} has either used all available credits or reached its monthly "
    "spending limit."
)
_SUBSCRIPTION = "You have run out of credits or need a Grok subscription."
_CONSOLE = "You can obtain an API key from https://console.x.ai."
_GUIDELINES = "Content violates usage guidelines."

ERRORS: dict[str, tuple[Wording, ...]] = {
    "capacity": (Wording(_CAPACITY, 429, "resource-exhausted"), Wording(_CAPACITY, 529, None)),
    "degraded": (
        Wording(
            "Service temporarily unavailable. The model's availability is currently degraded.",
            503,
            None,
        ),
        Wording("The model is temporarily unavailable.", 503, None),
    ),
    "internal": (Wording("Internal error during token generation", 500, None),),
    "rate_limit": (
        Wording(
            f"Too many requests for team {_TEAM} and model grok-4.7. "
            "Requests per Second (actual/limit): 2/2",
            429,
            "resource-exhausted",
        ),
    ),
    "too_long": (
        too_long(505171, 500000),
        Wording(f"{_TOO_LARGE}Current message (505171 tokens) exceeds budget (500000 tokens)"),
        Wording(
            "This model's maximum prompt length is 500000 but the request contains 505171 tokens."
        ),
    ),
    "storage": (
        Wording(
            "Response is too large to store. You can avoid this error by setting `store` to "
            "false in your request."
        ),
    ),
    "lost_id": (
        lost_id("resp_abc"),
        Wording(
            "Previous response with id 'resp_abc' not found.",
            400,
            "previous_response_not_found",
            "previous_response_id",
        ),
    ),
    "instructions": (
        Wording("Argument not supported: instructions and previous_response_id together"),
    ),
    "ciphertext": (
        Wording("Could not decrypt the provided encrypted_content."),
        Wording("Could not decode the compaction blob."),
    ),
    "credits": (
        Wording(_CREDITS, 403, "permission-denied"),
        Wording(_CREDITS, 429, "resource-exhausted"),
        Wording("Your newly created team doesn't have any credits or licenses yet", 403, None),
    ),
    "subscription": (
        Wording(_SUBSCRIPTION, 402, "personal-team-blocked:spending-limit"),
        Wording(_SUBSCRIPTION, 403, "personal-team-blocked:spending-limit"),
        Wording(
            "You've used all the included free usage", 429, "subscription:free-usage-exhausted"
        ),
        Wording("You do not have an active Grok subscription.", 403, None),
    ),
    "bad_key": (
        Wording(f"Incorrect API key provided. {_CONSOLE}"),
        Wording(
            f"Incorrect API key provided: xa***ey. {_CONSOLE}",
            code="Client specified an invalid argument",
        ),
    ),
    "no_key": (Wording("No credentials presented.", 401, "unauthenticated:no-credentials"),),
    "bad_token": (
        Wording(
            "The OAuth2 access token could not be validated.",
            403,
            "unauthenticated:bad-credentials",
        ),
    ),
    "unknown_model": (unknown_model("grok-0"),),
    "parameter": (
        unsupported("grok-build-0.1", "reasoningEffort"),
        Wording("A tool_choice was set on the request but no tools were specified."),
        Wording("Invalid arguments passed to the model"),
    ),
    "empty_message": (Wording("Each message must have at least one content element."),),
    "image": tuple(
        Wording(message, code="invalid_image")
        for message in (
            "Both width and height must be at least 8 pixels.",
            "The image has an area which is below the minimum of 512 pixels.",
            "The data does not contain a valid JPG, PNG, WebP, or ICO image.",
        )
    ),
    "moderation": (
        Wording(_GUIDELINES, 403, "permission-denied"),
        Wording(f"{_GUIDELINES} Failed check: SAFETY_CHECK_TYPE_BIO", 403, "permission-denied"),
    ),
    "connection_limit": (
        Wording(
            "Responses websocket connection limit reached (25 minutes). "
            "Create a new websocket connection to continue.",
            code="websocket_connection_limit_reached",
        ),
    ),
}
