"""What the simulator streams, seen through bare clients."""

import itertools

import pytest

from xaiws_jupyter.testing import Reply, Simulator

from support.bare_client import BEARER, dial, joined, refusal, response, turn, user
from support.streams import STREAMS, needs_streams, recording


def test_the_queue_answers_first_and_then_a_labelled_default(xai, ws):
    xai.will_answer("Paris é🙂")

    assert joined(turn(ws)) == "Paris é🙂"
    events = turn(ws, "Capital of Italy?")

    assert "simulated" in joined(events) and "Capital of Italy?" in joined(events)
    assert events[-1]["response"]["model"] == "xaiws-simulator"
    request = xai.requests[-1]
    assert (request.transport, request.connection, request.rejected) == ("websocket", 1, None)
    assert request.headers["authorization"] == BEARER["Authorization"]


def shape(value):
    if isinstance(value, dict):
        return {key: shape(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [shape(inner) for inner in value[:1]]
    return type(value).__name__


def outline(events):
    return [
        shape(next(run)) | {"type": kind}
        for kind, run in itertools.groupby(events, lambda e: e["type"])
    ]


@needs_streams
@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("function-weather-1", Reply(thinking="Look it up.", calls=[("weather", {"at": 1})])),
        ("function-weather-2", Reply("It is mild.", "Say so.")),
        ("encrypted-reasoning-short", Reply("1, 2, 3", "Count.")),
    ],
)
def test_events_have_the_order_and_shapes_of_a_real_stream(xai, ws, name, reply):
    real = recording(name)
    xai.will_answer(reply)

    events = turn(ws, tools=real[0]["response"]["tools"], store=False)

    assert outline(events) == outline(real)
    assert [event["sequence_number"] for event in events] == list(range(len(events)))


@needs_streams
def test_search_events_have_the_shapes_of_real_ones(xai, ws):
    real = [
        shape(e) | {"type": e["type"]}
        for e in recording("web-search-inline-citation") + recording("x-search")
    ]
    text, url = "Yes.[[1]](https://a.example)", "https://a.example"
    xai.will_answer(Reply(text, web_searches=["a", "b"], x_searches=["c"], citations=[url]))

    events = turn(ws)

    assert [event for event in outline(events[2:-1]) if event not in real] == []
    done = [e["output_index"] for e in events if e["type"] == "response.output_item.done"]
    assert done == [1, 0, 2, 3]
    (note,) = events[-1]["response"]["output"][-1]["content"][0]["annotations"]
    assert text[note["start_index"] : note["end_index"]] == f"[[1]]({url})"


@needs_streams
def test_a_recording_plays_as_it_is_and_its_ciphertext_can_be_sent_back(xai, ws):
    real = recording("encrypted-reasoning-short")
    history = [user("Hi"), *real[-1]["response"]["output"], user("More")]
    assert "Could not decrypt" in refusal(ws, history)
    xai.will_answer(Reply.recorded(STREAMS / "encrypted-reasoning-short.jsonl"))

    assert turn(ws) == real
    assert response(ws, history)["status"] == "completed"


def test_the_oddities_can_be_switched_on(xai, ws):
    odd = {"empty_output": True, "ending": "response.done", "noise": True, "refusal": "No."}
    xai.will_answer(
        Reply("Hi", ["One.", "Two."], reasoning="both", **odd),
        Reply("Hi", "Raw.", reasoning="text"),
    )

    events, raw = turn(ws), turn(ws)

    assert (
        joined(events, "reasoning_text") == joined(events, "reasoning_summary_text") == "One.Two."
    )
    assert {event.get("summary_index") for event in events} == {None, 0, 1}
    assert {"type": "ping"} in events and joined(events, "refusal") == "No."
    assert (events[-1]["type"], events[-1]["response"]["output"]) == ("response.done", [])
    assert (joined(raw, "reasoning_text"), joined(raw, "reasoning_summary_text")) == ("Raw.", "")


def test_a_token_limit_cuts_the_answer_short(xai, ws):
    xai.will_answer("x" * 100)

    events = turn(ws, max_output_tokens=16)

    assert joined(events) == "x" * 64
    assert events[-1]["response"]["incomplete_details"] == {"reason": "max_output_tokens"}


def test_ciphertext_comes_when_asked_for_and_another_simulator_accepts_it(xai, ws):
    xai.responder = lambda request: Reply("Yes", "Hm")
    include = ["reasoning.encrypted_content"]

    assert "encrypted_content" not in response(ws, model="grok-4.3")["output"][0]
    assert "encrypted_content" in response(ws, model="grok-4.3", include=include)["output"][0]
    output = response(ws)["output"]
    with Simulator() as other, dial(other) as socket:
        turn(socket, [user("Hi"), *output, user("More")])
    assert (other.requests[0].rejected, other.requests[0].assistant_messages) == (None, ["Yes"])


def test_the_bill_counts_an_exact_prefix_as_cached(xai, ws):
    xai.responder = lambda request: "a" * 40
    first = response(ws, [user("q" * 400)])

    usage = response(ws, [user("q" * 400), *first["output"], user("r" * 40)])["usage"]
    edited = response(ws, [user("Q" * 400), *first["output"], user("r" * 40)])["usage"]

    assert (usage["input_tokens"], usage["input_tokens_details"]["cached_tokens"]) == (120, 110)
    assert usage["cost_in_usd_ticks"] == 10 * 20_000 + 110 * 5_000 + 10 * 60_000
    assert edited["input_tokens_details"]["cached_tokens"] == 0
