"""Reads one response's frames, from a socket or from HTTP, into events and a Reply."""

from itertools import count
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ..errors import LimitError, ProtocolError
from ..events import Emit, Retracted, TextDelta, ThinkingDelta, ToolActivity, ToolCall
from ..policy.loops import LoopDetector
from . import refusals
from .reply import PARAGRAPH, OutputItem, Reply, Response, read_reply

MAX_FRAME_BYTES = 32 * 2**20
FRAME_TOO_BIG = "The server sent a frame over 32 MiB. Ask for less at a time."
MAX_RESPONSE_CHARS = 8 * 2**20
MAX_OUTPUT_ITEMS = 4_096

_TEXT = ("response.output_text.delta", "response.refusal.delta")
_THINKING = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
_ENDINGS = ("response.completed", "response.incomplete", "response.done")
_OUTPUT = ("output_", "content_part.", "reasoning", "refusal.")
_serials = count()


class _Frame(Struct, gc=False):
    type: str | None = None
    delta: Any = None
    output_index: int | None = None
    summary_index: int | None = None
    item: Raw = Raw(b"null")
    response: Raw = Raw(b"{}")


_decode_frame = msgspec.json.Decoder(_Frame).decode


class Looping(Exception):
    """The response repeats itself. `reply` holds what came before the repetition."""

    def __init__(self, reply: Reply, unfinished: str, in_thinking: bool) -> None:
        self.reply, self.unfinished, self.in_thinking = reply, unfinished, in_thinking


class _Block:
    """The streamed text or thinking of one output item."""

    __slots__ = ("detector", "event_type", "part", "pieces", "thinking")

    def __init__(self, frame: _Frame, novelty_threshold: float) -> None:
        self.event_type, self.part = frame.type, frame.summary_index
        self.thinking = frame.type in _THINKING
        self.pieces: list[str] = []
        self.detector = LoopDetector(prose=not self.thinking, novelty_threshold=novelty_threshold)


