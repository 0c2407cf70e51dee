"""`ask_each(template, rows)` and `%%grok --each`."""

import json

import pytest

from xaiws_jupyter.testing import Fault, Reply, Simulator

pytestmark = pytest.mark.usefixtures("echo")

FRAME = """
import pandas
reviews = pandas.DataFrame({"text": ["good", "bad"], "stars": [5, 1]}, index=["x", "y"])
"""


def prompts(xai):
    return sorted(each.user_messages[-1] for each in xai.requests)


def test_every_kind_of_table_asks_the_same(notebook, xai, replay):
    notebook.run("""
import numpy, pandas, polars, pyarrow
data = {"text": ["a", "b"], "n": [1, 2**62 + 1], "ok": [True, False], "tags": [["t"], ["u", "v"]]}
template = "$`text` $`n` $`ok` $`tags` by $`book`"
def ask_all(rows):
    return ask_each(template, rows, values={"book": "the book"})

expected = ask_all(data)
series = ask_all(pandas.DataFrame(data, index=[7, 7]))
assert (series.index.tolist(), series.tolist()) == ([7, 7], expected)
assert ask_all(polars.DataFrame(data)).to_list() == expected
assert ask_all(pyarrow.table(data)) == ask_all(pyarrow.table(data).to_pylist()) == expected
assert ask_all(data | {"n": numpy.array(data["n"]), "text": iter("ab")}) == expected
assert ask_all([]) == [] and ask_all(pandas.DataFrame(data)[:0]).empty
""")
    assert set(prompts(xai)) == {
        "a 1 True ['t'] by the book",
        f"b {2**62 + 1} False ['u', 'v'] by the book",
    }
    assert len({each.body["prompt_cache_key"] for each in xai.requests}) == 1
    replay(notebook)


def test_cells_hold_images_files_and_frames_and_marks_in_them_stay_text(notebook, xai, folder):
    (folder / "note.txt").write_text("\ufeffcafé\r\n", encoding="utf-8")
    notebook.run("""
import pandas, pathlib, PIL.Image
PIL.Image.new("RGB", (40, 40), "red").save("red.png")
secret, mark = "hidden", "$" + "`secret` $" + "`open('x', 'w')` \\ud800"
things = [PIL.Image.new("RGB", (40, 40), "blue"), pathlib.Path("red.png"), pathlib.Path("note.txt"),
          pathlib.Path("red.png").read_bytes(), pandas.DataFrame({"depth": [3]}), mark]
ask_each("What is $`thing`?", {"thing": things})
""")
    sent = "".join(prompts(xai))
    assert sum(len(each.images) for each in xai.requests) == 3
    assert "café" in sent and "depth" in sent and "$`secret`" in sent and "hidden" not in sent
    assert not (folder / "x").exists()


def test_bad_input_is_refused_before_any_request(notebook, xai):
    notebook.run(FRAME + "import polars")
    for arguments, expected in {
        "'$`txt`', reviews": "no column `txt`. Did you mean `text`?",
        "'$`text` $`zzz`', reviews": "There are `text`, `stars`",
        "'$`text`', reviews[['text', 'text']]": "2 columns are named `text`",
        "'Is {text} good?', reviews": "names no column",
        "'$`book`', reviews, values={'book': 1}": "names no column",
        "'$`text`', reviews, values={'text': 1}": "both a column and an entry",
        "'$`text`', reviews.text": ".to_frame()",
        "'$`a`', polars.LazyFrame({'a': [1]})": ".collect()",
        "'$`a`', ['x']": "list of dicts",
        "'$`a`', {'a': 'xyz'}": "a value for each row",
        "'$`a`', {'a': [1], 'b': [1, 2]}": "differ in length",
        "['a'], reviews": "one template",
        "reviews, '$`text`'": "one template",
        "'$`text`'": "a template and its rows",
        "'$`text`', reviews, details='yes'": "True or False",
    }.items():
        assert expected in notebook.run(f"ask_each({arguments})", fails=True).error
    assert not xai.http_calls


