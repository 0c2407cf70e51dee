"""Reads the two global files: our xaiws.json, and Pi's pi-xai-ws.json."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..diagnostics import warn_once
from . import places


class File(NamedTuple):
    path: Path
    values: dict[str, object]
    problem: str = ""


def read_our_file(is_strict: Mapping[str, bool]) -> File:
    """`is_strict` holds every known key. A strict one that is misspelt is the file's problem."""
    file = _read(places.global_file())
    for key in sorted(file.values.keys() - is_strict.keys()):
        meant = _nearest(key, is_strict)
        unknown = f"{key[:32]!r} in {file.path} is not a setting"
        if meant and is_strict[meant]:
            return file._replace(problem=f"{unknown}. Did you mean {meant}?")
        warn_once(f"{unknown}, so it is ignored." + (f" Did you mean {meant}?" if meant else ""))
    return file


def read_pis_file() -> File:
    """Nothing that is taken from it bears on a key or a cap, so a damaged one is skipped."""
    file = _read(places.pi_dir() / "pi-xai-ws.json")
    if file.problem:
        warn_once(f"{file.problem} It is ignored.")
    return file


def _read(path: Path) -> File:
    try:
        values = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return File(path, {})
    except OSError as error:
        return File(path, {}, f"{path} cannot be read: {error.strerror}.")
    except (ValueError, RecursionError) as error:
        return File(path, {}, f"{path} is not valid JSON: {error}.")
    if not isinstance(values, dict):
        return File(path, {}, f"{path} is not a JSON object.")
    return File(path, values)


def _nearest(key: str, known: Mapping[str, object]) -> str | None:
    """Also knows a key that is spelt as its trait or its variable."""
    from difflib import get_close_matches

    by_letters = {each.lower(): each for each in known}
    letters = re.sub(r"^(xaiws|grok)|[^a-z]", "", key.lower())
    return next((by_letters[each] for each in get_close_matches(letters, by_letters, 1)), None)
