"""Every error that the package raises. A message gives the cause, then the next step."""

from collections.abc import Mapping
from typing import Any


class _Brief(BaseException):
    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}"]


class XaiwsError(_Brief, Exception):
    """The base of all our errors."""


class Stopped(_Brief, KeyboardInterrupt):
    """The user interrupted a request. `except Exception` does not swallow it.

    After `ask_each`, `results` holds the rows that finished, with None in the gaps.
    """

    def __init__(self, message: str, results: Any = None) -> None:
        super().__init__(message)
        self.results = results


class SettingsError(XaiwsError):
    """A setting cannot be used, and no safe value can stand in for it."""


class CredentialError(XaiwsError):
    """There is no usable key for the server."""


class InputError(XaiwsError):
    """A prompt, flag, reference, tool, schema or file was refused. Nothing was sent."""


class LimitError(XaiwsError):
    """A stated bound was reached: the spending cap, tool rounds, a queue or a frame's size."""


class SchemaMismatch(XaiwsError):
    """The answer does not fit the schema that was asked for."""


class Unfinished(SchemaMismatch):
    """Code or a row's answer is empty or cut off, so it counts as failed and is asked again."""


class LoopDetected(XaiwsError):
    """The model kept repeating itself, and no automatic recovery was left."""


class ReplayMiss(XaiwsError):
    """Replay mode found no recording for a call."""


class FailedWhenRecorded(XaiwsError):
    """Stands for a row's error in replay mode, with its message."""


class ProtocolError(XaiwsError):
    """The server sent something that is not a Responses event."""


class RequestFailed(XaiwsError):
    """The server refused a request, or could not be reached. `kind` names the cause."""

    def __init__(
        self, message: str, kind: str = "", status: int | None = None, retry_after_s: float = 0
    ) -> None:
        super().__init__(message)
        self.kind, self.status, self.retry_after_s = kind, status, retry_after_s


class RowsFailed(XaiwsError):
    """Some rows of `ask_each` failed. `results` holds the others, with None in the gaps."""

    def __init__(
        self, message: str, results: Any = None, failures: Mapping[int, XaiwsError] | None = None
    ) -> None:
        super().__init__(message)
        self.results, self.failures = results, dict(failures or {})
