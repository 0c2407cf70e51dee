"""Certificate verification, shared by sockets and HTTP. It is never turned off."""

import functools
import os
import ssl
import sys
from pathlib import Path

from ..errors import SettingsError


def tls_context(ca_bundle: str | None) -> ssl.SSLContext:
    """Return a TLS context that also trusts any private authorities that the user named."""
    names = "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"
    return _context(frozenset(filter(None, [ca_bundle, *map(os.environ.get, names)])))


@functools.cache
def _context(bundles: frozenset[str]) -> ssl.SSLContext:
    import certifi

    context = ssl.create_default_context()
    # Some builds of Python, such as python.org's for macOS, come with no authorities, and Windows
    # fetches most of its own only when one of its programs first needs them.
    is_sparse = sys.platform == "win32" or not context.get_ca_certs()
    for bundle in (*bundles, *[certifi.where()] * is_sparse):
        try:
            context.load_verify_locations(Path(bundle).expanduser())
        except OSError as error:
            raise SettingsError(
                f"The certificate bundle {bundle} cannot be loaded: {error.strerror}. "
                "It must be a PEM file."
            ) from None
    return context
