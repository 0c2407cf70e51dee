"""Brings image bytes, Pillow images and plots within xAI's rules for images."""

import io
import re
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...errors import InputError
from . import limits
from .registry import is_a
from .rendered import Image, Rendered

_PNG = b"\x89PNG\r\n\x1a\n"
_JPEG = b"\xff\xd8\xff"
_OTHER_FORMATS = rb"GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|\0\0\x01\0|....ftypavif"
_PNG_METADATA = {b"tEXt", b"zTXt", b"iTXt", b"tIME", b"eXIf", b"pHYs"}
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}

_SCALED = "was scaled down"


def looks_like_image(data: bytes) -> bool:
    return data.startswith((_PNG, _JPEG)) or bool(re.match(_OTHER_FORMATS, data, re.DOTALL))


def image_from_bytes(data: bytes) -> Image:
    """A valid image for xAI. Pillow is needed only to convert, pad or shrink one."""
    return _from_bytes(data)[0]


def render_image_bytes(data: bytes) -> Rendered:
    return _rendered(*_from_bytes(data))


def _rendered(image: Image, note: str) -> Rendered:
    return Rendered((image, f"[This image {note}.]") if note else (image,), note)


def _from_bytes(data: bytes) -> tuple[Image, str]:
    image, problem = None, "is not a PNG or JPEG"
    if data.startswith((_PNG, _JPEG)):
        try:
            image, width, height = _read_png(data) if data.startswith(_PNG) else _read_jpeg(data)
        except (ValueError, struct.error):
            raise InputError("The image is damaged or cut short. Save it again.") from None
        if _padded_size(width, height) != (width, height):
            image, problem = None, "is smaller than xAI accepts"
        elif len(image.data) > limits.MAX_IMAGE_BYTES:
            image, problem = None, f"is larger than {limits.MAX_IMAGE_BYTES >> 20} MiB"
        elif len(image.data) <= limits.SHRINK_ABOVE_BYTES:
            return image, ""
    try:
        import PIL.Image
    except ImportError:
        if image:
            return image, ""
        raise InputError(f"The image {problem}. Install Pillow to have it converted.") from None
    try:
        with PIL.Image.open(io.BytesIO(data)) as opened:
            return _encode(opened)
    except PIL.Image.DecompressionBombError:
        raise InputError("The image has too many pixels to open. Scale it down.") from None
    except (OSError, ValueError, SyntaxError):
        raise InputError("The data is not a readable image. Save it as PNG or JPEG.") from None


def _read_png(data: bytes) -> tuple[Image, int, int]:
    """Checks every chunk, and drops those that name a time, a program or a version."""
    import zlib

    chunks, kinds, position, kind = [_PNG], [], len(_PNG), b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, position)
        chunk = data[position : position + length + 12]
        if zlib.crc32(chunk[4:-4]).to_bytes(4) != chunk[length + 8 :]:
            raise ValueError
        if kind not in _PNG_METADATA:
            chunks.append(chunk)
            kinds.append(kind)
        position += len(chunk)
    if kinds[0] != b"IHDR" or b"IDAT" not in kinds:
        raise ValueError
    width, height = struct.unpack_from(">II", chunks[1], 8)
    return Image(b"".join(chunks), "image/png"), width, height


def _read_jpeg(data: bytes) -> tuple[Image, int, int]:
    position = 2
    while True:
        lead, marker, length = struct.unpack_from(">BBH", data, position)
        if lead != 0xFF:
            raise ValueError
        if marker in _JPEG_FRAME_MARKERS:
            data.rindex(b"\xff\xd9", position)  # The end marker, which a cut file lacks.
            height, width = struct.unpack_from(">HH", data, position + 5)
            return Image(data, "image/jpeg"), width, height
        position += 1 if marker == 0xFF else 2 + length


def _padded_size(width: int, height: int) -> tuple[int, int]:
    if not width or not height:
        raise InputError("The image has no pixels. Check how it was made.")
    width, height = max(width, limits.MIN_IMAGE_SIDE), max(height, limits.MIN_IMAGE_SIDE)
    while width * height < limits.MIN_IMAGE_AREA:
        width, height = (width + 1, height) if width < height else (width, height + 1)
    return width, height


def _encode(source: Any) -> tuple[Image, str]:
    """A Pillow image as PNG, or as JPEG when it is a photograph or too heavy as PNG."""
    import PIL.Image
    import PIL.ImageOps

    _padded_size(*source.size)
    picture: Any = PIL.ImageOps.exif_transpose(source)
    if picture.mode.startswith(("I", "F")):
        # A plain conversion would turn every value above 255 white.
        picture = picture.convert("F")
        low, high = picture.getextrema()
        if high > low:
            picture = picture.point(lambda level: (level - low) * (255 / (high - low)))
    picture = picture.convert("RGBA")
    notes = ["was reduced to its first frame"] if getattr(source, "is_animated", False) else []
    if max(picture.size) > limits.ENCODED_IMAGE_SIDE:
        picture.thumbnail((limits.ENCODED_IMAGE_SIDE,) * 2)
        notes.append(_SCALED)
    canvas = PIL.Image.new("RGB", _padded_size(*picture.size), "white")
    canvas.paste(picture, mask=picture)
    for kind in ("jpeg",) if source.format == "JPEG" else ("png", "jpeg"):
        buffer = io.BytesIO()
        canvas.save(buffer, kind, quality=90)
        if buffer.tell() <= limits.SHRINK_ABOVE_BYTES:
            break
    return Image(buffer.getvalue(), f"image/{kind}"), " and ".join(notes)


def figure_of(value: Any) -> Any:
    """The matplotlib figure that a figure, an artist or a seaborn grid belongs to, or None."""
    if is_a(value, "numpy", "ndarray") and value.dtype == object and value.size:
        # The grid of axes that `plt.subplots` returns.
        first = figure_of(value.flat[0])
        return first if first and all(figure_of(axes) is first for axes in value.flat) else None
    if is_a(value, "matplotlib.artist", "Artist") or is_a(value, "seaborn.axisgrid", "_BaseGrid"):
        return value.figure and value.figure.figure  # The second step leaves a subfigure.
    return None


def is_picture(value: object) -> bool:
    return (
        isinstance(value, Image)
        or (isinstance(value, bytes) and looks_like_image(value))
        or figure_of(value) is not None
        or hasattr(type(value), "_repr_png_")
        or hasattr(type(value), "_repr_jpeg_")
    )


def render_picture(value: Any) -> Rendered | None:
    """None when the value's display methods decline to make an image."""
    if isinstance(value, Image | bytes):
        return render_image_bytes(value if isinstance(value, bytes) else value.data)
    if is_a(value, "PIL.Image", "Image"):
        return _rendered(*_encode(value))
    if figure := figure_of(value):
        return render_image_bytes(_draw(figure))
    for method in ("_repr_png_", "_repr_jpeg_"):
        data = getattr(value, method, lambda: None)()
        data = data[0] if isinstance(data, tuple) else data
        if data:
            import base64

            return render_image_bytes(base64.b64decode(data) if isinstance(data, str) else data)
    return None


def _draw(figure: Any) -> bytes:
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
