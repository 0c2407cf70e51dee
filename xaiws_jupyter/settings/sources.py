"""Precedence: traitlets, our variable, Pi's variable, our file, Pi's file, the default."""

import functools
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from traitlets import TraitType
from traitlets.config import Configurable

from ..diagnostics import warn_once
from ..errors import SettingsError
from . import kinds, places

T = TypeVar("T")
TRAITLETS = "traitlets"
DEFAULT = "default"


class Found(NamedTuple, Generic[T]):
    value: T
    source: str


class Layered(Configurable):
    """Holds what each source says. A setting is resolved whenever it is read."""

    def __init__(self, **kwargs: Any) -> None:
        self.given: dict[str, object] = {}
        self.defaults: dict[str, object] = {}
        self.preset: set[str] = set()
        """The names in `given` that came from IPython's own files, and not from the notebook."""
        self.files: tuple[tuple[Path, dict[str, object]], ...] = ()
        super().__init__(**kwargs)

    @property
    def in_notebook(self) -> set[str]:
        return self.given.keys() - self.preset

    def reread(self) -> None:
        """Pick up edits of the global files. Callers do this once before each turn."""
        paths = places.global_file(), places.pi_dir() / "pi-xai-ws.json"
        self.files = tuple((path, _read(path)) for path in paths)
        keys = [each.file_key for each in self.declared().values()]
        for key in self.files[0][1].keys() - keys:
            from difflib import get_close_matches

            guess = "".join(f" Did you mean {each}?" for each in get_close_matches(key, keys, 1))
            warn_once(f"{key[:32]!r} in {paths[0]} is not a setting, so it is ignored.{guess}")

    @classmethod
    @functools.cache
    def declared(cls) -> dict[str, "Setting[Any]"]:
        return {name: each for name, each in vars(cls).items() if isinstance(each, Setting)}

    def source_of(self, name: str) -> str:
        return self.declared()[name].find(self).source


def _read(path: Path) -> dict[str, object]:
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        content = error
    if isinstance(content, dict):
        return content
    cause = content if isinstance(content, Exception) else "it is not a JSON object"
    warn_once(f"{path} is ignored: {cause}.")
    return {}


class Setting(TraitType[T, object]):
    """A trait that accepts any value and checks it on reading, so that a bad one can fall through.

    A `strict` setting raises instead, because a guess could spend money or misdirect a key.
    """

    allow_none = True

    def __init__(
        self,
        check: Callable[[object], T],
        default: T,
        help: str,
        *,
        pi: bool = False,
        strict: bool = False,
    ) -> None:
        super().__init__(default, help=help)
        self.tag(config=True)
        self.check, self.fallback, self.pi, self.strict = check, default, pi, strict

    def __set_name__(self, owner: type, name: str) -> None:
        first, *rest = name.split("_")
        self.file_key = first + "".join(part.title() for part in rest)
        prefixes = ("XAIWS_", "PI_XAI_WS_") if self.pi else ("XAIWS_",)
        self.variables = [prefix + name.upper() for prefix in prefixes]
        self.field = name

    def set(self, obj: Any, value: object) -> None:
        obj.preset.discard(self.field)
        if value is None:
            obj.given.pop(self.field, None)
        else:
            obj.given[self.field] = value

    def get(self, obj: Any, cls: object = None) -> T:
        return self.find(obj).value

    def find(self, settings: Layered) -> Found[T]:
        for value, source in self._candidates(settings):
            try:
                return Found(self.check(value), source)
            except ValueError as expected:
                # The value is not quoted: people paste keys in the wrong place.
                problem = f"Grok.{self.field} from {source} must be {expected}"
                if self.strict:
                    raise SettingsError(f"{problem}. Correct it or remove it.") from None
                warn_once(f"{problem}, so it is ignored.")
        default: Any = settings.defaults.get(self.field, self.fallback)
        return Found(default, DEFAULT)

    def _candidates(self, settings: Layered) -> Iterator[tuple[object, str]]:
        if self.field in settings.given:
            yield settings.given[self.field], TRAITLETS
        for variable in self.variables:
            if value := os.environ.get(variable):
                yield value, variable
        for path, content in settings.files[: 2 if self.pi else 1]:
            if content.get(self.file_key) is not None:
                yield content[self.file_key], str(path)


class StoreSetting(Setting[bool]):
    """Server-side storage: off on any doubt, and never turned on by traitlets or by Pi."""

    def __init__(self, help: str) -> None:
        super().__init__(kinds.switch, False, help)

    def __set_name__(self, owner: type, name: str) -> None:
        super().__set_name__(owner, name)
        self.file_key = "storeResponses"

    def find(self, settings: Layered) -> Found[bool]:
        if os.environ.get(self.variables[0]) == "":
            return Found(False, self.variables[0])
        for value, source in self._candidates(settings):
            spelt = str(value).strip().lower()
            on = spelt in ("1", "true") if source in self.variables else value is True
            if on and source == TRAITLETS:
                warn_once("Grok.store cannot turn storage on. Set XAIWS_STORE=1 for that.")
                continue
            if not on and spelt not in ("0", "false"):
                warn_once(f"Grok.store from {source} is not true or false, so storage is off.")
            return Found(on, source)
        return Found(False, DEFAULT)
