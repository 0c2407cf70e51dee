"""Draws a matplotlib figure, and digests what it shows.

Pixels differ with fonts and with matplotlib's version. The digest holds only what the user chose:
data, colours, markers, labels, scales and limits. It holds nothing that a drawing works out.
"""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from ...errors import InputError
from . import limits
from .registry import is_a

# The first class that an artist is an instance of names what is read from it. A name is a method
# or an attribute, and counts as None in a version of matplotlib that lacks it.
_STYLE = "get_alpha get_linewidth get_linestyle get_hatch"
_MAPPED = "get_array get_clim norm cmap"
_COLLECTION = f"{_MAPPED} {_STYLE} _original_facecolor _original_edgecolor"
_ELLIPSES = "_widths _heights _angles get_offsets"
_PATCH = f"get_facecolor get_edgecolor {_STYLE}"
_LINE = f"get_color get_marker get_markersize get_markerfacecolor get_drawstyle {_STYLE}"
_3D = "mpl_toolkits.mplot3d.art3d"
_SHOWN = (
    (_3D, "Line3D", f"get_data_3d {_LINE}"),
    (_3D, "Text3D", "get_position_3d get_text get_color"),
    (_3D, "Path3DCollection", f"_offsets3d _sizes3d get_paths {_COLLECTION}"),
    (_3D, "Line3DCollection", f"_segments3d {_COLLECTION}"),
    (_3D, "Poly3DCollection", f"_vec _faces _facecolor3d {_MAPPED}"),
    ("matplotlib.lines", "AxLine", f"get_xy1 get_xy2 get_slope {_LINE}"),
    ("matplotlib.lines", "Line2D", f"get_xydata {_LINE}"),
    ("matplotlib.text", "Annotation", "get_text get_color xy xyann"),
    ("matplotlib.text", "Text", "get_text get_color get_unitless_position"),
    ("matplotlib.quiver", "Quiver", f"X Y U V Umask {_COLLECTION}"),
    ("matplotlib.quiver", "Barbs", f"x y u v {_COLLECTION}"),
    ("matplotlib.collections", "QuadMesh", f"get_coordinates {_COLLECTION}"),
    ("matplotlib.collections", "EllipseCollection", f"{_ELLIPSES} {_COLLECTION}"),
    ("matplotlib.collections", "Collection", f"get_offsets get_sizes get_paths {_COLLECTION}"),
    ("matplotlib.image", "AxesImage", f"get_extent origin get_alpha _Ax _Ay {_MAPPED}"),
    ("matplotlib.patches", "ConnectionPatch", f"xy1 xy2 {_PATCH}"),
    ("matplotlib.patches", "FancyArrowPatch", f"_posA_posB _path_original {_PATCH}"),
    ("matplotlib.patches", "Rectangle", f"get_bbox get_angle {_PATCH}"),
    ("matplotlib.patches", "Patch", f"get_path get_patch_transform {_PATCH}"),
)  # fmt: skip
_CHOSEN_TICKS = "FixedLocator", "StrCategoryLocator"
_CHOSEN_FORMATS = "Func", "StrMethod", "FormatStr", "Percent", "Eng", "Date"
_SIGNIFICANT_BITS = 40


class _Unknown(Exception):
    """The figure holds an artist whose contents cannot be read."""


def figure_of(value: Any) -> Any:
    """The matplotlib figure that a figure, an artist, a grid or a display belongs to, or None."""
    if is_a(value, "numpy", "ndarray") and value.dtype == object and value.size:
        # The grid of axes that `plt.subplots` returns.
        first = figure_of(value.flat[0])
        return first if first and all(figure_of(axes) is first for axes in value.flat) else None
    if type(value).__module__.startswith("sklearn.") and hasattr(value, "figure_"):
        return figure_of(value.figure_)  # A display, such as a confusion matrix's.
    if is_a(value, "matplotlib.artist", "Artist") or is_a(value, "seaborn.axisgrid", "_BaseGrid"):
        return value.figure and value.figure.figure  # The second step leaves a subfigure.
    return None


