"""The secrets store."""

from . import _message


class NotebookAccessError(Exception):
    pass


class SecretNotFoundError(Exception):
    pass


class TimeoutException(Exception):
    pass


def get(key):
    match _message.blocking_request("GetSecret", {"key": key}, timeout_sec=10):
        case None:
            raise TimeoutException(key)
        case {"exists": True, "access": True, "payload": secret}:
            return secret
        case {"exists": True}:
            raise NotebookAccessError(key)
    raise SecretNotFoundError(key)
