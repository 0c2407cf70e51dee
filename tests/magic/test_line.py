"""The magic line's parser."""

import random
import shlex

import pytest

from xaiws_jupyter import InputError
from xaiws_jupyter.notebook.magic_line import CELL_OPTIONS, OPTIONS, parse_line

SPELLINGS = [each for option in OPTIONS.values() for each in option.spellings]
SCRAPS = ["'", '"', "=", "\\", " ", "\t", "-", "--", "é", "\x00", "1e999", "nan", "-1", "a b", "x"]
SCRAPS += ["[", "]", "$`", "`"]


def test_any_line_is_read_or_refused_in_a_few_words():
    chance, read = random.Random(7), 0
    for _ in range(5_000):
        pieces = chance.choices(SPELLINGS + SCRAPS, k=chance.randrange(6))
        try:
            parse_line(chance.choice([" ", ""]).join(pieces), CELL_OPTIONS).flags({"x": len})
            read += 1
        except InputError as error:
            assert len(str(error)) < 400
    assert 1_000 < read < 4_000


def test_a_quoted_value_is_taken_as_typed():
    chance = random.Random(8)
    for _ in range(500):
        value = "".join(chance.choices([s for s in SCRAPS if s != '"'] + ["#", "$x", "{x}"], k=5))
        for line in (f'--system "{value}"', f'--system="{value}"'):
            assert parse_line(line, CELL_OPTIONS) == ({"system": value}, [])


def test_a_value_quoted_for_a_shell_is_read_back():
    chance = random.Random(9)
    for _ in range(500):
        value = "v" + "".join(chance.choices([*SCRAPS, "#"], k=5))
        assert parse_line(shlex.join(["--system", value]), CELL_OPTIONS) == ({"system": value}, [])


@pytest.mark.parametrize(
    "schema", ['Literal["good", "not bad"]', "dict[str, list[tuple[int, int]]]", "schemas['a']"]
)
def test_a_type_needs_no_quotes_around_it(schema):
    for line in (f"--schema {schema} --tool t[0]", f"--schema={schema} --tool t[0]"):
        assert parse_line(line, CELL_OPTIONS).given == {"schema": schema, "tools": ["t[0]"]}


def test_a_comment_is_ignored():
    assert parse_line("--web  # it's 'cheap --x", CELL_OPTIONS) == ({"web": True}, [])
