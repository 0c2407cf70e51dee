"""An input item, encoded and digested once however many requests carry it."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

import msgspec

CHARS_PER_TOKEN = 4
IMAGE_TOKENS = 1_200


class Item:
    """One item of a conversation, encoded once.

    `kind` is a message's role, or any other item's type.
    """

    __slots__ = ("data", "digest", "encrypted", "image_bytes", "kind", "tokens", "variant")

    def __init__(self, content: dict[str, Any]) -> None:
        self.data = msgspec.json.encode(content)
        self.digest = sha256(self.data).digest()
        self.kind = str(content.get("role") or content.get("type"))
        ciphertext = content.get("encrypted_content") or ""
        self.encrypted = bool(ciphertext)
        self.image_bytes = tuple(len(part["image_url"]) for part in image_parts(content))
        readable = len(self.data) - sum(self.image_bytes) - len(ciphertext)
        self.tokens = readable // CHARS_PER_TOKEN + IMAGE_TOKENS * len(self.image_bytes)
        self.variant: tuple[tuple[int, ...], Item] | None = None
        """This item as last sent with some images left out, and which ones."""

    @property
    def content(self) -> dict[str, Any]:
        return msgspec.json.decode(self.data, type=dict[str, Any])


def parts_of(content: dict[str, Any]) -> list[dict[str, Any]]:
    """The content parts of a message or a tool result, whichever form they were given in."""
    parts = content.get("content") or content.get("output") or []
    if isinstance(parts, str):
        return [{"type": "input_text", "text": parts}]
    return [part for part in parts if isinstance(part, dict)] if isinstance(parts, list) else []


def image_parts(content: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        part
        for part in parts_of(content)
        if part.get("type") == "input_image" and isinstance(part.get("image_url"), str)
    ]


def message(role: str, text: str) -> Item:
    """Return a message of plain text."""
    if role == "assistant":
        parts = [{"type": "output_text", "text": text}]
        return Item({"type": "message", "role": role, "content": parts})
    return Item({"role": role, "content": text})


def encode_items(items: Iterable[Item]) -> msgspec.Raw:
    """Join the items into a JSON list, without encoding them again."""
    return msgspec.Raw(b"[%b]" % b",".join([item.data for item in items]))


class Prefix(msgspec.Struct, frozen=True):
    """Identifies the first `count` items of a conversation."""

    count: int
    digest: str

    @classmethod
    def of(cls, items: Sequence[Item]) -> "Prefix":
        return cls(len(items), sha256(b"".join([item.digest for item in items])).hexdigest())

    def begins(self, items: Sequence[Item]) -> bool:
        return self.count <= len(items) and Prefix.of(items[: self.count]) == self
