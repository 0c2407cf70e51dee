"""`--dry-run`: the request that a call would make."""

import json
from typing import Any

from ..conversation.payload import build_payload
from ..conversation.state import Run
from ..prompt.question import Question
from .calls import Call

# A saved output must hold no ciphertext, and the others are unreadable or name this machine.
_ABRIDGED = "encrypted_content", "image_url", "prompt_cache_key"
_STORED = "Storage is on, so items that xAI already holds would go as previous_response_id."


def describe_request(call: Call, question: Question) -> str:
    book, session = call.workspace.book, call.session
    run = Run(book.conversations.get(session), question.options, lambda event: None)
    history = book.past.items(run, session, book.history(call.run.take, session))
    run.first_item = len(history)
    payload = build_payload(run, [*history, question.item])
    # An item's id holds the id of its response.
    items = [item.content for item in payload.items]
    items = [item | {"id": "<id>"} if "id" in item else item for item in items]
    body = json.dumps(_abridge(payload.fields | {"input": items}), indent=2, ensure_ascii=False)
    notes = [*question.notes, *run.notes, *[_STORED] * payload.fields["store"]]
    return "\n".join([body, *notes, "Nothing was sent."])


def _abridge(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _abridge(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_abridge(each) for each in value]
    if name in _ABRIDGED and isinstance(value, str):
        return f"<{len(value):,} characters>"
    return value
