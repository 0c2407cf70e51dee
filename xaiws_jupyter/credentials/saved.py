"""The keys that `%grok login` saved, one for each origin."""

import msgspec

from ..errors import CredentialError
from ..settings import places
from ..settings.files import Content, read_content

keys_in_use: set[str] = set()
"""Each key that this process has been given, wherever it came from."""


def clean_key(key: str, named: str) -> str:
    """Return a key without what pasting adds around it, or raise.

    A pasted key often carries a newline or a BOM. Anything else odd would corrupt a header.
    """
    key = key.strip().strip("\ufeff")
    if not (key and key.isascii() and key.isprintable() and " " not in key):
        raise CredentialError(
            f"{named} is empty or holds a space, line break or non-ASCII character. "
            "Copy the key again from https://console.x.ai."
        )
    keys_in_use.add(key)
    return key


def saved_keys(file: Content) -> dict[str, str]:
    """The keys in the file, by origin."""
    if file.data is None and not file.problem:
        return {}
    try:
        return msgspec.json.decode((file.data or b"").decode("utf-8-sig"), type=dict[str, str])
    except (ValueError, msgspec.DecodeError):
        raise CredentialError(
            f"{file.path} cannot be read. Delete it and run `%grok login` again."
        ) from None


def save_key(origin: str, key: str) -> None:
    """Keep a key for one server, in a file that only its owner can read."""
    keys = saved_keys(read_content(places.keys_file())) | {origin: clean_key(key, "The key")}
    try:
        places.data_dir().mkdir(0o700, parents=True, exist_ok=True)
        places.write_whole(places.keys_file(), msgspec.json.encode(keys), 0o600)
    except OSError as error:
        raise CredentialError(
            f"The key could not be saved in {places.data_dir()}: {error.strerror}. "
            "Set XAI_API_KEY instead."
        ) from None
