"""Every credential of ours that this process can know, so that none is sent as data."""

import os
from contextlib import suppress

from ..errors import CredentialError
from ..settings.files import KeyFiles
from ..settings.inheritance import starting_environment
from .saved import keys_in_use, saved_keys


def own_credentials(files: KeyFiles) -> set[str]:
    """Find the keys and tokens that this package could use, so that they can be masked.

    Runs none of Pi's commands. The key that one prints is known once it has been used.
    """
    found = {each.get("XAI_API_KEY", "").strip() for each in (os.environ, starting_environment())}
    with suppress(CredentialError):  # A request that needs the file reports it.
        found.update(saved_keys(files.saved).values())
    if files.pi_auth.data:
        from .pi import pi_secrets

        found.update(pi_secrets(files.pi_auth))
    return found | keys_in_use