class ResponseParser:
    """Turns the frames of one response into events and a reply."""

    def __init__(self, emit: Emit, *, novelty_threshold: float, secret: str) -> None:
        self._emit, self._threshold, self._secret = emit, novelty_threshold, secret
        self._blocks: dict[tuple[int, bool], _Block] = {}
        self._done: dict[int, dict[str, Any]] = {}
        self._shown: tuple[list[str], list[str]] = [], []
        """The text and the thinking that were emitted, indexed by whether it is thinking."""
        self._running: dict[str, ToolCall] = {}
        self.chars = self._done_bytes = 0
        self._serial = next(_serials)
        self.saw_output = False
        self.response = Response()
        self.final_response = Raw(b"{}")
        self.reply = Reply()

    def feed(self, data: bytes) -> bool:
        """Take one frame. True means that it was the last, and `reply` is ready."""
        try:
            frame = _decode_frame(data)
            if frame.type in _TEXT:
                self._on_delta(frame, False)
            elif frame.type in _THINKING:
                self._on_delta(frame, True)
            else:
                return self._on_other(frame, data)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise ProtocolError(
                f"The server sent a malformed frame ({error}).\n"
                "Try again. If it persists, check that the URL in `%grok status` is a "
                "Responses endpoint."
            ) from None
        return False

    def retract(self) -> None:
        """Take back everything shown, because this attempt is abandoned."""
        self._settle("", "")
        for id, call in self._running.items():
            self._emit(ToolActivity(id, call, "failed"))

    def keep_partial(self) -> Reply:
        """The reply so far, for a response that will get no ending."""
        return self._finish(Response(model=self.response.model), self._output_so_far())

    def _on_delta(self, frame: _Frame, thinking: bool) -> None:
        delta = frame.delta
        if type(delta) is not str:
            raise msgspec.DecodeError("a delta is not text")
        key = frame.output_index or 0, thinking
        shown, block = self._shown[thinking], self._blocks.get(key)
        gap = ""
        if block is None:
            if not delta:
                return
            self._check_items()
            block = self._blocks[key] = _Block(frame, self._threshold)
            self.saw_output = True
            gap = PARAGRAPH if shown else ""
        elif thinking:
            if frame.type != block.event_type:
                return  # A summary and the full reasoning may both come, with the same words.
            if frame.summary_index != block.part:
                block.part, delta = frame.summary_index, PARAGRAPH + delta
        self.chars += len(delta)
        if self.chars > MAX_RESPONSE_CHARS:
            raise LimitError("The response passed 8 MiB of text. Ask for less at a time.")
        block.pieces.append(delta)
        shown.append(gap + delta)
        self._emit(ThinkingDelta(gap + delta) if thinking else TextDelta(gap + delta))
        if loop := block.detector.feed(delta):
            raise self._looping(key[0], block, loop.clean_chars)

    def _on_other(self, frame: _Frame, data: bytes) -> bool:
        kind = frame.type or ""
        if kind in ("response.created", "response.in_progress"):
            self.response = msgspec.json.decode(frame.response, type=Response)
        elif kind in _ENDINGS or kind == "response.failed":
            return self._on_ending(kind, frame.response)
        elif kind.startswith("response."):
            stage = kind.removeprefix("response.")
            self.saw_output |= stage.startswith(_OUTPUT) or "_call" in stage
            if stage in ("output_item.added", "output_item.done"):
                self._on_item(frame, done=stage == "output_item.done")
        else:
            envelope = msgspec.json.decode(data)
            untyped = not kind and "message" in envelope
            if untyped or kind.endswith("error") or envelope.get("error"):
                raise refusals.from_envelope(envelope, self._secret)
        return False

    def _on_item(self, frame: _Frame, done: bool) -> None:
        content = msgspec.json.decode(frame.item, type=dict[str, Any])
        item = msgspec.convert(content, OutputItem)
        index = len(self._done) if frame.output_index is None else frame.output_index
        if done:
            self._done_bytes += len(frame.item)
            self._check_items()
            self._done[index] = content
        if call := item.server_call:
            id = f"{self._serial}.{index}"
            if done:
                self._running.pop(id, None)
            else:
                self._running[id] = call
            failed = item.status == "failed"
            self._emit(
                ToolActivity(id, call, "failed" if failed else "done" if done else "running")
            )

    def _on_ending(self, kind: str, raw: Raw) -> bool:
        if kind == "response.done" and not (self.response.id or self.saw_output):
            return False  # A second ending of the response before this one.
        response = msgspec.json.decode(raw, type=Response)
        if kind == "response.failed" or response.status == "failed":
            error = msgspec.json.decode(raw).get("error") or "The response failed."
            raise refusals.from_envelope({"error": error}, self._secret)
        if kind == "response.incomplete":
            response.status = "incomplete"
        self.response, self.final_response = response, raw
        output = response.output or []
        lacks_text = self._shown[False] and all(item.get("type") != "message" for item in output)
        self._finish(response, self._output_so_far() if lacks_text or not output else output)
        return True

    def _check_items(self) -> None:
        if max(len(self._done), len(self._blocks)) >= MAX_OUTPUT_ITEMS:
            raise LimitError("The response passed 4,096 output items. Ask for less at a time.")
        if self._done_bytes > MAX_FRAME_BYTES:
            raise LimitError("The response passed 32 MiB of items. Ask for less at a time.")

    def _output_so_far(self, before: int | None = None) -> list[dict[str, Any]]:
        output = dict(self._done)
        for (index, thinking), block in self._blocks.items():
            if not thinking and output.get(index, {}).get("type") != "message":
                parts = [{"type": "output_text", "text": "".join(block.pieces)}]
                output[index] = {"type": "message", "content": parts}
        return [output[index] for index in sorted(output) if before is None or index < before]

    def _finish(self, response: Response, output: list[dict[str, Any]]) -> Reply:
        reply = self.reply = read_reply(response, output)
        reply.thinking = "".join(self._shown[True]) or reply.thinking
        self._settle(reply.text, reply.thinking)
        return reply

    def _looping(self, index: int, block: _Block, clean_chars: int) -> Looping:
        whole = "".join(block.pieces)
        text, thinking = map("".join, self._shown)
        cut = len(whole) - clean_chars
        earlier = [item for item in self._output_so_far(index) if item["type"] != "function_call"]
        reply = read_reply(Response(model=self.response.model), earlier)
        reply.thinking = thinking[: len(thinking) - cut] if block.thinking else thinking
        reply.text = reply.text if block.thinking else text[: len(text) - cut]
        self._settle(reply.text, reply.thinking)
        return Looping(reply, whole[:clean_chars], block.thinking)

    def _settle(self, text: str, thinking: str) -> None:
        """Emit what it takes for the views to show exactly this."""
        wanted = text, thinking
        shown = ["".join(pieces) for pieces in self._shown]
        kept = [
            min(len(old), len(new)) if new.startswith(old) or old.startswith(new) else 0
            for old, new in zip(shown, wanted, strict=True)
        ]
        if kept != [len(old) for old in shown]:
            self._emit(Retracted(len(shown[0]) - kept[0], len(shown[1]) - kept[1]))
        if rest := thinking[kept[1] :]:
            self._emit(ThinkingDelta(rest))
        if rest := text[kept[0] :]:
            self._emit(TextDelta(rest))
        self._shown = [text], [thinking]
