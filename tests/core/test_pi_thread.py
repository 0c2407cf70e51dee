import base64
import io
import json

import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xaiws_jupyter.conversation.pi_thread import read_pi_thread
from xaiws_jupyter.errors import InputError

HEADER = {"type": "session", "version": 3, "id": "thread", "cwd": "project"}
REASONING = {"type": "reasoning", "id": "rs_1", "encrypted_content": "sealed"}


def message(role, content=None, **fields):
    return {"type": "message", "message": {"role": role, "content": content, **fields}}


def user(content):
    return message("user", content)


def assistant(*blocks, provider="xai", stop="stop"):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    return message("assistant", content, provider=provider, stopReason=stop)


def thinking(signature):
    return {"type": "thinking", "thinking": "Hmm.", "thinkingSignature": signature}


def call(call_id):
    return {"type": "toolCall", "id": call_id, "name": "read", "arguments": {"path": "é"}}


def result(call_id, content):
    return message("toolResult", content, toolCallId=call_id)


def save(directory, *entries):
    """Each entry's id is its position, and it follows the one before unless it says otherwise."""
    linked = [
        {"id": str(i), "parentId": str(i - 1) if i else None} | entry
        for i, entry in enumerate(entries)
    ]
    return save_lines(directory, HEADER, *linked)


def save_lines(directory, *lines):
    path = directory / "a thread.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path


def texts(path):
    turns = read_pi_thread(path)
    return [[item["content"][0]["text"].split("\n")[-1] for item in turn] for turn in turns]


def test_a_thread_becomes_responses_items(tmp_path):
    path = save(
        tmp_path,
        {"type": "model_change", "provider": "xai", "modelId": "grok-4.7"},
        user("Read it"),
        assistant(thinking(json.dumps(REASONING)), call("c1|fc_1"), stop="toolUse"),
        result("c1|fc_1", [{"type": "text", "text": "contents"}]),
        assistant("Done"),
        user([{"type": "text", "text": "Thanks"}]),
    )
    answer = [{"type": "output_text", "text": "Done"}]
    arguments = '{"path": "é"}'
    assert read_pi_thread(path) == [
        [
            {"role": "user", "content": [{"type": "input_text", "text": "Read it"}]},
            REASONING | {"summary": []},
            {"type": "function_call", "call_id": "c1", "name": "read", "arguments": arguments},
            {"type": "function_call_output", "call_id": "c1", "output": "contents"},
            {"type": "message", "role": "assistant", "content": answer},
        ],
        [{"role": "user", "content": [{"type": "input_text", "text": "Thanks"}]}],
    ]


def test_legacy_foreign_and_failed_output_is_dropped(tmp_path):
    path = save(
        tmp_path,
        user("q"),
        assistant("partial", call("c"), stop="aborted"),
        result("c", "orphan"),
        assistant("broken", stop="error"),
        assistant(thinking(json.dumps(REASONING))),
        assistant(thinking("reasoning_content"), thinking(None), " ", "a"),
        assistant(thinking(json.dumps(REASONING)), "b", provider="openai"),
    )
    assert texts(path) == [["q", "a", "b"]]


def test_only_the_active_branch_is_read(tmp_path):
    summary = {"type": "branch_summary", "parentId": "1", "fromId": "3", "summary": "tried"}
    entries = user("q"), assistant("a"), user("left"), assistant("behind"), summary, user("next")
    assert texts(save(tmp_path, *entries)) == [["q", "a"], ["tried", "next"]]


def test_the_latest_compaction_stands_for_what_it_covers(tmp_path):
    path = save(
        tmp_path,
        user("old"),
        assistant("older"),
        user("kept"),
        {"type": "compaction", "summary": "first", "firstKeptEntryId": "0"},
        assistant("too"),
        {"type": "compaction", "summary": "second", "firstKeptEntryId": "2"},
        user("new"),
    )
    assert texts(path) == [["second", "kept", "too"], ["new"]]


def test_the_linear_format_of_version_one_is_read(tmp_path):
    compaction = {"type": "compaction", "summary": "so far", "firstKeptEntryIndex": 3}
    entries = user("old"), assistant("older"), user("kept"), assistant("too"), compaction
    path = save_lines(tmp_path, {"type": "session", "id": "thread"}, *entries)
    assert texts(path) == [["so far", "kept", "too"]]


