import dataclasses
import datetime
from typing import Annotated, Any, NotRequired, TypedDict

import jsonschema
import msgspec
import pydantic
import pytest

from xaiws_jupyter.errors import InputError, SchemaMismatch
from xaiws_jupyter.prompt.tools.schemas import Schema


@dataclasses.dataclass
class AsDataclass:
    title: str
    year: int


class AsTypedDict(TypedDict):
    title: str
    year: int


class AsModel(pydantic.BaseModel):
    title: str
    year: int


class AsStruct(msgspec.Struct):
    title: str
    year: int


@dataclasses.dataclass
class Tree:
    children: "list[Tree]"


class ModelTree(pydantic.BaseModel):
    children: "list[ModelTree]"


FILM = {
    "type": "object",
    "properties": {"title": {"type": "string"}, "year": {"type": "integer"}},
    "required": ["title", "year"],
    "additionalProperties": False,
}


@pytest.mark.parametrize("kind", [AsDataclass, AsTypedDict, AsModel, AsStruct])
def test_every_kind_of_class_gives_the_same_schema_and_its_own_objects(kind):
    assert Schema(kind).format == {"type": "json_schema", "name": "answer", "schema": FILM}
    films = Schema(list[kind])
    assert films.format["schema"] == {"type": "array", "items": FILM}
    assert films.parse(' [{"title": "Ran", "year": 1985}]\n') == [kind(title="Ran", year=1985)]


@pytest.mark.parametrize(
    "spec", [list[AsDataclass], list[AsModel], {"type": "array", "items": FILM}]
)
@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ('[{"title": "Ran", "year": "late"}]', r"\$\[0\]\.year"),
        ('[{"title": "Ran"}]', "year"),
        ("Here you are", "JSON"),
        ("[" * 100_000, "does not fit"),
    ],
    ids=["mistyped", "missing", "prose", "deep"],
)
def test_an_answer_that_does_not_fit_names_the_place(spec, answer, cause):
    with pytest.raises(SchemaMismatch, match=cause):
        Schema(spec).parse(answer)


def test_descriptions_times_tuples_and_open_dicts_reach_the_schema():
    class Event(TypedDict):
        """Something that happened.

        Only once.
        """

        at: list[datetime.datetime]
        point: tuple[int, Annotated[float, "metres"]]
        extra: NotRequired[Annotated[dict[str, Any], "Anything else"]]

    schema = Schema(Event).format["schema"]
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema["description"] == "Something that happened.\n\nOnly once."
    at, point, extra = schema["properties"].values()
    assert at["items"]["format"] == "date-time"
    assert point["prefixItems"][1]["description"] == "metres"
    assert "items" not in point
    assert extra == {"type": "object", "additionalProperties": True, "description": "Anything else"}


def test_pydantic_validators_run_inside_a_dataclass():
    class Name(pydantic.BaseModel):
        text: Annotated[str, pydantic.AfterValidator(str.upper)]

    @dataclasses.dataclass
    class Person:
        name: Name

    assert Schema(Person).parse('{"name": {"text": "a"}}').name.text == "A"


def test_a_check_in_post_init_is_a_mismatch():
    @dataclasses.dataclass
    class Score:
        value: int

        def __post_init__(self):
            assert self.value < 10, "too high"

    with pytest.raises(SchemaMismatch, match="too high"):
        Schema(Score).parse('{"value": 11}')


def test_a_json_schema_is_followed_through_refs_and_formats_and_not_changed():
    spec = {
        "type": "object",
        "properties": {"enum": {"$ref": "#/$defs/a~1b"}, "minContains": {"type": "object"}},
        "$defs": {"a/b": {"type": "string", "format": "date", "pattern": r"[\d(?=-]+\\b?|.*"}},
        "default": {"enum": []},
    }
    schema = Schema(spec)
    assert spec["properties"]["minContains"] == {"type": "object"}
    assert schema.parse('{"enum": "2026-01-02"}') == {"enum": "2026-01-02"}
    with pytest.raises(SchemaMismatch, match="date"):
        schema.parse('{"enum": "2026-13-45"}')


@pytest.mark.parametrize(
    ("inner", "cause"),
    [
        ({"enum": []}, "#/properties/a: xAI refuses an empty enum"),
        ({"anyOf": []}, "empty anyOf"),
        (True, "true or false"),
        ({"contains": {}, "minContains": 1}, "minContains"),
        ({"items": [{}]}, "prefixItems"),
        ({"items": {"$ref": "#"}}, "circular"),
        ({"$ref": "other.json"}, "nothing is fetched"),
        ({"$ref": "#/$defs/missing"}, "leads to no schema"),
        ({"$id": "inner"}, r"inner \$id"),
        ({"pattern": "(?!x)"}, "patterns do not support"),
        ({"pattern": r"[\p{L}]"}, "patterns do not support"),
        ({"type": "text"}, r"invalid at `\$.properties.a.type`"),
        ({"type": str}, "not JSON"),
    ],
)
def test_a_schema_that_xai_would_refuse_is_refused_first(inner, cause):
    with pytest.raises(InputError, match=cause):
        Schema({"type": "object", "properties": {"a": inner}})


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (Tree, "circular"),
        (ModelTree, "circular"),
        (AsDataclass("Ran", 1985), "the class itself"),
        ({"name": "string"}, "not a JSON Schema"),
        (Exception, "cannot be written as JSON"),
    ],
)
def test_other_things_are_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        Schema(spec)
