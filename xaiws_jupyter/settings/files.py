"""Reads the global files: our xaiws.json, Pi's pi-xai-ws.json, and those that hold keys."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..diagnostics import warn_once
from . import places


class File(NamedTuple):
    """A file of settings, or why it cannot be used."""

    path: Path
    values: dict[str, object]
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Content:
    """A file as it was read. `data` is None if there is none, or if `problem` says why not."""

    path: Path
    data: bytes | None = field(default=None, repr=False)
    problem: str = ""


class KeyFiles(NamedTuple):
    """The files that decide which key goes where."""

    saved: Content
    pi_auth: Content
    pi_models: Content


def read_content(path: Path) -> Content:
    """Return what a file holds.

    Never raises, because a file's problem matters only to whoever needs the file.
    """
    try:
        return Content(path, path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return Content(path)
    except OSError as error:
        return Content(path, problem=f"{path} cannot be read: {error.strerror}.")


def read_key_files() -> KeyFiles:
    """Read them as they are now."""
    pi = places.pi_dir()
    return KeyFiles(*map(read_content, (places.keys_file(), pi / "auth.json", pi / "models.json")))


def read_our_file(is_strict: Mapping[str, bool]) -> File:
    """Read xaiws.json.

    `is_strict` holds every known key. A strict one that is misspelt is the file's problem.
    """
    file = _read(places.global_file())
    for key in sorted(file.values.keys() - is_strict.keys()):
        meant = nearest(key, is_strict)
        unknown = f"{key[:32]!r} in {file.path} is not a setting"
        if meant and is_strict[meant]:
            return file._replace(problem=f"{unknown}. Did you mean {meant}?")
        warn_once(f"{unknown}, so it is ignored." + (f" Did you mean {meant}?" if meant else ""))
    return file


def read_pis_file() -> File:
    """Read Pi's pi-xai-ws.json.

    Nothing that is taken from it bears on a key or a cap, so a damaged one is skipped.
    """
    file = _read(places.pi_dir() / "pi-xai-ws.json")
    if file.problem:
        warn_once(f"{file.problem} It is ignored.")
    return file


def _read(path: Path) -> File:
    content = read_content(path)
    if content.data is None:
        return File(path, {}, content.problem)
    try:
        values = json.loads(content.data)
    except (ValueError, RecursionError) as error:
        return File(path, {}, f"{path} is not valid JSON: {error}.")
    if not isinstance(values, dict):
        return File(path, {}, f"{path} is not a JSON object.")
    return File(path, values)


def nearest(key: str, known: Iterable[str]) -> str | None:
    """The known name that `key` most resembles, whether spelt as a file key, trait or variable."""
    from difflib import get_close_matches

    by_letters = {each.lower().replace("_", ""): each for each in known}
    letters = re.sub(r"^(xai_?ws|grok)|[^a-z]", "", key.lower())
    return next((by_letters[each] for each in get_close_matches(letters, by_letters, 1)), None)
