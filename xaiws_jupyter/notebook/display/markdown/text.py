"""Plain text and addresses, written so that no renderer finds markup in them."""

import re
from urllib.parse import quote

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LINE_BREAKS = re.compile(r"[\n\t\u2028\u2029]+")
_MEANINGFUL = re.compile(
    r"""[<>\[\]`*~|$\\] | @(?![a-z])
    | &(?=[#\w]+;|\#|\w*\Z)
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore inside a word is harmless
    """,
    re.VERBOSE | re.IGNORECASE,
)
_JOINS_NEIGHBOUR = re.compile(r"^\(|[!#]$")
_BARE_LINK = re.compile(r":(?=//)|(?<=www)\.|@", re.IGNORECASE)
_BLOCK_MARKER = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=#:]))(.)")
_NAMED = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
WEB = re.compile(r"https?://[^\s/]", re.IGNORECASE)
_UNSAFE_IN_URL = re.compile(r"[^\w%/:?#=&@+,;.!~*-]|&(?=\w+;|#)|@(?=@)|~(?=~)")


def strip_controls(text: str) -> str:
    """Drop what a terminal would obey, but for newline and tab. Any slice of a stream will do."""
    return _CONTROLS.sub("", text)


def clean_lines(text: str) -> str:
    """Text with no controls, and with every line ending as a newline."""
    return strip_controls(text.replace("\r\n", "\n").replace("\r", "\n"))


def literal(char: str) -> str:
    """One character as an entity, which means the same in Markdown and in HTML."""
    entity = _NAMED.get(char) or f"&#{ord(char)};"
    # MathJax looks for dollars and backslashes in the rendered page, and JupyterLab for `@@1@@`.
    # Neither looks across the edge of an element.
    return f"<span>{entity}</span>" if char in "$\\@" else entity


def escape(text: str) -> str:
    """One line of Markdown that shows this text, also between HTML tags and in a link's label."""
    line = _LINE_BREAKS.sub(" ", clean_lines(text)).strip(" ")
    return escape_line_start(_JOINS_NEIGHBOUR.sub(_as_literal, escape_in_line(line)))


def escape_in_line(text: str) -> str:
    """Return Markdown that shows this text in the middle of a line."""
    shown = _MEANINGFUL.sub(_as_literal, text)
    # A renderer that made a link of a bare address would show the entities in it.
    return shown if shown == text else _BARE_LINK.sub(_as_literal, shown)


def escape_line_start(line: str) -> str:
    """Return a line of Markdown that begins no list, heading or other block."""
    return _BLOCK_MARKER.sub(lambda found: found[1] + literal(found[2]), line.strip(" \t"))


def _as_literal(found: re.Match[str]) -> str:
    return literal(found[0])


def link(label: str, url: str) -> str:
    """A link to an http(s) address. With any other address, only the label, as text."""
    url = strip_controls(url).strip()
    shown = escape(label) or escape(url)
    return f"[{shown}]({quote_url(url)})" if WEB.match(url) else shown


def quote_url(url: str) -> str:
    """Percent-encode whatever could end a link's address, or be markup outside one."""
    return _UNSAFE_IN_URL.sub(lambda found: quote(found[0], safe="").replace("~", "%7E"), url)
