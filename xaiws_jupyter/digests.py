"""The digests that keys are made of. Their definitions are part of the record's format."""

import os
import re
import zlib
from hashlib import sha256

import msgspec

_encode = msgspec.json.Encoder(order="sorted").encode


def digest(*parts: object) -> str:
    """Return the first 96 bits of the SHA-256 of the parts, as a JSON list."""
    return sha256(_encode(parts)).hexdigest()[:24]


def nonce() -> str:
    """Return a random id."""
    return os.urandom(8).hex()


def stamp_of(source: str) -> int:
    """Return the checksum by which a cell's text is recognised. It leaves out `--fresh`."""
    source = source.replace("\r\n", "\n").strip(" \t\n")
    if source.startswith("%%grok"):
        line, newline, body = source.partition("\n")
        source = re.sub(r"(?<!\s)\s+--fresh(?!\S)", "", line) + newline + body
    return zlib.crc32(source.encode(errors="replace"))
