"""The xAI credential and base URL that the Pi coding agent keeps in its directory."""

import json
import os
import re
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import CredentialError
from ..settings.files import Content, read_content
from .pi_key import resolve_key
from .pi_lock import lock_path, pi_lock
from .pi_oauth import LOG_IN_AGAIN, MARGIN_MS, refreshed_fields
from .saved import clean_key

_REREAD_DELAYS_S = (0.01, 0.05, 0.15)
_RESERVED_BYTES = 8192
_JSON_STRING = r'("(?:[^"\\]|\\.)*")'

Record = dict[str, Any]


@dataclass(frozen=True, slots=True)
class PiCredential:
    """A token from Pi, and whether it is a SuperGrok login's."""

    token: str = field(repr=False)
    oauth: bool


def has_pi_credential(auth: Content) -> bool:
    """Whether auth.json has an xAI entry. One that is unreadable or half written counts too, and
    is left to `pi_credential`, which waits for it or says what is wrong."""
    document = _document(auth)
    if document is None:
        return auth.data is not None or bool(auth.problem)
    record = _xai_record(document)
    return record.get("type") == "oauth" or bool(_key_of(record))


def pi_secrets(auth: Content) -> list[str]:
    """The xAI key or tokens that stand in auth.json."""
    record = _xai_record(_document(auth) or {})
    key, named = _key_of(record), _object(record, "env").get("XAI_API_KEY")
    found = (
        "" if key.startswith(("!", "$")) else key,
        named,
        *map(record.get, ("access", "refresh")),
    )
    return [each.strip() for each in found if isinstance(each, str)]


def _document(content: Content) -> Record | None:
    return _json_object(content.data.decode("utf-8-sig", "replace")) if content.data else None


def pi_credential(
    agent_dir: Path,
    *,
    token_url: str,
    tls: Callable[[], ssl.SSLContext],
    rejected: str | None = None,
) -> PiCredential | None:
    """Pi's xAI credential, or None if it has none. Blocks while a command or a refresh runs.

    `rejected` is an access token that the server refused. It is replaced even if it looks valid.
    """
    file = agent_dir / "auth.json"
    text = _read_settled(file)
    if text is not None and _json_object(text) is None and lock_path(file).exists():
        with pi_lock(file):  # Pi is still writing.
            text = _read(file)
    record = _xai_record(_parse(file, text))
    if _needs_refresh(record, rejected, MARGIN_MS):
        try:
            record = _refresh(file, rejected, lambda token: refreshed_fields(token, token_url, tls))
        except CredentialError:
            # An early refresh may fail while the token is still good.
            if _needs_refresh(record, rejected, 0):
                raise
    named = f"The xAI credential from {file}"
    if record.get("type") == "oauth":
        return PiCredential(clean_key(record["access"], named), oauth=True)
    if key := _key_of(record):
        return PiCredential(clean_key(resolve_key(key, _object(record, "env")), named), oauth=False)
    return None


def pi_base_url(models: Content) -> str | None:
    """The xai provider's baseUrl. A damaged file is an error, since it may name a proxy."""
    file, text = models.path, _text(models) or ""
    # Pi allows line comments and trailing commas here.
    for extra in (r"//.*", r",(?=\s*[}\]])"):
        text = re.sub(f"{_JSON_STRING}|{extra}", r"\1", text)
    url = _object(_object(_parse(file, text), "providers"), "xai").get("baseUrl")
    if url is not None and not isinstance(url, str):
        raise CredentialError(f"The xai baseUrl in {file} is not a string. Correct it.")
    return (url or "").strip() or None


def _read(file: Path) -> str | None:
    return _text(read_content(file))


def _text(content: Content) -> str | None:
    try:
        if not content.problem:
            return None if content.data is None else content.data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    problem = content.problem or f"{content.path} cannot be read: it is not UTF-8."
    raise CredentialError(f"{problem} Correct that, or set XAI_API_KEY and XAIWS_URL.")


def _read_settled(file: Path) -> str | None:
    """Pi rewrites the file in place, so a reader can catch it empty or half written."""
    for delay_s in _REREAD_DELAYS_S:
        text = _read(file)
        if text is None or _json_object(text) is not None:
            return text
        time.sleep(delay_s)
    return _read(file)


def _json_object(text: str) -> Record | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _parse(file: Path, text: str | None) -> Record:
    document = _json_object(text) if text and text.strip() else {}
    if document is None:
        raise CredentialError(
            f"{file} is not a valid JSON object. Repair it, or set XAI_API_KEY and XAIWS_URL."
        )
    return document


def _object(parent: Record, key: str) -> Record:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def _xai_record(document: Record) -> Record:
    return _object(document, "xai")


def _key_of(record: Record) -> str:
    if record.get("type") != "api_key":
        return ""
    if not record.get("key") and _object(record, "env").get("XAI_API_KEY"):
        return "$XAI_API_KEY"
    return str(record.get("key") or "").strip()


def _needs_refresh(record: Record, rejected: str | None, margin_ms: int) -> bool:
    access, expires = record.get("access"), record.get("expires")
    return record.get("type") == "oauth" and not (
        isinstance(access, str)
        and access.strip() not in ("", rejected)
        and isinstance(expires, int | float)
        and time.time() * 1000 + margin_ms < expires
    )


def _refresh(file: Path, rejected: str | None, exchange: Callable[[str], Record]) -> Record:
    with pi_lock(file):
        # Another process may have refreshed meanwhile. Using its spent token would end the login.
        document = _parse(file, _read(file))
        record = _xai_record(document)
        if not _needs_refresh(record, rejected, MARGIN_MS):
            return record
        if not record.get("refresh") or not isinstance(record["refresh"], str):
            raise CredentialError(f"The xAI login in {file} has no refresh token. {LOG_IN_AGAIN}")
        try:
            # Writing in place, as Pi does, keeps the file's mode, owner, links and mounts.
            with file.open("r+b", buffering=0) as handle:
                _exchange_and_save(handle, document, exchange)
        except OSError as error:
            raise CredentialError(
                f"Pi's xAI login needs a refresh, but {file} cannot be written: {error.strerror}. "
                "Make it writable, or run Pi to refresh it."
            ) from None
        return record


def _exchange_and_save(
    handle: BinaryIO, document: Record, exchange: Callable[[str], Record]
) -> None:
    """The file is valid JSON at every step, because JSON may end in spaces."""
    size = handle.seek(0, os.SEEK_END)
    try:
        # A full disk must show itself before the only refresh token is spent.
        _write_all(handle, b" " * _RESERVED_BYTES)
        document["xai"].update(exchange(document["xai"]["refresh"]))
        data = json.dumps(document, indent=2, ensure_ascii=False).encode(errors="backslashreplace")
        handle.seek(0)
        _write_all(handle, data.ljust(size))
        size = len(data)
    finally:
        with suppress(OSError):
            handle.truncate(size)


def _write_all(handle: BinaryIO, data: bytes) -> None:
    while data:
        data = data[handle.write(data) :]
    os.fsync(handle.fileno())
