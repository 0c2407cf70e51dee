"""Enums whose values say nothing, unions of several kinds, and `Field(...)` as a default."""

import dataclasses
import enum
import json
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Literal, NamedTuple, TypedDict

import jsonschema
import pydantic
import pytest
from pydantic import Field

from xaiws_jupyter.errors import SchemaMismatch
from xaiws_jupyter.prompt.tools.functions import BadCall, Tool
from xaiws_jupyter.prompt.tools.schemas import Schema

Mood = enum.Enum("Mood", "ANGRY HAPPY")
Stars = enum.IntEnum("Stars", {"POOR": 1, "GOOD": 5})
Rate = enum.Enum("Rate", {"LOW": 0.1, "HIGH": 0.9})
Size = enum.Enum("Size", {"SMALL": "s", "LARGE": "l"})
When = date | Literal["unknown"]


@dataclasses.dataclass
class Review:
    moods: list[Mood]
    price: Decimal
    stars: Stars | None = Stars.POOR


class Model(pydantic.BaseModel):
    mood: Mood = Mood.HAPPY
    rate: Rate
    count: Literal[1, 2]


@dataclasses.dataclass
class Event:
    """Something that happened."""

    when: Annotated[When, "The day"]
    mood: Mood = Mood.HAPPY


class Events(TypedDict):
    events: list[Event]


class Span(NamedTuple):
    start: When


@dataclasses.dataclass
class Cat:
    name: str


@dataclasses.dataclass
class Dog:
    name: str
    tricks: int


DAY = date(2024, 1, 2)
ANSWERS = [
    (Mood, "ANGRY", Mood.ANGRY),
    (Stars, "GOOD", Stars.GOOD),
    (Rate, "HIGH", Rate.HIGH),
    (Size, "s", Size.SMALL),
    (Mood | None, None, None),
    (Mood | Stars, "POOR", Stars.POOR),
    (Mood | int, 1, 1),
    (Literal[Mood.HAPPY], "HAPPY", Mood.HAPPY),
    (dict[Mood, int], {"HAPPY": 1}, {Mood.HAPPY: 1}),
    (tuple[Mood, Stars], ["HAPPY", "POOR"], (Mood.HAPPY, Stars.POOR)),
    (
        Review,
        {"moods": ["HAPPY"], "price": "1.10", "stars": "GOOD"},
        Review([Mood.HAPPY], Decimal("1.10"), Stars.GOOD),
    ),
    (
        Model,
        {"mood": "ANGRY", "rate": "LOW", "count": 2},
        Model(mood=Mood.ANGRY, rate=Rate.LOW, count=2),
    ),
    (When, "2024-01-02", DAY),
    (dict[Mood, When], {"HAPPY": "unknown"}, {Mood.HAPPY: "unknown"}),
    (When, "unknown", "unknown"),
    (str | date, "2024-01-02", DAY),
    (date | datetime | None, "2024-01-02T03:00:00", datetime(2024, 1, 2, 3)),
    (
        Events,
        {"events": [{"when": "unknown", "mood": "ANGRY"}, {"when": "2024-01-02"}]},
        {"events": [Event("unknown", Mood.ANGRY), Event(DAY)]},
    ),
    (Span, {"start": "unknown"}, Span("unknown")),
    (list[Cat | Dog], [{"name": "a"}, {"name": "b", "tricks": 2}], [Cat("a"), Dog("b", 2)]),
]


@pytest.mark.parametrize(("hint", "written", "value"), ANSWERS, ids=lambda each: str(each)[:30])
def test_what_the_schema_allows_comes_back_as_the_type(hint, written, value):
    schema = Schema(hint)

    jsonschema.validate(written, schema.format["schema"])
    assert repr(schema.parse(json.dumps(written))) == repr(value)
    assert "x-values" not in str(schema.format)


def test_the_model_reads_names_defaults_and_descriptions():
    def field(hint, name):
        return Schema(hint).format["schema"]["properties"][name]

    assert field(Model, "mood") == {
        "default": "HAPPY",
        "enum": ["ANGRY", "HAPPY"],
        "type": "string",
    }
    assert field(Model, "count")["enum"] == [1, 2]
    assert field(Review, "stars")["default"] == "POOR"
    assert field(Event, "when")["description"] == "The day"
    assert Schema(Event).format["schema"]["description"] == "Something that happened."


@pytest.mark.parametrize(
    ("hint", "written", "words"),
    [
        (Mood, 1, "not one of"),
        (Review, {"moods": ["SAD"], "price": "1"}, r"\$.moods\[0\]"),
        (Events, {"events": [{"when": "soon"}]}, "No choice fits"),
    ],
)
def test_any_other_answer_is_a_mismatch(hint, written, words):
    with pytest.raises(SchemaMismatch, match=words):
        Schema(hint).parse(json.dumps(written))


def test_a_cell_gets_members_back(notebook, xai):
    xai.will_answer('{"answer": "HAPPY"}')
    notebook.run("from enum import Enum, auto\nclass Mood(Enum): ANGRY = auto(); HAPPY = auto()")

    assert notebook.run("print(ask('Well?', schema=Mood) is Mood.HAPPY)").stdout == "True\n"
    assert '["ANGRY", "HAPPY"]' in json.dumps(xai.requests[0].body)


def search(
    words: str = Field(description="What to find"),
    limit: int = Field(10, ge=1, description="How many"),
    tags: list[str] = Field(default_factory=list),  # noqa: B008
    mood: Mood = Field(None),  # noqa: B008
):
    return words, limit, tags, mood


def test_a_field_as_a_default_describes_its_parameter_and_gives_its_value():
    tool = Tool(search)
    parameters = tool.definition["parameters"]

    assert parameters["required"] == ["words"]
    assert parameters["properties"]["limit"] == {
        "description": "How many",
        "minimum": 1,
        "type": "integer",
    }
    assert tool.bind('{"words": "a", "mood": null}')() == ("a", 10, [], None)
    assert tool.bind('{"words": "a", "limit": 2, "mood": "ANGRY"}')() == ("a", 2, [], Mood.ANGRY)
    with pytest.raises(BadCall, match=r"greater than or equal to 1.*`words` is required"):
        tool.bind('{"limit": 0}')
