"""`--schema` in a kernel."""

from xaiws_jupyter.testing import Reply

SCHEMAS = """
import dataclasses, typing, pydantic

@dataclasses.dataclass
class Data:
    size: int

class Typed(typing.TypedDict):
    size: int

class Model(pydantic.BaseModel):
    size: int

plain = {"type": "object", "properties": {"size": {"type": "integer"}}, "required": ["size"]}
"""
OBJECTS = {
    "Data": "Data(size=3)",
    "Typed": "{'size': 3}",
    "Model": "Model(size=3)",
    "plain": "{'size': 3}",
}


def test_each_kind_of_schema_gives_its_own_object_and_replays(notebook, xai, replay):
    notebook.run(SCHEMAS)
    xai.responder = lambda request: '{"size": 3}'
    for name, shown in OBJECTS.items():
        cell = notebook.run(f"%%grok --no-history --schema {name} -o it\nSize?")
        both = notebook.run(f"print([it, ask('Size?', schema={name})])")
        assert both.stdout == f"[{shown}, {shown}]\n" and "```json" in cell.markdown
        assert xai.requests[-1].body["text"] == xai.requests[-2].body["text"]
        assert xai.requests[-1].body["text"]["format"]["schema"]["required"] == ["size"]
    xai.will_answer('[{"size": 1}]')
    notebook.run("%%grok --schema list[Data] -o rows\nSizes?")
    assert notebook.run("rows").text == "[Data(size=1)]"
    replay(notebook)


def test_a_mismatch_raises_assigns_nothing_and_is_never_replayed(notebook, xai):
    notebook.run(SCHEMAS + "it = 'before'")
    xai.responder = lambda request: '{"size": "big"}'
    for name in OBJECTS:
        for source in (f"%%grok --schema {name} -o it\nSize?", f"it = ask('Size?', schema={name})"):
            result = notebook.run(source, id="size", fails=True)
            assert "SchemaMismatch" in result.error and "$.size" in result.error
            assert result.records == []
    assert notebook.kernel.value("it") == "'before'" and len(xai.requests) == 8

    xai.will_answer(Reply('{"size": ', incomplete="max_output_tokens"), '{"size": 3}')
    assert "the token limit" in notebook.run(id="size", fails=True).error
    notebook.run(id="size")
    assert notebook.kernel.value("it") == "{'size': 3}"


def test_a_recording_that_no_longer_validates_is_asked_again(notebook, xai):
    notebook.run(SCHEMAS)
    xai.will_answer('{"size": 3}')
    notebook.run("%%grok --schema Data -o it\nSize?", id="size")
    notebook.run("del it\n@dataclasses.dataclass\nclass Data(Data):\n    __post_init__ = len")
    xai.will_answer('{"size": 4}')
    assert "SchemaMismatch" in notebook.run(id="size", fails=True).error
    assert notebook.kernel.value("'it' in globals()") == "False" and len(xai.requests) == 2

    notebook.run(SCHEMAS)
    assert notebook.run(id="size").text == '{"size": 3}' and len(xai.requests) == 2


def test_an_unusable_schema_or_tool_is_refused_before_anything_is_sent(notebook, xai):
    notebook.run("import socket\nloose = {'size': 'int'}\ndef dial(to: socket.socket): ...")
    for flags, cause in {
        "--schema Missing": "`Missing` is not defined",
        "--schema socket.socket": "socket cannot be written as JSON",
        "--schema loose": "not a JSON Schema",
        "--schema int --code": "either code or data",
        "--tool dial": "`to` of the tool dial",
    }.items():
        assert cause in notebook.run(f"%%grok {flags}\nGo.", fails=True).error
    assert xai.http_calls == []
