"""Brings image bytes, Pillow images and plots within xAI's rules for images."""

import io
import re
import struct
from typing import Any, NamedTuple

from ...errors import InputError
from . import limits
from .figures import content_digest, draw, figure_of
from .registry import is_a
from .rendered import Image, Rendered

_PNG = b"\x89PNG\r\n\x1a\n"
_JPEG = b"\xff\xd8\xff"
_OTHER_FORMATS = rb"GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|\0\0\x01\0|....ftypavif"
# The chunks that say how a PNG looks. Any other may name a time, a place, a program or a person.
_PNG_LOOKS = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP sBIT bKGD cICP hIST sPLT".split()
_JPEG_LOOKS = b"JFIF\0", b"ICC_PROFILE\0", b"Adobe"
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
# Exif's tag for orientation, in either byte order, with any value but upright.
_TURNED = re.compile(rb"\x01\x12\0\x03\0\0\0\x01\0[\x02-\x08]|\x12\x01\x03\0\x01\0\0\0[\x02-\x08]")
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}

_SCALED = "was scaled down"
_SIDEWAYS = "is stored on its side or mirrored"


class _File(NamedTuple):
    """A PNG or JPEG without its metadata."""

    image: Image
    width: int
    height: int
    problem: str = ""
    """Why it cannot be sent as it is."""
    is_photograph: bool = False
    """Whether it had a camera's metadata. Pillow then encodes it, as it does an opened one."""


def looks_like_image(data: bytes) -> bool:
    return data.startswith((_PNG, _JPEG)) or bool(re.match(_OTHER_FORMATS, data, re.DOTALL))


def image_from_bytes(data: bytes) -> Image:
    """Return an upright image for xAI, with no metadata. Only a change of pixels needs Pillow."""
    return _from_bytes(data)[0]


def render_image_bytes(data: bytes) -> Rendered:
    """Render a user's picture, as it would be rendered once Pillow had opened it."""
    return _rendered(*_from_bytes(data, on_white=True))


def _rendered(image: Image, note: str) -> Rendered:
    return Rendered((image, f"[This image {note}.]") if note else (image,), note)


def _from_bytes(data: bytes, *, on_white: bool = False) -> tuple[Image, str]:
    file, problem = None, "is not a PNG or JPEG"
    if data.startswith((_PNG, _JPEG)):
        try:
            file = _read_png(data) if data.startswith(_PNG) else _read_jpeg(data)
        except (ValueError, struct.error):
            raise InputError("The image is damaged or cut short. Save it again.") from None
        problem = file.problem
        if _padded_size(file.width, file.height) != (file.width, file.height):
            problem = "is smaller than xAI accepts"
        elif len(file.image.data) > limits.MAX_IMAGE_BYTES:
            problem = f"is larger than {limits.MAX_IMAGE_BYTES >> 20} MiB"
    as_it_is = file.image if file and not problem else None
    is_ready = as_it_is and len(as_it_is.data) <= limits.SHRINK_ABOVE_BYTES
    is_ready = is_ready and not (file and file.is_photograph)
    if as_it_is and is_ready and not (on_white and _may_be_transparent(data)):
        return as_it_is, ""
    try:
        import PIL.Image
    except ImportError:
        if as_it_is:
            return as_it_is, ""
        raise InputError(f"The image {problem}. Install Pillow to have it converted.") from None
    try:
        with PIL.Image.open(io.BytesIO(data)) as opened:
            if as_it_is and is_ready and _is_opaque(opened):
                return as_it_is, ""
            return encode_picture(opened)
    except PIL.Image.DecompressionBombError:
        raise InputError("The image has too many pixels to open. Scale it down.") from None
    except (OSError, ValueError, SyntaxError):
        raise InputError("The data is not a readable image. Save it as PNG or JPEG.") from None


def _may_be_transparent(data: bytes) -> bool:
    return data.startswith(_PNG) and (data[25] in (4, 6) or b"tRNS" in data)


def _is_opaque(picture: Any) -> bool:
    return bool(picture.convert("RGBA").getchannel("A").getextrema()[0] == 255)