def test_a_row_with_a_gap_in_a_named_column_is_not_asked(notebook, xai):
    result = notebook.run("""
import pandas
when = pandas.to_datetime(["2020-01-01", None, "2020-01-01", "2020-01-01"])
rows = pandas.DataFrame({"a": ["x", "y", None, "z"], "when": when, "other": [None] * 4})
print(ask_each("$`a` $`when`", rows).isna().tolist(), ask_each("$`a`", [{"a": "w"}, {"b": 1}]))
""")
    assert result.stdout == "[False, True, True, False] ['W', None]\n" and len(xai.requests) == 3
    assert "1 row had a missing value for `when`" in result.stderr


def test_only_a_changed_row_is_asked_again(notebook, xai):
    notebook.run("ask_each('Say $`a`', {'a': ['x', 'y'], 'b': [1, 2]})", id="batch")
    notebook.run("ask_each('Say $`a`', {'a': ['z', 'y', 'x'], 'b': [3, 4, 5]})", id="batch")
    assert prompts(xai) == ["Say x", "Say y", "Say z"]


def test_each_fills_in_columns_evaluates_the_rest_once_and_adds_no_turn(notebook, xai, replay):
    notebook.run(FRAME + "text, counted = 'a variable', []")
    notebook.run("%%grok\nHello")
    cell = "%%grok --each reviews -o moods\nIs $`text` worth $`counted.append(1) or 5`?"
    assert notebook.run(cell).stdout == "`moods` holds 2 rows.\n"
    shown = notebook.run("moods.to_dict(), counted").text
    assert shown == "({'x': 'IS GOOD WORTH 5?', 'y': 'IS BAD WORTH 5?'}, [1])"
    notebook.run("%%grok\nAnd now?")

    assert [len(each.user_messages) for each in xai.requests] == [1, 1, 1, 2]
    replay(notebook)


def test_each_takes_details_and_skips(notebook, xai):
    notebook.run(FRAME)
    xai.responder = lambda r: "7" if "good" in r.user_messages else Fault.error("moderation")
    line = "%%grok --each reviews -o table --schema int --details"
    assert "Row y:" in notebook.run(f"{line}\n$`text`", id="each", fails=True).error
    notebook.run(f"{line} --on-error skip\n$`text`", id="each")
    assert notebook.run("table.answer.tolist()").text == "[7, <NA>]" and len(xai.requests) == 3


def test_each_refuses_bad_input(notebook, xai):
    notebook.run(FRAME)
    for cell, expected in {
        "--each reviews\n$`text`": "-o NAME",
        "--each review -o x\n$`text`": "Did you mean `reviews`?",
        "--each reviews -o x\n$`txt`": "Did you mean `text`?",
        "--each reviews -o x\nIs it good?": "names no column",
        "--details\nHello": "--each FRAME",
    }.items():
        assert expected in notebook.run(f"%%grok {cell}", fails=True).error
    assert not xai.http_calls


def test_memory_does_not_grow_with_the_rows_documents(notebook, xai):
    xai.responder = lambda request: "read"
    peaks = notebook.run("""
import pathlib, tracemalloc
pathlib.Path("long.txt").write_text("Some words here. " * 6_000)
def peak(rows):
    tracemalloc.start()
    ask_each("$`n` $`file`", {"n": range(rows), "file": [pathlib.Path("long.txt")] * rows})
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most
%config Grok.pool_size = 4
print([peak(rows) for rows in (4, 20, 120)])
""").stdout
    _, few, many = json.loads(peaks)
    assert many < few + 3_000_000  # The hundred more documents hold 10 MB.


