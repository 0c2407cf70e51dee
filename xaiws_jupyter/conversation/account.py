"""The API's calls that are not turns: checking a key, listing models, deleting responses."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import Any
from urllib.parse import quote

from ..credentials import origins
from ..credentials.routes import choose_route, unlock
from ..errors import CredentialError, ProtocolError, RequestFailed, XaiwsError
from ..policy.failures import Kind
from ..settings import Grok
from ..transport.http import HttpClient
from ..transport.target import Target


@contextlib.asynccontextmanager
async def _connect(settings: Grok, key: str | None = None) -> AsyncIterator[tuple[HttpClient, str]]:
    route = await unlock(choose_route(settings, key), settings)
    client = HttpClient(Target(route, settings.ca_bundle))
    try:
        yield client, origins.origin(route.url)
    finally:
        await client.close()


async def check_key(settings: Grok, key: str) -> str:
    """Ask the server about a key, at no cost, and return what to tell the user.

    Raises CredentialError only if the key is certainly of no use. A gateway may lack this call.
    """
    try:
        async with _connect(settings, key) as (client, _):
            facts = await client.call("GET", "api-key")
    except RequestFailed as error:
        said = str(error).partition("\n")[0]
        if error.kind == Kind.BAD_KEY:
            raise CredentialError(f"The key was refused, so it is not saved. {said}") from None
        return str(error) if error.kind == Kind.CREDITS else f"It could not be checked. {said}"
    except ProtocolError as error:
        return f"It could not be checked. {error}"
    flags = [name for name in facts if facts[name] is True] if isinstance(facts, dict) else []
    if barred := [name for name in flags if name.endswith(("blocked", "disabled"))]:
        state = barred[0].replace("_", " ")
        return f"But the server says {state!r}. See to that at https://console.x.ai."
    return "The server accepts it."


async def list_models(settings: Grok) -> list[dict[str, Any]]:
    """Return the models that the server lists for this key."""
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
