"""Lays out an answer that is JSON, also while it is unfinished. Only white space changes."""

import re

_TOKEN = re.compile(
    r"""\s*+(?: (?P<value> "(?:[^"\\\n]++|\\.)*+(?:"|\\?\Z) | \[\s*+\] | \{\s*+\}
                | -?\d[\d.eE+-]*+ | true | false | null | [-a-z]{1,4}\Z )
    | (?P<opener>[\[{]) | (?P<closer>[\]}]) | (?P<comma>,) | (?P<colon>:) )""",
    re.VERBOSE,
)
_START = re.compile(r"""\s*+(?:\[\s*+)*+(?:\{\s*+"|(?<=[\[\s])(?:"|[-\w.]++,))""")
_DEEPEST_INDENT = 40


def indented_json(text: str) -> str | None:
    """Return JSON, or the start of it, with one item a line. Return None for any other text."""
    text, at, depth = text.strip(), 0, 0
    written: list[str] = []
    while at < len(text):
        token = _TOKEN.match(text, at)
        if not (token and (kind := token.lastgroup)) or (written and depth <= 0):
            return None
        depth += (kind == "opener") - (kind == "closer")
        mark, at = token[kind], token.end()
        if kind in ("value", "colon"):
            written.append(": " if kind == "colon" else mark)
        else:
            line = "\n" + "  " * min(depth, _DEEPEST_INDENT)
            written.append(line + mark if kind == "closer" else mark + line)
    return "".join(written).rstrip()


def fenced_if_json(text: str) -> str:
    """Return an answer that is one JSON object or list as a code block, and any other as it is."""
    if text.lstrip()[:1] in ("{", "[") and _START.match(text) and (json := indented_json(text)):
        return f"```json\n{json}"
    return text
