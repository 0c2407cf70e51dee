"""`ask_each` over a Dask frame: each partition is a batch, run by whichever worker gets it."""

import functools
import os
import typing
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from ...conversation.spending import BUDGET
from ...digests import digest, nonce
from ...errors import InputError, SettingsError
from ...family import family, joining
from ...prompt.flags import Flags
from ...prompt.question import make_question
from ...prompt.table import read_table
from ...prompt.template import Template
from ...recording.blocks import Block, current_block, store_of
from ...recording.file import CannotRecord, FileRecorder
from ...settings import Grok
from ..calls import Call
from ..kernel.workspace import Workspace, current_workspace
from ..rows import Wishes, answer_shape, ask_rows, provenance
from . import columns
from .inputs import Rows, rows_of_table

_URLS = "url", "base_url"
# These belong to a machine or a page.
_NOT_CARRIED = "notebook", "live_view", "store", "ca_bundle", "token_url", "debug"
OTHER_MACHINE = (
    "This Dask worker cannot share the spending cap, because it does not see the temporary folder "
    "of the process that called ask_each. Nothing was sent.\nUse workers on that machine, or "
    "remove Grok.max_cost_usd and set a spending limit at https://console.x.ai."
)
MADE_TEXT = (
    "Dask turns each {kind} in the column `{name}` into its printed form, so Grok would not see "
    'the value. Nothing was sent.\nRun dask.config.set({{"dataframe.convert-string": False}}), '
    "then make the Dask frame again."
)
_ROWS_LOOKED_AT = 1_000


def ask_lazily(call: Call, template: Template, frame: Any, wishes: Wishes) -> Any:
    """Return a Dask Series or frame that asks when it is computed."""
    if call.session is not None or call.flags.cells:
        raise InputError(
            "A Dask frame's rows have no order and no cell. Omit `session` and `cells`."
        )
    frame = frame[[name for name in frame.columns if str(name) in template.columns]]
    _refuse_values_made_text(frame)
    name = f"dask {frame._name}"
    if call.flags.dry_run:
        from .estimate import print_estimate

        if isinstance(call.recorder, FileRecorder) and (block := current_block()):
            call.recorder = FileRecorder(call.recorder.recorder, name, block.salt)
        parts = (_rows(call, template, part.compute()) for part in frame.partitions)
        return print_estimate(call, parts)
    block, settings = current_block(), call.workspace.settings
    if isinstance(call.recorder, FileRecorder) and settings.mode != "replay":
        call.recorder.recorder.require_writable()
    BUDGET.open()  # By this file a worker knows that it shares the total.
    options = call.options
    job = _Job(
        name,
        template._replace(
            text=options.mask(template.text),
            pieces=[options.mask(p) if isinstance(p, str) else p for p in template.pieces],
        ),
        replace(call.flags, system=call.flags.system and options.system),
        wishes,
        _Carried(
            tuple(_carried(settings, options.system)),
            frozenset(settings.in_notebook),
            frozenset(settings.set_by_notebook),
            name,
        ),
        block,
        family(),
        _this_process(),
    )
    empty = _finished(call, wishes, template, frame._meta.index)
    return frame.map_partitions(job, meta=empty, enforce_metadata=False)


def _refuse_values_made_text(frame: Any) -> None:
    """Refuse a column whose paths, images or other objects `from_pandas` replaces by their text."""
    sources = (n.frame for n in frame.expr.walk() if getattr(n, "pyarrow_strings_enabled", False))
    for source in sources:
        rows = columns.import_pandas().DataFrame(source.head(_ROWS_LOOKED_AT))
        for name, column in rows.loc[:, rows.dtypes == "object"].items():
            odd = [each for each in column.dropna() if not isinstance(each, str | int | float)]
            if odd and name in frame.columns:
                raise InputError(MADE_TEXT.format(name=name, kind=type(odd[0]).__name__))


@dataclass(frozen=True)
class _Carried:
    """The caller's settings, and the names of those that its notebook set."""

    values: tuple[tuple[str, object], ...]
    in_notebook: frozenset[str]
    set_by_notebook: frozenset[str]
    name: str