def test_shell_output_extension_messages_and_edits_count_as_they_do_in_pi(tmp_path):
    path = save(
        tmp_path,
        message("bashExecution", command="ls", output="a.csv", exitCode=0),
        message("bashExecution", command="env", output="private", excludeFromContext=True),
        user("typo"),
        {"type": "custom_message", "content": "hint"},
        {"type": "custom", "data": {"state": 1}},
        assistant("withdrawn"),
        {"type": "context_edit", "targetId": "2", "replacement": {"content": "q"}},
        {"type": "context_edit", "targetId": "5", "replacement": None},
    )
    assert texts(path) == [["a.csv", "q", "hint"]]


def test_images_are_brought_within_the_rules_or_replaced(tmp_path):
    gif = io.BytesIO()
    PIL.Image.new("RGB", (2, 2)).save(gif, "gif")
    image = {"type": "image", "data": base64.b64encode(gif.getvalue()).decode()}
    entries = user([image | {"data": "AAAA"}]), assistant(call("c")), result("c", [image])
    [[prompt, _, output]] = read_pi_thread(save(tmp_path, *entries))
    assert "left out" in prompt["content"][0]["text"]
    assert output["output"][0]["image_url"].startswith("data:image/png;base64,")


def test_a_bom_crlf_half_an_emoji_and_a_torn_last_line_do_no_harm(tmp_path):
    path = save(tmp_path, user("a\u2028😀\ud83d"))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b'{"t": "\xc3')
    assert texts(path) == [["a\u2028😀\ufffd"]]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "Line 1 .* not the header"),
        (['{"cells": []}'], "Line 1 .* not the header"),
        ([json.dumps(HEADER | {"version": 4})], "version 4"),
        ([json.dumps(HEADER), "{torn", json.dumps(user("q"))], "Line 2 .* not JSON"),
        ([json.dumps(HEADER), "", "[]"], "Line 3 .* not an entry"),
        ([json.dumps(HEADER), json.dumps(user([{"type": "text", "text": 1}]))], "Line 2"),
    ],
)
def test_another_kind_of_file_is_refused_by_line(tmp_path, lines, cause):
    path = tmp_path / "other.jsonl"
    path.write_text("\n".join(lines))
    with pytest.raises(InputError, match=cause):
        read_pi_thread(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.jsonl cannot be read"):
        read_pi_thread(tmp_path / "gone.jsonl")


ENTRIES = [
    *(user(text) for text in ("q", "")),
    *(assistant(call("a"), call("b|x"), stop=stop) for stop in ("toolUse", "error")),
    *(result(call_id, "r") for call_id in ("a", "b|x")),
    assistant("text"),
    assistant(),
    {"type": "compaction", "summary": "s", "firstKeptEntryId": "2"},
    {"type": "label", "parentId": "1"},
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(ENTRIES), max_size=15))
def test_calls_and_outputs_always_pair_up_and_nothing_is_empty(tmp_path_factory, entries):
    every_call = []
    for turn in read_pi_thread(save(tmp_path_factory.getbasetemp(), *entries)):
        calls, outputs = (
            [item["call_id"] for item in turn if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        assert turn
        assert calls == outputs
        assert all(item["content"][0]["text"] for item in turn if "role" in item)
        every_call += calls
    assert len(every_call) == len(set(every_call))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_a_thread_in_another_encoding_is_refused_with_the_cause(tmp_path, encoding):
    path = save(tmp_path, user("Café"), assistant("Oui"))
    path.write_text(path.read_text().replace("\\u00e9", "é"), encoding=encoding)

    with pytest.raises(InputError, match="is not UTF-8"):
        read_pi_thread(path)


def test_a_last_line_that_was_torn_inside_a_character_is_dropped(tmp_path):
    path = save(tmp_path, user("Hello"), assistant("Hi"))
    path.write_bytes(path.read_bytes() + '{"type": "message", "text": "é'.encode()[:-1])

    assert texts(path) == [["Hello", "Hi"]]
