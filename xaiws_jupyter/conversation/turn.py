"""One turn: model calls and the tools between them, each call replayed if it can be, else asked."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..digests import digest, nonce
from ..errors import LimitError, ReplayMiss, SchemaMismatch
from ..events import Answer, Retracted, TextDelta, ThinkingDelta, ToolActivity
from ..policy.items import Item, message
from ..prompt.question import Question, Sent, content_of, parts_digest
from ..prompt.tools.calls import Execute, Result
from ..transport.reply import PARAGRAPH
from .model_call import ModelCaller
from .record import Call, Recording, link_of
from .spending import LEDGER
from .state import Run

Segments = list[list[Item]]
"""A turn's items: the user's message, then each call's output and its tools' results in turn."""

_NOT_KEPT = Result(["[This tool's result was not kept.]"])


class Script(NamedTuple):
    """What a turn may replay, and what it is keyed by."""

    salt: str
    sent: Sent
    recording: Recording | None = None
    segments: Segments | None = None
    """The recorded turn's own items, where this machine's journal has them."""
    pinned: bool = False
    may_ask: bool = True


class Outcome(NamedTuple):
    answer: Answer
    recording: Recording
    segments: Segments


async def run_turn(
    run: Run,
    question: Question,
    script: Script,
    history: Callable[[Run], list[Item]],
    execute: Execute,
) -> Outcome:
    """`history` is read only if the server has to be asked."""
    recorded = script.recording
    if recorded and script.pinned:
        for call in recorded.calls:
            _show(run, call)
        segments = script.segments or rebuild(question.item, recorded)
        return _finish(run, recorded, segments, replayed=True)

    segments = [[question.item]]
    calls: list[Call] = []
    caller: ModelCaller | None = None
    before: list[Item] = []
    key, run.notes = script.sent.key, question.notes
    while True:
        nth = len(calls)
        if recorded and not caller and recorded.calls[nth].key == key:
            call, run.notes = recorded.calls[nth], []
            added = script.segments[2 * nth + 1] if script.segments else _output_items(call)
            _show(run, call)
        elif not script.may_ask:
            names = ", ".join(sorted({each.name for each in calls[-1].functions}))
            raise ReplayMiss(
                f"No recording fits this cell: the result of the tool {names} changed.\n"
                "Make the tool give the same result, add --pin, or record again in `auto` mode."
            )
        else:
            if not caller:
                caller, before = ModelCaller(run), history(run)
                run.first_item = len(before)
            items = before + [item for segment in segments for item in segment]
            call, added = await caller.call(key, items, first=not calls)
        calls.append(call)
        segments.append(added)
        if not call.functions:
            break
        if caller and len(calls) > run.settings.max_tool_rounds:
            raise LimitError(
                f"The model still wanted tools after {run.settings.max_tool_rounds} rounds.\n"
                "Narrow the task, or raise Grok.max_tool_rounds."
            )
        results = await _use_tools(run, call, execute)
        segments.append(_result_items(added, results))
        answered = [(each.name, each.arguments) for each in call.functions]
        key = digest(key, call.text, answered, [parts_digest(each.parts) for each in results])

    if recorded and not caller:
        return _finish(run, recorded, segments, replayed=True)
    recording = Recording(nonce(), script.salt, script.sent, tuple(calls), link_of(calls[-1]))
    return _finish(run, recording, segments, replayed=False)


def rebuild(prompt: Item, recording: Recording) -> Segments:
    """A turn's items from its record alone, which has no reasoning and no tool results."""
    segments = [[prompt]]
    for call in recording.calls:
        segments.append(_output_items(call))
        if call.functions:
            segments.append(_result_items(segments[-1], [_NOT_KEPT] * len(call.functions)))
    return segments


def _finish(run: Run, recording: Recording, segments: Segments, *, replayed: bool) -> Outcome:
    schema, last = run.options.schema, recording.calls[-1]
    try:
        value = schema.parse(last.text) if schema else last.text
    except SchemaMismatch as mismatch:  # A note may give the cause, such as the token limit.
        raise SchemaMismatch("\n".join([str(mismatch), *last.notes])) from None
    if replayed:
        LEDGER.replay(run.cell, last.model, recording.usage)
    return Outcome(recording.as_answer(value, replayed=replayed), recording, segments)


def _show(run: Run, call: Call) -> None:
    run.emit(ThinkingDelta(call.thinking))
    run.emit(TextDelta(call.text))


async def _use_tools(run: Run, call: Call, execute: Execute) -> list[Result]:
    run.emit(Retracted(len(call.text), 0))
    if said := PARAGRAPH.join(filter(None, [call.thinking, call.text])):
        run.emit(ThinkingDelta(said.removeprefix(call.thinking) + PARAGRAPH))
    named = {f"{call.key}.{nth}": each for nth, each in enumerate(call.functions)}
    for name, each in named.items():
        run.emit(ToolActivity(name, each, "running"))
    results = await execute(run.options.tools, call.functions)
    for (name, each), result in zip(named.items(), results, strict=True):
        run.emit(ToolActivity(name, each, "failed" if result.failed else "done"))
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
