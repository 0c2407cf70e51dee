"""One turn: model calls and the tools between them, each call replayed if it can be, else asked."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ..digests import digest, nonce
from ..errors import LimitError, ReplayMiss, SchemaMismatch, Unfinished
from ..events import Retracted, TextDelta, ThinkingDelta, ToolActivity
from ..policy.items import Item, message
from ..prompt.code_answer import MarkdownStream, as_markdown
from ..prompt.options import Options
from ..prompt.question import Question, Sent, content_of, parts_digest
from ..prompt.tools.calls import Execute, Result
from ..transport.reply import PARAGRAPH
from .model_call import CUT_SHORT, ModelCaller
from .record import Call, Recording, link_of
from .state import Run

Segments = list[list[Item]]
"""A turn's items: the user's message, then each call's output and its tools' results in turn."""

_NOT_KEPT = Result(["[This tool's result was not kept.]"])


class Script(NamedTuple):
    """What a turn is keyed by, and what it may replay."""

    salt: str
    sent: Sent
    recordings: Sequence[Recording] = ()
    """The one that fits the question, then any that went on from other results of its tools."""
    segments: Mapping[str, Segments] = {}
    """The items of those recordings by link, where this machine's journal has them."""
    pinned: bool = False
    may_ask: bool = True

    @property
    def is_settled(self) -> bool:
        """Whether the first recording is the outcome, with no tool to run."""
        return bool(self.recordings) and (self.pinned or len(self.recordings[0].calls) == 1)


class Past(NamedTuple):
    """A turn's history as items for the wire, with notes on what they lack."""

    items: Sequence[Item] = ()
    notes: Sequence[str] = ()


class Outcome(NamedTuple):
    """A finished turn."""

    recording: Recording
    segments: Segments
    replayed: bool


async def run_turn(
    run: Run, question: Question, script: Script, past: Past, execute: Execute
) -> Outcome:
    """Replay the turn's model calls while they fit, ask for the rest, and run the tools."""
    if run.options.code:
        run.emit = MarkdownStream(run.emit)
    if script.is_settled:
        for call in script.recordings[0].calls:
            _show(run, call)
            if call.functions:
                _set_narration_apart(run, call)
        recording = script.recordings[0]
        kept = script.segments.get(recording.link)
        return Outcome(recording, kept or rebuild(question.item, recording), replayed=True)

    segments = [[question.item]]
    calls: list[Call] = []
    caller: ModelCaller | None = None
    key, run.notes, run.first_item = script.sent.key, question.notes, len(past.items)
    while True:
        nth = len(calls)
        recorded = None if caller else _continuing(script.recordings, calls, key)
        if recorded:
            call, run.notes = recorded.calls[nth], []
            kept = script.segments.get(recorded.link)
            added = kept[2 * nth + 1] if kept else _output_items(call)
            _show(run, call)
        elif not script.may_ask:
            names = ", ".join(sorted({each.name for each in calls[-1].functions}))
            raise ReplayMiss(
                f"No recording fits this cell: the result of the tool {names} changed.\n"
                "Make the tool give the same result, add --pin, or record again in `auto` mode."
            )
        else:
            if not caller:
                caller = ModelCaller(run)
                for note in past.notes:
                    run.announce(note)
            items = [*past.items, *(item for segment in segments for item in segment)]
            call, added = await caller.call(key, items, first=not calls)
            if run.options.code and not call.functions:
                call = _with_code_as_markdown(call)
        calls.append(call)
        segments.append(added)
        if not call.functions:
            break
        if caller and not run.options.agent and len(calls) > run.settings.max_tool_rounds:
            raise LimitError(
                f"The model still wanted tools after {run.settings.max_tool_rounds} rounds.\n"
                "Narrow the task, or raise Grok.max_tool_rounds."
            )
        results = await _use_tools(run, call, execute)
        segments.append(_result_items(added, results))
        answered = [(each.name, each.arguments) for each in call.functions]
        key = digest(key, call.text, answered, [parts_digest(each.parts) for each in results])

    recording = recorded or Recording(
        nonce(), script.salt, script.sent, tuple(calls), link_of(calls[-1])
    )
    return Outcome(recording, segments, replayed=bool(recorded))


