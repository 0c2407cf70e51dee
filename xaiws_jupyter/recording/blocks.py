"""`with recording(path):`, and the way from a call to the block that it is in."""

import contextlib
import os
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from msgspec import Struct

from ..conversation.shared import Shared
from ..digests import digest, nonce
from ..errors import InputError
from ..family import family, heads_family
from .file import CannotRecord, FileRecorder, FileStore, cannot_write
from .recorder import Recorder
from .repeats import SharedRepeats, delete_shared

SCRIPT = "recording"
"""The cell that a block's calls belong to in the file."""


class Block(Struct, frozen=True):
    """One `with` block, in a form that can be sent to another process."""

    path: bytes
    salt: str
    """For a file that has none yet. It is also what tells two blocks apart."""


class _Open(Struct):
    blocks: list[Block] = []


class _Process:
    """What this process has open. A forked child starts afresh, as it cannot use a journal."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.blocks: list[Block] = []
        self.stores: dict[Block, FileStore] = {}
        self.runs: dict[tuple[Block, str], FileRecorder] = {}


MAX_STORES = 4
_process = _Process()
_for_workers = Shared("recording", _Open)
_innermost: ContextVar[Block | None] = ContextVar("recording", default=None)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Process.__init__(_process))


@contextlib.contextmanager
def recording(path: str | os.PathLike[str]) -> Iterator[None]:
    """Open a block. Threads and worker processes that have none of their own use the latest."""
    block = Block(os.fsencode(_checked(path)), nonce())
    outer = _innermost.set(block)
    _process.blocks.append(block)
    try:
        with _announced(block):
            yield
    finally:
        _innermost.reset(outer)
        with _process.lock:
            _process.blocks.remove(block)
            run = _process.runs.pop((block, SCRIPT), None)
            _process.stores.pop(block, None)
        if run:
            run.flush()
            run.repeats.close()
        delete_shared(block.salt)


def current_block() -> Block | None:
    """Return the block that the caller is in."""
    if block := _innermost.get() or next(reversed(_process.blocks), None):
        return block
    if heads_family(family()) or not _for_workers.path().exists():
        return None
    with _for_workers.edit() as opened:
        return next(reversed(opened.blocks), None)


def recorder_in(block: Block, home: Recorder) -> FileRecorder:
    """Return the run that all of this process's calls in the block belong to."""
    with _process.lock:
        store = store_of(block, home)
        if (block, SCRIPT) not in _process.runs:
            run = FileRecorder(store, SCRIPT, block.salt)
            run.repeats = SharedRepeats(block.salt)
            _process.runs[block, SCRIPT] = run
        return _process.runs[block, SCRIPT]


def store_of(block: Block, home: Recorder) -> FileStore:
    """Return the block's file, to be used with the settings and the idle sockets of `home`."""
    with _process.lock:
        stores = _process.stores
        if block not in stores:
            # A worker is not told when a block ends.
            for ended in [each for each in stores if each not in _process.blocks][:-MAX_STORES]:
                del stores[ended]
                _process.runs.pop((ended, SCRIPT), None)
            store = stores[block] = FileStore(home.client, Path(os.fsdecode(block.path)))
            store.conversations.spare = home.conversations.spare
            store.conversations.move_to(store.journal, digest(block.path))
        stores[block].replaying = home.client.settings.mode == "replay"
        return stores[block]


@contextlib.contextmanager
def _announced(block: Block) -> Iterator[None]:
    if not heads_family(family()):  # A worker's own block is not its siblings'.
        yield
        return
    with _for_workers.edit() as opened:
        opened.blocks.append(block)
    try:
        yield
    finally:
        with _for_workers.edit() as opened:
            opened.blocks = [each for each in opened.blocks if each != block]


def _checked(given: object) -> Path:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise InputError('`recording` takes the path of a file, such as "study.grok.jsonl".')
    path = Path(given).expanduser().absolute()
    try:
        if path.exists():
            why = "" if path.is_file() else "it is not a regular file"
        elif not path.parent.is_dir():
            why = "its folder does not exist"
        else:
            why = "" if os.access(path.parent, os.W_OK) else "its folder is read-only"
    except OSError as error:
        why = str(error.strerror)
    if why:
        raise CannotRecord(cannot_write(path, why))
    return path
