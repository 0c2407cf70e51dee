"""What the simulator refuses, stores and gets wrong on purpose, seen through bare clients."""

import json
import ssl
import threading

import httpx
import pytest
import trustme
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from xaiws_jupyter.errors import InputError
from xaiws_jupyter.testing import ERRORS, Fault, Reply, Simulator

from support.bare_client import (
    BEARER,
    ENDINGS,
    body,
    dial,
    finish,
    joined,
    picture,
    receive,
    refusal,
    response,
    schema,
    send,
    server_sent,
    showing,
    turn,
    user,
)

CALL = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
RESULT = {"type": "function_call_output", "call_id": "c", "output": "42"}
FUNCTION = {"type": "function", "name": "f", "parameters": {"type": "object"}}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"model": "grok-9"}, "Model not found: grok-9"),
        ({"reasoning": {"effort": "none"}}, "reasoningEffort"),
        ({"model": "grok-build-0.1", "reasoning": {"effort": "low"}}, "reasoningEffort."),
        ({"model": "grok-4.20-multi-agent-0309", "tools": [FUNCTION]}, "function"),
        ({"tool_choice": "auto"}, "no tools were specified"),
        ({"instructions": "Be brief", "previous_response_id": "x"}, "together"),
        ({"previous_response_id": "x"}, "gRPC error: Response with id=x not found"),
        ({"stop": ["."]}, "parameter stop"),
        ({"search_parameters": {}}, "search_parameters"),
        ({"temperature": 3}, "between 0 and 2"),
        ({"tools": [{"type": "web_search", "user_location": {}}]}, "user_location"),
        ({"tools": [{"type": "web_search", "allowed_domains": [*"abcdef"]}]}, "5 at most"),
        ({"tools": [{"type": "function", "function": FUNCTION}]}, "validation error"),
        ({"input": [user("")]}, "at least one content element"),
        ({"input": [user([])]}, "at least one content element"),
        ({"input": [7]}, "validation error"),
        ({"input": [user([{"type": "text", "text": "Hi"}])]}, "unknown content type"),
        ({"input": [user([{"type": "input_file", "file_data": "AA=="}])]}, "filename"),
        ({"input": [{"type": "reasoning"}]}, "compaction blob"),
        ({"input": [{"type": "reasoning", "summary": [], "encrypted_content": "x"}]}, "decrypt"),
        ({"input": [CALL]}, "No output found"),
        ({"input": [RESULT, CALL]}, "No function call found"),
        ({"input": showing(picture(7, 100))}, "at least 8 pixels"),
        ({"input": showing(picture(16, 16, "JPEG"))}, "minimum of 512 pixels"),
        ({"input": showing(picture(32, 32, "GIF"))}, "valid JPG, PNG"),
        ({"input": showing(b"\xff\xd8\xff")}, "valid JPG, PNG"),
        (schema(a={"enum": []}), "empty enum"),
        (schema(a=True), "true or false"),
        (schema(a={"anyOf": [{"items": [{}]}]}), "items as a list"),
        (schema(a={"pattern": "(?=a)b"}), "pattern"),
    ],
)
def test_what_xai_refuses_is_refused_and_uses_up_no_answer(xai, ws, fields, expected):
    xai.will_answer("Kept")

    message = refusal(ws, **fields)

    assert expected in message and xai.requests[0].rejected == message
    assert joined(turn(ws)) == "Kept"


def test_near_misses_are_accepted_and_their_parts_can_be_read(xai, ws):
    image = picture(8, 64, "JPEG")
    fields = schema(enum={"pattern": r"\\b(?:a)"}, minContains={"type": "string"})

    turn(
        ws,
        [*showing(image), CALL, RESULT],
        model="grok-3-mini",
        reasoning={"effort": "none"},
        **fields,
    )

    request = xai.requests[0]
    assert (request.rejected, request.images, request.tool_results) == (None, [image], ["42"])


def test_a_prompt_past_the_window_overflows(xai, ws):
    xai.context_window = 100

    assert response(ws, "x" * 400)["usage"]["input_tokens"] == 100
    assert "(101 tokens > 100 tokens)" in refusal(ws, "x" * 401)


def test_an_oversized_message_is_dropped_without_a_word(xai, ws):
    xai.max_message_bytes = 1000

    with pytest.raises(ConnectionClosed):
        turn(ws, "x" * 1000)
    assert ws.close_code == 1006 and xai.requests[0].rejected


