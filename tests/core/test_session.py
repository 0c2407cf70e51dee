"""The async API: its requests, events, hooks and bounds."""

import asyncio
import contextlib
import subprocess
import sys
import threading

import pytest

from xaiws_jupyter import InputError, LimitError, ReplayMiss, RequestFailed, Session
from xaiws_jupyter.events import Finished, Requested, TextDelta, ThinkingDelta
from xaiws_jupyter.notebook.kernel.loop import Job
from xaiws_jupyter.testing import Reply

from support.loop_corpus import novel_text
from support.talk import MID_TEXT, calling, look_up, until, write_json

pytestmark = pytest.mark.anyio


def held(gate=None):
    return Reply("Late words to come", gate=gate or threading.Event(), gate_after=MID_TEXT)


async def test_one_socket_carries_the_full_history_unstored(xai, talk_with, home):
    write_json(home / "config" / "xaiws.json", {"storeResponses": True})
    responses = []
    talk = talk_with(on_response=responses.append)
    xai.will_answer(Reply("Paris", "Hm."), "Rome")

    await talk.ask("France?")
    await talk.ask("Italy?", model="grok-4.3")

    body = xai.requests[1].body
    assert body["input"] == [
        {"role": "user", "content": "France?"},
        *responses[0]["output"],
        {"role": "user", "content": "Italy?"},
    ]
    assert body["input"][1]["encrypted_content"]
    assert body.keys() == {"type", "model", "store", "include", "prompt_cache_key", "input"}
    assert (body["store"], body["model"], xai.connections) == (False, "grok-4.3", 1)


async def test_options_reach_the_request_and_never_carry_over(xai, talk):
    await talk.ask(effort="low", temperature=0, max_tokens=99, system="Be brief.")
    await talk.ask()

    first, second = (request.body for request in xai.requests)
    options = {"reasoning": {"effort": "low"}, "temperature": 0, "max_output_tokens": 99}
    assert options.items() <= first.items() and not options.keys() & second.keys()
    assert first["input"][0] == {"role": "system", "content": "Be brief."}
    assert second["input"][0]["role"] == "user"


async def test_cache_affinity_is_per_conversation_unless_retention_is_none(
    xai, either_transport, talk, talk_with
):
    for each in (talk, talk, talk_with(), talk_with(cache_retention="none")):
        await each.ask()

    keys = [request.body.get("prompt_cache_key") for request in xai.requests]
    assert keys == [request.headers.get("x-grok-conv-id") for request in xai.requests]
    assert keys[0] == keys[1] != keys[2] and len(keys[2]) <= 64 and keys[3] is None


async def test_turns_are_served_in_order_and_at_most_64_wait(xai, talk):
    xai.will_answer(held(gate := threading.Event()))
    asks = [asyncio.ensure_future(talk.session.ask(str(n))) for n in range(65)]
    await until(lambda: xai.requests)

    assert "64 requests are already waiting" in str(await talk.fails(error=LimitError))
    gate.set()
    await asyncio.gather(*asks)

    assert xai.requests[-1].user_messages == [str(n) for n in range(65)]
    assert xai.connections == 1


async def test_a_stream_gives_typed_events_and_ends_with_the_answer(xai, talk):
    xai.will_answer(Reply("Paris", "Hm."))

    *events, last = [event async for event in talk.session.stream("France?")]

    assert events == [
        Requested("grok-4.7"),
        ThinkingDelta("Hm."),
        TextDelta("Pari"),
        TextDelta("s"),
    ]
    assert isinstance(last, Finished) and talk.session.turns == [("France?", last.answer)]
    with pytest.raises(RequestFailed, match="Model not found: grok-9"):
        [event async for event in talk.session.stream("Hi", model="grok-9")]


