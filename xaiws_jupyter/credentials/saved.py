"""The keys that `%grok login` saved, one for each origin."""

from pathlib import Path

import msgspec

from ..errors import CredentialError
from ..settings import places


def keys_file() -> Path:
    return places.data_dir() / "keys.json"


def clean_key(key: str, named: str) -> str:
    """A pasted key often carries a newline or a BOM. Anything else odd would corrupt a header."""
    key = key.strip().strip("\ufeff")
    if not (key and key.isascii() and key.isprintable() and " " not in key):
        raise CredentialError(
            f"{named} is empty or holds a space, line break or non-ASCII character. "
            "Copy the key again from https://console.x.ai."
        )
    return key


def saved_keys() -> dict[str, str]:
    try:
        return msgspec.json.decode(keys_file().read_text("utf-8-sig"), type=dict[str, str])
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, msgspec.DecodeError):
        raise CredentialError(
            f"{keys_file()} cannot be read. Delete it and run `%grok login` again."
        ) from None


def save_key(origin: str, key: str) -> None:
    keys = saved_keys() | {origin: clean_key(key, "The key")}
    try:
        places.data_dir().mkdir(0o700, parents=True, exist_ok=True)
        places.write_whole(keys_file(), msgspec.json.encode(keys), 0o600)
    except OSError as error:
        raise CredentialError(
            f"The key could not be saved in {places.data_dir()}: {error.strerror}. "
            "Set XAI_API_KEY instead."
        ) from None