@pytest.mark.parametrize(("key", "status"), [("xai-wrong", 400), (None, 401), ("a.b.c", 403)])
def test_a_bad_credential_fails_the_upgrade(xai, key, status):
    headers = {"Authorization": f"Bearer {key}"} if key else {}

    with pytest.raises(InvalidStatus) as failure, dial(xai, headers):
        pass
    assert (failure.value.response.status_code, xai.connections) == (status, 0)

    xai.api_key = None
    with dial(xai, headers):
        assert xai.open_connections == 1


@pytest.mark.parametrize(("how", "status"), [(426, 426), (Fault.error("credits"), 403)])
def test_http_streams_while_the_upgrade_is_refused(xai, http, how, status):
    xai.refuse_upgrade = how
    xai.will_answer("Over HTTP")

    with pytest.raises(InvalidStatus) as failure, dial(xai):
        pass

    assert failure.value.response.status_code == status
    assert joined(server_sent(http.post("responses", json=body(stream=True)))) == "Over HTTP"
    assert xai.requests[0].transport == "http"


def test_a_repeated_id_means_the_newest_state_here_and_the_first_elsewhere(xai, ws):
    first = response(ws, "one", instructions="Be brief")["id"]
    assert response(ws, "two", previous_response_id=first)["id"] == first

    turn(ws, "three", previous_response_id=first)
    assert xai.requests[-1].user_messages == ["one", "two", "three"]
    assert xai.requests[-1].instructions == "Be brief"

    assert response(ws, "anew")["id"] == first
    turn(ws, "next", previous_response_id=first)
    assert xai.requests[-1].user_messages == ["anew", "next"]

    with dial(xai) as other:
        assert response(other, "four", previous_response_id=first)["id"] != first
    assert xai.requests[-1].user_messages == ["one", "four"]


def test_a_failed_turn_sets_a_repeated_id_back_to_its_first_state(xai, ws):
    xai.will_answer("a", "b", Fault.error("capacity"))
    first = response(ws, "one")["id"]

    for prompt in ("two", "three", "three"):
        turn(ws, prompt, previous_response_id=first)

    assert xai.requests[-1].user_messages == ["one", "three"]


@pytest.mark.parametrize(("repeat", "pattern"), [("cycle", [0, 1, 0]), (False, [0, 1, 2])])
def test_ids_can_cycle_or_be_unique(xai, ws, repeat, pattern):
    xai.repeat_ids = repeat

    ids = [response(ws)["id"] for _ in range(3)]

    assert [ids.index(each) for each in ids] == pattern


def test_only_a_stored_response_can_be_continued_fetched_or_deleted(xai, ws, http):
    unstored, stored = response(ws, store=False)["id"], response(ws)["id"]
    assert "not found" in refusal(ws, previous_response_id=unstored)
    assert xai.stored == [stored] == [http.get(f"responses/{stored}").json()["id"]]

    assert http.delete(f"responses/{stored}").json()["deleted"] is True
    assert http.delete(f"responses/{stored}").status_code == 404
    assert (xai.stored, xai.deleted) == ([], [stored])

    again = response(ws)["id"]
    xai.forget_stored()
    assert "not found" in refusal(ws, previous_response_id=again)


def test_models_are_listed_in_both_forms(http):
    models = {row["id"]: row for row in http.get("models").json()["data"]}
    language = {row["id"]: row for row in http.get("language-models").json()["models"]}

    assert models["grok-4.3"]["context_length"] == 1_000_000
    assert language["grok-4.3"]["prompt_text_token_price"] == 12_500
    assert "context_length" not in language["grok-4.3"] and set(language) < set(models)
    assert http.get("models", headers={"Authorization": "Bearer no"}).status_code == 400


def test_every_error_over_http_is_a_status_and_a_body(xai, http):
    for kind, variants in ERRORS.items():
        for variant, wording in enumerate(variants):
            xai.will_answer(Fault.error(kind, retry_after_s=2, variant=variant))

            reply = http.post("responses", json=body(stream=True))

            assert (reply.status_code, reply.headers["retry-after"]) == (wording.status, "2")
            assert reply.json() == {"code": wording.code, "error": wording.message}


@pytest.mark.parametrize(
    ("envelope", "path"),
    [
        ("untyped", "error.message"),
        ("typed", "error.message"),
        ("flat", "message"),
        ("api_error", "message"),
        ("message", "message"),
        ("text", "error"),
        ("http", "error"),
        ("failed", "response.error.message"),
    ],
)
def test_an_error_on_the_socket_comes_in_the_chosen_envelope(xai, ws, envelope, path):
    xai.will_answer(Fault.error("internal", envelope, retry_after_s=0.5))

    send(ws)
    found = receive(ws)

    assert found["headers"] == {"retry-after": "0.5"}
    for key in path.split("."):
        found = found[key]
    assert found == "Internal error during token generation"


