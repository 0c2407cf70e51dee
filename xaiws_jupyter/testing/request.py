"""A request as the server saw it, and ways to read its items."""

import base64
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from .wordings import Json


@dataclass
class Request:
    """A request that the simulator received.

    `connection` counts WebSockets from 1, and is 0 over HTTP.

    `context` holds every item that the model would read, the stored chain's included, and
    `instructions` is the system prompt in force.
    """

    body: Json
    headers: dict[str, str] = field(repr=False)
    transport: Literal["websocket", "http"]
    connection: int
    size: int
    context: list[Json] = field(default_factory=list, repr=False)
    instructions: str | None = None
    rejected: str | None = None

    @property
    def user_messages(self) -> list[str]:
        return [text_of(item) for item in self.context if item.get("role") == "user"]

    @property
    def assistant_messages(self) -> list[str]:
        return [text_of(item) for item in self.context if item.get("role") == "assistant"]

    @property
    def tool_results(self) -> list[str]:
        return [text_of(item) for item in of_type(self.context, "function_call_output")]

    @property
    def images(self) -> list[bytes]:
        """The images sent inline. One given by an https URL is left out."""
        return [image for item in self.context for image in images_of(item)]


def of_type(items: Iterable[Json], kind: str) -> Iterator[Json]:
    return (item for item in items if item.get("type") == kind)


def parts_of(item: Json) -> list[Json]:
    """The content of a message, or the output of a tool, as a list of parts."""
    content = item.get("content") or item.get("output") or []
    return [{"type": "input_text", "text": content}] if isinstance(content, str) else content


def text_of(item: Json) -> str:
    return "".join([part.get("text", "") for part in parts_of(item)])


def images_of(item: Json) -> Iterator[bytes]:
    for part in of_type(parts_of(item), "input_image"):
        if not part["image_url"].startswith("https://"):
            yield base64.b64decode(part["image_url"].partition(";base64,")[2], validate=True)
