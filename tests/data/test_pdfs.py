"""PDFs, as paths and as bytes."""

import io
import random
import sys

import matplotlib
import PIL.Image
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from xaiws_jupyter.errors import InputError
from xaiws_jupyter.prompt.values import Image, limits, render

from support.pdfs import text_pdf


def split(value):
    parts, note = render(value)
    text = "".join(part if isinstance(part, str) else "<image>" for part in parts)
    return text, [part for part in parts if isinstance(part, Image)], note


def report(height=2):
    buffer = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}), PdfPages(buffer) as pages:
        words, plot = Figure(), Figure()
        words.text(0.1, 0.5, "Café sales rose")
        plot.subplots().bar(["north", "south"], [1, height])
        pages.savefig(words)
        pages.savefig(plot)
    return buffer.getvalue()


def scan(pages):
    buffer, page = io.BytesIO(), PIL.Image.new("L", (10, 400), "grey")
    page.save(buffer, "pdf", save_all=True, append_images=[page] * (pages - 1))
    return buffer.getvalue()


def test_each_page_gives_its_text_and_one_with_a_figure_its_picture(notebook, xai, folder):
    (folder / "résumé 1.pdf").write_bytes(report())
    notebook.run("from pathlib import Path")

    notebook.run("%%grok\nSum up $`Path('résumé 1.pdf')`")

    (request,) = xai.requests
    first, second = request.user_messages[0].split("Page 2:")
    assert "File résumé 1.pdf:" in first and "Café sales rose" in first and "north" in second
    assert len(request.images) == 1


def test_saving_again_keeps_the_key_and_other_data_changes_it(monkeypatch):
    def key(data):
        return split(data)[1][0].shows

    before = key(report())
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    assert before == key(report()) != key(report(1.99))


def test_a_scan_is_sent_as_pictures_up_to_the_limit_and_both_sides_are_told():
    text, images, note = split(scan(limits.PDF_IMAGES + 2))

    assert len(images) == limits.PDF_IMAGES and "only 20 of 22 pages" in note
    assert "Page 1: no text\n<image>" in text and text.count("were left out") == 2


def test_a_long_document_stops_at_a_page_and_both_sides_are_told():
    text, images, note = split(text_pdf(["Some words " * 8] * 60, pages=200))

    last = text.count("\nPage ")
    assert f"[Pages {last + 1} to 200 were left out.]" in text and not images
    assert note == f"was sent only up to page {last} of 200"


def test_an_encrypted_or_damaged_one_is_refused_with_the_cause():
    whole, dice = text_pdf(["Hello"]), random.Random(1)
    secret = b"<" + b"ab" * 32 + b">"
    locked = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O%b/U%b>>/Root" % (secret, secret)
    with pytest.raises(InputError, match="encrypted"):
        render(whole.replace(b"/Root", locked))
    with pytest.raises(InputError, match="damaged"):
        render(whole[:60])
    for _ in range(100):
        data = bytearray(whole)
        data[dice.randrange(5, len(data))] = dice.randrange(256)
        try:
            assert split(bytes(data))[0].startswith("PDF, ")
        except InputError as error:
            assert "damaged" in str(error)


def test_without_its_library_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(InputError, match="pip install pypdfium2"):
        render(text_pdf(["Hello"]))
