"""Precedence: traitlets, the notebook above, variables, files, the default."""

import functools
import os
import re
import textwrap
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from traitlets import TraitType
from traitlets.config import Configurable

from ..diagnostics import warn_once
from ..errors import SettingsError
from ..family import VARIABLE as FAMILY
from . import inheritance, kinds
from .files import File, KeyFiles, nearest, read_key_files, read_our_file, read_pis_file
from .inheritance import Inherited, Publisher, starting_environment

TRAITLETS = "traitlets"
DEFAULT = "default"
_OUR_VARIABLE = re.compile("xai_?ws", re.IGNORECASE)


class Found[T](NamedTuple):
    """A setting's value, and the source that gave it."""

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
        self.inherited = inheritance.inherited(by_kernel=False)
        """What was set by the notebook that this session or worker belongs to."""
        self.publisher: Publisher | None = None
        self.set_by_client: frozenset[str] | None = None
        """In a cluster's worker, the `set_by_notebook` of the process that sent the task."""
        self._changed_variables: set[str] = set()
        self._misspelt = ""
        super().__init__(**kwargs)

    @property
    def in_notebook(self) -> set[str]:
        """The settings that `%config`, or an argument of a Session, gave."""
        return self.given.keys() - self.preset

    @property
    def set_by_notebook(self) -> set[str]:
        """The settings whose value in force is the notebook's doing, and not the machine's.

        That is by `%config`, or by `%env` or `os.environ` since the process started. In a session
        or a worker, it includes what the notebook above set.
        """
        if self.set_by_client is not None:
            return set(self.set_by_client)
        # A kernel that another notebook started is a notebook of its own.
        above = inheritance.NOTHING if self.publisher else self.inherited
        by_code = {*self._variables_set_here(), *above.variables}
        by_config = self.in_notebook | (above.given.keys() - self.given.keys())
        return by_config | {
            name
            for name, each in self.declared().items()
            if by_code.intersection(each.variables) and each.find(self).source in by_code
        }

    @functools.cached_property
    def key_files(self) -> KeyFiles:
        """As `reread` found them, so that choosing a request's key takes no disk work."""
        return read_key_files()

    def reread(self) -> None:
        """Pick up edits of the global files. Callers do this once before each turn."""
        is_strict = {each.file_key: each.strict for each in self.declared().values()}
        self.files = read_our_file(is_strict), read_pis_file()
        self.key_files = read_key_files()
        self.inherited = inheritance.inherited(by_kernel=self.publisher is not None)
        self._misspelt = self._misspelt_trait() or self._misspelt_variable()

    def require_sound(self) -> None:
        """Raise if a cap, a mode or a URL may have been lost. Replays and reports do without."""
        if self.files and self.files[0].problem:
            raise SettingsError(
                f"{self.files[0].problem}\nThe file may set a spending cap, a mode or a URL, "
                "so nothing is sent until you correct it or remove it."
            )
        if problem := self._misspelt or self.inherited.problem:
            raise SettingsError(problem)

    def hand_down(self) -> Publisher:
        """Make these the notebook's settings, which hold for the sessions and workers it starts."""
        self.publisher = Publisher(self._as_inherited)
        self.publisher.publish()
        return self.publisher

    def update_config(self, config: Any) -> None:
        """Take the values of a `%config`."""
        super().update_config(config)
        if self.publisher:
            self.publisher.publish()  # Even a misspelt name concerns the workers.

    def variable(self, name: str) -> str:
        """A variable's value, or what the notebook above has made it since it started us."""
        newer = self.inherited.variables.get(name)
        return os.environ.get(name, "") if newer is None else newer

    def _variables_set_here(self) -> list[str]:
        names = (name for each in self.declared().values() for name in each.variables)
        at_start = starting_environment()
        return [name for name in names if os.environ.get(name) != at_start.get(name)]

    def _as_inherited(self) -> Inherited:
        # A variable that was changed and put back is still listed, for a worker from in between.
        self._changed_variables.update(self._variables_set_here())
        own, above = self.declared()["notebook"], self.inherited
        given = {name: value for name, value in self.given.items() if name != own.field}
        changed = self._changed_variables.difference(own.variables)
        return Inherited(
            above.given | {name: given[name] for name in given.keys() - self.preset},
            above.preset | {name: given[name] for name in given.keys() & self.preset},
            {name: self.variable(name) for name in changed.union(above.variables)},
            self._misspelt_trait() or self._misspelt_variable() or above.problem,
        )

    def _misspelt_trait(self) -> str:
        names = self.config.get("Grok", {})
        for name in names.keys() - self.declared().keys():
            meant = nearest(name, self.declared())
            # An edited cell cannot take its old line back, so the right name settles it.
            in_force = names[name] is not None and meant not in self.in_notebook
            if meant and self.declared()[meant].strict and in_force:
                return (
                    f"Grok.{name} is not a setting. Did you mean Grok.{meant}?\nNothing is sent "
                    f"until you set that, or run `%config Grok.{name} = None`."
                )
        return ""

    def _misspelt_variable(self) -> str:
        for name in filter(_OUR_VARIABLE.match, list(os.environ)):
            is_right = name.isupper() and name.removeprefix("XAIWS_").lower() in self.declared()
            if is_right or name in (inheritance.VARIABLE, FAMILY) or not os.environ.get(name):
                continue
            if meant := self.declared().get(nearest(name, self.declared()) or ""):
                unknown = (
                    f"The variable {name} is not a setting. Did you mean {meant.variables[0]}?"
                )
                if meant.strict and not os.environ.get(meant.variables[0]):
                    return f"{unknown}\nNothing is sent until you correct it or remove it."
                warn_once(f"{unknown} It is ignored.")
        return ""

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


if TYPE_CHECKING:

    class _Trait[T](TraitType[T, object]): ...

else:

    class _Trait[T](TraitType):
        """Colab's traitlets is too old to be subscripted."""


class Setting[T](_Trait[T]):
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
        if obj.publisher:
            obj.publisher.publish()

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
        for traits in (settings.given, settings.inherited.given, settings.inherited.preset):
            if self.field in traits:
                yield traits[self.field], TRAITLETS
        for variable in self.variables:
            if value := settings.variable(variable):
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
