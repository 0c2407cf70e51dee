"""Responses become answers: recorded ones, odd ones and broken ones."""

import json
import random

import pytest

from xaiws_jupyter import LimitError, ProtocolError, XaiwsError
from xaiws_jupyter.events import Citation, ToolActivity, Usage
from xaiws_jupyter.testing import Fault, Reply
from xaiws_jupyter.testing.stream import Stream
from xaiws_jupyter.transport.http import EventSplitter
from xaiws_jupyter.transport.parser import ResponseParser

from support.streams import STREAMS, needs_streams, recording
from support.talk import View, midway

pytestmark = pytest.mark.anyio
RICH = Reply("Café 🙂 ok", ["Hm.", "So."], calls=[("f", {})], web_searches=["a"], x_searches=["b"])


def events_of(reply):
    stream = Stream(reply, {"model": "grok-4.7"}, "id")
    stream.finish({"input_tokens": 3, "output_tokens": 2, "cost_in_usd_ticks": 1})
    return json.loads(json.dumps(stream.events))


def parser_for(emit):
    return ResponseParser(emit, novelty_threshold=0.85, secret="")


def deltas(events, kind):
    return "".join(event["delta"] for event in events if event["type"] == f"response.{kind}.delta")


@needs_streams
@pytest.mark.parametrize("name", sorted(path.stem for path in STREAMS.glob("*.jsonl")))
async def test_a_recorded_stream_gives_its_text_thinking_calls_and_usage(
    xai, either_transport, talk, name
):
    events = recording(name)
    final = events[-1]["response"]
    output, usage = final["output"], final["usage"]
    calls = [item for item in output if item["type"].endswith("_call")]
    functions = [item for item in calls if item["type"] == "function_call"]
    parts = [part for item in output if item["type"] == "message" for part in item["content"]]
    xai.will_answer(Reply.recorded(STREAMS / f"{name}.jsonl"))
    xai.responder = lambda request: Reply(events=[{"type": "response.completed"}] * 2)

    answer = await talk.ask()
    if not functions:
        await talk.ask("Next")

    assert answer.text == deltas(events, "output_text") == "".join(p["text"] for p in parts)
    assert answer.thinking == deltas(events, "reasoning_summary_text")
    assert [(call.name, call.arguments) for call in answer.tool_calls if not call.server] == [
        (item["name"], item["arguments"]) for item in functions
    ]
    assert len(answer.tool_calls) == len(calls)
    assert {each.url for each in answer.citations} == {
        note["url"] for part in parts for note in part["annotations"]
    }
    assert answer.usage == Usage(
        usage["input_tokens"],
        usage["input_tokens_details"]["cached_tokens"],
        usage["output_tokens"],
        usage["output_tokens_details"]["reasoning_tokens"],
        usage.get("cost_in_usd_ticks"),
    )
    assert xai.requests[1].body["input"][1 : 1 + len(output)] == output


@pytest.mark.parametrize(
    "oddity",
    [
        {"reasoning": "text"},
        {"reasoning": "both"},
        {"empty_output": True},
        {"ending": "response.done"},
        {"noise": True},
    ],
    ids=str,
)
async def test_an_oddity_of_the_protocol_changes_nothing(xai, either_transport, talk, oddity):
    xai.will_answer(Reply("One\u2028two\r\n🙂", "Think once.", **oddity))

    answer = await talk.ask()
    assert (answer.text, answer.thinking) == ("One\u2028two\r\n🙂", "Think once.")
    assert talk.view.thinking == "Think once."

    await talk.ask("More")
    assert xai.requests[1].assistant_messages == [answer.text]
    assert xai.requests[1].context[1]["encrypted_content"]


async def test_summary_parts_are_paragraphs_and_a_refusal_is_the_answer(xai, talk):
    xai.will_answer(Reply(thinking=["One.", "Two."], refusal="I cannot help."))

    answer = await talk.ask()

    assert (answer.thinking, answer.text) == ("One.\n\nTwo.", "I cannot help.")


async def test_streamed_text_survives_an_ending_that_leaves_it_out(xai, talk):
    events = events_of(Reply("Kept", "Hm."))
    del events[-1]["response"]["output"][1]
    xai.will_answer(Reply(events=events))

    assert await talk.text() == "Kept"


@pytest.mark.parametrize("length", [100, 64], ids=["incomplete", "called complete"])
async def test_an_answer_cut_by_the_token_limit_says_so(xai, talk, length):
    xai.will_answer("x" * length)

    answer = await talk.ask(max_tokens=1)

    assert (answer.text, answer.notes) == ("x" * 64, ("Cut short by the token limit.",))


