import collections
import dataclasses
import datetime
import functools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xaiws_jupyter.errors import InputError
from xaiws_jupyter.prompt.values import clip, limits, register_renderer, render


def text_of(value):
    return "".join(render(value).parts)


def run_python(code, **env):
    command = [sys.executable, "-X", "utf8", "-c", code]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_string_is_sent_as_it_is_even_when_it_names_a_file():
    assert render(__file__) == ((__file__,), "")
    assert render("x" * limits.MAX_TEXT_CHARS).note == ""
    assert text_of("é\udc80").encode() == "é\\udc80".encode()


@given(st.integers(0, 300), st.integers(0, 300))
def test_clipping_never_passes_the_limit(length, limit):
    clipped, cut = clip("x" * length, limit)
    assert len(clipped) <= min(length, limit)
    assert cut == (length > limit)


def test_clipping_keeps_both_ends_and_counts_the_rest():
    clipped, _ = clip("A" + "#" * 998 + "Z", 100)
    assert (clipped[0], clipped[-1]) == ("A", "Z")
    assert f"{998 - clipped.count('#')} characters left out" in clipped


LITERALS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.binary(),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers(), inner),
    max_leaves=10,
)


@given(LITERALS)
def test_plain_data_reads_as_its_literal(value):
    assert render([value]) == ((repr([value]),), "")


@dataclasses.dataclass
class Account:
    tags: set
    password: str = dataclasses.field(default="hunter2", repr=False)


@dataclasses.dataclass
class Discreet:
    password: str = "hunter2"

    def __repr__(self):
        return "Discreet(***)"


class Login(pydantic.BaseModel):
    user: str
    password: pydantic.SecretStr


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.float32(0.1), "0.1"),
        ([np.int64(1), np.float32(0.1), np.str_("a"), np.True_], "[1, 0.1, 'a', True]"),
        (datetime.date(2026, 1, 2), "2026-01-02"),
        ([datetime.date(2026, 1, 2)], "[date('2026-01-02')]"),
        (collections.Counter("aab"), "Counter({'a': 2, 'b': 1})"),
        ({10, 9, 1.5}, "{1.5, 9, 10}"),
        (Account({"b", "a"}), "Account(tags={'a', 'b'})"),
        (Discreet(), "Discreet(***)"),
        (Login(user="a", password="b"), "Login(user='a', password=SecretStr('**********'))"),
        ([Path("data", "a.csv"), Path(__file__)], "[Path('data/a.csv'), Path('test_values.py')]"),
        ([object()], "[<object object>]"),
        (range(10**12), "range(0, 1000000000000)"),
        ([1 << 20_000], "[<integer of 20,001 bits>]"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_objects_read_plainly(value, text):
    assert text_of(value) == text


def doubled(times):
    return functools.reduce(lambda inner, _: [inner, inner], range(times), "leaf")


@pytest.mark.parametrize(
    "make",
    [
        lambda: [0] * 3_000_000,
        lambda: {"text": "x" * 3_000_000},
        lambda: set(range(200_000)),
        lambda: b"\0" * 3_000_000,
        lambda: doubled(18),
        lambda: doubled(500),
    ],
)
def test_a_huge_container_is_shortened_and_both_sides_are_told(make):
    [text], note = render(make())
    assert len(text) < limits.DATA_CHARS + 1000
    assert "left out" in text
    assert note == "was shortened to fit"


def test_a_container_may_hold_itself():
    ring = [1]
    ring.append(ring)
    assert text_of(ring) == "[1, <itself>]"


def test_frames_in_a_container_are_each_described():
    text, note = text_of(parts := {"train": pd.Series(range(999)), "n": 2}), render(parts).note
    assert "['train']: " in text
    assert "999 rows" in text
    assert note == "was sent as a summary and a sample of its rows"


class Broken:
    def __repr__(self):
        raise ValueError("no repr today")


class Fitted:
    def summary(self):
        return "R-squared: 0.7"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (Broken(), "ValueError: no repr today"),
        (object(), "no text form. Send the attributes"),
        (Fitted(), r"no text form. Send its \.summary\(\)"),
        ((n for n in range(3)), "use it up"),
    ],
    ids=["broken", "opaque", "with a summary", "generator"],
)
def test_a_value_that_cannot_be_read_is_refused(value, cause):
    with pytest.raises(InputError, match=cause):
        render(value)


def test_a_renderer_covers_subclasses_and_nested_values():
    class Money:
        amount = 3

    class Euros(Money): ...

    class Ledger(dict): ...

    register_renderer(Money, lambda money: f"{money.amount} coins")
    register_renderer(Ledger, lambda ledger: Ledger(total=sum(ledger.values())))
    assert text_of(Euros()) == "3 coins"
    assert text_of([[Euros()]]) == "[['3 coins']]"
    assert text_of(Ledger(a=1, b=2)) == "Ledger({'total': 3})"
    register_renderer(Euros, lambda euros: pd.Series([euros.amount]))
    assert "pandas Series" in text_of(Euros())
    with pytest.raises(InputError, match="takes a class"):
        register_renderer(Money(), str)