def _read_png(data: bytes) -> _File:
    import zlib

    chunks, kinds, position, kind, problem = [_PNG], [], len(_PNG), b"", ""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, position)
        chunk = data[position : position + length + 12]
        if zlib.crc32(chunk[4:-4]).to_bytes(4) != chunk[length + 8 :]:
            raise ValueError
        if kind in _PNG_LOOKS:
            chunks.append(chunk)
            kinds.append(kind)
        elif kind == b"acTL":
            problem = "is animated"
        elif kind == b"eXIf" and _TURNED.search(chunk):
            problem = _SIDEWAYS
        position += len(chunk)
    if kinds[0] != b"IHDR" or b"IDAT" not in kinds:
        raise ValueError
    width, height = struct.unpack_from(">II", chunks[1], 8)
    return _File(Image(b"".join(chunks), "image/png"), width, height, problem)


def _read_jpeg(data: bytes) -> _File:
    """Whatever follows the end marker is dropped too: phones put further pictures there."""
    kept, position, size, problem, had_metadata = [data[:2]], 2, None, "", False
    while not data.startswith(b"\xff\xd9", position):
        lead, marker, length = struct.unpack_from(">BBH", data, position)
        end = position + (1 if marker == 0xFF else 2 + length)
        if lead != 0xFF:
            raise ValueError
        if marker in _JPEG_FRAME_MARKERS:
            size = struct.unpack_from(">HH", data, position + 5)
        elif marker == 0xDA:  # A scan's data runs on to the next marker.
            end = found.start() if (found := _JPEG_MARKER.search(data, end)) else len(data)
        segment, position = data[position:end], end
        if (0xE0 <= marker <= 0xEF or marker == 0xFE) and not segment.startswith(_JPEG_LOOKS, 4):
            had_metadata = True
            problem = _SIDEWAYS if _TURNED.search(segment) else problem
        else:
            kept.append(segment)
    if not size:
        raise ValueError
    image = Image(b"".join([*kept, b"\xff\xd9"]), "image/jpeg")
    return _File(image, size[1], size[0], problem, had_metadata)


def _padded_size(width: int, height: int) -> tuple[int, int]:
    if not width or not height:
        raise InputError("The image has no pixels. Check how it was made.")
    width, height = max(width, limits.MIN_IMAGE_SIDE), max(height, limits.MIN_IMAGE_SIDE)
    while width * height < limits.MIN_IMAGE_AREA:
        width, height = (width + 1, height) if width < height else (width, height + 1)
    return width, height


def encode_picture(source: Any, *, as_jpeg: bool = False) -> tuple[Image, str]:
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
    is_photograph = source.format in ("JPEG", "MPO")  # A phone adds a preview or a depth map.
    is_animated = getattr(source, "is_animated", False) and not is_photograph
    notes = ["was reduced to its first frame"] * is_animated
    if max(picture.size) > limits.ENCODED_IMAGE_SIDE:
        picture.thumbnail((limits.ENCODED_IMAGE_SIDE,) * 2)
        notes.append(_SCALED)
    canvas = PIL.Image.new("RGB", _padded_size(*picture.size), "white")
    canvas.paste(picture, mask=picture)
    for kind in ("jpeg",) if is_photograph or as_jpeg else ("png", "jpeg"):
        buffer = io.BytesIO()
        canvas.save(buffer, kind, quality=90)
        if buffer.tell() <= limits.SHRINK_ABOVE_BYTES:
            break
    return Image(buffer.getvalue(), f"image/{kind}"), " and ".join(notes)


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
        return _rendered(*encode_picture(value))
    if figure := figure_of(value):
        image, note = _from_bytes(draw(figure))
        return _rendered(image._replace(shows=content_digest(figure)), note)
    for method in ("_repr_png_", "_repr_jpeg_"):
        data = getattr(value, method, lambda: None)()
        data = data[0] if isinstance(data, tuple) else data
        if data:
            import base64

            return render_image_bytes(base64.b64decode(data) if isinstance(data, str) else data)
    return None