async def test_the_searches_of_an_abandoned_attempt_do_not_stay_running(xai, talk):
    lost = Reply(web_searches=["old"], fault=Fault.drop(), fault_after=4)
    xai.will_answer(lost, Reply("Yes", web_searches=["new"], citations=["https://a.example"]))

    answer = await talk.ask(web=True)

    last = {each.id: each.status for each in talk.view.events if isinstance(each, ToolActivity)}
    assert list(last.values()) == ["failed", "done"]
    assert [call.arguments for call in answer.tool_calls] == ["new"]
    assert answer.citations == (Citation("https://a.example"),)


@pytest.mark.parametrize(
    "raw", ["{not json", "[1]", "7", b"\xff", '{"type":"response.output_text.delta","delta":3}']
)
async def test_a_malformed_frame_is_never_replayed(xai, either_transport, talk, raw):
    xai.will_answer(midway(Fault.frame(raw)), "Fine")

    error = await talk.fails(error=ProtocolError)

    assert "malformed frame" in str(error) and len(xai.requests) == 1
    assert await talk.text("Again") == "Fine"
    assert xai.requests[1].user_messages == ["Again"]


def padded(size):
    head = '{"type":"response.completed","response":{},"pad":"'
    return Fault.frame(head + "x" * (size - len(head) - 2) + '"}')


async def test_a_frame_may_be_nearly_32_mib_but_not_more(xai, either_transport, talk):
    xai.will_answer(midway(padded(32 * 2**20 - 16)), padded(32 * 2**20 + 1), "Fine")

    assert await talk.text() == "Abandone"
    assert "32 MiB" in str(await talk.fails(error=LimitError))
    assert await talk.text() == "Fine"


def done(index, **fields):
    item = {"type": "reasoning", **fields}
    return {"type": "response.output_item.done", "output_index": index, "item": item}


@pytest.mark.parametrize(
    ("make_events", "bound"),
    [
        (lambda: [done(n) for n in range(4_097)], "4,096 output items"),
        (lambda: [done(n, encrypted_content="x" * 2**20) for n in range(33)], "32 MiB of items"),
        (
            lambda: [{"type": "response.output_text.delta", "delta": "```\n" + "x" * 2**23}],
            "8 MiB of text",
        ),
    ],
)
def test_an_endless_response_is_stopped(make_events, bound):
    parser = parser_for(lambda event: None)

    with pytest.raises(LimitError, match=bound):
        for event in make_events():
            parser.feed(json.dumps(event).encode())


def mutated(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.2:
            del value[key]
        else:
            value[key] = mutated(value[key], rng)
        return value
    odd = [None, True, -1, 10**30, 1.5, "", "error", "message", "\ud83d", [], [None], {}, {"a": {}}]
    return rng.choice(odd)


def test_a_mangled_stream_gives_a_consistent_reply_or_one_of_our_errors():
    rng, clean, outcomes = random.Random(0), json.dumps(events_of(RICH)), set()
    for _ in range(3_000):
        events = json.loads(clean)
        for at in rng.choices([*range(len(events)), *[-1] * 20], k=3):
            events[at] = mutated(events[at], rng)
        frames = [json.dumps(event).encode() for event in events]
        at = rng.randrange(len(frames) - 1)
        cut = frames[at][: rng.randrange(len(frames[at]))]
        frames[at : at + 1] = rng.choice([[], [cut], *[[frames[at], rng.choice(frames)]] * 8])
        parser = parser_for(view := View())
        try:
            reply = parser.reply if any(map(parser.feed, frames)) else parser.keep_partial()
        except XaiwsError as error:
            outcomes.add(type(error))
            parser.retract()
            assert view.text == view.thinking == ""
        else:
            outcomes.add("reply")
            assert (view.text, view.thinking) == (reply.text, reply.thinking)

    assert {"reply", ProtocolError} <= outcomes


def test_server_sent_events_are_found_wherever_the_chunks_are_cut():
    rng = random.Random(0)
    for _ in range(500):
        end = rng.choice(["\n", "\r\n"])
        sent = [{"a": "".join(rng.choices("é🙂\u2028\x85\n: data", k=6)), "n": n} for n in range(5)]
        lines = []
        for event in sent:
            text = json.dumps(event, ensure_ascii=False, indent=rng.choice([None, 0]))
            lines += rng.choices([": keep alive", "event: x", "id: 1", "retry: 5", ""], k=2)
            lines += [rng.choice(["data:", "data: "]) + part for part in text.split("\n")] + [""]
        wire = end.join([*lines, "data: [DONE]", "", ""]).encode()
        cuts = sorted(rng.choices(range(len(wire)), k=rng.choice([0, 5, 300])))
        splitter = EventSplitter()

        chunks = [wire[a:b] for a, b in zip([0, *cuts], [*cuts, len(wire)], strict=True)]

        assert [json.loads(data) for chunk in chunks for data in splitter.feed(chunk)] == sent