async def test_leaving_a_stream_ends_the_request_and_nothing_late_follows(
    xai, either_transport, talk
):
    xai.will_answer(held(gate := threading.Event()), "Fine")

    async with contextlib.aclosing(talk.session.stream("Left")) as events:
        async for event in events:
            if isinstance(event, TextDelta):
                break
    gate.set()

    await until(lambda: xai.open_connections == 0)
    assert await talk.text("Next") == "Fine" and xai.requests[1].user_messages == ["Next"]


async def test_a_slow_reader_gets_joined_deltas_and_loses_nothing(xai, talk):
    xai.will_answer(Reply(text := novel_text(10_000), chunk=1))
    events = talk.session.stream("Hi")

    await anext(events)
    await until(lambda: talk.session.turns)

    deltas = [event.text async for event in events if isinstance(event, TextDelta)]
    assert "".join(deltas) == text and len(deltas) < 4_096


@pytest.mark.parametrize(
    "replies",
    [
        lambda: [Reply("Hi", web_searches=["query"] * 2_100)],
        lambda: [calling(text="```\n" + "x" * 1_800_000, chunk=2**20)] * 5,
    ],
    ids=["events", "characters"],
)
async def test_a_reader_too_far_behind_ends_the_request(xai, talk_with, replies):
    talk = talk_with(context_window=10**8)
    xai.context_window = 10**8
    xai.will_answer(*replies())
    events = talk.session.stream("Hi", tools=[look_up])

    await anext(events)
    await until(lambda: xai.requests and xai.open_connections == 0)

    with pytest.raises(LimitError, match="ahead of its reader"):
        [event async for event in events]


async def test_closing_fails_a_running_request_without_reconnecting(xai, either_transport, talk):
    xai.will_answer(held(), "Fine")
    failing = asyncio.ensure_future(talk.fails())
    await until(lambda: talk.view.text)

    await talk.session.close()

    assert "closed during the request" in str(await failing) and len(xai.requests) == 1
    assert await talk.text() == "Fine"


async def test_reset_starts_an_empty_history(xai, talk):
    await talk.ask("One")
    talk.session.reset()
    await talk.ask("Two")

    assert xai.requests[1].user_messages == ["Two"] and len(talk.session.turns) == 1


async def test_a_payload_hook_can_change_anything_but_storage(xai, either_transport, talk_with):
    def hook(body):
        body["input"].insert(0, {"role": "developer", "content": "Be brief."})
        body.update(top_p=0.5, store=True, previous_response_id="resp_1", stream=False, type="x")

    talk = talk_with(on_payload=hook)
    await talk.ask()
    await talk.ask()

    body = xai.requests[1].body
    assert (body["top_p"], body["store"], "previous_response_id" in body) == (0.5, False, False)
    assert [item["role"] for item in body["input"]] == ["developer", "user", "assistant", "user"]


async def test_a_payload_hook_that_drops_the_store_field_does_not_store(xai, talk_with):
    await talk_with(on_payload=lambda body: {key: body[key] for key in ("model", "input")}).ask()

    assert xai.requests[0].body["store"] is False


@pytest.mark.parametrize("result", ["text", {"input": "Hi"}, {"input": [1]}, {"input": [], 1: id}])
async def test_a_payload_hook_must_give_a_request(xai, talk_with, result):
    error = await talk_with(on_payload=lambda body: result).fails(error=InputError)

    assert "on_payload" in str(error) and xai.requests == []


@pytest.mark.parametrize("hook", ["on_payload", "on_response", "on_event"])
async def test_a_hook_that_raises_fails_only_its_turn(xai, either_transport, talk_with, hook):
    errors = [ValueError("Mine")]

    def fail_once(value):
        if errors and not isinstance(value, Requested):
            raise errors.pop()

    flags, hooks = ({hook: fail_once}, {}) if hook == "on_event" else ({}, {hook: fail_once})
    session = talk_with(**hooks).session

    with pytest.raises(ValueError, match="Mine"):
        await session.ask("One", **flags)
    await session.ask("Two", **flags)

    assert xai.requests[-1].user_messages == ["Two"]


