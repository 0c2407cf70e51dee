"""Pairs the active URL with the one credential that may go there."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ..errors import CredentialError, SettingsError, XaiwsError
from ..settings import Grok, kinds, places
from ..settings.inheritance import is_set_by_code
from . import colab, origins
from .saved import clean_key, saved_keys
from .tls import tls_context

PI = "Pi's auth.json"
PI_URL = "PI_XAI_WS_URL"
GET_A_KEY = "Run `%grok login` or set XAI_API_KEY. Keys come from https://console.x.ai."


@dataclass(frozen=True, slots=True)
class Route:
    """A server's URL, with the credential that may go there and where that came from."""

    url: str
    source: str = ""
    token: str = field(default="", repr=False)
    oauth: bool = False
    withheld: str = ""
    """Why a credential that exists is not sent here."""


def configured_url(settings: Grok) -> str | None:
    """Return the URL that the settings name, if any. It raises if they are not sound."""
    settings.require_sound()
    if url := settings.url:
        return origins.endpoint(url)
    if base_url := settings.base_url:
        return origins.socket_from_base(base_url, "Grok.base_url", "XAIWS_URL")
    return None


def choose_route(settings: Grok, api_key: str | None = None) -> Route:
    """The URL and its credential, by the files as `settings.reread` found them.

    Pi's token is left for `unlock`, which may run a command or refresh it.
    """
    chosen = configured_url(settings)
    url = chosen or origins.XAI_URL
    if api_key is not None:
        return Route(url, "the api_key argument", clean_key(api_key, "The api_key argument"))

    withheld = ""
    if key := os.environ.get("XAI_API_KEY", "").strip():
        if not chosen:
            _refuse_if_pi_uses_a_proxy(settings)
        if _may_receive_environment_key(url, settings):
            return Route(url, "XAI_API_KEY", clean_key(key, "XAI_API_KEY"))
        withheld = (
            "XAI_API_KEY is not sent to a URL that was set by code. "
            "Set XAIWS_URL before Python starts, or give that server a key of its own."
        )

    keys = saved_keys(settings.key_files.saved)
    if key := keys.get(origins.origin(url), ""):
        return Route(url, "%grok login", clean_key(key, "The saved key"))
    if key := keys.get(origins.origin(origins.XAI_URL), ""):
        if origins.is_loopback(url):
            return Route(url, "%grok login", clean_key(key, "The saved key"))
        withheld = withheld or "The saved key belongs to another server."

    from .pi import has_pi_credential

    if has_pi_credential(settings.key_files.pi_auth):
        pi_url = _pi_url(settings)
        if not chosen:
            return Route(pi_url, PI)
        stands_in_for_xai = origins.is_loopback(url) and origins.is_xai(pi_url)
        if stands_in_for_xai or origins.origin(url) == origins.origin(pi_url):
            return Route(url, PI)
        withheld = withheld or "Pi's credential belongs to another server."

    if not _stands_for_xai(url):
        withheld = withheld or "Colab's secret is for xAI only." * bool(colab.SECRET.key)
    elif colab.SECRET.key:
        return Route(url, colab.SOURCE, clean_key(colab.SECRET.key, f"Colab's secret {colab.NAME}"))
    return Route(url, withheld=withheld or colab.SECRET.advice * _stands_for_xai(url))


def read_secret(settings: Grok, run: str = "") -> None:
    """In Colab, ask its store for the key, unless another is at hand or none is needed.

    Each `run` of a cell asks once, so that a changed secret counts. Other callers ask only while
    there is no key.
    """
    secret = colab.SECRET
    if not secret.is_offered:
        return
    with secret.lock, suppress(XaiwsError):  # The request reports it.
        if settings.mode == "replay" or (secret.read_for == run if run else secret.key):
            return
        if not secret.key:
            route = choose_route(settings)
            if route.source or not _stands_for_xai(route.url):
                return
        secret.read_for = run
        secret.read()


def _stands_for_xai(url: str) -> bool:
    return origins.is_xai(url) or origins.is_loopback(url)


def _may_receive_environment_key(url: str, settings: Grok) -> bool:
    """A foreign host gets the key only if the user chose that host before the kernel started,
    or if the notebook supplied the key as well."""
    if _stands_for_xai(url):
        return True
    by_code = settings.set_by_notebook | settings.in_notebook | settings.inherited.given.keys()
    set_inside = "url" in by_code or (
        settings.source_of("url") == "XAIWS_URL" and is_set_by_code("XAIWS_URL")
    )
    return not set_inside or is_set_by_code("XAI_API_KEY")


def _refuse_if_pi_uses_a_proxy(settings: Grok) -> None:
    """Pi reads XAI_API_KEY too, so the key may be that of Pi's proxy, and not for xAI to see."""
    url, models = os.environ.get(PI_URL), settings.key_files.pi_models
    if not url and (models.data or models.problem):
        from .pi import pi_base_url

        url = pi_base_url(models)
    with suppress(ValueError):
        if not url or origins.is_xai(url):
            return
    raise CredentialError(
        "Pi is pointed at a server other than xAI, so XAI_API_KEY may be that server's key, and "
        "it was not sent.\nBefore Jupyter starts, set XAIWS_URL to that server's Responses URL, "
        f"or to {origins.XAI_URL} if the key is xAI's."
    )


def _pi_url(settings: Grok) -> str:
    from .pi import pi_base_url

    if url := os.environ.get(PI_URL):
        try:
            url = kinds.url(url)
        except ValueError as expected:
            raise SettingsError(f"PI_XAI_WS_URL must be {expected}. Correct it.") from None
        if not _stands_for_xai(url) and is_set_by_code(PI_URL):
            raise CredentialError(
                "Pi's credential is not sent to a URL that was set inside a notebook. "
                "Set PI_XAI_WS_URL before Jupyter starts."
            )
        return url
    if base_url := pi_base_url(settings.key_files.pi_models):
        return origins.socket_from_base(base_url, "The xai baseUrl in Pi", PI_URL)
    return origins.XAI_URL


async def unlock(route: Route, settings: Grok, rejected: str | None = None) -> Route:
    """Make a route ready to use. A server other than xAI may need no key, so it is tried."""
    if route.source and not (origins.is_encrypted(route.url) or origins.is_loopback(route.url)):
        raise CredentialError(
            f"A key is never sent unencrypted to {origins.origin(route.url)}. "
            "Use a wss:// or https:// URL."
        )
    if route.source == PI:
        route = await _with_pi_token(route, settings, rejected)
    if not route.token and origins.is_xai(route.url):
        raise CredentialError(
            f"No xAI key was found. {route.withheld} {GET_A_KEY}".replace("  ", " ")
        )
    return route


async def _with_pi_token(route: Route, settings: Grok, rejected: str | None) -> Route:
    import asyncio

    from .pi import pi_credential

    token_url, ca_bundle = settings.token_url, settings.ca_bundle
    at_xai = origins.is_xai(token_url) and origins.is_encrypted(token_url)
    if not (at_xai or origins.is_loopback(token_url)):
        raise SettingsError("Grok.token_url must be at https://x.ai or on loopback. Remove it.")
    # In a thread, a refresh runs to its end even if the request is cancelled.
    found = await asyncio.to_thread(
        pi_credential,
        places.pi_dir(),
        token_url=token_url,
        tls=lambda: tls_context(ca_bundle),
        rejected=rejected,
    )
    if found is None:
        return route
    return replace(route, token=found.token, oauth=found.oauth)
