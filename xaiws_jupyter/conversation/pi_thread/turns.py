"""Pi's messages as Responses input items."""

import base64
import json
from typing import Any

from ...errors import InputError
from ...prompt.values import image_from_bytes
from .entries import Json, parse_json


class TurnBuilder:
    """Groups messages into turns. Summaries and shell output join the prompt beside them."""

    def __init__(self) -> None:
        self.turns: list[list[Json]] = []
        self._has_prompt = self._has_answer = False
        self._outputs: dict[str, Json] = {}
        self._call_ids: set[str] = set()

    def add(self, message: Json) -> None:
        match message["role"]:
            case "user":
                self._add_input(message.get("content"), is_prompt=True)
            case "custom" | "hookMessage":
                self._add_input(message.get("content"), is_prompt=False)
            case "bashExecution" if not message.get("excludeFromContext"):
                self._add_input(_shell_text(message), is_prompt=False)
            case "assistant":
                self._outputs = {}
                if message.get("stopReason") not in ("error", "aborted"):
                    self._add_answer(message)
            case "toolResult" if output := self._outputs.pop(message["toolCallId"], None):
                parts = _input_parts(message.get("content"))
                texts = [part["text"] for part in parts if "text" in part]
                plain = "\n".join(texts) or "(no output)"
                output["output"] = plain if len(texts) == len(parts) else parts

    def _add_input(self, content: Any, *, is_prompt: bool) -> None:
        if not (parts := _input_parts(content)):
            return
        if not self.turns or self._has_answer or (is_prompt and self._has_prompt):
            self.turns.append([])
            self._has_prompt = self._has_answer = False
        self._has_prompt |= is_prompt
        self.turns[-1].append({"role": "user", "content": parts})

    def _add_answer(self, message: Json) -> None:
        items: list[Json] = []
        outputs = []
        for block in _blocks(message.get("content")):
            if block["type"] == "text" and block["text"].strip():
                content = [{"type": "output_text", "text": block["text"]}]
                items.append({"type": "message", "role": "assistant", "content": content})
            elif block["type"] == "thinking" and message.get("provider") == "xai":
                items += _reasoning(block.get("thinkingSignature"))
            elif block["type"] == "toolCall":
                call, output = self._call(block)
                items.append(call)
                outputs.append(output)
        if any(item["type"] != "reasoning" for item in items):
            if not self.turns:
                self.turns.append([])
            self.turns[-1] += items + outputs
            self._has_answer = True

    def _call(self, block: Json) -> tuple[Json, Json]:
        """A call, and the output that stands until its result is read."""
        # Pi joins the call's id and the item's with a bar. Some providers reuse ids.
        call_id = block["id"].partition("|")[0]
        while not call_id or call_id in self._call_ids:
            call_id = f"{call_id or 'call'}_{len(self._call_ids)}"
        self._call_ids.add(call_id)
        call = {
            "type": "function_call",
            "call_id": call_id,
            "name": block["name"].strip(),
            "arguments": json.dumps(block.get("arguments") or {}, ensure_ascii=False),
        }
        output = {"type": "function_call_output", "call_id": call_id, "output": "(did not finish)"}
        self._outputs[block["id"]] = output
        return call, output


def _blocks(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _input_parts(content: Any) -> list[Json]:
    parts = []
    for block in _blocks(content):
        if block["type"] == "text" and block["text"].strip():
            parts.append({"type": "input_text", "text": block["text"]})
        elif block["type"] == "image":
            parts.append(_image_part(block["data"]))
    return parts


def _image_part(encoded: str) -> Json:
    """An image that xAI refuses would fail every later request, so it becomes a placeholder."""
    try:
        image = image_from_bytes(base64.b64decode(encoded))
    except (InputError, ValueError):
        return {"type": "input_text", "text": "[An image that could not be read was left out.]"}
    url = f"data:{image.mime};base64,{base64.b64encode(image.data).decode()}"
    return {"type": "input_image", "image_url": url}


def _reasoning(signature: object) -> list[Json]:
    """The signature holds a reasoning item as JSON, or in older threads only a field's name."""
    item = parse_json(signature) if isinstance(signature, str) else None
    if isinstance(item, dict) and item.get("type") == "reasoning" and item.get("encrypted_content"):
        return [item | {"summary": item.get("summary") or []}]
    return []


def _shell_text(message: Json) -> str:
    lines = [f"I ran this in a shell: {message['command']}", message.get("output") or "(no output)"]
    if message.get("truncated"):
        lines.append("(The output is cut short.)")
    if message.get("cancelled"):
        lines.append("(I stopped it.)")
    elif message.get("exitCode"):
        lines.append(f"(Its exit status was {message['exitCode']}.)")
    return "\n".join(lines)
