"""A path is sent as its file's contents. Only the file's name goes with them."""

from pathlib import Path

from ...errors import InputError
from . import limits
from .images import looks_like_image, render_image_bytes
from .rendered import Rendered, check_length, fenced


def render_file(path: Path) -> Rendered:
    path = path.expanduser()
    try:
        if not path.is_file():
            problem = "is not a regular file" if path.exists() else "does not exist"
            raise InputError(f"{path} {problem}. Name a file, or use str(...) for the path itself.")
        with path.open("rb") as file:
            head = file.read(16)
        if looks_like_image(head):
            return _render_image(path)
        with path.open(encoding="utf-8-sig") as text_file:
            text = text_file.read(limits.MAX_TEXT_CHARS + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its access.") from None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text or text.startswith("%PDF-"):
        raise InputError(
            f"{path.name} is neither an image nor UTF-8 text. "
            "Load it in Python and refer to the result, or save it as UTF-8."
        )
    check_length(len(text))
    return Rendered((f"File {path.name}:{fenced(text)}",))


def _render_image(path: Path) -> Rendered:
    if path.stat().st_size > limits.MAX_IMAGE_FILE_BYTES:
        limit = limits.MAX_IMAGE_FILE_BYTES >> 20
        raise InputError(f"{path.name} is larger than the limit of {limit} MiB. Scale it down.")
    image = render_image_bytes(path.read_bytes())
    return Rendered((f"File {path.name}:", *image.parts), image.note)
