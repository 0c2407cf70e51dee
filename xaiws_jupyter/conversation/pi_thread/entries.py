"""A Pi session file is a tree of entries. This finds the messages that are in force."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError

NEWEST_VERSION = 3

Json = dict[str, Any]

_NOT_UTF_8 = re.compile("[\\0\\udc80-\\udcff]")  # UTF-16 has zero bytes.
_SUMMARY_LEADS = {
    "compaction": "A summary of the earlier part of this conversation:",
    "branch_summary": "A summary of another line of work, which this conversation left:",
}


class _Entry(NamedTuple):
    line: int
    fields: Json


def _refusal(path: Path, line: int, problem: str) -> InputError:
    return InputError(
        f"Line {line} of {path} {problem}. Name an intact .jsonl file from Pi's sessions directory."
    )


@contextmanager
def reading(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError):
        raise _refusal(path, line, "is not an entry of a Pi thread") from None


def _entries(path: Path) -> list[_Entry]:
    """The entries after the header."""
    entries: list[_Entry] = []
    torn = 0
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for line, text in enumerate(file, 1):
                if not text.strip():
                    continue
                if torn:
                    raise _refusal(path, torn, "is not JSON")
                fields = parse_json(text)
                # A line that was torn in mid-character is no JSON, and is judged as such below.
                if _NOT_UTF_8.search(text) and (fields is not None or not entries):
                    raise InputError(
                        f"Line {line} of {path} is not UTF-8, which is what Pi writes. "
                        "Use Pi's own file, or save this one as UTF-8."
                    )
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


def parse_json(text: str) -> Any:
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
        with reading(path, line):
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


def messages_in(path: Path) -> Iterator[tuple[int, Json]]:
    """Each with its line number, after branching, compaction and edits."""
    branch, edits = _active_branch(path, _entries(path)), {}
    for line, fields in branch:
        if fields["type"] == "context_edit":
            with reading(path, line):
                edits[fields["targetId"]] = fields["replacement"]
    for line, fields in _compacted(branch):
        with reading(path, line):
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
