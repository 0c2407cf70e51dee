"""The models on offer: their windows, efforts and prices."""

from typing import NamedTuple

from .wordings import Json

LONG_CONTEXT_TOKENS = 200_000
_EFFORTS = ("low", "medium", "high", "xhigh")


class Model(NamedTuple):
    """Prices are in ticks per token, and 10^10 ticks make a dollar."""

    context_tokens: int = 500_000
    efforts: tuple[str, ...] = _EFFORTS
    default_effort: str = "high"
    input_price: int = 20_000
    cached_price: int = 5_000
    output_price: int = 60_000
    aliases: tuple[str, ...] = ()
    reasons: bool = True
    takes_functions: bool = True

    def cost_ticks(self, input_tokens: int, cached_tokens: int, output_tokens: int) -> int:
        ticks = (
            (input_tokens - cached_tokens) * self.input_price
            + cached_tokens * self.cached_price
            + output_tokens * self.output_price
        )
        return ticks * 2 if input_tokens >= LONG_CONTEXT_TOKENS else ticks

    def describe(self, name: str) -> Json:
        """The fields that both listings share."""
        efforts = {
            "reasoning_effort": self.efforts,
            "default_reasoning_effort": self.default_effort,
        }
        return {
            "id": name,
            "aliases": self.aliases,
            "created": 0,
            "object": "model",
            "owned_by": "xai",
            "prompt_text_token_price": self.input_price,
            "cached_prompt_text_token_price": self.cached_price,
            "completion_text_token_price": self.output_price,
        } | ({"capabilities": efforts} if self.efforts else {})


_WIDE = Model(1_000_000, (), "low", 12_500, 2_000, 25_000)

MODELS = {
    "grok-4.7": Model(),
    "grok-4.6": Model(),
    "grok-4.5": Model(cached_price=3_000),
    "grok-4.3": _WIDE._replace(efforts=("none", *_EFFORTS), aliases=("grok-3-mini", "grok-4-0709")),
    "grok-4.20-0309-reasoning": _WIDE,
    "grok-4.20-0309-non-reasoning": _WIDE._replace(reasons=False),
    "grok-4.20-multi-agent-0309": _WIDE._replace(efforts=_EFFORTS, takes_functions=False),
    "grok-build-0.1": Model(256_000, (), "", 10_000, 2_000, 20_000),
}


def list_models(models: dict[str, Model]) -> Json:
    """GET /v1/models, which also lists models that cannot chat."""
    rows = [m.describe(name) | {"context_length": m.context_tokens} for name, m in models.items()]
    painter = {"id": "grok-imagine-image", "aliases": [], "created": 0, "owned_by": "xai"}
    return {"object": "list", "data": [*rows, painter]}


def list_language_models(models: dict[str, Model]) -> Json:
    """GET /v1/language-models, which gives no context length."""
    extra = {
        "input_modalities": ["text", "image"],
        "output_modalities": ["text"],
        "long_context_threshold": LONG_CONTEXT_TOKENS,
    }
    return {"models": [model.describe(name) | extra for name, model in models.items()]}
