"""Reads a Pi session file as turns of Responses input items."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from .values import image_from_bytes

NEWEST_VERSION = 3

Item = dict[str, Any]

_SUMMARY_LEADS = {
    "compaction": "A summary of the earlier part of this conversation:",
    "branch_summary": "A summary of another line of work, which this conversation left:",
}


class _Entry(NamedTuple):
    line: int
    fields: dict[str, Any]


def read_pi_thread(path: Path) -> list[list[Item]]:
    """What Pi would send next from this file, as one list of items for each user turn."""
    turns = _Turns()
    for line, message in _messages(path, _active_branch(path, _entries(path))):
        with _reading(path, line):
            turns.add(message)
    return turns.finished


def _refusal(path: Path, line: int, problem: str) -> InputError:
    return InputError(
        f"Line {line} of {path} {problem}. Name an intact .jsonl file from Pi's sessions directory."
    )


@contextmanager
def _reading(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError):
        raise _refusal(path, line, "is not an entry of a Pi thread") from None


def _entries(path: Path) -> list[_Entry]:
    """The entries after the header."""
    entries: list[_Entry] = []
    torn = 0
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for line, text in enumerate(file, 1):
                if not text.strip():
                    continue
                if torn:
                    raise _refusal(path, torn, "is not JSON")
                fields = _parsed(text)
                if not entries:
                    _check_header(path, line, fields)
                elif fields is None:
                    torn = line  # Harmless at the end, where Pi was stopped in mid-write.
                    continue
                entries.append(_Entry(line, fields))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    if not entries:
        _check_header(path, 1, None)
    return entries[1:]


def _parsed(text: str) -> Any:
    import json
    import re

    try:
        value = json.loads(text)
        if "\\ud" in text.lower():
            # JavaScript cuts strings in the middle of an emoji, and UTF-8 cannot carry the half.
            whole = json.dumps(value, ensure_ascii=False)
            return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", whole))
    except (ValueError, RecursionError):
        return None
    return value


def _check_header(path: Path, line: int, fields: Any) -> None:
    if not isinstance(fields, dict) or fields.get("type") != "session":
        raise _refusal(path, line, "is not the header of a Pi thread")
    if fields.get("version", 1) not in range(1, NEWEST_VERSION + 1):
        raise InputError(
            f"Line {line} of {path} gives format version {fields['version']}, and only versions up "
            f"to {NEWEST_VERSION} can be read. Upgrade xaiws-jupyter."
        )


def _active_branch(path: Path, entries: list[_Entry]) -> list[_Entry]:
    """Entries form a tree, and the last one written is the tip of the branch in use."""
    parents: list[int | None] = []
    positions: dict[object, int] = {}
    for position, (line, fields) in enumerate(entries):
        with _reading(path, line):
            if not isinstance(fields["type"], str):
                raise TypeError
            if "parentId" in fields:
                parents.append(positions.get(fields["parentId"]))
                positions[fields["id"]] = position
            else:
                # Version 1 is a plain list, whose compactions count from the header.
                parents.append(position - 1 if position else None)
                fields["id"] = position + 1
                fields.setdefault("firstKeptEntryId", fields.get("firstKeptEntryIndex"))
    branch = []
    at = len(entries) - 1 if entries else None
    while at is not None:
        branch.append(entries[at])
        at = parents[at]
    return branch[::-1]


def _compacted(branch: list[_Entry]) -> list[_Entry]:
    """The latest summary, and the entries that it does not cover."""
    compactions = [entry for entry in branch if entry.fields["type"] == "compaction"]
    if not compactions:
        return branch
    latest = compactions[-1]
    first_kept = (latest.fields.get("firstKeptEntryId"), latest.fields["id"])
    start = next(i for i, entry in enumerate(branch) if entry.fields["id"] in first_kept)
    return [latest, *(entry for entry in branch[start:] if entry.fields["type"] != "compaction")]


def _messages(path: Path, branch: list[_Entry]) -> Iterator[tuple[int, Item]]:
    edits = {}
    for line, fields in branch:
        if fields["type"] == "context_edit":
            with _reading(path, line):
                edits[fields["targetId"]] = fields["replacement"]
    for line, fields in _compacted(branch):
        with _reading(path, line):
            kind, edit = fields["type"], edits.get(fields["id"], {})
            if kind == "message":
                message = fields["message"]
            elif kind == "custom_message":
                message = {"role": "custom", "content": fields.get("content")}
            elif kind in _SUMMARY_LEADS and fields["summary"]:
                text = f"{_SUMMARY_LEADS[kind]}\n\n{fields['summary']}"
                message = {"role": "custom", "content": text}
            else:
                continue
            if edit is not None:
                yield line, message | edit


class _Turns:
    """Groups messages into turns. Summaries and shell output join the prompt beside them."""

    def __init__(self) -> None:
        self.finished: list[list[Item]] = []
        self._has_prompt = self._has_answer = False
        self._outputs: dict[str, Item] = {}
        self._call_ids: set[str] = set()

    def add(self, message: Item) -> None:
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
        if not self.finished or self._has_answer or (is_prompt and self._has_prompt):
            self.finished.append([])
            self._has_prompt = self._has_answer = False
        self._has_prompt |= is_prompt
        self.finished[-1].append({"role": "user", "content": parts})

    def _add_answer(self, message: Item) -> None:
        items: list[Item] = []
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
            if not self.finished:
                self.finished.append([])
            self.finished[-1] += items + outputs
            self._has_answer = True

    def _call(self, block: Item) -> tuple[Item, Item]:
        """A call, and the output that stands until its result is read."""
        import json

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


def _input_parts(content: Any) -> list[Item]:
    parts = []
    for block in _blocks(content):
        if block["type"] == "text" and block["text"].strip():
            parts.append({"type": "input_text", "text": block["text"]})
        elif block["type"] == "image":
            parts.append(_image_part(block["data"]))
    return parts


def _image_part(encoded: str) -> Item:
    """An image that xAI refuses would fail every later request, so it becomes a placeholder."""
    import base64

    try:
        image = image_from_bytes(base64.b64decode(encoded))
    except (InputError, ValueError):
        return {"type": "input_text", "text": "[An image that could not be read was left out.]"}
    url = f"data:{image.mime};base64,{base64.b64encode(image.data).decode()}"
    return {"type": "input_image", "image_url": url}


def _reasoning(signature: object) -> list[Item]:
    """The signature holds a reasoning item as JSON, or in older threads only a field's name."""
    item = _parsed(signature) if isinstance(signature, str) else None
    if isinstance(item, dict) and item.get("type") == "reasoning" and item.get("encrypted_content"):
        return [item | {"summary": item.get("summary") or []}]
    return []


def _shell_text(message: Item) -> str:
    lines = [f"I ran this in a shell: {message['command']}", message.get("output") or "(no output)"]
    if message.get("truncated"):
        lines.append("(The output is cut short.)")
    if message.get("cancelled"):
        lines.append("(I stopped it.)")
    elif message.get("exitCode"):
        lines.append(f"(Its exit status was {message['exitCode']}.)")
    return "\n".join(lines)
