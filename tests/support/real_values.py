"""Objects of the scientific stack, each with words that the model must get and the user's note."""

from typing import NamedTuple

SETUP = """
import array, collections, dataclasses, datetime as dt, enum, fractions, uuid
from decimal import Decimal
import altair as alt, astropy.table, astropy.units as u, astropy.utils.masked
import dask, dask.array as da, dask.bag, dask.dataframe as dd, duckdb, geopandas as gpd
import networkx as nx, numpy as np, pandas as pd, pint, plotly.express as px
import plotly.graph_objects as go, polars as pl, pyarrow as pa, pyarrow.dataset
import scipy.sparse as sp, scipy.stats, shapely, statsmodels.formula.api as smf, sympy, xarray as xr
from IPython.display import HTML, JSON, SVG, Latex, Markdown
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

df = pd.DataFrame({"x": [1, 2, 3, 4], "y": [3.0, 5.0, 7.0, 9.0], "k": list("aabb")})
X, y, units = df[["x"]], df.y, pint.UnitRegistry()
days = [dt.date(2024, 1, 1) + dt.timedelta(n) for n in range(300)]
Mood = enum.Enum("Mood", "ANGRY HAPPY")

def never(*given):
    raise AssertionError("A lazy value was computed.")

class OnlyHtml:
    __module__ = "a_library"
    def _repr_html_(self):
        return ("<style>td {color: red}</style><table><tr><th>City<th colspan=2>Rain"
                "<tr><td rowspan=2>Oslo &amp; Bergen<td>1<td>2<tr><td>3<td>4</table>")
"""
SAMPLE, LAZY, SPEC, TEXT = "a sample", "is lazy", "specification", "the text of its display"


class Case(NamedTuple):
    source: str
    sent: list[str]
    note: str = ""


def case(source, *sent, note=""):
    return Case(source, list(sent), note)


