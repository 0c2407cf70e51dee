"""URLs, and what may be concluded from their hosts."""

import ipaddress
from urllib.parse import urlsplit

from ..errors import SettingsError

XAI_URL = "wss://api.x.ai/v1/responses"
SIMULATOR_KEY = "xai-simulated-key"


def is_xai(url: str) -> bool:
    """Say whether the URL's host is xAI's."""
    host = urlsplit(url).hostname or ""
    return host == "x.ai" or host.endswith(".x.ai")


def is_loopback(url: str) -> bool:
    """Say whether the URL stays on this machine."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_encrypted(url: str) -> bool:
    return url.startswith(("wss:", "https:"))


def as_http(url: str) -> str:
    """Return the HTTP form of a socket's URL."""
    return "http" + url.removeprefix("ws") if url.startswith("ws") else url


def origin(url: str) -> str:
    """Return a URL's scheme, host and port. The socket and HTTP forms of a URL have one origin."""
    parts = urlsplit(as_http(url))
    host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
    usual = parts.port in (None, 443 if parts.scheme == "https" else 80)
    return f"{parts.scheme}://{host}" + ("" if usual else f":{parts.port}")


def endpoint(url: str) -> str:
    """An explicit URL stands as it is, unless it is only a host or a host and `/v1`."""
    parts = urlsplit(url)
    if parts.path.strip("/") in ("", "v1"):
        return parts._replace(path="/v1/responses").geturl()
    return url


def socket_from_base(base_url: str, named: str, remedy: str) -> str:
    """Return the socket's URL under an xAI base URL. Any other host is refused."""
    if not is_xai(base_url):
        raise SettingsError(
            f"{named} is not an x.ai address, so its key is not sent to xAI. "
            f"Set {remedy} to that server's Responses URL."
        )
    parts = urlsplit(base_url)
    path = (parts.path.rstrip("/") or "/v1").removesuffix("/responses") + "/responses"
    return f"{parts.scheme.replace('http', 'ws')}://{parts.netloc}{path}"


def sibling(url: str, path: str) -> str:
    """The HTTP URL of another endpoint of the same API, such as `models`."""
    parts = urlsplit(as_http(url))
    return parts._replace(path=f"{parts.path.rstrip('/').rpartition('/')[0]}/{path}").geturl()
