"""A PDF as the text of each page, with a picture of the pages that are scans or hold figures."""

import re
import threading
from contextlib import closing
from hashlib import sha256
from typing import Any, NamedTuple

from ...errors import InputError
from . import limits
from .images import encode_picture
from .rendered import Image, Rendered, clip, fenced

PDF_MARK = b"%PDF-"

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not safe for threads.
# Saving a document again changes these, and nothing that is seen.
_SAVE_MARKS = re.compile(rb"/(?:Creation|Mod)Date ?\([^)]*\)|/ID ?\[[^\]]*\]")
_FIGURE_PATHS = 8
_PICTURE_SHARE = 0.01
_SHAPE_SHARES = 0.02, 0.8  # A larger shape is the page's background or frame.
_SCAN_CHARS = 20
_MARKS_CHARS = 200  # Room for a page's heading, fence and remarks.


class _Page(NamedTuple):
    text: str
    has_graphics: bool


def render_pdf(data: bytes) -> Rendered:
    """Read a PDF on this machine. Raise InputError if it is encrypted or damaged."""
    try:
        import PIL.Image  # noqa: F401
        import pypdfium2
    except ImportError:
        raise InputError("To send a PDF, run `pip install pypdfium2 pillow`.") from None
    try:
        with _ONE_AT_A_TIME, closing(pypdfium2.PdfDocument(data)) as document:
            document.init_forms()
            return _render(document, sha256(_SAVE_MARKS.sub(b"", data)).hexdigest()[:32])
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.IGNORECASE):
            raise InputError("The PDF is encrypted. Send a copy that needs no password.") from None
        raise InputError("The PDF is damaged or cut short. Save or download it again.") from None


def _render(document: Any, identity: str) -> Rendered:
    pages: list[_Page] = []
    room = limits.PDF_CHARS
    while len(pages) < min(len(document), limits.PDF_PAGES) and room > _MARKS_CHARS:
        with closing(document[len(pages)]) as page:
            pages.append(_read(page))
        room -= len(pages[-1].text) + _MARKS_CHARS
    graphic = [index for index, page in enumerate(pages) if page.has_graphics]
    # A scan has nothing but its picture, so scans come first.
    drawn = sorted(graphic, key=lambda i: len(pages[i].text) > _SCAN_CHARS)[: limits.PDF_IMAGES]
    parts: list[str | Image] = [f"PDF, {len(document)} page{'s' * (len(document) != 1)}\n"]
    notes = []
    for index, (text, has_graphics) in enumerate(pages):
        text, cut = clip(text, limits.PDF_PAGE_CHARS)
        notes += ["had a very long page shortened"] * cut
        parts.append(f"\nPage {index + 1}:" + (fenced(text) if text else " no text\n"))
        if index in drawn:
            parts.append(_picture(document, index)._replace(shows=f"{identity} {index}"))
        elif has_graphics:
            parts.append("[This page's scan or figures were left out.]\n")
    if len(drawn) < len(graphic):
        notes.append(f"had only {len(drawn)} of {len(graphic)} pages with graphics sent as images")
    if len(pages) < len(document):
        parts.append(f"\n[Pages {len(pages) + 1} to {len(document)} were left out.]\n")
        notes.append(f"was sent only up to page {len(pages)} of {len(document)}")
    return Rendered(tuple(parts), " and ".join(dict.fromkeys(notes)))


def _read(page: Any) -> _Page:
    with closing(page.get_textpage()) as text_page:
        text = text_page.get_text_bounded()
    # PDFium marks a hyphen at the end of a line with one of these.
    text = re.sub("[\x02\ufffe]", "-", text.replace("\r\n", "\n")).replace("\0", "").strip()
    return _Page(text, _has_graphics(page, has_text=bool(text)))


def _has_graphics(page: Any, *, has_text: bool) -> bool:
    """Say whether the page's text leaves something out. A few rules under headings do not."""
    from pypdfium2 import raw

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind != raw.FPDF_ANNOT_LINK:  # A filled-in field, a stamp or a highlight.
            return True
    area, paths = max(page.get_width() * page.get_height(), 1), 0
    kinds = [raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_SHADING]
    for drawn in page.get_objects(filter=kinds):
        left, bottom, right, top = drawn.get_bounds()
        share = (right - left) * (top - bottom) / area
        if drawn.type == raw.FPDF_PAGEOBJ_PATH:
            paths += 1
            is_figure = paths >= _FIGURE_PATHS or _SHAPE_SHARES[0] < share < _SHAPE_SHARES[1]
        else:  # The bounds of a nested object are in its parent's units, so they tell nothing.
            is_figure = share > _PICTURE_SHARE or drawn.level > 0
        if is_figure or not has_text:
            return True
    return False


def _picture(document: Any, index: int) -> Image:
    with closing(document[index]) as page:
        scale = limits.PDF_IMAGE_SIDE / max(*page.get_size(), 1)
        with closing(page.render(scale=scale)) as bitmap:
            return encode_picture(bitmap.to_pil(), as_jpeg=True)[0]
