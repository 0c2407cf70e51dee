"""Finds secrets in text that is bound for the model, and masks them."""

import functools
import os
import re
import sys
from collections.abc import Iterator, Sequence
from urllib.parse import quote, unquote

from ..credentials.known import own_credentials
from ..settings.files import KeyFiles, read_key_files

Span = tuple[int, int]

MASK = "[masked]"
HELD_A_SECRET = "held a secret, which was masked"
MIN_CHARS = 8
MAX_CHARS = 10_000
MIN_WORDY_CHARS = 16
"""A shorter value of letters alone may be a common word, or a stand-in for a local server."""

_SECRET_NAME = re.compile(
    r"(?i:pass(?:word|wd|phrase)|secret|credentials?|authorization|(?<![a-z])(?:pass|pwd)"
    r"|(?:api|access|secret|private|account|signing|encryption|master|license)[_-]?key"
    r"|(?:access|auth|api|refresh|session|bearer|bot)[_-]?token)$|TOKEN$"
)
# These name much else too, so their value must look machine-made.
_DOUBTFUL_NAME = re.compile(r"(?i:token)$|_(?:KEY|PAT|AUTH)$")
_PATH = re.compile(r"~|\.{1,2}[/\\]|[A-Za-z]:\\|/(?![A-Za-z0-9+/=]{32,}$)|\w[\w+]*://")
_PLACEHOLDER = re.compile(r"\$\w+|\$?\{.*\}|<.*>|\[.*\]|%\S*[s%]|(.)\1*|(?i:pass(?:word)?)")

# It starts at the sign, which is quick to find. The name is checked afterwards. A quote may have
# been doubled by CSV, or escaped by a repr.
_ASSIGNMENT = re.compile(
    r"""[:=](?=[ \t]{0,8}+(?P<quote>""(?![\s,;)}\]])|\\{0,3}['"])?+(?:(?:Bearer|Basic)\ )?+
    (?P<value>(?(quote)(?:(?!(?P=quote))(?:\\.|[^\\\n])){8,2000}+|[^\s'"`\\]{8,2000}+)))""",
    re.VERBOSE,
)
_NAME_ENDINGS = (
    *("word", "wd", "phrase", "pass", "secret", "credential", "credentials"),
    *("authorization", "auth", "key", "token", "pat"),
)
_URL_PASSWORD = re.compile(
    r"""://[^\s/:'"`<>]{0,256}+:(?!\d{1,5}[,;|?#])([^\s/'"`]{1,512})@(?=[\w\[{$/])"""
)
_SHAPES = (
    re.compile(r"PRIVATE KEY-----((?:[A-Za-z0-9+/=\s]|\\[rn]){32,})"),
    re.compile(r"(xai-[A-Za-z0-9]{40,})"),
)
_CUT = re.compile(r"\.\.\.|['\"]?\[?…\]?")


class Secrets:
    """What counts as a secret now: our credentials, and the values of secret-like variables."""

    def __init__(self, files: KeyFiles | None = None) -> None:
        own = own_credentials(files or read_key_files())
        values = {key for key in own if not _is_ordinary(key)} | set(_variables())
        self._known = {form for value in values for form in _spellings(value)}

    def mask(self, text: str) -> str:
        """The text with `MASK` in the place of each secret."""
        found = [*_assigned(text), *_url_passwords(text)]
        repeated = {text[slice(*span)] for span in found}
        found += [each.span(1) for shape in _SHAPES for each in shape.finditer(text)]
        # A secret that is named in one place may be quoted in another. A table of them is not.
        named = [each for each in repeated if not _is_ordinary(each)] if len(repeated) < 100 else []
        for secret in (*self._known, *named):
            found += _occurrences(secret, text)
        pieces: list[str] = []
        done = 0
        for start, end in sorted(found):
            if start >= done:
                pieces += text[done:start], MASK
            done = max(done, end)
        return "".join([*pieces, text[done:]]) if found else text

    def mask_parts[Part](
        self, parts: Sequence[str | Part], note: str
    ) -> tuple[list[str | Part], str]:
        """The masked parts of a value, and its note, which now says so if any has changed."""
        masked = [self.mask(part) if isinstance(part, str) else part for part in parts]
        return masked, ", and ".join(filter(None, [note, HELD_A_SECRET * (masked != list(parts))]))


