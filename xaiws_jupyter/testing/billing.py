"""Token counts, the prompt cache and the bill. A token is four characters."""

from collections.abc import Iterable
from typing import NamedTuple

from .models import Model
from .request import Request, of_type, parts_of, text_of
from .script import Reply
from .wordings import ERRORS, Json

CHARS_PER_TOKEN = 4
IMAGE_TOKENS = 256
MODERATION_FEE_TICKS = 5 * 10**8
_CACHE_ENTRIES = 200_000


class Prefix(NamedTuple):
    """The prompt up to the end of one item."""

    digest: int
    chars: int


def tokens(chars: int) -> int:
    return -(-chars // CHARS_PER_TOKEN)


def _words(item: Json) -> str:
    if item.get("type") == "reasoning":
        return "".join([part["text"] for part in item["summary"]]) or text_of(item)
    return text_of(item) + str(item.get("arguments", ""))


def _extend(last: Prefix, items: Iterable[Json]) -> list[Prefix]:
    prefixes = [last]
    for item in items:
        words = _words(item)
        images = [part["image_url"] for part in of_type(parts_of(item), "input_image")]
        digest = hash(
            (last.digest, item.get("role"), item.get("encrypted_content"), words, *images)
        )
        last = Prefix(
            digest, last.chars + len(words) + len(images) * IMAGE_TOKENS * CHARS_PER_TOKEN
        )
        prefixes.append(last)
    return prefixes


def measure(request: Request) -> list[Prefix]:
    preamble = (request.instructions or "") + str(request.body.get("tools") or "")
    start = Prefix(hash((request.body["model"], preamble)), len(preamble))
    return _extend(start, request.context)


def billed_ticks(reply: Reply, usage: Json) -> int:
    """Return what a reply costs. One that was begun is billed in full, whoever cuts it off."""
    if reply.fault and reply.fault.action == "error" and not reply.fault_after:
        return MODERATION_FEE_TICKS if reply.fault.wording in ERRORS["moderation"] else 0
    return int(usage.get("cost_in_usd_ticks") or 0)


class Meter:
    """Bills each response, and remembers its prefixes so that a later prompt finds them cached."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def usage(self, prompt: list[Prefix], output: list[Json], reply: Reply, model: Model) -> Json:
        cached = next((p.chars for p in reversed(prompt) if p.digest in self._seen), 0)
        answer = _extend(prompt[-1], output)
        if len(self._seen) > _CACHE_ENTRIES:
            self._seen.clear()
        self._seen.update(prefix.digest for prefix in prompt + answer)

        context = tokens(prompt[-1].chars) if reply.context_tokens is None else reply.context_tokens
        searches = len(reply.web_searches) + len(reply.x_searches)
        # xAI adds up the input of every internal step, so only `context_details` gives the size.
        read = context * (1 + searches)
        cached = min(tokens(cached), read)
        written = tokens(answer[-1].chars - prompt[-1].chars)
        thought = tokens(sum(len(_words(item)) for item in of_type(output, "reasoning")))
        cost = reply.cost_ticks
        usage: Json = {
            "input_tokens": read,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": thought},
            "total_tokens": read + written,
            "num_sources_used": 0,
            "num_server_side_tools_used": searches,
            "cost_in_usd_ticks": model.cost_ticks(read, cached, written) if cost is None else cost,
            "context_details": {"input_tokens": context, "output_tokens": written},
        }
        if searches:
            usage["server_side_tool_usage_details"] = {
                "web_search_calls": len(reply.web_searches),
                "x_search_calls": len(reply.x_searches),
                "code_interpreter_calls": 0,
                "mcp_calls": 0,
            }
        return usage