def draw(figure: Any) -> bytes:
    """Return the figure as a PNG, whatever the user's settings for saving are."""
    if figure.get_children() == [figure.patch]:
        raise InputError(
            "The figure is empty, as `plt.gcf()` is once a cell has shown its plot. Keep the "
            "figure in a variable in that cell, or send that cell's plot with `--cells 1`."
        )
    matplotlib = sys.modules["matplotlib"]
    defaults = {k: v for k, v in matplotlib.rcParamsDefault.items() if k.startswith("savefig.")}
    dpi = min(limits.FIGURE_DPI, 2 * limits.ENCODED_IMAGE_SIDE / max(figure.get_size_inches()))
    buffer = io.BytesIO()
    with matplotlib.rc_context(defaults), _layout_kept(figure):
        figure.savefig(buffer, format="png", dpi=dpi, bbox_inches="tight")
    return buffer.getvalue()


@contextmanager
def _layout_kept(figure: Any) -> Iterator[None]:
    """A layout engine nudges the axes at each drawing, which would change the next one's bytes."""
    before = [(axes, axes.get_position(original=True).frozen()) for axes in figure.axes]
    margins = dict(vars(figure.subplotpars))
    try:
        yield
    finally:
        if figure.get_layout_engine():
            figure.subplotpars.update(**margins)
            for axes, position in before:
                in_layout = axes.get_in_layout()
                axes.set_position(position)
                axes.set_in_layout(in_layout)


def content_digest(figure: Any) -> str:
    """Digest what a figure shows. The result is blank if only its pixels can tell."""
    hashed = sha256()
    try:
        for fact in _figure(figure):
            for piece in _encoded(fact):
                hashed.update(len(piece).to_bytes(8) + piece)
    except Exception:  # Other libraries' artists can raise anything, and pixels are always right.
        return ""
    return hashed.hexdigest()[:32]


def _figure(figure: Any) -> Iterator[object]:
    titles = [getattr(figure, f"_sup{name}", None) for name in ("title", "xlabel", "ylabel")]
    yield [title and title.get_text() for title in titles]
    yield from _artists(figure, [figure.patch, *titles])


def _artists(parent: Any, apart: list[Any]) -> Iterator[object]:
    for artist in parent.get_children():
        if artist.get_visible() and not any(artist is each for each in apart):
            yield from _artist(artist)
    yield "end"


def _artist(artist: Any) -> Iterator[object]:
    if not type(artist).draw.__module__.startswith(("matplotlib.", _3D.rpartition(".")[0])):
        raise _Unknown
    if is_a(artist, "matplotlib.figure", "SubFigure"):
        yield from _figure(artist)
    elif is_a(artist, "matplotlib.axes", "Axes"):
        yield from _axes(artist)
    elif is_a(artist, "matplotlib.legend", "Legend"):
        yield [text.get_text() for text in (artist.get_title(), *artist.get_texts())]
        yield [_read(each, "get_color get_facecolor get_marker") for each in artist.legend_handles]
    elif is_a(artist, "matplotlib.table", "Table"):
        cells = sorted(artist.get_celld().items())
        yield [(at, cell.get_text().get_text(), cell.get_facecolor()) for at, cell in cells]
    elif is_a(artist, "matplotlib.offsetbox", "AnchoredText"):
        yield artist.txt.get_text()
    else:
        kinds = (kind for kind in _SHOWN if is_a(artist, *kind[:2]))
        if not (kind := next(kinds, None)) or (kind[0] != _3D and _is_3d(artist)):
            raise _Unknown
        yield kind[1], _read(artist, kind[2]), _own_transform(artist)


def _is_3d(artist: Any) -> bool:
    return hasattr(artist, "do_3d_projection")


def _own_transform(artist: Any) -> object:
    """Return what the user put between an artist's numbers and the axes, such as a rotation."""
    axes = artist.axes
    is_placed_when_drawn = is_a(artist, "matplotlib.text", "Annotation") or is_a(
        artist, "matplotlib.quiver", "Quiver"
    )
    if axes is None or is_placed_when_drawn:
        return None
    transform = artist.get_transform()
    if transform is axes.transData:
        return "data"
    return transform - axes.transData if transform.contains_branch(axes.transData) else None


