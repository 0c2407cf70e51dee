"""A small value in memory that a process shares with the workers that it starts."""

import atexit
import contextlib
import mmap
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ..digests import digest
from ..errors import SettingsError
from ..family import family, heads_family
from ..settings.disks import local_temp_dir

SIZE = 2**18
KEPT_OPEN = 8
_LENGTH_BYTES = 4

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int, *, take: bool) -> None:
        # LK_LOCK would sleep for a second between its tries.
        while True:
            with contextlib.suppress(PermissionError):
                return msvcrt.locking(descriptor, msvcrt.LK_NBLCK if take else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(descriptor: int, *, take: bool) -> None:
        # Unlike flock, this also shuts out a forked child, which has the same descriptor.
        fcntl.lockf(descriptor, fcntl.LOCK_EX if take else fcntl.LOCK_UN)


class Shared[T]:
    """One value of type `kind` for this family of processes, in a mapped temporary file.

    The system releases the lock of a process that is killed, and what it wrote stays.
    """

    def __init__(self, name: str, kind: type[T]) -> None:
        self._name, self._kind = name, kind
        self._decode = msgspec.msgpack.Decoder(kind).decode
        self._mapped: dict[str, tuple[int, mmap.mmap]] = {}
        self._new_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._new_lock)

    def path(self) -> Path:
        """Return where the value is kept. The file exists once the value has been used."""
        return local_temp_dir() / f"xaiws-{self._name}-{digest(family())}"

    def open(self) -> None:
        """Make and map the file now, so that the socket loop later touches only memory."""
        with self.edit():
            pass

    @contextlib.contextmanager
    def edit(self) -> Iterator[T]:
        """Yield the value, locked, and keep the changes. Never wait inside this block."""
        with self._threads:
            descriptor, memory = self._mapped.get(family()) or self._map()
            _lock(descriptor, take=True)
            try:
                end = _LENGTH_BYTES + int.from_bytes(memory[:_LENGTH_BYTES])
                stored = memory[_LENGTH_BYTES:end]
                value = self._decode(stored) if stored else self._kind()
                yield value
                data = msgspec.msgpack.encode(value)
                memory[: _LENGTH_BYTES + len(data)] = len(data).to_bytes(_LENGTH_BYTES) + data
            finally:
                _lock(descriptor, take=False)

    def _new_lock(self) -> None:
        self._threads = threading.Lock()

    def _map(self) -> tuple[int, mmap.mmap]:
        if len(self._mapped) >= KEPT_OPEN:
            self._unmap(next(iter(self._mapped)))
        try:
            path = self.path()
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            if os.fstat(descriptor).st_size < SIZE:
                os.ftruncate(descriptor, SIZE)
            mapped = self._mapped[family()] = descriptor, mmap.mmap(descriptor, SIZE)
        except OSError as error:
            raise SettingsError(
                f"Spending is counted in a temporary file, which cannot be made: {error}.\n"
                "Set TMPDIR to a folder that can be written."
            ) from None
        atexit.register(self._remove, family(), path)
        return mapped

    def _unmap(self, name: str) -> None:
        if mapped := self._mapped.pop(name, None):
            mapped[1].close()
            os.close(mapped[0])

    def _remove(self, name: str, path: Path) -> None:
        if heads_family(name):
            with self._threads, contextlib.suppress(OSError):
                self._unmap(name)
                path.unlink()
