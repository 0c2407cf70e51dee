"""Writes a chat's turn as a `%%grok` cell that replays its recording."""

import shlex
from collections.abc import Iterator, Mapping

from ...digests import digest
from ...errors import InputError
from ...policy.models import MODELS
from ...prompt.flags import Flags
from ...prompt.options import resolve_options
from ...prompt.question import make_question
from ...prompt.tools.server_tools import FILTERS, SERVER_TOOLS
from ..kernel.workspace import Workspace
from ..magic_line import CELL_OPTIONS, OPTIONS, parse_line
from .transcript import ChatTurn

_EFFORTS = {effort for model in MODELS.values() for effort in model.efforts}


def cell_source(workspace: Workspace, flags: Flags, turn: ChatTurn) -> str:
    """`flags` are the chat's. The line is parsed again, to be sure that it finds the recording."""
    line = shlex.join(["--pin", *_words(flags, turn, workspace.namespace)])
    settings, recording = workspace.settings, turn.recording
    parsed = parse_line(line, CELL_OPTIONS).flags(workspace.namespace)
    question = make_question(turn.prompt, resolve_options(parsed, settings, settings.in_notebook))
    if "\n" in line or question.sent(recording.salt, "").pin != recording.sent.pin:
        raise InputError(
            "No cell can replay this turn: its options have changed, or do not fit on one line. "
            "Copy the answer instead."
        )
    return f"%%grok {line}\n{turn.prompt}"


def _words(flags: Flags, turn: ChatTurn, namespace: Mapping[str, object]) -> Iterator[str]:
    recording = turn.recording
    # A record holds only digests of its options, so each is found among the values on offer.
    offers: dict[str, list[object]] = {
        "model": [flags.model, *MODELS],
        "effort": [flags.effort, *_EFFORTS],
        "system": [flags.system],
        "temperature": [flags.temperature],
        "max_tokens": [flags.max_tokens],
    }
    for name, values in offers.items():
        known = {digest(recording.salt, digest(each)): each for each in values if each is not None}
        if (value := known.get(recording.sent.options.get(name, ""))) is not None:
            yield from (OPTIONS[name].spellings[-1], str(value))
    for tool in flags.tools if "tools" in recording.sent.options else ():
        names = (name for name, each in list(namespace.items()) if each is tool and name[0] != "_")
        yield from ("--tool", next(names, getattr(tool, "__name__", "tool")))
    yield from (f"--{name}" for name in SERVER_TOOLS if name in recording.sent.options)
    for name, value in flags.search.items():
        if name in FILTERS and name in recording.sent.options:
            yield OPTIONS[name].spellings[-1]
            yield ",".join(value) if FILTERS[name].is_list else value
    if flags.raw:
        yield "--raw"
    if flags.session:
        yield from ("--session", flags.session)
