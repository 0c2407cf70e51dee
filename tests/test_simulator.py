"""The simulator, seen through bare websockets and httpx clients."""

import base64
import io
import itertools
import json
import ssl
import threading
from pathlib import Path

import httpx
import pytest
import trustme
from PIL import Image
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from xaiws_jupyter.errors import InputError
from xaiws_jupyter.testing import ERRORS, Fault, Reply, Simulator

STREAMS = Path(__file__).parents[2] / "shared" / "streams"
needs_streams = pytest.mark.skipif(not STREAMS.is_dir(), reason="no recorded streams")
ENDINGS = {"response.completed", "response.done", "response.incomplete", "response.failed", "error"}
BEARER = {"Authorization": "Bearer xai-simulated-key"}


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def ws(sim):
    with dial(sim) as socket:
        yield socket


@pytest.fixture
def http(sim):
    with httpx.Client(
        base_url=sim.http_url.removesuffix("responses"), headers=BEARER, trust_env=False
    ) as client:
        yield client


def dial(sim, headers=BEARER, **options):
    return connect(
        sim.url, additional_headers=headers, proxy=None, max_size=None, close_timeout=0.1, **options
    )


def user(content):
    return {"role": "user", "content": content}


def body(input="Hi", **fields):
    return {"model": "grok-4.7", "input": input, **fields}


def send(ws, input="Hi", **fields):
    ws.send(json.dumps({"type": "response.create", **body(input, **fields)}))


def receive(ws):
    return json.loads(ws.recv(10))


def finish(ws):
    events = [receive(ws)]
    while events[-1].get("type", "error") not in ENDINGS:
        events.append(receive(ws))
    return events


def turn(ws, input="Hi", **fields):
    send(ws, input, **fields)
    return finish(ws)


def response(ws, input="Hi", **fields):
    return turn(ws, input, **fields)[-1]["response"]


def refusal(ws, input="Hi", **fields):
    (frame,) = turn(ws, input, **fields)
    assert "type" not in frame
    return frame["error"]["message"]


def joined(events, kind="output_text"):
    return "".join(e["delta"] for e in events if e.get("type") == f"response.{kind}.delta")


def server_sent(reply):
    return [json.loads(line[6:]) for line in reply.text.split("\n") if line.startswith("data: ")]


def recording(name):
    return [json.loads(line) for line in (STREAMS / f"{name}.jsonl").read_bytes().splitlines()]


def picture(width, height, format="PNG"):
    file = io.BytesIO()
    Image.new("RGB", (width, height)).save(file, format)
    return file.getvalue()


def showing(image):
    url = "data:image/png;base64," + base64.b64encode(image).decode()
    return [user([{"type": "input_image", "image_url": url}])]


def schema(**properties):
    root = {"type": "object", "properties": properties}
    return {"text": {"format": {"type": "json_schema", "name": "x", "schema": root}}}


def test_the_queue_answers_first_and_then_a_labelled_default(sim, ws):
    sim.will_answer("Paris é🙂")

    assert joined(turn(ws)) == "Paris é🙂"
    events = turn(ws, "Capital of Italy?")

    assert "simulated" in joined(events) and "Capital of Italy?" in joined(events)
    assert events[-1]["response"]["model"] == "xaiws-simulator"
    request = sim.requests[-1]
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
def test_events_have_the_order_and_shapes_of_a_real_stream(sim, ws, name, reply):
    real = recording(name)
    sim.will_answer(reply)

    events = turn(ws, tools=real[0]["response"]["tools"], store=False)

    assert outline(events) == outline(real)
    assert [event["sequence_number"] for event in events] == list(range(len(events)))


