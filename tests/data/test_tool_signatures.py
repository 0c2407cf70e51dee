import asyncio
import dataclasses
import datetime
import enum
import functools
import json
from pathlib import Path
from typing import Annotated, Literal

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xaiws_jupyter.errors import InputError
from xaiws_jupyter.prompt.tools.functions import BadCall, Tool


class Unit(enum.Enum):
    C = "celsius"
    F = "fahrenheit"


@dataclasses.dataclass
class Place:
    city: Annotated[str, "In English"]
    seen: datetime.datetime | None = None


class Order(pydantic.BaseModel):
    count: int = pydantic.Field(gt=0)


def forecast(place: Place, day: datetime.date, unit: Unit = Unit.C):
    return place, day, unit


def properties(function):
    return Tool(function).definition["parameters"]["properties"]


def test_a_function_becomes_a_flat_definition_without_its_defaults():
    def search(query: Annotated[str, "Words"], extra, key: str = "hunter2", *more, **options):
        """Finds rows.

        Newest first.
        """

    assert Tool(search).definition == {
        "type": "function",
        "name": "search",
        "description": "Finds rows.\n\nNewest first.",
        "parameters": {
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "Words"},
                "extra": {},
                "key": {"type": "string"},
            },
            "required": ["query", "extra"],
            "additionalProperties": False,
        },
    }


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    a (int, optional): The first:\n        a count.\n\n    b: The second.",
        "Parameters\n----------\na : int\n    The first:\n    a count.\nb\n    The second.",
        ":param int a: The first:\n    a count.\n:type a: int\n:param b: The second.",
    ],
)
@pytest.mark.parametrize("indent", ["", "        "])
def test_parameters_are_described_from_any_docstring_style(section, indent):
    def add(a: int, b: int): ...

    add.__doc__ = f"Adds.\n\n{section}\n\nReturns\n-------\nint\n".replace("\n", "\n" + indent)
    assert Tool(add).definition["description"].split() == ["Adds.", "Returns", "-------", "int"]
    assert [p["description"] for p in properties(add).values()] == [
        "The first: a count.",
        "The second.",
    ]


@given(st.lists(st.sampled_from(["Args:", "Parameters", "---", "a: x", ":param a:", "\n", "  "])))
def test_any_docstring_gives_a_description(fragments):
    def add(a: int): ...

    add.__doc__ = "".join(fragments)
    assert Tool(add).definition["description"].strip()


def test_nested_types_are_written_out_in_place():
    place = properties(forecast)["place"]
    assert place["properties"]["city"] == {"type": "string", "description": "In English"}
    assert {"type": "string", "format": "date-time"} in place["properties"]["seen"]["anyOf"]
    assert "$ref" not in json.dumps(Tool(forecast).definition)


def test_arguments_are_converted_to_their_types():
    call = Tool(forecast).bind('{"place":{"city":"Oslo"},"day":"2026-01-02","unit":"fahrenheit"}')
    assert call() == (Place("Oslo"), datetime.date(2026, 1, 2), Unit.F)


def test_pydantic_paths_and_free_json_mix_in_one_signature():
    def mixed(orders: list[Order], file: Path, anything: object, bag: dict, limit: int = None):  # noqa: RUF013
        return orders, file, anything, bag, limit

    arguments = {"orders": [{"count": 1}], "file": "a", "anything": [1], "bag": {}, "limit": None}
    result = Tool(mixed).bind(json.dumps(arguments))()
    assert result == ([Order(count=1)], Path("a"), [1], {}, None)
    assert properties(mixed)["bag"] == {"type": "object", "additionalProperties": True}
    with pytest.raises(BadCall, match=r"greater than 0 - at `orders\[0\].count`"):
        Tool(mixed).bind(json.dumps(arguments | {"orders": [{"count": 0}]}))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ('{"place": ', "one JSON object"),
        ("[1]", "one JSON object"),
        ('{"day": "\ud800"}', "one JSON object"),
        ("", "`place` is required; `day` is required"),
        ('{"town": 1}', "`town` is not a parameter .*place, day, unit"),
        ('{"place": {"city": 3}}', "Expected `str`, got `int` - at `place.city`"),
        ('{"day": "soon"}', "`day`: Invalid"),
        ('{"unit": null}', "`unit`: Expected"),
    ],
)
def test_a_bad_call_tells_the_model_what_to_correct(arguments, cause):
    with pytest.raises(BadCall, match=cause):
        Tool(forecast).bind(arguments)


def test_methods_partials_and_callable_objects_work():
    class Shop:
        async def price(self, item: Literal["tea"], /, table: "Unresolvable", tax: "float" = 0):  # noqa: F821
            """Looks up a price."""
            return table[item] + tax

        def __call__(self):
            return "open"

    tool = Tool(functools.partial(Shop().price, table={"tea": 2}))
    assert tool.name == "price"
    assert tool.definition["description"] == "Looks up a price."
    assert asyncio.run(tool.bind('{"item": "tea", "tax": 1}')()) == 3
    with pytest.raises(BadCall, match="`table` is not a parameter"):
        tool.bind('{"item": "tea", "table": {}}')
    assert Tool(Shop()).bind("")() == "open"


def test_a_decorated_function_keeps_its_signature():
    @functools.cache
    def convert(unit: "Unit"):
        return unit

    assert Tool(convert).bind('{"unit": "celsius"}')() is Unit.C


def rows():
    yield 1


def takes_a_lock(lock: asyncio.Lock): ...


def takes_the_unknown(thing: "Missing"): ...  # noqa: F821


def größe(): ...


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("forecast", "type str cannot be a tool"),
        (lambda: 1, "with `def`"),
        (größe, "ASCII"),
        (rows, "generator"),
        (takes_a_lock, "`lock` of the tool takes_a_lock.*Lock"),
        (takes_the_unknown, "`thing`.*Missing"),
        (min, "cannot be read"),
    ],
)
def test_an_unusable_function_is_refused(function, cause):
    with pytest.raises(InputError, match=cause):
        Tool(function)
