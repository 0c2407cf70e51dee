"""`status`, `history` and `cost`. They only read."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ...conversation.spending import LEDGER, Spent
from ...credentials.routes import choose_route
from ...document.snapshot import read_grok_source
from ...errors import SettingsError, XaiwsError
from ...events import TICKS_PER_USD, Usage
from ...recording import journal_folder
from ...recording.history_items import answer_of
from ...settings import Grok
from ...transport.channel import Channel
from ..display.wording import count, dollars, preview, table, utc
from ..kernel.workspace import Workspace
from ..magic_line import Line

_STATES = {"closed": "not connected", "open": "socket open", "http": "HTTP streaming"}


def status(workspace: Workspace, line: Line) -> None:
    """Print the server, the conversations, the files and every setting with its source."""
    with contextlib.suppress(SettingsError):  # It is shown in its row.
        workspace.refresh()
    facts = [*_server(workspace), *_conversations(workspace), *_files(workspace)]
    settings = [_setting(workspace.settings, name) for name in Grok.declared()]
    print(table(facts), table([("Setting", "Value", "Source"), *settings]), sep="\n\n")


def _setting(settings: Grok, name: str) -> tuple[str, str, str]:
    try:
        value = getattr(settings, name)
    except SettingsError as error:
        return name, "invalid", str(error)
    shown = "" if value is None else _without_query(value) if name.endswith("url") else str(value)
    return name, preview(shown, 50), settings.source_of(name)


def _without_query(url: str) -> str:
    """Some gateways take their key there."""
    return url.partition("?")[0]


def _server(workspace: Workspace) -> Iterator[tuple[str, str]]:
    try:
        route = choose_route(workspace.settings)
    except XaiwsError as error:
        yield "Server", str(error)
        return
    yield "Server", _without_query(route.url)
    yield "Credential", route.source or f"none. {route.withheld or 'Run `%grok login`.'}"


def _conversations(workspace: Workspace) -> Iterator[tuple[str, str]]:
    conversations = workspace.recorder.conversations
    for name in dict.fromkeys(["", *conversations.named]):
        conversation, kept = conversations.get(name), "no checkpoint"
        if checkpoint := conversation.state.checkpoint:
            size, at = count(checkpoint.covers.count, "item"), utc(checkpoint.saved_at)
            kept = f"checkpoint of {size} from {at}"
        stored = "stored by xAI" if conversations.stores(name) else "not stored"
        facts = f"{_connection(conversation.channel)}, {stored}, {kept}"
        yield f"Conversation {preview(name, 30) or 'default'}", facts
    for channel in conversations.spare[-1:]:
        yield "One-off calls", _connection(channel)


def _connection(channel: Channel) -> str:
    why = channel.fallback_reason
    return _STATES[channel.state] + (f", because {why}" if why else "")


def _files(workspace: Workspace) -> Iterator[tuple[str, str]]:
    recorder = workspace.recorder
    database = recorder.disk.database
    yield "Notebook", str(recorder.file.path or "not known, so the conversation lives in memory")
    yield "Cell order", f"from {workspace.run.recorder.provider.name}"
    if database.path:
        state = f"not in use: {database.problem}" if database.problem else _size([database.path])
        yield "Journal", f"{database.path} ({state})"
    if orphans := [each.file for each in recorder.index.orphans() if each.file != database.path]:
        remedy = "`%grok forget --orphans` lists them"
        yield (
            "Orphans",
            f"{count(len(orphans), 'journal')} with no notebook ({_size(orphans)}). {remedy}",
        )


def _size(files: list[Path]) -> str:
    return f"{sum(map(journal_folder.size_of, files)) / 1e6:.2f} MB"


def history(workspace: Workspace, line: Line) -> None:
    """Print the turns above this cell."""
    workspace.refresh()
    turns = workspace.run.recorder.history(line.flags({}).session or "")
    print(f"{count(len(turns), 'turn')} above this cell.")
    for number, turn in enumerate(turns, 1):
        answer = answer_of(workspace.recorder.journal, turn)
        print(f"\n{number}. {_label(turn.source, 90)}\n   {preview(answer, 90)}")


def _label(source: str, width: int) -> str:
    """Return a cell's prompt or source as it was written, with no value from the kernel."""
    grok = read_grok_source(source)
    return preview(grok.prompt if grok else source or "(no cell)", width)


def cost(workspace: Workspace, line: Line) -> None:
    """Print what was asked and replayed, with reported and estimated cost apart."""
    lines = dict(LEDGER.lines)
    reported, estimated = (ticks / TICKS_PER_USD for ticks in LEDGER.totals())
    if not (lines or reported or estimated):
        print("This kernel has made no call yet.")
        return
    heading = "Asked", "Replayed", "Tokens in", "Cached", "Out", "Estimated", "Reported"
    rows = [("Cell", "Model", *heading)]
    for (cell, model), spent in lines.items():
        label = _label(workspace.callers.get(cell, ""), 32)
        rows.append((label, preview(model, 30), *_amounts([spent])))
    for model in dict.fromkeys(model for _, model in lines):
        of_model = [spent for (_, each), spent in lines.items() if each == model]
        rows.append(("All cells", preview(model, 30), *_amounts(of_model)))
    cache = sum(each.cache_saved_ticks for each in lines.values()) / TICKS_PER_USD
    replay = sum(each.replay_saved_ticks for each in lines.values()) / TICKS_PER_USD
    cap = workspace.settings.max_cost_usd
    print(
        f"{table(rows)}\n\n"
        * bool(lines)
        + f"This kernel has spent {dollars(reported + estimated)}"
        f"{'' if cap is None else f' of its cap of {dollars(cap)}'}. Replays saved "
        f"{dollars(replay)}, and xAI's cache saved about {dollars(cache)} at list prices."
    )
    if estimated:
        print(
            f"The server reported {dollars(reported)}. The other {dollars(estimated)} is our "
            "estimate for requests that were cut off, are still in flight or came with no cost."
        )
    listed = sum(each.usage.cost_ticks or 0 for each in lines.values()) / TICKS_PER_USD
    if reported > listed:
        print(f"Worker processes spent {dollars(reported - listed)} of the reported cost.")
    if unpriced := sum(each.unpriced for each in lines.values()):
        print(f"The total and any cap leave out {count(unpriced, 'request')} with no known price.")


def _amounts(lines: list[Spent]) -> tuple[str, str, str, str, str, str, str]:
    usage, requests = sum((each.usage for each in lines), Usage()), sum(e.requests for e in lines)
    estimated = sum(each.estimated_ticks for each in lines) / TICKS_PER_USD
    return (
        f"{requests:,}",
        f"{sum(each.replays for each in lines):,}",
        f"{usage.input_tokens:,}",
        f"{usage.cached_tokens:,}",
        f"{usage.output_tokens:,}",
        dollars(estimated) if estimated else "-",
        "not given" if requests and usage.cost_usd is None else dollars(usage.cost_usd or 0),
    )
