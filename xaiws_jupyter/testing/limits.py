"""A team's limits on requests, tokens and sockets. Time is an argument."""

from collections import defaultdict, deque

from .controls import Controls
from .wordings import ERRORS, Refusal

_RATE_LIMIT = ERRORS["rate_limit"][0]
_TEAM = _RATE_LIMIT.message.partition("for ")[2].partition(" and ")[0]


class _Window:
    """The sum of what was added in the last `span_s` seconds."""

    def __init__(self, span_s: float) -> None:
        self._span_s, self._sum = span_s, 0
        self._added: deque[tuple[float, int]] = deque()

    def add(self, now: float, amount: int) -> None:
        self._added.append((now, amount))
        self._sum += amount

    def sum(self, now: float) -> int:
        while self._added and self._added[0][0] <= now - self._span_s:
            self._sum -= self._added.popleft()[1]
        return self._sum


class RateLimits:
    """Counts what each model was sent in sliding windows, and refuses what does not fit."""

    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self._requests: dict[str, _Window] = defaultdict(lambda: _Window(1))
        self._tokens: dict[str, _Window] = defaultdict(lambda: _Window(60))

    def admit(self, now: float, model: str, tokens: int) -> None:
        """Count a request with so many input tokens, or raise `Refusal`."""
        requests, used = self._requests[model].sum(now), self._tokens[model].sum(now) + tokens
        most = self._controls.requests_per_second
        if most is not None and requests >= most:
            raise self._over("requests", model, "Requests per Second", f"{requests}/{most}")
        most = self._controls.tokens_per_minute
        if most is not None and used > most:
            raise self._over("tokens", model, "Tokens per Minute", f"{used}/{most}")
        self._requests[model].add(now, 1)
        self._tokens[model].add(now, tokens)

    def add_output(self, now: float, model: str, tokens: int) -> None:
        """Count the tokens of a reply."""
        self._tokens[model].add(now, tokens)

    def admit_socket(self, already_open: int) -> None:
        """Raise `Refusal` if no more sockets may be opened."""
        if (most := self._controls.max_sockets) is not None and already_open >= most:
            raise self._refusal("There are too many open connections.")

    def _over(self, what: str, model: str, name: str, figures: str) -> Refusal:
        stated = f" Your team's rate limit is — {name} (actual/limit): {figures}."
        said = f"Too many {what} for {_TEAM} and model {model}.{stated}"
        return self._refusal(said if self._controls.states_limits else "Rate limit exceeded.")

    def _refusal(self, message: str) -> Refusal:
        self._controls.over_limit += 1
        return Refusal(_RATE_LIMIT._replace(message=message))
