"""Tells formulas from prices, shell variables and columns, and makes a formula harmless."""

import re
from typing import NamedTuple

_ENVIRONMENT = (
    r"(?:equation|align|aligned|alignat|flalign|eqnarray|gather|gathered|multline|split|cases"
    r"|array|[pbvBV]?matrix)\*?"
)
DISPLAY_OPENER = re.compile(rf"\$\$(?!\$)|\\\[|\\begin\{{{_ENVIRONMENT}\}}")

# Each body stops at the next opener of its kind, so that unclosed ones cost linear time in all.
_FORMULA = re.compile(
    rf"""\$`(?P<github>[^`\n]++)`\$
    | \$\$(?!\$)(?P<display>(?:[^$\\`]|\\.|\$(?!\$))++)\$\$(?!\$)
    | \$(?P<dollars>(?:[^$\\`\n]|\\.)++)\$(?!\$)
    | \\\((?P<parentheses>(?:[^\\`]|\\[^()])++)\\\)
    | \\\[(?P<brackets>(?:[^\\`]|\\[^\[\]])++)\\\]
    | (?P<environment>\\begin(?P<name>\{{{_ENVIRONMENT}\}})
        (?:[^\\`]|\\(?!(?:begin|end)(?P=name)).)*+\\end(?P=name))
    """,
    re.VERBOSE | re.DOTALL,
)
_COMMAND = re.compile(r"\\[A-Za-z]")
_MATHS_SIGN = re.compile(r"[\\^_=<>+]|\b[A-Za-z]\(|\A\s*[^\W\d]\s*\Z")
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}+[,.;:]?(?!\S)")
_WORDS = re.compile(r"(?<![^\W\d_])[^\W\d_]{2,}+[,.;:)]* [^\W\d_]{2,}")
# A formula does not start or stop in the middle of a bracket, a list, bold text or a link.
_CUT_FROM_PROSE = re.compile(r"\A\s*[,/;]|\A[^(\[]*+(?<!\\right)\)|\(\s*\Z|(?<![{^])\*\*|://")
_NAME_END = re.compile(r"[A-Za-z0-9_)\]]")
_BRACES = re.compile(r"\\.|[{}]", re.DOTALL)
_COMMENT = re.compile(r"(?<![\\\d])%.*")
_INNER_DOLLARS = re.compile(r"\\.|\$([^$\\]++)\$|\$")
# TeX ignores a space, which is enough to spoil a tag, image, link, fence or placeholder.
_GAPS = re.compile(r"<(?=[A-Za-z/!?])|!(?=\[)|\](?=[(:])|@(?=@)|~(?=~)|&(?=#|\w+;)")
# JupyterLab's pre-pass does not read `\\` as one escape, so that too needs a space after it.
_ROW_END = re.compile(r"(\\\\[\s\[*])|\\\\")


class Formula(NamedTuple):
    """TeX on one line, whether it is set apart from the text, and where its source ends."""

    tex: str
    is_display: bool
    end: int


def closer_of(opener: str) -> str:
    """Return the delimiter that ends a display formula."""
    return {"$$": "$$", r"\[": r"\]"}.get(opener) or opener.replace("begin", "end")


def read_formula(text: str, at: int, end: int) -> Formula | None:
    """Return the formula that starts at this position, if the delimiters there do mark one."""
    found = _FORMULA.match(text, at, end)
    if not found or not (kind := found.lastgroup):
        return None
    body = found[kind]
    before, after = text[max(at - 1, 0) : at], text[found.end() : found.end() + 2]
    if kind == "dollars" and not _is_inline_maths(body, before, after):
        return None
    stands_alone = not before.strip("\n") and not after[:1].strip("\n")
    if kind in ("display", "brackets") and not (stands_alone or _is_display_maths(body, kind)):
        return None
    tex = " ".join((_COMMENT.sub("", body) if "\n" in body else body).split())
    if not tex or not _balanced(tex):
        return None
    return Formula(_defuse(tex), kind in ("display", "brackets", "environment"), found.end())


def _is_inline_maths(body: str, before: str, after: str) -> bool:
    """Judge what stands between two single dollars, given the characters outside them."""
    if _CUT_FROM_PROSE.search(body):
        return False
    if body[0] in "\\^_" and not body[-1].isspace():  # As in H$_2$O and 3$\times$4.
        return body[-1] not in "\\/,:"
    if _NAME_END.match(before) or after[:1].isdigit():  # As in df$age, 5$ and $A$1.
        return False
    is_amount = body.lstrip()[:1].isdigit()
    if body[0].isspace() or body[-1].isspace():
        if _COMMAND.search(body) and not after[:1].isalpha():
            return body[0] == body[-1] or not is_amount
        is_sum = is_amount and (after.strip().isdigit() or body.rstrip()[-1] in "+-=<>")
        return body[0] == body[-1] and not is_sum and _reads_as_maths(body)
    if after[:1] == "{" or (after[:1].isalpha() and after.isascii()):  # $n$th, but not $HOME/$USER.
        return bool(_COMMAND.search(body) or re.fullmatch(r"\w|.*[\^_]\w", body))
    return not (is_amount and _WORD.search(body) and not _MATHS_SIGN.search(body))


def _is_display_maths(body: str, kind: str) -> bool:
    """Judge a display formula in running text, where its marks may be price tiers or brackets."""
    if _CUT_FROM_PROSE.search(body):
        return False
    is_tight = kind == "display" and body == body.strip() and any(map(str.isalnum, body))
    return _reads_as_maths(body) or (is_tight and not _WORDS.search(body))


def _reads_as_maths(body: str) -> bool:
    return bool(_COMMAND.search(body) or (_MATHS_SIGN.search(body) and not _WORDS.search(body)))


def _balanced(body: str) -> bool:
    depth = 0
    for mark in _BRACES.findall(body):
        depth += (mark == "{") - (mark == "}")
        if depth < 0:
            return False
    return depth == 0


def _defuse(tex: str) -> str:
    """Return the same formula, harmless also to a renderer that takes it for Markdown."""
    if "$" in tex:
        tex = _INNER_DOLLARS.sub(_inner_dollar, tex)
    tex = _ROW_END.sub(lambda found: found[1] or found[0] + " ", _GAPS.sub(r"\g<0> ", tex))
    # JupyterLab puts a formula back unquoted, even into the address of a link that ran into it.
    tex = tex.replace('"', "”")
    return tex + " {}" if tex.endswith(("\\", "$", " ")) else tex  # Keep the delimiter whole.


def _inner_dollar(found: re.Match[str]) -> str:
    if found[1]:
        return rf"\({found[1]}\)"
    return r"\$" if found[0] == "$" else found[0]