def _spellings(secret: str) -> tuple[str, ...]:
    """As it is, and as Python and a URL would write it."""
    return secret, repr(secret)[1:-1], quote(secret, safe="", errors="replace")


def _variables() -> Iterator[str]:
    """The secrets among the environment's variables, and those of the notebook or script."""
    main = getattr(sys.modules.get("__main__"), "__dict__", {}).copy()
    texts = [(name, value) for name, value in main.items() if type(value) is str]
    for name, value in (*os.environ.items(), *texts):
        if MIN_CHARS <= len(value) <= MAX_CHARS:
            yield from _secrets_of(name, value)


@functools.lru_cache(1024)
def _secrets_of(name: str, value: str) -> tuple[str, ...]:
    passwords = [value[slice(*span)] for span in _url_passwords(value)]
    found = [each for each in {*passwords, *map(unquote, passwords)} if not _is_ordinary(each)]
    return (*found, value.strip()) if _is_secret(str(name), value.strip()) else tuple(found)


def _is_secret(name: str, value: str) -> bool:
    if _SECRET_NAME.search(name):
        return not _is_ordinary(value)
    return bool(_DOUBTFUL_NAME.search(name)) and not _is_ordinary(value) and _is_generated(value)


def _is_ordinary(value: str) -> bool:
    """Whether a value is short, a word, a phrase, a number, a path, a URL or a placeholder."""
    return bool(
        len(value) < MIN_CHARS
        or (len(value) < MIN_WORDY_CHARS and re.fullmatch(r"[A-Za-z_.-]+|[\d.,_-]+", value))
        or re.search(r"\s", value)
        or _PATH.match(value)
        or _PLACEHOLDER.fullmatch(value)
    )


def _is_generated(value: str) -> bool:
    runs = re.findall(r"[A-Za-z0-9]{12,}", value)
    return any(len(run) >= 24 or not (run.isalpha() or run.isdigit()) for run in runs)


def _assigned(text: str) -> Iterator[Span]:
    """Values that stand after a secret-like name, as in a .env file, a dict or a header."""
    for found in _ASSIGNMENT.finditer(text):
        before = text[max(found.start() - 64, 0) : found.start()].rstrip(" \t'\"]\\")
        if not before.lower().endswith(_NAME_ENDINGS):
            continue
        name = re.split(r"\\[nrt]|[^\w-]", before)[-1]
        value, start = found["value"], found.start("value")
        if not (found["quote"] or (name.isupper() and text[start - 1] == "=")):
            value = re.split(r"[,;&)}]", value)[0]
            if _is_code(value):
                continue
        if _is_secret(name, value):
            yield start, start + len(value)


def _is_code(value: str) -> bool:
    """Whether an unquoted value is an expression, as in `password=settings.db_password`."""
    name = re.fullmatch(r"[A-Za-z_.]+|[A-Za-z]+[_.][A-Za-z_.]+\d", value)
    return bool((name and not _is_generated(value)) or re.match(r"[\w.]*[(\[{]", value))


def _url_passwords(text: str) -> Iterator[Span]:
    for found in _URL_PASSWORD.finditer(text):
        if not _PLACEHOLDER.fullmatch(found[1]):
            yield found.span(1)


def _occurrences(secret: str, text: str) -> Iterator[Span]:
    """Where a secret stands whole, or cut off by an ellipsis as in a shortened value."""
    for at in _places(secret[:MIN_CHARS], text):
        end = at + _shared(secret, text[at : at + len(secret)])
        if end - at == len(secret) or _CUT.match(text, end):
            yield at, end
    for at in _places(secret[-MIN_CHARS:], text) if "…]" in text else ():
        end = at + MIN_CHARS
        start = end - _shared(secret[::-1], text[max(end - len(secret), 0) : end][::-1])
        if text.endswith("…]", 0, start):
            yield start, end


def _places(piece: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(piece, at + 1)) >= 0:
        yield at


def _shared(one: str, other: str) -> int:
    """How many characters the two have in common at their start."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
