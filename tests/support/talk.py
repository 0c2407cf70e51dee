"""A Session together with what a view of its events would show."""

import asyncio
import json
import random

import pytest
from PIL import Image

from xaiws_jupyter import RequestFailed, Session
from xaiws_jupyter.events import Notice, Retracted, TextDelta, ThinkingDelta
from xaiws_jupyter.testing import Reply

MID_TEXT = 6
"""Events in a reply without thinking, up to and including its second delta."""


class View:
    def __init__(self):
        self.events, self.notices = [], []
        self.text = self.thinking = ""

    def __call__(self, event):
        self.events.append(event)
        match event:
            case TextDelta(text):
                self.text += text
            case ThinkingDelta(text):
                self.thinking += text
            case Notice(text):
                self.notices.append(text)
            case Retracted(text_chars, thinking_chars):
                assert text_chars <= len(self.text) and thinking_chars <= len(self.thinking)
                self.text = self.text[: len(self.text) - text_chars]
                self.thinking = self.thinking[: len(self.thinking) - thinking_chars]

    def told(self, words):
        return sum(words in notice for notice in self.notices)


class Talk:
    def __init__(self, **settings):
        self.session, self.view = Session(**settings), View()

    async def ask(self, prompt="Hi", **flags):
        """Every answer must be exactly what its events left on view."""
        view = self.view = View()
        answer = await self.session.ask(prompt, on_event=view, **flags)
        assert view.text == answer.text
        return answer

    async def text(self, prompt="Hi", **flags):
        return (await self.ask(prompt, **flags)).text

    async def fails(self, prompt="Hi", error=RequestFailed, **flags):
        with pytest.raises(error) as raised:
            await self.ask(prompt, **flags)
        return raised.value


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.002)


def midway(fault):
    return Reply("Abandoned words", fault=fault, fault_after=MID_TEXT)


def noise(seed, side=64):
    """A picture that does not compress."""
    return Image.frombytes("RGB", (side, side), random.Random(seed).randbytes(side * side * 3))


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


def look_up(topic: str) -> str:
    """Look a topic up."""
    return f"Facts about {topic}."


def calling(topic="tides", **options):
    return Reply(calls=[("look_up", {"topic": topic})], **options)