def _axes(axes: Any) -> Iterator[object]:
    named = [name for name in "xyz" if hasattr(axes, f"{name}axis")]
    place = axes.get_subplotspec()
    yield axes.name, axes.axison, [axes.get_title(side) for side in ("left", "center", "right")]
    yield _read(axes, "elev azim roll get_theta_offset get_theta_direction")
    for name in named:
        yield from _axis(axes, name)
    if colorbar := getattr(axes, "_colorbar", None):  # Its artists are made anew at each drawing.
        yield _read(colorbar, "norm cmap vmin vmax")
        return
    yield place and place.get_topmost_subplotspec().get_geometry()
    frame = [axes.patch, axes.title, axes._left_title, axes._right_title, *axes.spines.values()]
    yield from _artists(axes, frame + [getattr(axes, f"{name}axis") for name in named])


def _axis(axes: Any, name: str) -> Iterator[object]:
    axis = getattr(axes, f"{name}axis")
    ends = getattr(axes, f"get_{name}lim")()
    is_chosen = not getattr(axes, f"get_autoscale{name}_on")()
    yield axis.get_label_text(), axis.get_scale(), ends if is_chosen else ends[0] > ends[1]
    yield _read(axis.get_transform(), "base linthresh")
    for ticker in axis.major, axis.minor:
        if type(ticker.locator).__name__ in _CHOSEN_TICKS:
            places = ticker.locator()
            yield places, ticker.formatter.format_ticks(places)
        elif type(ticker.formatter).__name__.removesuffix("Formatter") in _CHOSEN_FORMATS:
            yield ticker.formatter.format_ticks(ends)
    yield type(axis.major.formatter).__module__ == "matplotlib.dates"


def _read(source: Any, names: str) -> list[object]:
    """Return these attributes, and the results of those that are getters."""
    values = []
    for name in names.split():
        value = getattr(source, name, None)
        value = value() if name.startswith("get_") and value else value
        values.append(_rgba(value) if "color" in name else value)
    return values


def _rgba(colours: Any) -> object:
    """Versions of matplotlib spell the same colour in different ways."""
    if colours is None or (isinstance(colours, str) and colours in ("face", "auto")):
        return colours
    return sys.modules["matplotlib.colors"].to_rgba_array(colours)


def _encoded(fact: Any) -> Iterator[bytes]:
    numpy = sys.modules["numpy"]
    if fact is None or isinstance(fact, str):
        yield ascii(fact and str(fact)).encode()
    elif isinstance(fact, list | tuple):
        yield b"[%d" % len(fact)
        for each in fact:
            yield from _encoded(each)
    elif is_a(fact, "matplotlib.path", "Path"):
        yield from _encoded(fact.vertices)
    elif is_a(fact, "matplotlib.transforms", "Transform"):
        yield from _encoded(fact.get_matrix())
    elif is_a(fact, "matplotlib.colors", "Colormap"):
        yield from _encoded(fact(numpy.linspace(0, 1, 32), bytes=True))
    elif is_a(fact, "matplotlib.colors", "Normalize"):
        yield from _encoded([type(fact).__name__, _read(fact, "vcenter gamma boundaries")])
    elif (array := numpy.ma.asarray(fact)).dtype.kind in "biuf":
        yield str(array.shape).encode()
        yield array.tobytes() if array.itemsize == 1 else _rounded(array).tobytes()
    elif array.ndim:
        yield from _encoded(array.tolist())
    else:
        yield str(fact).encode()  # A date, as in an annotation's place.


def _rounded(array: Any) -> Any:
    """Return floats without their last bits, which differ from one processor to the next."""
    numpy = sys.modules["numpy"]
    fraction, exponent = numpy.frexp(array.astype("float64").filled(numpy.nan))
    values = numpy.ldexp(numpy.rint(fraction * 2.0**_SIGNIFICANT_BITS), exponent) + 0.0
    return numpy.where(numpy.isnan(values), numpy.nan, values)
