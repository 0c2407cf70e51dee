"""`--dry-run`: the request that a call would make."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from ..conversation.payload import build_payload
from ..conversation.state import SUMMARY_HEADING, Run
from ..policy.items import parts_of
from ..prompt.question import Question
from .calls import Call
from .saved_output import saved_streams, under_nbval

Body = dict[str, Any]
# A saved output must hold no ciphertext, and the others are unreadable or name this machine.
_ABRIDGED = "encrypted_content", "image_url", "prompt_cache_key"
_STORED = "Storage is on, so items that xAI already holds would go as previous_response_id."
_FIELD_OF_OPTION = {
    "model": "model",
    "effort": "reasoning",
    "temperature": "temperature",
    "max_tokens": "max_output_tokens",
}


def describe_request(call: Call, question: Question) -> str:
    """Return the request's body and its notes, as text to print."""
    recorder, session = call.recorder, call.session
    run = Run(recorder.conversation(session), question.options, lambda event: None)
    past = recorder.past(session, recorder.history(session), question.options)
    run.first_item = len(past.items)
    payload = build_payload(run, [*past.items, question.item])
    # An item's id holds the id of its response.
    items = [item.content for item in payload.items]
    items = [item | {"id": "<id>"} if "id" in item else item for item in items]
    body = _abridge(payload.fields | {"input": items})
    if under_nbval(recorder):
        body = next((each for each in _saved_bodies(call) if _agree(each, body, call)), body)
    notes = [*question.notes, *past.notes, *run.notes, *[_STORED] * bool(body.get("store"))]
    return "\n".join([json.dumps(body, indent=2, ensure_ascii=False), *notes, "Nothing was sent."])


def _abridge(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _abridge(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_abridge(each) for each in value]
    if name in _ABRIDGED and isinstance(value, str):
        return f"<{len(value):,} characters>"
    return value


def _saved_bodies(call: Call) -> Iterator[Body]:
    printed = "".join(each["text"] for each in saved_streams(call.workspace))
    for text in re.findall(r"^\{$.*?^\}$", printed, re.MULTILINE | re.DOTALL):
        with contextlib.suppress(ValueError):
            yield json.loads(text)


def _agree(saved: Body, now: Body, call: Call) -> bool:
    """Say whether two requests differ only in what belongs to a machine.

    That is its defaults, its storage, and what its journal holds: reasoning, ids and summaries.
    """
    written = call.options.written
    ignored = {field for option, field in _FIELD_OF_OPTION.items() if option not in written}
    fields = (saved.keys() | now.keys()) - ignored - {"input", "store", "prompt_cache_key"}
    try:
        then, said = (_said(each["input"], "system" in written) for each in (saved, now))
    except (AttributeError, KeyError, TypeError):
        return False
    summaries = [n for n, each in enumerate(then) if each[1].startswith(SUMMARY_HEADING)]
    if summaries:
        then = then[summaries[0] + 1 :]
        said = said[-len(then) :]
    return then == said and all(saved.get(field) == now.get(field) for field in fields)


def _said(items: list[Body], with_system: bool) -> list[tuple[str, str]]:
    """Return who said what: the messages, and the calls of functions with their results."""
    said = []
    for item in items:
        role = item.get("role") or item["type"]
        if role in ("user", "assistant") or (role == "system" and with_system):
            said.append((role, "".join(part.get("text", "<image>") for part in parts_of(item))))
        elif role.startswith("function_call"):
            said.append((role, repr([item.get(name) for name in ("name", "arguments", "output")])))
    return said