def test_details_are_flat_typed_and_equal_on_replay(notebook, xai, replay):
    good = {"ok": True, "model": "T", "id": 2**62 + 1, "tags": ["a"], "place": {"city": "Oslo"}}
    steps = {"a": Reply(json.dumps(good), cost_ticks=10**8), "b": Fault.error("moderation")}
    xai.responder = lambda request: steps[request.user_messages[-1]]
    notebook.run("""
import dataclasses, io, pandas, pydantic
class Place(pydantic.BaseModel):
    city: str
class Verdict(pydantic.BaseModel):
    ok: bool
    model: str
    id: int
    tags: list[str]
    place: Place | None
rows = pandas.DataFrame({"text": ["a", "b", None]}, index=list("xyz"))
""")
    result = notebook.run("""
table = ask_each("$`text`", rows, schema=Verdict, effort="low", details=True, on_error="skip")
again = pandas.read_parquet(io.BytesIO(table.to_parquet()))
pandas.testing.assert_frame_equal(again, table)
assert again.attrs == table.attrs
print(table.to_json(orient="index", date_format="iso"))
print(table.attrs["template"], table.attrs["options"]["effort"], sorted(table.attrs["options"]))
""")
    rows, attrs = result.stdout.splitlines()
    x, y, z = json.loads(rows).values()
    assert list(x.items())[:7] == [
        ("ok", True),
        ("answer.model", "T"),
        ("id", 2**62 + 1),
        ("tags", '["a"]'),
        ("place.city", "Oslo"),
        ("error", None),
        ("model", "xaiws-simulator"),
    ]
    assert list(x)[7:] == ["input_tokens", "output_tokens", "cost_usd", "answered_at"]
    assert x["cost_usd"] == 0.01 and x["input_tokens"] > 0 and x["answered_at"] > "2026"
    assert "usage guidelines" in y["error"] and y["ok"] is None
    assert z["error"] == "There is no value for `text`."
    assert attrs == "$`text` low ['effort', 'schema']"
    replay(notebook)


def test_whole_numbers_stay_exact_beside_a_gap(notebook):
    notebook.run("""
import pandas, polars
for number in (1234567890123456789, 10**30):
    for library in (pandas, polars):
        answers = ask_each(library.Series([str(number), None]), schema=int)
        assert answers[0] == number and type(answers[0]) is not float
assert ask_each(pandas.Series(["1", None]), schema=int).dtype == "Int64"
""")


def test_an_empty_or_cut_off_row_fails_and_is_asked_again(notebook, xai, echo, replay):
    steps = {"b": Reply(""), "c": Reply("Half a", incomplete="max_output_tokens")}
    xai.responder = lambda request: steps.get(request.user_messages[0]) or echo(request)
    source = "print(ask_each(list('abc'), on_error='skip'))"
    result = notebook.run(source, id="batch")
    assert result.stdout == "['A', None, None]\n"
    assert (
        "Row 1: The model gave no" in result.stderr and "Row 2: The answer is not" in result.stderr
    )
    replay(notebook)

    xai.requests.clear()
    xai.responder = echo
    assert notebook.run(id="batch").stdout == "['A', 'B', 'C']\n" and prompts(xai) == ["b", "c"]


def test_a_lone_surrogate_goes_through_as_it_does_in_a_reference(notebook, xai):
    notebook.run("ask_each(['a \\ud800']), ask('$`text`', values={'text': 'a \\ud800'})")
    assert prompts(xai) == ["a \\ud800"] * 2


def test_a_colleague_with_another_default_extends_a_batch_with_its_own_model(notebook, xai):
    notebook.run("ask_each(['a', 'b'])", id="batch")
    notebook.save()
    notebook.restart(XAIWS_MODEL="grok-4.3")
    notebook.run(id="imports")

    extended = notebook.run("ask_each(['new', 'a', 'b'])", id="batch")
    assert "grok-4.7 was asked, since it answered the rows" in extended.stderr
    notebook.run("ask_each(['other'])")
    assert [each.body["model"] for each in xai.requests] == ["grok-4.7"] * 3 + ["grok-4.3"]

    notebook.run("ask_each(['a', 'other'])", id="other")
    notebook.run("ask_each(['a', 'b', 'other'], model='grok-4.3')", id="batch")
    assert [each.body["model"] for each in xai.requests[-3:]] == ["grok-4.3"] * 3


