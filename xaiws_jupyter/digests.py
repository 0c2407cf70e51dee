"""The digests that keys are made of. Their definitions are part of the record's format."""

import os
import re
import zlib
from hashlib import sha256

import msgspec

_encode = msgspec.json.Encoder(order="sorted").encode


def digest(*parts: object) -> str:
    return sha256(_encode(parts)).hexdigest()[:24]


def nonce() -> str:
    return os.urandom(8).hex()


def stamp_of(source: str) -> int:
    """Recognises a cell's text. It is a CRC because the lab extension computes it too."""
    source = source.replace("\r\n", "\n").strip(" \t\n")
    if source.startswith("%%grok"):
        line, newline, body = source.partition("\n")
        source = re.sub(r"(?<!\s)\s+--fresh(?!\S)", "", line) + newline + body
    return zlib.crc32(source.encode(errors="replace"))