@needs_streams
def test_search_events_have_the_shapes_of_real_ones(sim, ws):
    real = [
        shape(e) | {"type": e["type"]}
        for e in recording("web-search-inline-citation") + recording("x-search")
    ]
    text, url = "Yes.[[1]](https://a.example)", "https://a.example"
    sim.will_answer(Reply(text, web_searches=["a", "b"], x_searches=["c"], citations=[url]))

    events = turn(ws)

    assert [event for event in outline(events[2:-1]) if event not in real] == []
    done = [e["output_index"] for e in events if e["type"] == "response.output_item.done"]
    assert done == [1, 0, 2, 3]
    (note,) = events[-1]["response"]["output"][-1]["content"][0]["annotations"]
    assert text[note["start_index"] : note["end_index"]] == f"[[1]]({url})"


@needs_streams
def test_a_recording_plays_as_it_is_and_its_ciphertext_can_be_sent_back(sim, ws):
    real = recording("encrypted-reasoning-short")
    history = [user("Hi"), *real[-1]["response"]["output"], user("More")]
    assert "Could not decrypt" in refusal(ws, history)
    sim.will_answer(Reply.recorded(STREAMS / "encrypted-reasoning-short.jsonl"))

    assert turn(ws) == real
    assert response(ws, history)["status"] == "completed"


