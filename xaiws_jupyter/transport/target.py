"""Where a request goes, and with which headers."""

import ssl
from collections.abc import Callable
from dataclasses import dataclass

from ..credentials import origins
from ..credentials.proxies import proxy_for
from ..credentials.routes import Route
from ..credentials.tls import tls_context

HANDSHAKE_S = 15

Sink = Callable[[bytes], bool]
"""Takes each frame of a response, and returns True after the last."""


@dataclass(frozen=True, slots=True)
class Target:
    """A server, with the headers, trust and proxy by which it is reached."""

    route: Route
    ca_bundle: str | None = None
    extra_headers: tuple[tuple[str, str], ...] = ()

    def __repr__(self) -> str:
        return f"Target({self.server})"

    @property
    def server(self) -> str:
        return origins.origin(self.route.url)

    @property
    def headers(self) -> dict[str, str]:
        headers = {name.lower(): value for name, value in self.extra_headers}
        headers.pop("authorization", None)
        if self.route.token:
            headers["authorization"] = f"Bearer {self.route.token}"
        return headers

    @property
    def tls(self) -> ssl.SSLContext | None:
        return tls_context(self.ca_bundle) if origins.is_encrypted(self.route.url) else None

    @property
    def proxy(self) -> str | None:
        """Chosen here for sockets and HTTP alike, since websockets overlooks ALL_PROXY."""
        return proxy_for(self.route.url)
