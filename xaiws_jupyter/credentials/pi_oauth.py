"""Trades the refresh token of Pi's SuperGrok login for new tokens."""

import ssl
import time
from collections.abc import Callable
from typing import Any

from ..errors import CredentialError
from .origins import is_loopback
from .proxies import proxy_for

CLIENT_ID = "b1a00492-073a-47ea-816f-4c329264a828"
TIMEOUT_S = 30
# Pi saves an expiry this much before the real one, and refreshes this much before what it saved.
MARGIN_MS = 300_000
_DEFAULT_LIFETIME_S = 3600

LOG_IN_AGAIN = "Log in to xAI again with /login in Pi, or set XAI_API_KEY."


def refreshed_fields(
    refresh: str, token_url: str, tls: Callable[[], ssl.SSLContext]
) -> dict[str, Any]:
    """The fields of Pi's record that a refresh replaces. The old refresh token is then spent."""
    status, reply = _post(refresh, token_url, tls)
    if status in (400, 401) and reply.get("error") in ("invalid_grant", "invalid_client"):
        raise CredentialError(f"Pi's xAI login has expired or was revoked. {LOG_IN_AGAIN}")
    access, rotated = reply.get("access_token"), reply.get("refresh_token")
    if status != 200 or not access or not isinstance(access, str):
        # The reply's own words are left out, since they may repeat the token.
        raise CredentialError(
            f"Pi's xAI login could not be refreshed: the server answered HTTP {status} with no "
            f"token. Try again. If it lasts: {LOG_IN_AGAIN}"
        )
    lifetime_s = reply.get("expires_in")
    if not isinstance(lifetime_s, int | float) or not 0 < lifetime_s < 1e9:
        lifetime_s = _DEFAULT_LIFETIME_S
    return {
        "access": access,
        "refresh": rotated if rotated and isinstance(rotated, str) else refresh,
        "expires": int((time.time() + lifetime_s) * 1000) - MARGIN_MS,
    }


def _post(
    refresh: str, token_url: str, tls: Callable[[], ssl.SSLContext]
) -> tuple[int, dict[str, Any]]:
    import httpx

    form = {"grant_type": "refresh_token", "refresh_token": refresh, "client_id": CLIENT_ID}
    try:
        url = httpx.URL(token_url)
        local = is_loopback(token_url)
        if url.scheme != "https" and not local:
            raise CredentialError("A refresh token is never sent unencrypted. Use an https URL.")
        response = httpx.post(
            url,
            data=form,
            headers={"Accept": "application/json"},
            verify=tls(),
            proxy=None if local else proxy_for(token_url),
            trust_env=False,
            follow_redirects=False,
            timeout=TIMEOUT_S,
        )
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ImportError, ValueError) as error:
        cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
        raise CredentialError(
            f"Pi's xAI login could not be refreshed at {token_url} ({cause}). "
            "Check the network and the proxy settings, then try again."
        ) from None
    try:
        reply = response.json()
    except ValueError:
        reply = None
    return response.status_code, reply if isinstance(reply, dict) else {}
