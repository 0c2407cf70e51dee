"""An answer in progress, folded from its events, and what has changed since it was last shown."""

from typing import Any

from ...events import Event, Notice, Retracted, TextDelta, ThinkingDelta, ToolActivity

MAX_SHOWN_ARGUMENT_CHARS = 2_000

Change = dict[str, Any]
"""Text and thinking to append, and lists to replace. With `reset`, the view starts empty."""


def joined(first: Change, second: Change) -> Change:
    """Return one change that does what these two do in turn."""
    texts = {name: first.get(name, "") + second.get(name, "") for name in ("text", "thinking")}
    return second if second.get("reset") else first | second | texts


class Transcript:
    """Folds events into text, thinking, tools and notices."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._tools: dict[str, dict[str, str]] = {}
        self.notices: list[str] = []
        self._taken = 0, 0
        self._narrated = 0
        self._replaced: set[str] = set()
        self._retracted: tuple[str, str] | None = None

    @property
    def text(self) -> str:
        return "".join(self._text)

    @property
    def thinking(self) -> str:
        return "".join(self._thinking)

    def add(self, event: Event) -> None:
        if type(event) is TextDelta:
            self._text.append(event.text)
        elif type(event) is ThinkingDelta:
            self._thinking.append(event.text)
        elif type(event) is Notice:
            self.notices.append(event.text)
            self._replaced.add("notices")
        elif type(event) is ToolActivity:
            arguments = event.call.arguments[:MAX_SHOWN_ARGUMENT_CHARS]
            tool = {"name": event.call.name, "arguments": arguments, "status": event.status}
            self._tools[event.id] = tool
            if not event.call.server:  # What was said before the call now counts as thinking.
                self._retracted = None
            self._replaced.add("tools")
        elif type(event) is Retracted and (event.text_chars or event.thinking_chars):
            text, thinking = self.text, self.thinking
            self._retracted = (text, thinking) if text else self._retracted
            self._text = [text[: len(text) - event.text_chars]]
            self._thinking = [thinking[: len(thinking) - event.thinking_chars]]
            self._replaced.add("all")

    def restored(self) -> "Transcript":
        """After a failure, put back the text that gave way to a retry which brought none."""
        if self._retracted and not self.text:
            self._text, self._thinking = ([each] for each in self._retracted)
            self._replaced.add("all")
        return self

    def take(self) -> Change | None:
        replaced, self._replaced = self._replaced, set()
        (text, thinking), self._taken = self._taken, (len(self._text), len(self._thinking))
        if "all" in replaced:
            return self.snapshot()
        change: Change = {
            "text": "".join(self._text[text:]),
            "thinking": "".join(self._thinking[thinking:]),
        }
        change |= {name: value for name, value in self._lists().items() if name in replaced}
        return change if any(change.values()) else None

    def take_narration(self) -> str:
        """Return the text that has come since this was last called."""
        text = self.text
        said, self._narrated = text[self._narrated :], len(text)
        return said.strip()

    def snapshot(self) -> Change:
        return {"reset": True, "text": self.text, "thinking": self.thinking, **self._lists()}

    def _lists(self) -> Change:
        return {"tools": list(self._tools.values()), "notices": list(self.notices)}
