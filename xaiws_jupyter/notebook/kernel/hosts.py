"""The provider of the document for each front end that lacks the lab extension."""

import contextlib
import sys

from ...document.providers import ExecutionOrder, Provider, SavedAndRun
from .request import Request


def make_provider(request: Request, has_kernel: bool) -> Provider:
    """Return a new provider for the front end that sent this request."""
    if request.cell_id is None:
        return ExecutionOrder(rewinds=request.interactive and has_kernel)
    if request.host == "vscode":
        from ...document.vscode import VSCode

        return VSCode()
    if request.host == "colab":
        from ...document.colab import Colab

        return Colab(_ask_colab)
    return SavedAndRun()


def _ask_colab(timeout_s: float) -> object:
    """Return the page's reply to a request for the notebook. A local runtime cannot ask."""
    if messages := sys.modules.get("google.colab._message"):
        with contextlib.suppress(messages.MessageError):
            return messages.blocking_request("get_ipynb", timeout_sec=timeout_s)
    return None