def test_a_text_file_is_sent_clean_under_its_name_alone(tmp_path):
    path = tmp_path / "my résumé.md"
    path.write_bytes("\ufeffé\r\n```\r\n".encode())
    assert text_of(path) == "File my résumé.md:\n````\né\n```\n````\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PAR1\0\0", "neither an image, a PDF nor UTF-8"),
        ("é".encode("latin-1"), "neither an image, a PDF nor UTF-8"),
        (b"x" * (limits.MAX_TEXT_CHARS + 1), "longer than the limit"),
    ],
    ids=["binary", "latin-1", "long"],
)
def test_another_kind_of_file_is_refused(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        render(tmp_path / "file")


def test_a_directory_or_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a regular file"):
        render(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        render(tmp_path / "gone")


def test_functions_and_classes_are_sent_as_source():
    @functools.cache
    def double(n):
        return 2 * n

    source = "@functools.cache\ndef double(n):\n    return 2 * n"
    assert text_of(double) == f"\n```python\n{source}\n```\n"
    assert "@dataclasses.dataclass\nclass Account:" in text_of(Account)


def test_without_source_an_outline_is_sent():
    made = dataclasses.make_dataclass("Made", [("size", int)])
    assert "size: int" in text_of(made)
    assert "def len(obj, /)" in text_of(len)
    assert "outline" in render(len).note


IN_CELLS = """
from IPython.core.interactiveshell import InteractiveShell
from xaiws_jupyter.prompt.values import render
shell = InteractiveShell.instance()
def run(cell):
    shell.run_cell(cell, store_history=True).raise_error()
def show(name):
    print(*render(shell.user_ns[name]).parts, end="@@")
run("import dataclasses")
for hint in ("int", "str", "int"):
    run(f"x = 1\\n@dataclasses.dataclass\\nclass Row:\\n    size: {hint}\\ny = 2")
    show("Row")
run("class Pet:\\n    def __init__(self): self.name, self._chip = 'Rex', 1")
run("pet = Pet()\\nOld = Pet")
run("class Pet:\\n    def speak(self): ...")
run("def f(): return {}['k']\\nerror = ValueError('bad')")
run("try: f()\\nexcept KeyError as e: cause = e")
run("error.__cause__ = cause")
for name in ("Old", "Pet", "pet", "error"):
    show(name)
"""


def test_classes_objects_and_errors_from_notebook_cells_are_found(tmp_path):
    *rows, old, new, pet, error, _ = run_python(IN_CELLS, IPYTHONDIR=str(tmp_path)).split("@@")
    source = "\n```python\n@dataclasses.dataclass\nclass Row:\n    size: {}\n```\n"
    assert rows == [source.format(hint) for hint in ("int", "str", "int")]
    assert "__init__" in old
    assert "speak" in new
    assert pet == "Pet(name='Rex')"
    assert error.splitlines() == [
        "ValueError: bad",
        "Caused by KeyError: 'k'",
        "  in <module>: try: f()",
        "  in f: def f(): return {}['k']",
    ]


EVERYTHING = """
import hashlib, os, matplotlib, numpy, pandas, polars
from matplotlib.figure import Figure
from xaiws_jupyter.prompt.values import render
if os.environ["PYTHONHASHSEED"] == "2":
    pandas.set_option("display.precision", 1, "display.max_rows", 2, "display.max_seq_items", 1)
    numpy.set_printoptions(precision=1, threshold=1, legacy="1.25")
    polars.Config.set_float_precision(1)
    matplotlib.rcParams.update({"savefig.dpi": 33, "savefig.transparent": True})
words = {f"w{n}" for n in range(50)}
data = {"x": numpy.arange(3000) / 7, "w": sorted(words) * 60}
figure = Figure()
figure.subplots().plot([1, 2])
values = [words, {frozenset(words), 1, "a", (2,)}, [[print, lambda: 1, object()]], figure]
values += [pandas.DataFrame(data), polars.DataFrame(data), data["x"], [[data["x"][:9]]]]
values += [pandas.Series([words, data["x"][:3]]), pandas.DataFrame(data).dtypes]
for value in values:
    print(hashlib.sha256(repr(render(value)).encode()).hexdigest())
"""


def test_the_rendering_is_the_same_in_another_process_with_other_display_options():
    assert run_python(EVERYTHING, PYTHONHASHSEED="1") == run_python(EVERYTHING, PYTHONHASHSEED="2")


def test_rendering_plain_data_imports_no_optional_library():
    loaded = run_python(
        "import sys; from xaiws_jupyter.prompt.values import render\n"
        "render([{1: 2}, len]); print(*sys.modules)"
    )
    assert not {"numpy", "pandas", "polars", "PIL", "matplotlib", "pydantic"} & set(loaded.split())