def test_the_oddities_can_be_switched_on(sim, ws):
    odd = {"empty_output": True, "ending": "response.done", "noise": True, "refusal": "No."}
    sim.will_answer(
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


def test_a_token_limit_cuts_the_answer_short(sim, ws):
    sim.will_answer("x" * 100)

    events = turn(ws, max_output_tokens=16)

    assert joined(events) == "x" * 64
    assert events[-1]["response"]["incomplete_details"] == {"reason": "max_output_tokens"}


def test_ciphertext_comes_when_asked_for_and_another_simulator_accepts_it(sim, ws):
    sim.responder = lambda request: Reply("Yes", "Hm")
    include = ["reasoning.encrypted_content"]

    assert "encrypted_content" not in response(ws, model="grok-4.3")["output"][0]
    assert "encrypted_content" in response(ws, model="grok-4.3", include=include)["output"][0]
    output = response(ws)["output"]
    with Simulator() as other, dial(other) as socket:
        turn(socket, [user("Hi"), *output, user("More")])
    assert (other.requests[0].rejected, other.requests[0].assistant_messages) == (None, ["Yes"])


def test_the_bill_counts_an_exact_prefix_as_cached(sim, ws):
    sim.responder = lambda request: "a" * 40
    first = response(ws, [user("q" * 400)])

    usage = response(ws, [user("q" * 400), *first["output"], user("r" * 40)])["usage"]
    edited = response(ws, [user("Q" * 400), *first["output"], user("r" * 40)])["usage"]

    assert (usage["input_tokens"], usage["input_tokens_details"]["cached_tokens"]) == (120, 110)
    assert usage["cost_in_usd_ticks"] == 10 * 20_000 + 110 * 5_000 + 10 * 60_000
    assert edited["input_tokens_details"]["cached_tokens"] == 0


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
def test_what_xai_refuses_is_refused_and_uses_up_no_answer(sim, ws, fields, expected):
    sim.will_answer("Kept")

    message = refusal(ws, **fields)

    assert expected in message and sim.requests[0].rejected == message
    assert joined(turn(ws)) == "Kept"


def test_near_misses_are_accepted_and_their_parts_can_be_read(sim, ws):
    image = picture(8, 64, "JPEG")
    fields = schema(enum={"pattern": r"\\b(?:a)"}, minContains={"type": "string"})

    turn(
        ws,
        [*showing(image), CALL, RESULT],
        model="grok-3-mini",
        reasoning={"effort": "none"},
        **fields,
    )

    request = sim.requests[0]
    assert (request.rejected, request.images, request.tool_results) == (None, [image], ["42"])


def test_a_prompt_past_the_window_overflows(sim, ws):
    sim.context_window = 100

    assert response(ws, "x" * 400)["usage"]["input_tokens"] == 100
    assert "(101 tokens > 100 tokens)" in refusal(ws, "x" * 401)


def test_an_oversized_message_is_dropped_without_a_word(sim, ws):
    sim.max_message_bytes = 1000

    with pytest.raises(ConnectionClosed):
        turn(ws, "x" * 1000)
    assert ws.close_code == 1006 and sim.requests[0].rejected


@pytest.mark.parametrize(("key", "status"), [("xai-wrong", 400), (None, 401), ("a.b.c", 403)])
def test_a_bad_credential_fails_the_upgrade(sim, key, status):
    headers = {"Authorization": f"Bearer {key}"} if key else {}

    with pytest.raises(InvalidStatus) as failure, dial(sim, headers):
        pass
    assert (failure.value.response.status_code, sim.connections) == (status, 0)

    sim.api_key = None
    with dial(sim, headers):
        assert sim.open_connections == 1


@pytest.mark.parametrize(("how", "status"), [(426, 426), (Fault.error("credits"), 403)])
def test_http_streams_while_the_upgrade_is_refused(sim, http, how, status):
    sim.refuse_upgrade = how
    sim.will_answer("Over HTTP")

    with pytest.raises(InvalidStatus) as failure, dial(sim):
        pass

    assert failure.value.response.status_code == status
    assert joined(server_sent(http.post("responses", json=body(stream=True)))) == "Over HTTP"
    assert sim.requests[0].transport == "http"


def test_a_repeated_id_means_the_newest_state_here_and_the_first_elsewhere(sim, ws):
    first = response(ws, "one", instructions="Be brief")["id"]
    assert response(ws, "two", previous_response_id=first)["id"] == first

    turn(ws, "three", previous_response_id=first)
    assert sim.requests[-1].user_messages == ["one", "two", "three"]
    assert sim.requests[-1].instructions == "Be brief"

    assert response(ws, "anew")["id"] == first
    turn(ws, "next", previous_response_id=first)
    assert sim.requests[-1].user_messages == ["anew", "next"]

    with dial(sim) as other:
        assert response(other, "four", previous_response_id=first)["id"] != first
    assert sim.requests[-1].user_messages == ["one", "four"]


def test_a_failed_turn_sets_a_repeated_id_back_to_its_first_state(sim, ws):
    sim.will_answer("a", "b", Fault.error("capacity"))
    first = response(ws, "one")["id"]

    for prompt in ("two", "three", "three"):
        turn(ws, prompt, previous_response_id=first)

    assert sim.requests[-1].user_messages == ["one", "three"]


@pytest.mark.parametrize(("repeat", "pattern"), [("cycle", [0, 1, 0]), (False, [0, 1, 2])])
def test_ids_can_cycle_or_be_unique(sim, ws, repeat, pattern):
    sim.repeat_ids = repeat

    ids = [response(ws)["id"] for _ in range(3)]

    assert [ids.index(each) for each in ids] == pattern


def test_only_a_stored_response_can_be_continued_fetched_or_deleted(sim, ws, http):
    unstored, stored = response(ws, store=False)["id"], response(ws)["id"]
    assert "not found" in refusal(ws, previous_response_id=unstored)
    assert sim.stored == [stored] == [http.get(f"responses/{stored}").json()["id"]]

    assert http.delete(f"responses/{stored}").json()["deleted"] is True
    assert http.delete(f"responses/{stored}").status_code == 404
    assert (sim.stored, sim.deleted) == ([], [stored])

    again = response(ws)["id"]
    sim.forget_stored()
    assert "not found" in refusal(ws, previous_response_id=again)


def test_models_are_listed_in_both_forms(http):
    models = {row["id"]: row for row in http.get("models").json()["data"]}
    language = {row["id"]: row for row in http.get("language-models").json()["models"]}

    assert models["grok-4.3"]["context_length"] == 1_000_000
    assert language["grok-4.3"]["prompt_text_token_price"] == 12_500
    assert "context_length" not in language["grok-4.3"] and set(language) < set(models)
    assert http.get("models", headers={"Authorization": "Bearer no"}).status_code == 400


def test_every_error_over_http_is_a_status_and_a_body(sim, http):
    for kind, variants in ERRORS.items():
        for variant, wording in enumerate(variants):
            sim.will_answer(Fault.error(kind, retry_after_s=2, variant=variant))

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
def test_an_error_on_the_socket_comes_in_the_chosen_envelope(sim, ws, envelope, path):
    sim.will_answer(Fault.error("internal", envelope, retry_after_s=0.5))

    send(ws)
    found = receive(ws)

    assert found["headers"] == {"retry-after": "0.5"}
    for key in path.split("."):
        found = found[key]
    assert found == "Internal error during token generation"


def test_a_fault_can_replace_the_terminal_event_and_nothing_is_stored(sim, ws, http):
    sim.responder = lambda request: Reply("Whole", fault=Fault.error("storage"), fault_after=-1)

    for events in (turn(ws), server_sent(http.post("responses", json=body(stream=True)))):
        assert events[-2]["type"] == "response.output_item.done"
        assert "too large to store" in events[-1]["error"]["message"]
    assert sim.stored == []


@pytest.mark.parametrize(
    ("fault", "frames", "code"),
    [
        (Fault.drop(), 5, 1006),
        (Fault.close(1011), 5, 1011),
        (Fault.error("connection_limit"), 6, 1000),
    ],
)
def test_a_socket_ends_after_exactly_the_events_asked_for(sim, ws, fault, frames, code):
    sim.will_answer(Reply("Long enough", fault=fault, fault_after=5))
    send(ws)

    for _ in range(frames):
        receive(ws)
    with pytest.raises(ConnectionClosed):
        receive(ws)
    assert ws.close_code == code


@pytest.mark.parametrize("raw", ["{not json", b"\xff"])
def test_a_raw_frame_arrives_as_it_is(sim, ws, raw):
    sim.will_answer(Fault.frame(raw))
    send(ws)

    assert ws.recv(10) == raw


def test_a_gate_holds_the_stream_and_the_next_turn_but_not_pongs(sim, ws):
    gate = threading.Event()
    sim.will_answer(Reply("abcdefgh", gate=gate, gate_after=5), "second")
    send(ws)
    send(ws)

    assert joined([receive(ws) for _ in range(5)]) == "abcd"
    assert ws.ping().wait(10) and (sim.pings, len(sim.requests)) == (1, 1)
    gate.set()
    assert [joined(finish(ws)), joined(finish(ws))] == ["efgh", "second"]


def test_pongs_can_be_withheld_everywhere_or_on_one_hung_socket(sim, ws):
    sim.answer_pings = False
    pong = ws.ping()
    turn(ws)
    assert not pong.is_set() and sim.pings == 1

    sim.answer_pings = True
    sim.will_answer(Fault.hang())
    send(ws)
    sim.wait_for_requests(2)
    with dial(sim) as other:
        assert other.ping().wait(10)
    assert not ws.ping().wait(0.1)


def test_idle_sockets_can_be_spoken_to_and_cut(sim, ws):
    sim.send_to_all({"type": "ping"})
    assert receive(ws) == {"type": "ping"}

    sim.drop_connections()

    with pytest.raises(ConnectionClosed):
        receive(ws)
    assert (ws.close_code, sim.connections, sim.open_connections) == (1006, 1, 0)


def test_a_broken_responder_is_reported_to_the_client(sim, ws):
    sim.responder = lambda request: 1 / 0

    assert "ZeroDivisionError" in refusal(ws)


def test_a_misspelt_script_is_refused_at_once():
    with pytest.raises(InputError, match="capacity"):
        Fault.error("capasity")


def test_tls_serves_both_transports():
    authority = trustme.CA()
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.configure_trust(client)

    with Simulator(tls=server) as sim, dial(sim, ssl=client) as ws:
        reply = httpx.post(
            sim.http_url, json=body(), headers=BEARER, verify=client, trust_env=False
        )

        assert reply.json()["status"] == response(ws)["status"] == "completed"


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
