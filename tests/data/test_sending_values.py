"""References, from a cell to the wire."""

import json
import re

from xaiws_jupyter.testing import Reply

VALUES = """
import dataclasses, pathlib
import matplotlib.figure, numpy, pandas, PIL.Image, polars
import xaiws_jupyter

small = pandas.DataFrame({"city": ["Oslo", None], "rain": [1.5, 2.5]})
large = polars.DataFrame({f"c{n}": range(1000) for n in range(30)})
grid = numpy.arange(10_000).reshape(100, 100)
figure = matplotlib.figure.Figure((2, 2))
figure.subplots().plot([1, 3, 2])
photo = PIL.Image.new("RGB", (40, 40), "red")
photo.save(picture := pathlib.Path("photo.jpg"))
(notes := pathlib.Path("notes.txt")).write_text("Call the café", encoding="utf-8")

def double(x):
    return 2 * x

@dataclasses.dataclass
class Order:
    id: int

xaiws_jupyter.register_renderer(Order, lambda order: f"order number {order.id}")
"""
SENT = {
    "small": ["2 rows x 2 columns", "'city': str, 1 null", "Oslo,1.5\n,2.5"],
    "small.rain": ["pandas Series", "mean 2"],
    "large": ["1000 rows x 30 columns", "'c29': Int64, 0 null", "A sample of 20 of the 1000"],
    "grid": ["shape (100, 100)", "max 9999", "Only the first and last"],
    "notes": ["File notes.txt", "Call the café"],
    "double": ["return 2 * x"],
    "Order": ["@dataclasses.dataclass\nclass Order:"],
    "Order(7)": ["order number 7"],
    "list(range(10**5))": ["more left out"],
    "figure": [],
    "photo": [],
    "picture": ["File photo.jpg"],
}


def test_each_kind_of_value_is_sent_alike_by_the_magic_and_ask_and_replays(notebook, xai, replay):
    notebook.run(VALUES)
    prompt = "Look at " + " and ".join(f"$`{expression}`" for expression in SENT)

    cell = notebook.run(f"%%grok --no-history\n{prompt}")
    values = ", ".join(f"{expression!r}: {expression}" for expression in SENT)
    call = notebook.run(f"answer = ask({prompt!r}, values={{{values}}})")

    first, second = xai.requests
    assert first.body["input"] == second.body["input"]
    assert [
        text for texts in SENT.values() for text in texts if text not in first.user_messages[0]
    ] == []
    assert [image[1:4] for image in first.images] == [b"PNG", b"PNG", b"\xd8\xff\xe0"]
    for told in (re.sub("</?code>", "", cell.markdown), call.stderr.replace("`", "")):
        assert "large was sent as a summary and a sample of its rows" in told
        assert "grid was sent as a summary" in told
        assert "was shortened to fit" in told
        assert "small was" not in told
    replay(notebook)


def test_a_bad_reference_is_named_before_anything_is_sent(notebook, xai):
    notebook.run("sales = [1]")
    causes = {"slaes": "Did you mean `sales`", "sales[3]": "IndexError", "'x' * 10**6": "limit"}
    for expression, cause in causes.items():
        source = f"%%grok -o answer\nExplain $`{expression}`"
        error = notebook.run(source, id="bad", fails=True).error
        assert f"$`{expression}`" in error and cause in error and "Traceback" not in error
    source = "answer = ask_each(['Fine', '$`it`'], values={'it': 'x' * 10**6}, on_error='skip')"
    assert "$`it` cannot be sent" in notebook.run(source, fails=True).error
    assert xai.http_calls == []
    assert notebook.kernel.value("'answer' in globals()") == "False"


def test_what_is_inserted_is_never_scanned_and_is_recorded_only_as_digests(notebook, xai):
    notebook.run(
        "trap = 'private $' + '`print(\"sprung\")`'\ndef read():\n    return trap\nprint(trap)"
    )
    xai.will_answer("a", "b", Reply(calls=[("read", {})]), "c", "d", "e")
    results = [
        notebook.run("%%grok --no-history --cells 1\nAnd?"),
        notebook.run("%%grok --no-history\nRead $`trap`"),
        notebook.run("%%grok --no-history --tool read\nRead."),
        notebook.run("ask('Read this: $`trap`', values={'trap': trap})"),
    ]
    notebook.run("raise ValueError(trap)", fails=True)
    results.append(notebook.run("%grok fix"))

    sent = [text for each in xai.requests for text in each.user_messages + each.tool_results]
    assert sum('private $`print("sprung")`' in text for text in sent) == 5
    for result in results:
        assert result.records and result.stdout == ""
        assert "private" not in json.dumps(result.outputs)


