"""A matplotlib figure is keyed by what it shows, whatever font draws it."""

import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import Affine2D

from xaiws_jupyter.prompt.values import render
from xaiws_jupyter.prompt.values.figures import content_digest

# Each draws something that depends on `n`, and on nothing else.
PLOTS = [
    "ax.plot([1, 20240100 + n])",
    "ax.plot([1e-20 * n, 1]); ax.set_yscale('log')",
    "ax.plot(pd.date_range('2024', periods=2, freq=f'{n}D'), [1, 2])",
    "ax.plot([1, 2], color=f'C{n}')",
    "ax.plot([1, 2], label=f'L{n}'); ax.legend()",
    "ax.plot([1, 2]); ax.set_yscale(['linear', 'log'][n - 1])",
    "ax.plot([1, 2]); ax.set_xlim(0, n)",
    "ax.plot([1, 2]); ax.yaxis.set_inverted(n == 1)",
    "ax.plot([1, 2]); ax.yaxis.set_major_formatter(PercentFormatter(n))",
    "ax.plot([1, 2], transform=Affine2D().rotate(n) + ax.transData)",
    "ax.set_xlabel(n)",
    "ax.set_title(n, loc='left')",
    "fig.suptitle(n)",
    "ax.set_xticks([0, 1], ['a', n])",
    "ax.bar(['a', f'b{n}'], [1, 2])",
    "ax.bar_label(ax.barh([0, 1], [1, n]))",
    "ax.hist([1, 1, 3, n])",
    "ax.pie([1, n], autopct='%d')",
    "ax.boxplot([1, 2, 5 + n])",
    "ax.violinplot([1, 2, 5 + n])",
    "ax.errorbar([1], [1], yerr=n)",
    "ax.fill_between([0, 1], [1, n])",
    "ax.stairs([1, n])",
    "ax.axhline(n)",
    "ax.axvspan(0, n)",
    "ax.axline((0, 0), slope=n)",
    "ax.scatter([1, 2], [1, 2], s=[9, n])",
    "ax.scatter([1, 2], [1, 2], c=['red', f'C{n}'])",
    "fig.colorbar(ax.scatter([1, 2, 3], [1, 2, 3], c=[0, n, 5]), label='c')",
    "fig.colorbar(ax.imshow([[0, n], [4, 5]]))",
    "ax.imshow([[0, 1]], cmap=['gray', 'jet'][n - 1])",
    "ax.pcolormesh([[0, n], [4, 5]])",
    "ax.contourf([[0, n], [4, 5]])",
    "ax.hexbin([0, n, 5], [0, 1, 5], gridsize=5)",
    "ax.quiver([0], [0], [1], [n])",
    "ax.annotate('a', (0.1 * n, 0.5), (0.5, 0.9), arrowprops={})",
    "ax.text(0.1 * n, 0.5, 'a', transform=ax.transAxes)",
    "ax.table([[1, n]])",
    "ax.twinx().plot([1, n])",
    "ax.inset_axes([0.5, 0.5, 0.4, 0.4]).plot([1, n])",
    "fig.add_subplot(projection='polar').plot([1, n])",
    "fig.add_subplot(projection='3d').plot([1, 2], [1, 2], [1, n])",
    "fig.add_subplot(projection='3d').scatter([1, 2, 3], [1, 2, 3], [0, n, 5])",
    "fig.add_subplot(projection='3d').plot_surface(*np.mgrid[:2, :2], np.array([[0, n], [4, 5]]))",
    "fig.subfigures(1, 2)[0].subplots().plot([1, n])",
    "pd.Series([1, n], pd.date_range('2024', periods=2)).plot(ax=ax)",
    "sns.heatmap([[0, n], [4, 5]], annot=True, ax=ax)",
    "sns.scatterplot(x=[1, 2, 3], y=[1, 2, 3], hue=['a', 'b', 'ab'[n - 1]], ax=ax)",
]


def drawn(plot, n, **style):
    names = {
        "np": np,
        "pd": pd,
        "sns": sns,
        "Affine2D": Affine2D,
        "PercentFormatter": PercentFormatter,
    }
    with matplotlib.rc_context(style):
        figure = Figure(figsize=(4, 3), layout="constrained")
        exec(plot, names | {"fig": figure, "ax": figure.subplots(), "n": n})
    return figure


@pytest.mark.parametrize("plot", PLOTS)
def test_the_key_follows_what_is_shown_and_not_the_font_or_a_drawing(plot):
    figure = drawn(plot, 1, **{"font.family": "serif", "font.size": 13})
    figure.savefig(io.BytesIO(), dpi=30)

    assert content_digest(figure) == content_digest(drawn(plot, 1)) != ""
    assert content_digest(figure) != content_digest(drawn(plot, 2)) != ""


def test_a_figure_with_an_unknown_artist_is_keyed_by_its_pixels():
    class Own(Artist):
        def draw(self, renderer):
            pass

    figure = drawn("ax.plot([1, 2])", 1)
    figure.axes[0].add_artist(Own())

    assert render(figure).parts[0].shows == ""


@pytest.mark.parametrize("question", ["%%grok\nWhat is $`fig`?", "%%grok --cells 1\nWhat is it?"])
def test_a_plot_replays_in_another_font_but_not_with_other_data(notebook, xai, question):
    notebook.run("import matplotlib.pyplot as plt\nvalues = [1, 2]", id="setup")
    notebook.run(
        "fig, ax = plt.subplots(figsize=(2, 2))\nax.plot(values)\nax.set_xlabel('x')", id="plot"
    )
    notebook.run(question, id="ask")

    def again(change):
        notebook.run(change, id="setup")
        notebook.run(id="plot")
        notebook.run(id="ask")
        return len(xai.requests)

    assert again("plt.rcParams['font.family'] = 'serif'") == 1
    assert again("values = [1, 3]") == 2
    assert len(xai.requests[1].images) == 1


def test_a_saved_plot_has_the_key_that_it_had_when_it_ran(notebook, xai):
    notebook.run("import matplotlib.pyplot as plt\nplt.figure(figsize=(2, 2)).gca().plot([1, 2]);")
    notebook.run("%%grok --cells 1\nWhat is it?", id="ask")
    notebook.save()
    notebook.restart()

    notebook.run(id="imports")
    notebook.run(id="ask")

    assert len(xai.requests) == 1
