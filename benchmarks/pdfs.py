"""How long it takes to turn a PDF of 200 pages into text and images."""

import io
import time
from statistics import median

import PIL.Image
from bench import print_table

from xaiws_jupyter.prompt.values import render

from support.pdfs import text_pdf

PAGES = 200
LINES = ["Some words on a line of text, as a report has them."] * 32
BARS = " ".join(f"{40 + 9 * n} 40 6 {20 + n * n % 170} re f" for n in range(60))


def scan() -> bytes:
    """Letter pages at 200 dpi."""
    buffer, page = io.BytesIO(), PIL.Image.effect_noise((850, 1100), 8).resize((1700, 2200))
    page.save(buffer, "pdf", resolution=200, save_all=True, append_images=[page] * (PAGES - 1))
    return buffer.getvalue()


def seconds(data: bytes) -> float:
    began = time.perf_counter()
    render(data)
    return time.perf_counter() - began


if __name__ == "__main__":
    documents = {
        "Text": text_pdf(LINES, PAGES),
        "Text and a chart on each page": text_pdf(LINES, PAGES, BARS),
        "Scans": scan(),
    }
    rows = [[name, f"{median(map(seconds, [data] * 3)):.2f}"] for name, data in documents.items()]
    print_table(["Pages hold", "Seconds"], rows)
