"""What a first user with a real key meets: xAI's demands on schemas and tools, and its refusals."""

import enum
import json
from typing import Literal

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xaiws_jupyter import InputError, LimitError, SchemaMismatch
from xaiws_jupyter.credentials.saved import saved_keys
from xaiws_jupyter.events import Retracted, TextDelta
from xaiws_jupyter.prompt.tools.wrapping import UnwrappedStream
from xaiws_jupyter.settings.files import read_key_files
from xaiws_jupyter.testing import Fault, Reply

from support.talk import View

WITH_REFS = {
    "type": "array",
    "prefixItems": [{"$ref": "#/$defs/whole"}, {"$ref": "#/prefixItems/0"}],
    "$defs": {"whole": {"type": "integer"}},
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 99) | st.sampled_from(["", "}", " é", "answer"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["answer", "}"]), inner),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("schema", "value", "misfit"),
    [
        (bool, True, 1),
        (Literal["N/A", "b"], "N/A", "c"),
        (list[int], [1, 2], [None]),
        (dict[str, int] | None, {"answer": 1}, 2),
        (WITH_REFS, [1, 2], [1, "2"]),
    ],
)
async def test_a_schema_gets_an_object_at_its_root_that_nobody_sees(
    xai, talk, schema, value, misfit
):
    written = json.dumps({"answer": value})
    lost = Reply(written, chunk=13, fault=Fault.drop(), fault_after=5)
    xai.will_answer(lost, written, json.dumps({"answer": misfit}))

    answer = await talk.ask(schema=schema)

    assert (answer.value, answer.text) == (value, json.dumps(value))
    sent = jsonschema.Draft202012Validator(xai.requests[0].body["text"]["format"]["schema"])
    assert sent.is_valid({"answer": value}) and not sent.is_valid({"answer": misfit})
    assert not sent.is_valid(value)
    assert "answer." not in str(await talk.fails(error=SchemaMismatch, schema=schema))


@given(JSON, st.sampled_from([None, 1]), st.integers(1, 9), st.integers(0, 40))
def test_the_stream_shows_only_ever_the_start_of_the_answer(value, indent, chunk, abandoned):
    written, view = json.dumps({"answer": value}, indent=indent), View()
    stream, seen = UnwrappedStream(view), []
    stream.emit(TextDelta(written[:abandoned]))
    stream.emit(Retracted(len(written[:abandoned]), 0))
    for at in range(0, len(written), chunk):
        stream.emit(TextDelta(written[at : at + chunk]))
        seen.append(view.text)

    answer = stream.finish(written)

    assert json.loads(answer) == value and view.text == answer == seen[-1]
    assert all(map(answer.startswith, seen))


async def test_an_enum_with_a_slash_is_described_and_still_enforced(xai, talk):
    Unit = enum.Enum("Unit", {"speed": "km/h"})

    def convert(units: list[Unit], note: Literal["N/A", "exact"] | None = None) -> str:
        return f"{units[0].name} {note}"

    calls = [{"units": ["km/h"], "note": "N/A"}, {"units": ["mph"]}]
    xai.will_answer(Reply(calls=[("convert", each) for each in calls]), "Done")

    await talk.ask(tools=[convert])

    good, bad = xai.requests[-1].tool_results
    assert good == "speed N/A" and "was not run" in bad
    sent = json.dumps(xai.requests[0].body["tools"])
    assert "km/h" in sent and "N/A" in sent


@pytest.mark.parametrize("name", ["web_search", "tool_search"])
async def test_a_function_may_be_named_like_a_tool_of_the_servers(xai, talk, name):
    def search() -> str:
        return "Found"

    def respond(request):
        call = Reply(calls=[(request.body["tools"][0]["name"], {})])
        return request.tool_results[0] if request.tool_results else call

    search.__name__, xai.responder = name, respond

    answer = await talk.ask(tools=[search], web=True)

    assert (answer.text, [call.name for call in answer.tool_calls]) == ("Found", [name])


async def test_a_request_that_is_too_big_for_the_server_is_not_resent(xai, talk):
    xai.will_answer(Fault.close(1009), "Fine")

    assert "code 1009" in str(await talk.fails(error=LimitError))
    assert len(xai.requests) == 1 and await talk.text() == "Fine"


@pytest.mark.parametrize(("kind", "variant"), [("credits", 2), ("subscription", 3)])
def test_a_batch_ends_at_once_for_a_team_with_no_credit(xai, notebook, kind, variant):
    xai.responder = lambda request: Fault.error(kind, variant=variant)
    notebook.run("from xaiws_jupyter import ask_each\n%config Grok.pool_size = 1")

    error = notebook.run("ask_each(map(str, range(99)), on_error='skip')", fails=True).error

    assert "Add credit" in error and len(xai.requests) == 1


def test_login_checks_the_key_and_keeps_a_good_one_over_a_bad_one(xai, open_notebook):
    notebook = open_notebook(XAI_API_KEY=None)
    notebook.run("%load_ext xaiws_jupyter")

    def log_in(key):
        result = notebook.send("%grok login")
        notebook.kernel.client.get_stdin_msg(timeout=60)
        notebook.kernel.client.input(key)
        notebook.kernel.wait(result)
        return result.error or result.stdout, *saved_keys(read_key_files().saved).values()

    said, saved = log_in(xai.api_key)
    assert "The server accepts it" in said and saved == xai.api_key
    said, saved = log_in("xai-mistyped-key")
    assert "Incorrect API key" in said and "mistyped" not in said and saved == xai.api_key
    assert xai.requests == []

    xai.stop()
    said, saved = log_in("xai-while-offline")
    assert "could not be checked" in said and saved == "xai-while-offline"


async def test_a_session_evaluates_nothing_and_masks_its_own_key(xai, talk_with, folder):
    xai.api_key, trap = "own-key-1234", f"$`open({str(folder / 'sprung')!r}, 'w')`"
    talk = talk_with(api_key=xai.api_key)

    await talk.ask(f"$`a.b` {trap} {xai.api_key}", values={"a.b": 1})
    error = await talk.fails("$`a.real`", InputError, values={"a": 1})

    assert xai.requests[0].user_messages == [f"1 {trap} [masked]"] and not any(folder.iterdir())
    assert 'values={"a.real": a.real}' in str(error)
