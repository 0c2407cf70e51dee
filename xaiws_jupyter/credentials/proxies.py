"""Which proxy a URL is reached through. Sockets, HTTP and the login's refresh all ask here."""

from importlib.util import find_spec

from ..errors import SettingsError
from . import origins

_SOCKS_5 = "socks", "socks5", "socks5h"


def proxy_for(url: str) -> str | None:
    """Return the proxy that the environment or the system names for this URL, if any."""
    from urllib.request import getproxies, proxy_bypass

    if origins.is_loopback(url) and not origins.is_encrypted(url):
        return None  # The key is readable, and a proxy would take it off the machine.
    proxies, (scheme, _, host) = getproxies(), origins.origin(url).partition("://")
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(host):
        return None
    kind, found, address = proxy.partition("://")
    if not found:
        return f"http://{proxy}"
    if not kind.lower().startswith("socks"):
        return proxy
    if kind.lower() not in _SOCKS_5 or not (find_spec("python_socks") and find_spec("socksio")):
        raise SettingsError(
            f"The proxy is a {kind[:8]}:// one. That needs SOCKS 5, as in socks5://host:1080, and "
            'the extra `socks`.\nRun `%pip install "xaiws-jupyter[socks]"`, or set HTTPS_PROXY '
            "to an HTTP proxy."
        )
    return f"socks5h://{address}"  # The proxy looks the name up, as an HTTP proxy does.
