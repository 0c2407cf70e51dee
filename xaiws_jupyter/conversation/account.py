"""The API's calls that are not turns: listing models, and deleting stored responses."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import Any
from urllib.parse import quote

from ..credentials import origins
from ..credentials.routes import choose_route, unlock
from ..errors import ProtocolError, RequestFailed, XaiwsError
from ..policy.failures import Kind
from ..settings import Grok
from ..transport.http import HttpClient
from ..transport.target import Target


@contextlib.asynccontextmanager
async def _connect(settings: Grok) -> AsyncIterator[tuple[HttpClient, str]]:
    route = await unlock(choose_route(settings), settings)
    client = HttpClient(Target(route, settings.ca_bundle))
    try:
        yield client, origins.origin(route.url)
    finally:
        await client.close()


async def list_models(settings: Grok) -> list[dict[str, Any]]:
    async with _connect(settings) as (client, server):
        listing = await client.call("GET", "models")
    models = listing.get("data") if isinstance(listing, dict) else None
    if not isinstance(models, list) or not all(isinstance(model, dict) for model in models):
        raise ProtocolError(f"{server} sent no list of models. Check the URL in `%grok status`.")
    return models


async def delete_stored(
    settings: Grok, responses: Sequence[tuple[str, str]]
) -> tuple[list[tuple[str, str]], str]:
    """Return the ids and URLs that are still stored, and why."""
    left, why = dict.fromkeys(responses), ""
    try:
        async with _connect(settings) as (client, server):
            for id, url in responses:
                if origins.origin(url) != server:
                    why = f"They are at {origins.origin(url)}, which is not the active server."
                    continue
                try:
                    await client.call("DELETE", f"responses/{quote(id, safe='')}")
                except RequestFailed as error:
                    # A gateway's own 404 knows nothing of the response.
                    is_gone = error.status == 404 and id in str(error)
                    if not (is_gone or error.kind == Kind.LOST_REFERENCE):
                        raise
                del left[id, url]
    except XaiwsError as error:
        why = str(error)
    return list(left), why