def test_raw_expands_nothing(notebook, xai):
    notebook.run("%%grok --raw\nA $`b`")
    notebook.run("ask('A $`b`', raw=True), ask_each(['A $`b`'], raw=True)")
    assert [each.user_messages for each in xai.requests] == [["A $`b`"]] * 3


def test_a_flag_that_makes_no_sense_is_refused(notebook, xai):
    for flags, cause in {
        "web='no'": "`web` must be",
        "shema=int": "Did you mean `schema`",
        "pool_size=2": "%config Grok.pool_size",
    }.items():
        assert cause in notebook.run(f"ask('Hi', {flags})", fails=True).error
    assert xai.http_calls == []


def test_a_fitted_model_is_sent_without_the_time_of_day(notebook, xai):
    notebook.run(
        "import pandas, statsmodels.formula.api as smf\n"
        "table = pandas.DataFrame({'x': range(30), 'y': [1, 3, 2] * 10})\n"
        "fit = smf.ols('y ~ x', table).fit()"
    )
    notebook.run("print('Date:  Mon, 01 Jan 1990', fit.summary2(), sep='\\n')\nfit.summary()")

    notebook.run("%%grok --cells 1\n$`fit` $`fit.summary()` $`fit.summary2()` $`[fit, fit]`")

    (text,) = xai.requests[0].user_messages
    assert text.count("Log-Likelihood:") == 7
    assert re.findall(r"(?:Date|Time): +(.{9})", text) == ["Mon, 01 J"] * 2
    notebook.run("from statsmodels.tsa.api import VAR\nvar = VAR(table ** 0.5).fit(1)")
    notebook.run("%%grok --no-history\n$`var` $`var.summary()` $`fit.get_robustcov_results()`")
    assert not re.search("Date:|Time:", xai.requests[-1].user_messages[0])
    lasso = "smf.ols('y ~ x', table).fit_regularized()"
    assert "Send its .params" in notebook.run(f"%%grok\n$`{lasso}`", fails=True).error


def test_a_calculation_that_has_no_result_yet_is_refused(notebook, xai):
    notebook.run("import pandas\ntable = pandas.DataFrame({'x': range(6), 'y': [1, 2] * 3})")

    assert "no text form" in notebook.run("%%grok\n$`table.groupby('y')`", fails=True).error
    for window in ("rolling(2)", "expanding()", "ewm(1)", "groupby('y').rolling(2)"):
        assert ".mean()" in notebook.run(f"%%grok\n$`table.{window}`", fails=True).error
    assert xai.requests == []


def test_the_key_is_masked_wherever_it_would_be_sent(notebook, xai, home):
    notebook.run("import os\ndef read(): return os.environ['XAI_API_KEY']\nread()")
    xai.will_answer(Reply(calls=[("read", {})]), "Done")

    notebook.run("%%grok --cells 1 --tool read\nIs $`read()` right?")
    notebook.run("ask('Hi', system=read())")

    sent = json.dumps([each.body for each in xai.requests[-2:]])
    assert sent.count("[masked]") == 4 and xai.api_key not in sent
    journals = home.glob("data/xaiws/journals/*")
    assert not any(xai.api_key.encode() in file.read_bytes() for file in journals)


def test_what_would_show_the_model_nothing_is_refused(notebook, xai):
    notebook.run("import matplotlib.pyplot as plt, pandas")
    for expression, cause in {
        "pandas.DataFrame().info()": "gives None",
        "plt": "plt.gcf()",
    }.items():
        assert cause in notebook.run(f"%%grok\nSee $`{expression}`", fails=True).error
    notebook.run("%%grok\nSee $`{}.get(1)`")
    assert [each.user_messages for each in xai.requests] == [["See None"]]
