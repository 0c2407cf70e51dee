"""From a conversation's items to the body of a request."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from ..errors import InputError
from ..policy import compaction, continuation, images
from ..policy.items import CHARS_PER_TOKEN, Item, message
from ..prompt.options import Options
from .state import PayloadHook, Run

IMAGES_OMITTED = "Older images were left out to keep the request within its size limit."


class Payload(NamedTuple):
    """A request's body, and the conversation that it stands for."""

    fields: dict[str, Any]
    """The body without `input`."""
    items: list[Item]
    """The whole input, as it goes on the wire."""
    context: list[Item]
    """The compacted conversation, before anything is left out of it."""
    omitted_images: dict[str, int]
    """The state's, as it stands once this request is answered."""


def build_payload(run: Run, items: list[Item]) -> Payload:
    """Return the request for these items, after compaction and within the image budget."""
    conversation, settings, state = run.conversation, run.settings, run.conversation.state
    wire = context = state.compacted(items)

    omitted = state.omitted_images
    if any(item.image_bytes for item in context):
        wire, omitted = _within_image_budget(run, items, context)
    if state.unreadable:
        wire = [item for item in wire if item.digest not in state.unreadable]
    if run.options.system:
        # As an item, because xAI refuses `instructions` in a continued request.
        wire = [message("system", run.options.system), *wire]

    store = conversation.opted_in
    if store:
        refused = state.too_large_to_store
        store = continuation.may_store(
            compaction.estimate_tokens(context, state.measured),
            settings.max_stored_context_tokens,
            refused=bool(refused and refused.begins(context)),
        )
    fields = {"model": run.options.model, "store": store, **run.options.fields}
    fields["include"] = ["reasoning.encrypted_content"]
    if settings.cache_retention != "none":
        fields["prompt_cache_key"] = conversation.id
    if hook := conversation.client.on_payload:
        fields, wire = _through_hook(hook, fields, wire)
    return Payload(fields, wire, context, omitted)


def input_tokens(options: Options, items: Sequence[Item], *, with_system: bool = False) -> int:
    """Estimate a request's size. `with_system` adds a system prompt that `items` lacks."""
    chars = len(msgspec.json.encode(options.fields)) + len(options.system or "") * with_system
    return sum([item.tokens for item in items]) + chars // CHARS_PER_TOKEN


def _within_image_budget(
    run: Run, items: list[Item], context: list[Item]
) -> tuple[list[Item], dict[str, int]]:
    # This turn's images are sent even if an earlier run of the cell lost them, and so are those
    # that only a cell further down had to leave out.
    own, known = own_images(run, items, context), run.conversation.state.omitted_images
    known = {name: since for name, since in known.items() if name not in own}
    before = {name: since for name, since in known.items() if since <= len(items)}
    omitted = before.keys() | run.refused_images
    if extra := images.over_budget(context, omitted, run.settings.max_request_image_bytes):
        run.announce(IMAGES_OMITTED)
        omitted |= extra
    remembered = known | dict.fromkeys(omitted, len(items)) | before
    return images.without_images(context, omitted), remembered


def own_images(run: Run, items: Sequence[Item], context: Sequence[Item]) -> set[str]:
    """The images that this turn, rather than its history, brings."""
    first = len(context) - (len(items) - run.first_item)
    return {name for name, index, _ in images.list_images(context) if index >= first}


def _through_hook(
    hook: PayloadHook, fields: dict[str, Any], items: list[Item]
) -> tuple[dict[str, Any], list[Item]]:
    body = msgspec.json.decode(msgspec.json.encode(fields))
    body["input"] = [item.content for item in items]
    body = hook(body) or body
    try:
        body = msgspec.json.decode(msgspec.json.encode(body), type=dict[str, Any])
        contents = msgspec.convert(body.get("input"), list[dict[str, Any]])
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        raise InputError(
            f"on_payload gave no request body ({error}). "
            "Return None, or a dict of JSON values whose `input` is a list of dicts."
        ) from None
    ours = "type", "stream", "input", "previous_response_id"
    changed = {name: value for name, value in body.items() if name not in ours}
    changed["store"] = fields["store"] and body.get("store") is not False
    return changed, [Item(content) for content in contents]
