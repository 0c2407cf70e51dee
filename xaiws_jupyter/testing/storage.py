"""Stored responses, with xAI's habit of giving several of them one id."""

import uuid
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .wordings import Json, Refusal, lost_id

RepeatIds = bool | Literal["cycle"]


class Stored(NamedTuple):
    response: Json
    context: list[Json]
    instructions: str | None


@dataclass
class SocketMemory:
    """What one connection remembers: the ids that it uses, and the newest state under each."""

    ids: tuple[str, str] = field(default_factory=lambda: (str(uuid.uuid4()), str(uuid.uuid4())))
    replies: int = 0
    newest: dict[str, Stored] = field(default_factory=dict)

    def next_id(self, repeat: RepeatIds) -> str:
        if not repeat:
            return str(uuid.uuid4())
        return self.ids[self.replies % 2 if repeat == "cycle" else 0]


class Storage:
    """The responses that the simulator has stored."""

    def __init__(self) -> None:
        self.first: dict[str, Stored] = {}

    def save(self, stored: Stored, memory: SocketMemory) -> None:
        self.first.setdefault(stored.response["id"], stored)
        memory.newest[stored.response["id"]] = stored
        memory.replies += 1

    def load(self, response_id: str, memory: SocketMemory) -> Stored:
        if response_id not in self.first:
            raise Refusal(lost_id(response_id))
        return memory.newest.get(response_id) or self.first[response_id]