VALUES = [
    case("Decimal('1.10')", "1.10"),
    case("fractions.Fraction(1, 3)", "1/3"),
    case("1 + 2j", "(1+2j)"),
    case("dt.datetime(2024, 1, 2, 3, tzinfo=dt.UTC)", "2024-01-02 03:00:00+00:00"),
    case("Mood.ANGRY", "Mood.ANGRY"),
    case("uuid.UUID(int=5)", "0000-000000000005"),
    case("collections.Counter('aab')", "Counter({'a': 2, 'b': 1})"),
    case("array.array('i', [1, 2])", "[1, 2]"),
    case("np.float32(0.1)", "0.1"),
    case("np.datetime64('2024-01-02')", "2024-01-02"),
    case("np.array([20240101, 20240102, 20240103])", "mean 20240102.0,"),
    case("np.ma.array([1, 2], mask=[0, 1])", "[1, masked]"),
    case("np.array([(1, 2.5)], dtype='i4,f8')", "'f1'", "(1, 2.5)"),
    case("np.zeros((100, 100))", "shape (100, 100)", "Only the first", note=SAMPLE),
    case("3 * u.km", "3.0 km"),
    case("3 * u.lyr", "3.0 lyr"),
    case("[1, 2] * u.m / u.s", "in m / s", "[1.0, 2.0]"),
    case("{'far': 3 * u.km}", "{'far': 3.0 km}"),
    case("astropy.utils.masked.Masked([1, 2] * u.m, [0, 1])", "in m", "[1.0, masked]"),
    case("astropy.table.Column([1, 2], unit='kg')", "in kg"),
    case("astropy.table.QTable({'d': np.arange(99) * u.pc})", "99 rows", "d [pc]", "\n50.0\n"),
    case("3 * units.km", "3", "kilometer"),
    case("np.arange(5000.0) * units.km", "in kilometer", "max 4999.0", note=SAMPLE),
    case("df", "4 rows x 3 columns", "4,9.0,b"),
    case("pd.crosstab(df.k.rename('actual'), df.x.rename('predicted'))", "index 'actual'",
         "labels are values of 'predicted'"),
    case("df.pivot_table(index='x', columns='k', values=['y'])", "values of None, 'k'"),
    case("pd.Series([Decimal('1.10'), None, Decimal('2.25')])", "min 1.1, max 2.25", "\n1.10\n"),
    case("pd.Series([Decimal('1.5')], dtype=pd.ArrowDtype(pa.decimal128(4, 2)))", "max 1.5"),
    case("pd.Series([20240101, 20240102, 20240103])", "mean 20240102.0,", "20240101.5 / 20240102"),
    case("pd.Series([1_700_000_000_001, 1_700_000_000_004])", "mean 1700000000002.5"),
    case("pd.Series(days)", "min 2024-01-01, max 2024-10-26", note=SAMPLE),
    case("pd.Series(pd.period_range('2000', periods=300, freq='M'))", "max 2024-12", note=SAMPLE),
    case("pd.Categorical(['low'], ['low', 'mid', 'high'], True)", "'low' < 'mid' < 'high'"),
    case("pd.Series(pd.to_datetime(['2024-01-01']).tz_localize('UTC'))", "datetime64[UTC]"),
    case("pd.Series([0, 0, 5], dtype='Sparse[int]')", "max 5"),
    case("df.style.format({'y': '{:.0%}'}).hide(['k'], axis=1)", "| 3 | 4 | 900% |", note=TEXT),
    case("pd.Series([*days, dt.datetime(2025, 1, 1)])", "max 2025-01-01 00:00", note=SAMPLE),
    case("pl.Series(['lo'], dtype=pl.Enum(['lo', 'hi']))", "'lo' < 'hi'"),
    case("xr.DataArray([[7, 8]], dims=['a', 'b']).stack(z=['a', 'b'])", "(0, 1)", "[7, 8]"),
    case("pl.from_pandas(df)", "polars DataFrame: 4 rows", "4,9.0,b"),
    case("pl.Series([Decimal('1.5'), Decimal('2.5')])", "min 1.5, max 2.5"),
    case("pl.LazyFrame({'n': [1]}).map_batches(never)", "'n': Int64", "not been", note=LAZY),
    case("pa.table({'n': range(1000)})", "1000 rows", "max 999, mean 499.5", note=SAMPLE),
    case("pa.record_batch({'d': days[:2], 'b': [True, None]})", "max 2024-01-02", "1 true"),
    case("pa.chunked_array([[1.5], [None, float('nan')]])", "1 null, 1 NaN, min 1.5"),
    case("pyarrow.dataset.dataset(pa.table({'n': [1]}))", "'n': int64", note=LAZY),
    case("dd.from_pandas(df, 2).map_partitions(never, meta=df)", "'y': float64", note=LAZY),
    case("dd.from_pandas(df, 2).y.map_partitions(never, meta=y)", "'y': float64", note=LAZY),
    case("dd.from_pandas(df, 2).y.sum()", "Dask Scalar", note=LAZY),
    case("da.ones((9, 9)).map_blocks(never, meta=np.ones((0, 0)))", "shape (9, 9)", note=LAZY),
    case("dask.delayed(never)()", "Dask Delayed", note=LAZY),
    case("dask.bag.from_sequence([1]).map(never)", "Dask Bag", note=LAZY),
    case("duckdb.sql(\"select error('ran')::int as n\")", "'n': INTEGER", note=LAZY),
    case("[[[[duckdb.sql(\"select error('ran')\")]]]]", "contents left out", note="shortened"),
    case("sp.csr_matrix([[0, 2.5], [7, 0]])", "2 stored values", "(0, 1): 2.5\n(1, 0): 7.0"),
    case("sp.coo_array(([1, 2], ([5, 5], [6, 6])), shape=(10**9, 10**9))", "(5, 6): 3"),
    case("sp.eye(10**5, format='csc')", "100000 stored", "(99999, 99999): 1.0", note=SAMPLE),
    case("scipy.stats.linregress(df.x, y)", "slope", "2.0"),
    case("gpd.GeoDataFrame(geometry=[shapely.Point(10.75225, 59.9)], crs=4326)",
         "CRS EPSG:4326 (WGS 84)", "POINT (10.75225 59.9)"),
    case("gpd.GeoSeries([shapely.box(0, 0, 1, 2)])", "CRS unknown", "[0.0, 0.0, 1.0, 2.0]"),
    case("shapely.LineString([(n, n) for n in range(40)])", "38 38, 39 39)"),
    case("xr.DataArray(np.arange(300), {'t': np.arange(300) * 2}, attrs={'units': 'K'})",
         "{'units': 'K'}", "coordinate 't'", "149, 150, 151"),
    case("xr.Dataset({'a': ('t', da.ones(9).map_blocks(never, meta=np.ones(0)))})",
         "{'t': 9}", "not been computed", note=LAZY),
    case("nx.Graph([(1, 2, {'w': 3}), (2, 4)])", "3 nodes, 2 edges", "(1, 2, {'w': 3}), (2, 4)"),
    case("sympy.Symbol('x') ** 2 / 3", "x**2/3"),
    case("smf.ols('y ~ k', df).fit()", "R-squared", "k[T.b]"),
    case("Ridge(alpha=2)", "Ridge(alpha=2)"),
    case("LinearRegression().fit(X, y)", "Fitted", "coef_: [2.0]", "intercept_: 1.0", "['x']"),
    case("{'m': LinearRegression().fit(X, y)}", "coef_: [2.0]"),
    case("make_pipeline(StandardScaler(), Ridge()).fit(X, y)", "mean_: [2.5]", "step 'ridge'"),
    case("make_column_transformer((OneHotEncoder(), ['k'])).fit(df)", "categories_: [['a', 'b']]"),
    case("GridSearchCV(Ridge(), {'alpha': [0, 9]}, cv=2).fit(X, y)", "best_score_: 1.0",
         "best_params_: {'alpha': 0}", "param_alpha,mean_test_score", "coef_: [2.0]"),
    case("RandomForestClassifier(random_state=0).fit(X, df.k)", "feature_importances_: [1.0]",
         "Left out: estimators_", note="without"),
    case("DecisionTreeClassifier().fit(X, df.k)", "depth 1, 2 leaves", note="without"),
    case("PCA(1).fit(df[['x', 'y']])", "explained_variance_ratio_: [1.0]"),
    case("KMeans(1).fit(np.ones((2000, 1)))", "centers_: [[1.0]]", "Left out: labels_",
         note="without"),
    case("px.scatter(df, 'x', 'y', title='Rise')", "'Rise'", "[3.0, 5.0, 7.0, 9.0]", note=SPEC),
    case("go.Figure(go.Heatmap(z=np.eye(2)))", "[[1.0, 0.0], [0.0, 1.0]]", note=SPEC),
    case("px.line(y=np.arange(9000))", "'length': 9000", "'max': 8999", note=SAMPLE),
    case("alt.Chart(df).mark_bar().encode(x='k', y='sum(y)')", "'sum'", "4,9.0,b", note=SPEC),
    case("alt.Chart(pd.DataFrame({'n': range(6000)})).mark_tick()", "6000 rows", note=SAMPLE),
    case("Markdown('**bold**')", "**bold**"),
    case("OnlyHtml()", "| City | Rain | |\n| Oslo & Bergen | 1 | 2 |\n| | 3 | 4 |", note=TEXT),
]  # fmt: skip

OUTPUTS = [
    case("df.style.set_caption('Sales')", "Sales", "| 3 | 4 | 9.000000 | b |", note=TEXT),
    case("OnlyHtml()", "| Oslo & Bergen | 1 | 2 |", note=TEXT),
    case("display({'text/html': '<table><tr><td>' + 'a' * 3}, raw=True)", "| aaa", note=TEXT),
    case("HTML(df.to_html())", "<td>9.0</td>"),
    case("Latex('x' + '^2')", "x^2"),
    case("JSON({'a': 1 + 1})", '{"a": 2}'),
    case("px.bar(df, 'k', 'y')", "'type': 'bar'", "[3.0, 5.0, 7.0, 9.0]", note=SPEC),
    case("px.bar(df, 'k', 'y').show('plotly_mimetype')", "[3.0, 5.0, 7.0, 9.0]", note=SPEC),
    case("alt.Chart(df).mark_line().encode(x='x', y='y')", "'line'", "4,9.0,b", note=SPEC),
    case("SVG('<svg xmlns=\"http://www.w3.org/2000/svg\"/>')", "svg+xml was left out",
         note="cannot be sent"),
]  # fmt: skip
