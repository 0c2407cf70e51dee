"""Reads the cells of notebooks that are kept as text, which hold neither ids nor outputs."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from .snapshot import CODE

Source = tuple[str, str]
"""A cell's kind and its text, as the kernel would be sent it."""

_FRONT_MATTER = re.compile(r"\A\s*---\n.*?\n(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FENCED = re.compile(
    r"^[ \t]*(?P<fence>`{3,})(?P<info>[^`\n]*)\n(?P<body>.*?)^[ \t]*(?P=fence)[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
_OPTIONS = re.compile(r"(?:#[ \t]*\|.*\n)*")
_NOT_RUN = re.compile(r"\|\s*eval:\s*false\b")


def read_quarto(path: Path) -> Iterator[Source]:
    """Yield the cells of a Quarto document, without the options that Quarto keeps to itself."""
    text, end = _FRONT_MATTER.sub("", path.read_text("utf-8-sig")), 0
    for block in _FENCED.finditer(text):
        if not re.match(r"\s*\{python[\s,}]", block["info"]):
            continue
        if prose := text[end : block.start()].strip():
            yield "markdown", prose
        code = _OPTIONS.sub("", block["body"], count=1)
        yield "raw" if _NOT_RUN.search(block["body"].removesuffix(code)) else CODE, code.strip("\n")
        end = block.end()
    if prose := text[end:].strip():
        yield "markdown", prose


def read_jupytext(path: Path) -> Iterator[Source]:
    """Yield the cells of a script or a Markdown file, as jupytext gives them to a front end."""
    try:
        import jupytext
        from jupytext.config import load_jupytext_config
    except ImportError:
        raise ValueError("that takes jupytext in the kernel's environment") from None
    try:
        text, config = path.read_text("utf-8-sig"), load_jupytext_config(str(path))
        cells = jupytext.reads(text, {"extension": path.suffix}, config=config).cells
    except Exception as error:  # Its parsers of YAML, TOML and Markdown share no type of error.
        raise ValueError(str(error).partition("\n")[0]) from None
    yield from ((cell.cell_type, cell.source) for cell in cells)


TEXT_READERS: dict[str, Callable[[Path], Iterator[Source]]] = {
    ".qmd": read_quarto,
    **dict.fromkeys((".py", ".md", ".Rmd", ".myst"), read_jupytext),
}
"""By the suffix of the file's name."""
