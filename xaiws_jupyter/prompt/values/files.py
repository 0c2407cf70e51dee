"""A path is sent as its file's contents. Only the file's name goes with them."""

from collections.abc import Callable
from pathlib import Path

from ...errors import InputError
from . import limits
from .images import looks_like_image, render_image_bytes
from .pdfs import PDF_MARK, render_pdf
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
            return _render_binary(path, render_image_bytes)
        if head.startswith(PDF_MARK):
            return _render_binary(path, render_pdf)
        with path.open(encoding="utf-8-sig") as text_file:
            text = text_file.read(limits.MAX_TEXT_CHARS + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its access.") from None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(
            f"{path.name} is neither an image, a PDF nor UTF-8 text. "
            "Load it in Python and refer to the result, or save it as UTF-8."
        )
    check_length(len(text))
    return Rendered((f"File {path.name}:{fenced(text)}",))


def _render_binary(path: Path, render: Callable[[bytes], Rendered]) -> Rendered:
    if path.stat().st_size > limits.MAX_FILE_BYTES:
        limit = limits.MAX_FILE_BYTES >> 20
        raise InputError(f"{path.name} is larger than the limit of {limit} MiB. Make it smaller.")
    parts, note = render(path.read_bytes())
    return Rendered((f"File {path.name}:", *parts), note)