def test_a_fault_can_replace_the_terminal_event_and_nothing_is_stored(xai, ws, http):
    xai.responder = lambda request: Reply("Whole", fault=Fault.error("storage"), fault_after=-1)

    for events in (turn(ws), server_sent(http.post("responses", json=body(stream=True)))):
        assert events[-2]["type"] == "response.output_item.done"
        assert "too large to store" in events[-1]["error"]["message"]
    assert xai.stored == []


@pytest.mark.parametrize(
    ("fault", "frames", "code"),
    [
        (Fault.drop(), 5, 1006),
        (Fault.close(1011), 5, 1011),
        (Fault.error("connection_limit"), 6, 1000),
    ],
)
def test_a_socket_ends_after_exactly_the_events_asked_for(xai, ws, fault, frames, code):
    xai.will_answer(Reply("Long enough", fault=fault, fault_after=5))
    send(ws)

    for _ in range(frames):
        receive(ws)
    with pytest.raises(ConnectionClosed):
        receive(ws)
    assert ws.close_code == code


@pytest.mark.parametrize("raw", ["{not json", b"\xff"])
def test_a_raw_frame_arrives_as_it_is(xai, ws, raw):
    xai.will_answer(Fault.frame(raw))
    send(ws)

    assert ws.recv(10) == raw


def test_a_gate_holds_the_stream_and_the_next_turn_but_not_pongs(xai, ws):
    gate = threading.Event()
    xai.will_answer(Reply("abcdefgh", gate=gate, gate_after=5), "second")
    send(ws)
    send(ws)

    assert joined([receive(ws) for _ in range(5)]) == "abcd"
    assert ws.ping().wait(10) and (xai.pings, len(xai.requests)) == (1, 1)
    gate.set()
    assert [joined(finish(ws)), joined(finish(ws))] == ["efgh", "second"]


def test_pongs_can_be_withheld_everywhere_or_on_one_hung_socket(xai, ws):
    xai.answer_pings = False
    pong = ws.ping()
    turn(ws)
    assert not pong.is_set() and xai.pings == 1

    xai.answer_pings = True
    xai.will_answer(Fault.hang())
    send(ws)
    xai.wait_for_requests(2)
    with dial(xai) as other:
        assert other.ping().wait(10)
    assert not ws.ping().wait(0.1)


def test_idle_sockets_can_be_spoken_to_and_cut(xai, ws):
    xai.send_to_all({"type": "ping"})
    assert receive(ws) == {"type": "ping"}

    xai.drop_connections()

    with pytest.raises(ConnectionClosed):
        receive(ws)
    assert (ws.close_code, xai.connections, xai.open_connections) == (1006, 1, 0)


def test_a_broken_responder_is_reported_to_the_client(xai, ws):
    xai.responder = lambda request: 1 / 0

    assert "ZeroDivisionError" in refusal(ws)


def test_a_misspelt_script_is_refused_at_once():
    with pytest.raises(InputError, match="capacity"):
        Fault.error("capasity")


@pytest.mark.anyio
async def test_tls_serves_both_transports():
    authority = trustme.CA()
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.configure_trust(client)

    with Simulator(tls=server) as sim:
        reply = httpx.post(
            sim.http_url, json=body(), headers=BEARER, verify=client, trust_env=False
        )
        # Not `dial`: its two threads share one TLS object, and can hang as session tickets arrive.
        async with connect(sim.url, additional_headers=BEARER, proxy=None, ssl=client) as ws:
            await ws.send(json.dumps({"type": "response.create", **body()}))
            while (event := json.loads(await ws.recv()))["type"] not in ENDINGS:
                pass

    assert reply.json()["status"] == event["response"]["status"] == "completed"


def test_stopping_mid_turn_leaves_no_thread_and_a_restart_keeps_the_port():
    before = set(threading.enumerate())
    sim = Simulator(keep_requests=False).start()
    (thread,), url = set(threading.enumerate()) - before, sim.url
    sim.will_answer(Reply("Never", wait_s=600))
    with dial(sim) as ws:
        send(ws)
        assert sim.wait_for_requests(1) == []
        sim.stop()

    assert not thread.is_alive()
    with sim, dial(sim) as ws:
        assert (sim.url, response(ws)["status"]) == (url, "completed")
