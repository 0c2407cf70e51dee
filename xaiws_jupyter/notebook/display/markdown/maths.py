"""Telling formulas from prices, and writing them between delimiters that Jupyter typesets."""

import re

from .code import UNSAFE_TEX, code_span

_ENVIRONMENT = (
    r"(?:equation|align|aligned|alignat|flalign|eqnarray|gather|gathered|multline|split|cases"
    r"|array|[pbv]?matrix)\*?"
)
DISPLAY_OPENER = re.compile(rf"\$\$|\\\[|\\begin\{{{_ENVIRONMENT}\}}")

# Each body stops at the next opener of its kind, so that unclosed ones cost linear time in all.
_FORMULA = re.compile(
    rf"""\$`(?P<github>[^`\n]++)`\$
    | \$\$(?P<display>(?:[^$\\`]|\\.|\$(?!\$))++)\$\$
    | \$(?P<dollars>(?:[^$\\`\n]|\\.)++)\$
    | \\\((?P<parentheses>(?:[^\\`]|\\[^()])++)\\\)
    | \\\[(?P<brackets>(?:[^\\`]|\\[^\[\]])++)\\\]
    | (?P<environment>\\begin(?P<name>\{{{_ENVIRONMENT}\}})
        (?:[^\\`]|\\(?!(?:begin|end)(?P=name)).)*+\\end(?P=name))
    """,
    re.VERBOSE | re.DOTALL,
)
_DELIMITERS = {"display": "$$", "brackets": "$$", "environment": ""}
_MATHS_SIGN = re.compile(r"[\\^_=<>+{(]|^ [^\W\d] $")
_BRACES = re.compile(r"\\.|[{}]", re.DOTALL)
_COMMENT = re.compile(r"(?<![\\\d])%.*")
_INNER_DOLLARS = re.compile(r"\\.|\$([^$\\]++)\$|\$")
_PIPE = re.compile(r"\\.|\|")
_BLOCK_START = re.compile(r"\n\s*(?:[-+*=>#|:_~\[\n]|\d+[.)](?!\d))")
# TeX ignores a space, which is enough to spoil a tag, image, link, fence or placeholder.
_GAPS = re.compile(r"<(?=[A-Za-z/!?])|!(?=\[)|\](?=[(:])|@(?=@)|~(?=~)|&(?=#|\w+;)")
# JupyterLab's pre-pass does not read `\\` as one escape, so that too needs a space after it.
_ROW_END = re.compile(r"(\\\\[\s\[*])|\\\\")


def closer_of(opener: str) -> str:
    return {"$$": "$$", r"\[": r"\]"}.get(opener) or opener.replace("begin", "end")


def read_formula(text: str, at: int, *, at_margin: bool, in_table: bool) -> tuple[str, int] | None:
    """The formula that starts at this position, rewritten, and the position after it."""
    found = _FORMULA.match(text, at)
    if not found or not (kind := found.lastgroup):
        return None
    body = found[kind]
    if not body.strip() or not _balanced(body) or (kind == "dollars" and _is_money(found)):
        return None
    if UNSAFE_TEX.search(body):
        return code_span(found[0].replace("\n", " "), in_table=in_table), found.end()
    delimiter = _DELIMITERS.get(kind, "$")
    if "\n" in body:
        body = _COMMENT.sub("", body)
        stands_alone = at_margin and delimiter != "$" and (at == 0 or text[at - 1] == "\n")
        if not stands_alone or _BLOCK_START.search(body):
            body = " ".join(body.split())
    body = _defuse(body.strip() if delimiter == "$" else body, in_table)
    # Cutting a comment can reveal what the checks above did not see.
    if not body.strip() or not _balanced(body) or UNSAFE_TEX.search(body):
        return None
    if not delimiter and not body.endswith(rf"\end{found['name']}"):
        return None
    return delimiter + body + delimiter, found.end()


def _is_money(found: re.Match[str]) -> bool:
    """Whether two dollars belong to prices or shell variables, and not to a formula."""
    body = found["dollars"]
    before = found.string[max(found.start() - 2, 0) : found.start()]
    after = found.string[found.end() : found.end() + 1]
    if after.isdigit() or "**" in body or ("](" in body and "://" in body):
        return True
    if body[0].isspace() or body[-1].isspace():
        padded = body[0] == body[-1] and not before.strip()[-1:].isdigit()
        return not (padded and _MATHS_SIGN.search(body))
    if body[0].isdigit() and (before[-1:].isalpha() or " | " in body):
        return True
    if body[0] in "),/" or body[-1] == "(":
        return True
    return body[-1] in "/:-_,.=\"'" and (after.isalpha() or after == "{")


def _balanced(body: str) -> bool:
    depth = 0
    for mark in _BRACES.findall(body):
        depth += (mark == "{") - (mark == "}")
        if depth < 0:
            return False
    return depth == 0


def _defuse(body: str, in_table: bool) -> str:
    """The same formula, harmless also to a renderer that takes it for Markdown."""
    if "$" in body:
        body = _INNER_DOLLARS.sub(_inner_dollar, body)
    if in_table:
        body = _PIPE.sub(lambda m: {"|": r"\vert ", r"\|": r"\Vert "}.get(m[0], m[0]), body)
    body = _ROW_END.sub(lambda found: found[1] or found[0] + " ", _GAPS.sub(r"\g<0> ", body))
    # JupyterLab puts a formula back unquoted, even into the address of a link that ran into it.
    body = body.replace('"', "”")
    return body + " {}" if body.endswith(("\\", "$")) else body  # Keep the delimiter whole.


def _inner_dollar(found: re.Match[str]) -> str:
    if found[1]:
        return rf"\({found[1]}\)"
    return r"\$" if found[0] == "$" else found[0]