@dataclass(frozen=True)
class _Job:
    """What is sent to the workers. It holds no key: each worker finds its own."""

    name: str
    template: Template
    flags: Flags
    wishes: Wishes
    settings: _Carried
    block: Block | None
    family: str
    origin: str

    def __dask_tokenize__(self) -> str:
        """Name the task. Two equal calls are two tasks, as they would be two batches."""
        return self._token

    @functools.cached_property
    def _token(self) -> str:
        return nonce()

    def __call__(self, part: Any) -> Any:
        with joining(self.family):
            at_home = self.origin == _this_process()
            workspace = current_workspace() if at_home else _workspace_with(self.settings)
            if workspace.settings.max_cost_usd is not None and not BUDGET.path().exists():
                raise SettingsError(OTHER_MACHINE)
            workspace.refresh()
            recorder = self._recorder(workspace)
            try:
                call = Call(workspace, self.flags, None, recorder)
                results = ask_rows(call, _rows(call, self.template, part), self.wishes)
            finally:
                if recorder:
                    recorder.flush()
        return results if self.wishes.details else _typed(call, results)

    def _recorder(self, workspace: Workspace) -> FileRecorder | None:
        """Return this partition's run in the block of the call, or else in that of `compute`."""
        if not (block := self.block or current_block()):
            return None
        if self.block and not Path(os.fsdecode(block.path)).parent.is_dir():
            raise CannotRecord(
                f"This Dask worker does not see the recording {os.fsdecode(block.path)}. "
                "Put it on a file system that all workers share."
            )
        return FileRecorder(store_of(block, workspace.recorder), self.name, block.salt)


def _this_process() -> str:
    return f"{os.getpid()} {_PROCESS}"


_PROCESS = nonce()


def _carried(settings: Grok, system: str | None) -> Iterator[tuple[str, object]]:
    for name in Grok.declared().keys() - _NOT_CARRIED:
        value = system if name == "system" else getattr(settings, name)
        if value is not None:
            has_query = name in _URLS and urlsplit(value).query
            yield name, _Withheld(digest(value)) if has_query else value


@dataclass(frozen=True)
class _Withheld:
    """Stands for a URL whose query may be a key. The worker has to know that URL itself."""

    digest: str


@functools.lru_cache(8)
def _workspace_with(carried: _Carried) -> Workspace:
    """Return a workspace in which the caller's settings hold, whatever this worker's own are."""
    workspace = Workspace(None)
    settings = workspace.settings
    settings.reread()
    for name, value in carried.values:
        if isinstance(value, _Withheld):
            if digest(getattr(settings, name)) != value.digest:
                raise SettingsError(
                    f"Grok.{name} has a query, which may hold a key, so it is not sent to Dask's "
                    f"workers. Set XAIWS_{name.upper()} to it where they start."
                )
        elif name not in _URLS or getattr(settings, name) != value:
            # A URL that the worker has by itself stays its own, since only then may a key go there.
            settings.given[name] = value
    settings.preset = settings.given.keys() - carried.in_notebook - set(_URLS)
    settings.set_by_client = carried.set_by_notebook
    # All workers then send one cache key.
    workspace.recorder.conversations.move_to(workspace.recorder.journal, digest(carried.name))
    return workspace


def _rows(call: Call, template: Template, part: Any) -> Rows:
    """Return a partition's rows. In a file, labels tell equal rows apart, wherever they fall."""
    rows = rows_of_table(call, part, read_table(part), template)
    if not isinstance(call.recorder, FileRecorder):
        return rows
    seen, numbers = Counter[str](), []
    for label in map(str, part.index):
        numbers.append(zlib.crc32(label.encode(errors="replace")) * 2**20 + seen[label])
        seen[label] += 1
    example = call.recorder.example_of(make_question(template.text, call.options))
    return rows._replace(numbers=numbers, example=example)


def _finished(call: Call, wishes: Wishes, template: Template, index: Any) -> Any:
    """Return the result for no rows, which tells Dask the columns and their types."""
    if not wishes.details:
        return _typed(call, columns.import_pandas().Series([], index, object, columns.ANSWER))
    frame = columns.details_frame(answer_shape(call), [], [], {}, index)
    frame.attrs = provenance(call, template.text)
    return frame


def _typed(call: Call, answers: Any) -> Any:
    """Give every partition one type, whichever of them have gaps."""
    dtype = columns.scalar_dtype(answer_shape(call)) if _is_plain(call.flags.schema) else None
    return answers.astype(dtype or object)


def _is_plain(schema: Any) -> bool:
    """Say whether a schema gives JSON's own types, and not a date or an enum's member."""
    origin, inner = typing.get_origin(schema), typing.get_args(schema)
    if origin and origin is not typing.Literal:
        return all(map(_is_plain, inner[:1] if origin is typing.Annotated else inner))
    return not isinstance(schema, type) or schema in (str, int, float, bool, type(None))
