"""The lock that Pi holds while it changes auth.json: a directory beside the file."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import CredentialError

STALE_AFTER_S = 30
WAIT_S = 60
# Some of Pi's callers break a lock that has not been touched for 10 seconds.
TOUCH_EVERY_S = 1
_POLL_S = 0.02


def lock_path(file: Path) -> Path:
    return Path(f"{file.resolve()}.lock")


@contextmanager
def pi_lock(file: Path, wait_s: float = WAIT_S) -> Iterator[None]:
    """Hold Pi's own lock on a file."""
    lock = lock_path(file)
    try:
        _acquire(lock, wait_s)
        stamp = _stamp(lock)
    except OSError as error:
        raise CredentialError(
            f"Pi's lock {lock} cannot be taken: {error.strerror}. "
            "Make its directory writable, or set XAI_API_KEY."
        ) from None
    released = threading.Event()

    def keep_fresh() -> None:
        nonlocal stamp
        while not released.wait(TOUCH_EVERY_S) and _stamp(lock) == stamp:
            with suppress(OSError):
                os.utime(lock)
                stamp = _stamp(lock)

    toucher = threading.Thread(target=keep_fresh, name="xaiws-pi-lock", daemon=True)
    toucher.start()
    try:
        yield
    finally:
        released.set()
        toucher.join()
        # While this machine slept, another process may have broken the lock and taken its own.
        if _stamp(lock) == stamp:
            with suppress(OSError):
                lock.rmdir()


def _stamp(lock: Path) -> int | None:
    try:
        return lock.stat().st_mtime_ns
    except OSError:
        return None


def _acquire(lock: Path, wait_s: float) -> None:
    deadline = time.monotonic() + wait_s
    while not _created(lock):
        if time.monotonic() > deadline:
            raise CredentialError(
                f"Another process has held Pi's lock {lock} for {wait_s:g} seconds. "
                "Try again, or close the Pi that is stuck."
            )
        if _is_stale(lock):
            _break(lock)
        time.sleep(_POLL_S)


def _created(directory: Path) -> bool:
    try:
        directory.mkdir()
    except FileExistsError:
        return False
    return True


def _is_stale(directory: Path) -> bool:
    stamp = _stamp(directory)
    return stamp is not None and time.time() - stamp / 1e9 > STALE_AFTER_S


def _break(lock: Path) -> None:
    """One waiter at a time, or the second would remove the lock that the first has just taken."""
    guard = Path(f"{lock}.breaking")
    with suppress(FileNotFoundError):
        if _created(guard):
            try:
                if _is_stale(lock):
                    lock.rmdir()
            finally:
                guard.rmdir()
        elif _is_stale(guard):
            guard.rmdir()