def test_rows_recorded_by_two_models_do_not_share_a_column(notebook, xai):
    notebook.run("ask_each(['a'])", id="batch")
    notebook.save()
    notebook.restart(XAIWS_MODEL="grok-4.3")
    notebook.run(id="imports")
    notebook.run("ask_each(['b'])", id="batch")

    notebook.run("ask_each(['a', 'b'])", id="batch")
    asked = [(each.user_messages[0], each.body["model"]) for each in xai.requests]
    assert asked == [("a", "grok-4.7"), ("b", "grok-4.3"), ("b", "grok-4.7")]


def test_another_servers_model_does_not_extend_a_batch(notebook, xai):
    notebook.run("ask_each(['a'])", id="batch")
    notebook.save()
    with Simulator() as other:
        other.responder = lambda request: Reply("b", model="llama")
        notebook.restart(**other.env)
        notebook.run(id="imports")
        for _ in range(2):
            failed = notebook.run("ask_each(['a', 'b'], on_error='skip')", id="batch", fails=True)
            assert "this server answers as llama" in failed.error
        assert notebook.run("ask_each(['a', 'b'], fresh=True)", id="batch").text == "['b', 'b']"


def test_a_dry_run_counts_and_estimates_and_takes_nothing(notebook, xai, replay):
    xai.responder = lambda request: "x" * 4_000
    notebook.run("rows = {'text': [f'{n} ' + 'word ' * 200 for n in range(10)] + [None]}")
    first = notebook.run("ask_each('Q $`text`', rows, dry_run=True)").stdout
    assert '"content": "Q 0 word' in first and "a guess" in first
    assert "11 rows: 10 to ask, 0 already recorded, 1 with a missing value" in first

    notebook.run("_ = ask_each('Q $`text`', {'text': rows['text'][:4]})", id="batch")
    before = xai.billed_ticks
    both = "ask_each('Q $`text`', rows, dry_run=True)\n_ = ask_each('Q $`text`', rows)"
    second = notebook.run(both, id="batch").stdout
    assert "6 to ask, 4 already recorded" in second and "mean of the 4 recorded rows" in second
    estimate = float(second.partition("about $")[2].partition(".\n")[0])
    assert estimate == pytest.approx((xai.billed_ticks - before) / 1e10, rel=0.05)
    assert len(xai.requests) == 10
    replay(notebook)


def test_search_filters_imply_their_search_and_key_the_call(notebook, xai):
    line = "--web-domain who.int,https://CDC.gov/ --web-domain a.org --x-handle @nasa"
    notebook.run(f"%%grok {line} --x-since 2026-01-31\nNews?")
    notebook.run("import datetime\nask('News?', x_until=datetime.date(2026, 2, 1))", id="ask")
    notebook.run("ask('News?', x_until='2026-02-01', x=True)", id="ask")
    notebook.run("ask('News?', x_until='2026-02-02')", id="ask")

    assert [each.body["tools"] for each in xai.requests] == [
        [
            {"type": "web_search", "allowed_domains": ["a.org", "cdc.gov", "who.int"]},
            {"type": "x_search", "allowed_x_handles": ["nasa"], "from_date": "2026-01-31"},
        ],
        [{"type": "x_search", "to_date": "2026-02-01"}],
        [{"type": "x_search", "to_date": "2026-02-02"}],
    ]
    for keywords, expected in {
        "web_domain=[f'{n}.org' for n in range(6)]": "1 to 5 domains",
        "web_domain='who.int/news'": "1 to 5 domains",
        "x_handle='two words'": "1 to 20 handles",
        "x_since='31/01/2026'": "a date such as",
        "x_since='2026-02-02', x_until='2026-02-01'": "after its end",
    }.items():
        assert expected in notebook.run(f"ask('News?', {keywords})", fails=True).error
    assert len(xai.requests) == 3
