"""Turns a `Reply` into events, in the order and shapes of xAI's own streams."""

import time
import uuid
from collections.abc import Mapping
from typing import Any

import msgspec

from .billing import CHARS_PER_TOKEN
from .rules import new_ciphertext
from .script import Reply
from .wordings import Json

MODEL_LABEL = "xaiws-simulator"

_ECHOED: Json = {
    "instructions": None,
    "max_output_tokens": None,
    "parallel_tool_calls": True,
    "previous_response_id": None,
    "prompt_cache_key": None,
    "reasoning": {"effort": None, "summary": None},
    "service_tier": "default",
    "store": True,
    "temperature": 0.699999988079071,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": 0.949999988079071,
    "user": None,
}
_FIXED: Json = {
    "background": False,
    "completed_at": None,
    "error": None,
    "frequency_penalty": 0.0,
    "incomplete_details": None,
    "max_tool_calls": None,
    "metadata": {"system_fingerprint": "fp_simulated"},
    "object": "response",
    "output": [],
    "presence_penalty": 0.0,
    "safety_identifier": None,
    "status": "in_progress",
    "top_logprobs": 0,
    "truncation": "disabled",
    "usage": None,
}


class Stream:
    """Holds every event but the last once built. `finish` adds that, given the usage."""

    def __init__(self, reply: Reply, body: Json, response_id: str) -> None:
        self.events: list[Json] = []
        self.output: list[Json] = []
        self._reply, self._id, self._incomplete = reply, response_id, reply.incomplete
        self._response = (
            _FIXED
            | {key: body.get(key, default) for key, default in _ECHOED.items()}
            | {"id": response_id, "model": reply.model or MODEL_LABEL}
            | {"created_at": int(time.time())}
        )
        self._emit("created", response=self._response)
        self._emit("in_progress", response=self._response)
        if reply.noise:
            self.events.append({"type": "ping"})
        if reply.thinking:
            asked = "reasoning.encrypted_content" in (body.get("include") or ())
            self._think(encrypted=asked or body["model"] == "grok-4.7")
        self._search_web()
        for query in reply.x_searches:
            self._search_x(query)
        text = reply.text
        if (limit := body.get("max_output_tokens")) and len(text) > limit * CHARS_PER_TOKEN:
            text, self._incomplete = text[: limit * CHARS_PER_TOKEN], "max_output_tokens"
        if text or reply.refusal:
            self._say(text)
        for number, (name, arguments) in enumerate(reply.calls):
            self._call(number, name, arguments)
        if reply.noise:
            self._emit("not_yet_invented", delta={"text": "Clients ignore this event."})

    def finish(self, usage: Json) -> None:
        response = self._response | {
            "status": "completed",
            "completed_at": int(time.time()),
            "output": [] if self._reply.empty_output else self.output,
            "usage": usage,
        }
        ending = self._reply.ending.removeprefix("response.")
        if self._incomplete:
            ending = "incomplete"
            response |= {"status": ending, "incomplete_details": {"reason": self._incomplete}}
        self._emit(ending, response=response)

    def _emit(self, kind: str, **fields: Any) -> None:
        head = {"sequence_number": len(self.events), "type": f"response.{kind}"}
        self.events.append(head | fields)

    def _deltas(self, kind: str, text: str, **fields: Any) -> None:
        size, kind = self._reply.chunk, f"response.{kind}.delta"
        self.events += [
            {"sequence_number": number, "type": kind, "delta": text[at : at + size], **fields}
            for number, at in enumerate(range(0, len(text), size), len(self.events))
        ]

    def _open(self, kind: str, item_id: str, **fields: Any) -> Json:
        """Add an item, and return the fields by which its events refer to it."""
        item = {"id": item_id, "type": kind, "status": "in_progress", **fields}
        index = len(self.output)
        self.output.append(item)
        self._emit("output_item.added", item=item, output_index=index)
        return {"item_id": item_id, "output_index": index}

    def _close(self, where: Json, **fields: Any) -> None:
        index = where["output_index"]
        self.output[index] = self.output[index] | {"status": "completed"} | fields
        self._emit("output_item.done", item=self.output[index], output_index=index)

    def _think(self, encrypted: bool) -> None:
        thinking, style = self._reply.thinking, self._reply.reasoning
        where = self._open("reasoning", f"rs_{self._id}", summary=[])
        fields: Json = {}
        for index, text in enumerate([thinking] if isinstance(thinking, str) else thinking):
            if style != "summary":
                self._deltas("reasoning_text", text, content_index=index, **where)
                self._emit("reasoning_text.done", text=text, content_index=index, **where)
                fields.setdefault("content", []).append({"type": "reasoning_text", "text": text})
            if style != "text":
                at, part = where | {"summary_index": index}, {"type": "summary_text", "text": text}
                self._emit("reasoning_summary_part.added", part=part | {"text": ""}, **at)
                self._deltas("reasoning_summary_text", text, **at)
                self._emit("reasoning_summary_text.done", text=text, **at)
                self._emit("reasoning_summary_part.done", part=part, **at)
                fields.setdefault("summary", []).append(part)
        if encrypted:
            fields["encrypted_content"] = new_ciphertext()
        self._close(where, **fields)

    def _search_web(self) -> None:
        """All searches start before any ends, and they end in reverse."""
        action = {"type": "search", "query": "", "sources": []}
        sources = [{"type": "url", "url": url} for url in self._reply.citations]
        running = []
        for query in self._reply.web_searches:
            where = self._open(
                "web_search_call", f"ws_{self._id}_call-{uuid.uuid4()}", action=action
            )
            self._emit("web_search_call.in_progress", **where)
            self._emit("web_search_call.searching", **where)
            running.append((where, query))
        for where, query in reversed(running):
            self._emit("web_search_call.completed", **where)
            self._close(where, action=action | {"query": query, "sources": sources})

    def _search_x(self, query: str) -> None:
        call_id = f"xs_call_{uuid.uuid4().hex[:8]}"
        fields = {"call_id": call_id, "name": "x_keyword_search", "input": ""}
        where = self._open("custom_tool_call", f"ctc_{self._id}_{call_id}", **fields)
        text = msgspec.json.encode({"query": query}).decode()
        self._emit("custom_tool_call_input.delta", delta=text, **where)
        self._emit("custom_tool_call_input.done", input=text, **where)
        self._close(where, input=text)

    def _say(self, text: str) -> None:
        where = self._open("message", f"msg_{self._id}", role="assistant", content=[])
        content: list[Json] = []
        if text:
            at = where | {"content_index": 0}
            part: Json = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
            self._emit("content_part.added", part=part, **at)
            self._deltas("output_text", text, logprobs=[], **at)
            notes = [_cite(text, n, url) for n, url in enumerate(self._reply.citations, 1)]
            for n, note in enumerate(notes):
                self._emit(
                    "output_text.annotation.added", annotation=note, annotation_index=n, **at
                )
            self._emit("output_text.done", text=text, logprobs=[], **at)
            content.append(part | {"text": text, "annotations": notes})
            self._emit("content_part.done", part=content[-1], **at)
        if refusal := self._reply.refusal:
            at = where | {"content_index": len(content)}
            self._emit("content_part.added", part={"type": "refusal", "refusal": ""}, **at)
            self._deltas("refusal", refusal, **at)
            self._emit("refusal.done", refusal=refusal, **at)
            content.append({"type": "refusal", "refusal": refusal})
            self._emit("content_part.done", part=content[-1], **at)
        self._close(where, content=content)

    def _call(self, number: int, name: str, arguments: Mapping[str, Any] | str) -> None:
        text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
        fields = {"call_id": f"call-{uuid.uuid4()}-{number}", "name": name, "arguments": ""}
        where = self._open("function_call", f"fc_{self._id}_{number}", **fields)
        self._emit("function_call_arguments.delta", delta=text, **where)
        self._emit("function_call_arguments.done", arguments=text, **where)
        self._close(where, arguments=text)


def _cite(text: str, number: int, url: str) -> Json:
    """An annotation that spans `[[1]](url)` where the text has it, and else has no offsets."""
    marker = f"[[{number}]]({url})"
    start = text.find(marker)
    title, start, end = (url, 0, 0) if start < 0 else (str(number), start, start + len(marker))
    return {
        "type": "url_citation",
        "url": url,
        "title": title,
        "start_index": start,
        "end_index": end,
    }
