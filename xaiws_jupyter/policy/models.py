"""xAI's published figures, as of November 2026. An id that is not here is still passed on."""

from typing import NamedTuple

from ..events import TICKS_PER_USD, Usage

DEFAULT_MODEL = "grok-4.7"
LONG_PROMPT_TOKENS = 200_000
GUESSED_OUTPUT_TOKENS = 500
"""Thinking and answer together, where no reply has shown how long they are."""
MODERATION_FEE_TICKS = TICKS_PER_USD // 20
_EFFORTS = ("low", "medium", "high", "xhigh")


class Model(NamedTuple):
    """A model's context window, efforts and list prices."""

    window: int
    efforts: tuple[str, ...]
    usd_per_million: tuple[float, float, float]
    """Input, cached input, output."""


MODELS = {
    "grok-4.7": Model(500_000, _EFFORTS, (2, 0.5, 6)),
    "grok-4.6": Model(500_000, _EFFORTS, (2, 0.5, 6)),
    "grok-4.5": Model(500_000, _EFFORTS, (2, 0.3, 6)),
    "grok-4.3": Model(1_000_000, ("none", *_EFFORTS), (1.25, 0.2, 2.5)),
    "grok-4.20-0309-reasoning": Model(1_000_000, (), (1.25, 0.2, 2.5)),
    "grok-4.20-0309-non-reasoning": Model(1_000_000, (), (1.25, 0.2, 2.5)),
    "grok-4.20-multi-agent-0309": Model(1_000_000, _EFFORTS, (1.25, 0.2, 2.5)),
    "grok-build-0.1": Model(256_000, (), (1, 0.2, 2)),
}


def window_of(model: str) -> int:
    """Return how many tokens a model takes."""
    return MODELS.get(model, MODELS[DEFAULT_MODEL]).window


def list_price_ticks(model: str, usage: Usage, *, with_cache: bool = True) -> int:
    """What the tokens cost at list price, or 0 for a model whose prices we do not know."""
    if model not in MODELS:
        return 0
    fresh, cached, output = MODELS[model].usd_per_million
    hits = usage.cached_tokens if with_cache else 0
    total = (usage.input_tokens - hits) * fresh + hits * cached + usage.output_tokens * output
    doubled = 2 if usage.input_tokens >= LONG_PROMPT_TOKENS else 1
    return round(total * doubled * TICKS_PER_USD / 1e6)


def estimate_ticks(model: str, input_tokens: int, output_tokens: int) -> int:
    """Price tokens with no help from the cache, and an unknown model as the default one."""
    usage = Usage(input_tokens, output_tokens=output_tokens)
    return list_price_ticks(model if model in MODELS else DEFAULT_MODEL, usage)
