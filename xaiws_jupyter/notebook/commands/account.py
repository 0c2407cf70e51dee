"""`login` and `models`: the commands that deal with the server's account."""

import getpass
from typing import Any

from ...credentials import origins
from ...credentials.routes import choose_route, configured_url
from ...credentials.saved import clean_key, save_key
from ...diagnostics import warn
from ...errors import CredentialError, InputError, RequestFailed
from ...policy.failures import Kind
from ...policy.models import MODELS
from ..display.views import View
from ..display.wording import preview, table
from ..kernel.workspace import Workspace
from ..magic_line import Line
from ..runner import Runner
from ..saved_output import repeat_saved_streams


def login(workspace: Workspace, line: Line) -> None:
    """Ask for a key, check it with the server, and save it for that server."""
    workspace.refresh()
    if not workspace.run.request.interactive:
        raise CredentialError("Nobody can type a key in a headless run. Set XAI_API_KEY instead.")
    print(log_in(workspace, getpass.getpass(f"API key for {_origin(workspace)}: ")))


def log_in(workspace: Workspace, typed: str) -> str:
    """Check a key with the server and save it. Return what to tell the user."""
    from ...conversation.account import check_key

    key, origin = clean_key(typed, "The key"), _origin(workspace)
    if workspace.settings.mode == "replay":
        verdict = "Replay mode never connects, so it was not checked."
    else:
        verdict = Runner(View()).wait(check_key(workspace.settings, key))
    save_key(origin, key)
    said = f"The key is saved, for {origin} only. {verdict}"
    workspace.refresh()
    if choose_route(workspace.settings).source == "XAI_API_KEY":
        said += "\nXAI_API_KEY is set, and comes first. Unset it to use the saved key."
    return said


def _origin(workspace: Workspace) -> str:
    return origins.origin(configured_url(workspace.settings) or origins.XAI_URL)


def models(workspace: Workspace, line: Line) -> None:
    """Print the models that the key can use."""
    from ...conversation.account import list_models

    workspace.refresh()
    if workspace.recorder.replaying:
        raise InputError("Replay mode never connects, so it cannot list models. Use `auto` mode.")
    try:
        listing = Runner(View()).wait(list_models(workspace.settings))
    except (CredentialError, RequestFailed) as error:
        keyless = isinstance(error, CredentialError) or error.kind == Kind.NO_KEY
        if not (keyless and repeat_saved_streams(workspace)):
            raise
        warn("There is no key, so this is the list that was saved in the notebook.")
        return
    print(_model_table(listing))


def _model_table(listing: list[dict[str, Any]]) -> str:
    rows = [("Model", "Context", "Efforts", "USD per 1M: in / cached / out")]
    for model in listing:
        known, offered = MODELS.get(str(model.get("id"))), model.get("capabilities")
        window = model.get("context_length") or (known and known.window)
        efforts = isinstance(offered, dict) and offered.get("reasoning_effort")
        efforts = efforts if isinstance(efforts, list) else known.efforts if known else ()
        prices = [
            model.get(f"{kind}_text_token_price")
            for kind in ("prompt", "cached_prompt", "completion")
        ]
        listed = [price / 10_000 for price in prices if isinstance(price, int | float)]
        usd = listed if len(listed) == 3 else known.usd_per_million if known else ()
        rows.append(
            (
                preview(str(model.get("id")), 60),
                f"{window:,}" if isinstance(window, int) else "",
                preview(", ".join(map(str, efforts)), 60),
                " / ".join(f"{price:g}" for price in usd),
            )
        )
    return table(rows)