async def test_extra_headers_cannot_replace_the_key(xai, either_transport, talk_with):
    await talk_with(headers={"X-Team": " blue ", "AUTHORIZATION": "Bearer other"}).ask()

    headers = xai.requests[0].headers
    assert (headers["x-team"], headers["authorization"]) == ("blue", f"Bearer {xai.api_key}")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"efort": "low"}, "Did you mean `effort`"),
        ({"temperature": 9}, "from 0 to 2"),
        ({"url": "api.x.ai"}, "a ws, wss, http or https URL"),
        ({"store": True}, "never stored"),
        ({"headers": {"X-Key": "secret\r\nHost: other"}}, "one line of ASCII"),
        ({"headers": {"X Key": "secret"}}, "one-word name"),
        ({"on_response": asyncio.sleep}, "never awaited"),
    ],
)
def test_a_bad_argument_is_refused_at_once(arguments, cause):
    with pytest.raises(InputError, match=cause) as raised:
        Session(**arguments)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("prompt", "flags", "cause"),
    [
        (" \n", {}, "blank"),
        (None, {}, "must be text"),
        ("Hi", {"efort": "low"}, "Did you mean `effort`"),
        ("Hi", {"fresh": True}, "not a flag here"),
        ("$`missing`", {"values": {"missing": iter("")}}, "missing"),
    ],
)
async def test_bad_input_sends_nothing(xai, talk, prompt, flags, cause):
    assert cause in str(await talk.fails(prompt, InputError, **flags))
    assert xai.http_calls == []


async def test_a_wrong_key_is_a_clear_error_and_no_reason_to_try_http(xai, talk_with):
    error = await talk_with(api_key="xai-wrong-key").fails()

    assert (error.kind, error.status, len(xai.http_calls)) == ("bad_key", 400, 1)
    assert "the api_key argument" in str(error)


async def test_replay_mode_never_connects(xai, talk_with, monkeypatch):
    monkeypatch.setenv("XAIWS_MODE", "replay")

    await talk_with().fails(error=ReplayMiss)

    assert xai.http_calls == [] and await talk_with(mode="live").text()


async def test_a_tool_that_asks_its_own_session_is_refused_and_does_not_hang(xai, talk):
    async def look_up(topic: str) -> str:
        return (await talk.session.ask(topic)).text

    xai.will_answer(calling(), "Fine")

    assert await talk.text(tools=[look_up]) == "Fine"
    assert "cannot ask in the conversation that called it" in xai.requests[1].tool_results[0]


def test_a_session_outlives_its_event_loop(xai, either_transport):
    session = Session()

    async def ask_two(*prompts):
        await asyncio.gather(*map(session.ask, prompts))

    asyncio.run(ask_two("1", "2"))
    asyncio.run(ask_two("3", "4"))
    asyncio.run(session.close())

    assert xai.requests[-1].user_messages == ["1", "2", "3", "4"]


def test_a_script_needs_no_ipython_and_exits_cleanly_with_its_socket_open(xai):
    # Development mode shows leaks. Its asyncio part would also report any step of over 100 ms.
    script = (
        "import asyncio, sys, xaiws_jupyter\n"
        "print(asyncio.run(xaiws_jupyter.Session().ask('Hi'), debug=False).text)\n"
        "print({'IPython', 'httpx'} & sys.modules.keys())"
    )
    xai.will_answer("Fine")

    done = subprocess.run([sys.executable, "-Xdev", "-c", script], capture_output=True, text=True)

    assert (done.stdout.split(), done.stderr) == (["Fine", "set()"], "")


def test_the_background_loop_survives_a_job_that_exits():
    async def leave():
        sys.exit(3)

    assert Job(leave()).start().exception(60).code == 3
    assert Job(asyncio.sleep(0, "Alive")).start().result(60) == "Alive"
