"""What goes with a chat's message: images, and the text of cells and outputs."""

from binascii import a2b_base64
from collections.abc import Sequence
from typing import NamedTuple

from ...conversation.record import Recording
from ...errors import InputError
from ...prompt.question import Value
from ...prompt.secrets import Secrets
from ...prompt.values.images import render_image_bytes
from ...prompt.values.rendered import Rendered, fenced
from ...recording import chats
from ...recording.recorder import Recorder

NOT_HERE = "This turn's attachments are not on this machine. Attach them again."


class Attachment(NamedTuple):
    """An image, or with a `label` a text in UTF-8."""

    data: bytes
    label: str | None = None

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


def as_context(attachments: Sequence[Attachment]) -> list[Value]:
    """Return the values that go before the prompt."""
    values, images = [], 0
    for each in attachments:
        if each.label:
            values.append(Value.of(each.label, Rendered((f"{each.label}:{fenced(each.text)}",))))
        else:
            images += 1
            values.append(Value.of(f"image {images}", render_image_bytes(each.data)))
    return values


def keep(recorder: Recorder, recording: Recording, attachments: Sequence[Attachment]) -> None:
    """Keep a turn's texts for Regenerate. Its images are in the journal's copy of the message."""
    if any(each.label for each in attachments):
        mask = Secrets().mask
        texts = [(each.label, mask(each.text)) if each.label else None for each in attachments]
        chats.write_attached(recorder, recording, texts)


def recover(recorder: Recorder, recording: Recording, images: int, texts: int) -> list[Attachment]:
    """Return what was attached to a turn, given how many of each kind there were."""
    if not images + texts:
        return []
    items, kept = chats.read_attached(recorder, recording)
    content = items[0].content["content"] if items else ""
    urls = [] if isinstance(content, str) else [p["image_url"] for p in content if "image_url" in p]
    places = kept or [None] * images
    if len(urls) < images or len(places) != images + texts:
        raise InputError(NOT_HERE)
    pictures = (Attachment(a2b_base64(url.partition(",")[2])) for url in urls)
    return [Attachment(each[1].encode(), each[0]) if each else next(pictures) for each in places]