def read_value(options: Options, recording: Recording) -> object:
    """Return the answer's text, or the object that it gives under the schema.

    A schema's validators are the user's code, so this never runs on the socket loop.
    """
    last = recording.calls[-1]
    if options.must_be_whole:
        if cut := next((note for note in last.notes if note.startswith(CUT_SHORT)), None):
            raise Unfinished(f"The answer is not whole. {cut}")
        if not last.text.strip():
            raise Unfinished("The model gave no answer.")
    try:
        return options.schema.parse(last.text) if options.schema else last.text
    except SchemaMismatch as mismatch:  # A note may give the cause, such as the token limit.
        raise SchemaMismatch("\n".join([str(mismatch), *last.notes])) from None


def rebuild(prompt: Item, recording: Recording) -> Segments:
    """Return a turn's items from its recording, which has no reasoning and no tool results."""
    segments = [[prompt]]
    for call in recording.calls:
        segments.append(_output_items(call))
        if call.functions:
            segments.append(_result_items(segments[-1], [_NOT_KEPT] * len(call.functions)))
    return segments


def _continuing(recordings: Sequence[Recording], calls: list[Call], key: str) -> Recording | None:
    """Return a recording that began with these calls, and whose next call has this key."""
    begun = (each for each in recordings if list(each.calls[: len(calls)]) == calls)
    return next((each for each in begun if each.calls[len(calls)].key == key), None)


def _with_code_as_markdown(call: Call) -> Call:
    text, is_whole = as_markdown(call.text)
    notes = () if is_whole else (f"{CUT_SHORT} before the end of its code.",)
    return replace(call, text=text, notes=(*call.notes, *notes))


def _show(run: Run, call: Call) -> None:
    run.emit(ThinkingDelta(call.thinking))
    run.emit(TextDelta(call.text))


def _set_narration_apart(run: Run, call: Call) -> None:
    """End what the model said before a tool call. Only an agent's stays in view."""
    hidden = "" if run.options.agent else call.text
    run.emit(Retracted(len(hidden), 0))
    if said := PARAGRAPH.join(filter(None, [call.thinking, hidden])):
        run.emit(ThinkingDelta(said.removeprefix(call.thinking) + PARAGRAPH))
    if call.text and not hidden:
        run.emit(TextDelta(PARAGRAPH))


async def _use_tools(run: Run, call: Call, execute: Execute) -> list[Result]:
    _set_narration_apart(run, call)
    named = {f"{call.key}.{nth}": each for nth, each in enumerate(call.functions)}
    # An agent's steps show as cells.
    report = (lambda event: None) if run.options.agent else run.emit
    for name, each in named.items():
        report(ToolActivity(name, each, "running"))
    results = await execute(run.options.tools, call.functions)
    for (name, each), result in zip(named.items(), results, strict=True):
        report(ToolActivity(name, each, "failed" if result.failed else "done"))
        if result.note:
            run.announce(f"The result of `{each.name}` {result.note}.")
    return results


def _output_items(call: Call) -> list[Item]:
    said = [message("assistant", call.text)] if call.text else []
    return said + [
        Item(
            {
                "type": "function_call",
                "call_id": f"call_{call.key}_{nth}",
                "name": each.name,
                "arguments": each.arguments,
            }
        )
        for nth, each in enumerate(call.functions)
    ]


def _result_items(output: Sequence[Item], results: Sequence[Result]) -> list[Item]:
    ids = [item.content.get("call_id") for item in output if item.kind == "function_call"]
    return [
        Item({"type": "function_call_output", "call_id": id, "output": content_of(result.parts)})
        for id, result in zip(ids, results, strict=True)
    ]
