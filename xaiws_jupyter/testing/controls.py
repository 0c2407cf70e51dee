"""What a test sets on the simulator, and what it reads back."""

from collections.abc import Callable

from .models import MODELS
from .request import Request
from .script import Fault, Step
from .storage import RepeatIds


def simulated_answer(request: Request) -> str:
    """The default responder."""
    asked = " ".join("".join(request.user_messages[-1:])[:80].split())
    return f'This is a simulated answer, not from Grok. You asked: "{asked}"'


class Controls:
    """The simulator's settings and counts, as plain attributes."""

    def __init__(self, api_key: str | None, repeat_ids: RepeatIds) -> None:
        self.api_key, self.repeat_ids = api_key, repeat_ids
        self.responder: Callable[[Request], Step] = simulated_answer
        self.models = dict(MODELS)
        self.refuse_upgrade: Fault | int | None = None
        self.answer_pings = True
        self.context_window: int | None = None
        self.max_message_bytes = 16 * 2**20
        self.requests_per_second: int | None = None
        self.tokens_per_minute: int | None = None
        self.max_sockets: int | None = None
        self.states_limits = True

        self.requests: list[Request] = []
        self.http_calls: list[tuple[str, str]] = []
        self.deleted: list[str] = []
        self.connections = 0
        self.pings = 0
        self.over_limit = 0
        self.billed_ticks = 0
