"""Precedence: traitlets, our variable, Pi's variable, our file, Pi's file, the default."""

import functools
import os
import textwrap
from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from traitlets import TraitType
from traitlets.config import Configurable

from ..diagnostics import warn_once
from ..errors import SettingsError
from . import kinds
from .files import File, read_our_file, read_pis_file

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
        self.files: tuple[File, ...] = ()
        """Ours and then Pi's, once `reread` has run."""
        super().__init__(**kwargs)

    @property
    def in_notebook(self) -> set[str]:
        return self.given.keys() - self.preset

    def reread(self) -> None:
        """Pick up edits of the global files. Callers do this once before each turn."""
        is_strict = {each.file_key: each.strict for each in self.declared().values()}
        self.files = read_our_file(is_strict), read_pis_file()

    def require_sound_file(self) -> None:
        """Replays and reports can do without our file. Nothing that reaches a server can."""
        if self.files and self.files[0].problem:
            raise SettingsError(
                f"{self.files[0].problem}\nThe file may set a spending cap, a mode or a URL, "
                "so nothing is sent until you correct it or remove it."
            )

    @classmethod
    @functools.cache
    def declared(cls) -> dict[str, "Setting[Any]"]:
        return {name: each for name, each in vars(cls).items() if isinstance(each, Setting)}

    @classmethod
    def class_get_help(cls, inst: object = None) -> str:
        """What `%config Grok` prints. It leaves out current values, since a URL may hold a key."""
        entries = [
            f"{cls.__name__}.{name} (default: {each.fallback!r})\n"
            + textwrap.fill(each.help, 80, initial_indent="    ", subsequent_indent="    ")
            for name, each in cls.declared().items()
        ]
        return "\n".join(["`%grok status` shows each setting's value and source.\n", *entries])

    def source_of(self, name: str) -> str:
        return self.declared()[name].find(self).source


@functools.cache
def starting_environment() -> dict[str, str]:
    """The variables that the process was given, before a notebook could change any."""
    import psutil

    return psutil.Process().environ()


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
        for file in settings.files[: 2 if self.pi else 1]:
            if file.values.get(self.file_key) is not None:
                yield file.values[self.file_key], str(file.path)


class StoreSetting(Setting[bool]):
    """Server-side storage: off on any doubt, and never turned on by a notebook or by Pi."""

    def __init__(self, help: str) -> None:
        super().__init__(kinds.switch, False, help)

    def __set_name__(self, owner: type, name: str) -> None:
        super().__set_name__(owner, name)
        self.file_key = "storeResponses"

    def find(self, settings: Layered) -> Found[bool]:
        (variable,) = self.variables
        if os.environ.get(variable) == "":
            return Found(False, variable)
        for value, source in self._candidates(settings):
            if not (_is_on(value) if source == variable else value is True):
                if str(value).strip().lower() not in ("0", "false"):
                    warn_once(f"Grok.store from {source} is not true or false, so storage is off.")
                return Found(False, source)
            at_start = starting_environment().get(variable)
            if source == TRAITLETS or (source == variable and not _is_on(at_start)):
                warn_once(
                    "Neither Grok.store nor a variable set by code can turn storage on. "
                    f"Set {variable}=1 before Jupyter starts."
                )
            elif at_start is None or _is_on(at_start):
                return Found(True, source)
            else:  # The user's refusal stands, although a notebook has changed or removed it.
                return Found(False, variable)
        return Found(False, DEFAULT)


def _is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true")
