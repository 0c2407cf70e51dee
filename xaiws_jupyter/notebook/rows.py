"""The work of `ask_each`: rows in, a pool of calls, and results in the shape of the input."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from ..conversation.batch import Batch
from ..conversation.question import Resolver
from ..conversation.throttle import Throttle
from ..errors import InputError, RowsFailed
from ..events import Answer, Event, Notice, Requested
from .calls import Call
from .markdown import strip_controls
from .runner import Runner
from .transcript import Change
from .wording import count, preview

LISTED_FAILURES = 5


def ask_rows(call: Call, prompts: Iterable[str], resolve: Resolver, *, skip: bool) -> Any:
    is_table = hasattr(type(prompts), "columns") or isinstance(prompts, Mapping)
    if is_table or isinstance(prompts, str | bytes) or not isinstance(prompts, Iterable):
        raise InputError(
            f"ask_each takes a list or Series of prompts, not a {type(prompts).__name__}."
        )
    rows = list(prompts)
    for row in rows:  # References are evaluated here, on the user's thread, before any request.
        if isinstance(row, str) and "$`" in row:
            call.question(row, resolve)
    if call.flags.dry_run:
        from .dry_run import describe_request

        for first in rows[:1]:
            print(f"The first of {count(len(rows), 'request')}:")
            print(describe_request(call, call.question(first, resolve)))
        return None
    batch = _run(call, rows, resolve)
    results = _shaped_like(prompts, batch.results)
    if batch.failures:
        told = _describe_failures(batch, prompts)
        if not skip or batch.halted_by:
            advice = "Run the cell again to ask only for the missing rows. The finished rows are "
            raise RowsFailed(f"{told}\n{advice}in this error's `results`.", results, batch.failures)
        call.run.tell(told)
    return results


def _run(call: Call, rows: list[str], resolve: Resolver) -> Batch:
    batch, notes, notices = Batch([None] * len(rows)), set[str](), list[str]()
    book, take = call.workspace.book, call.run.take

    def progress() -> Change:
        counts = {"done": batch.done, "failed": len(batch.failures), "total": len(rows)}
        return {"progress": counts | {"cost_usd": batch.cost_usd}, "notices": list(notices)}

    def emit(event: Event) -> None:
        if type(event) is Requested:
            runner.emit(event)
        elif type(event) is Notice:
            notices[:] = [event.text]

    async def ask(row: int, throttle: Throttle) -> Answer:
        plan = call.plan(call.question(rows[row], resolve))
        outcome = await book.answer(take, plan, emit, runner.execute, throttle)
        with book.lock:
            take.hold(plan, outcome)
        notes.update(outcome.answer.notes)
        return replace(outcome.answer, value=call.value_of(outcome.answer))

    runner = Runner(call.view(), progress)
    with call.waiting():
        runner.wait(
            batch.run(ask, call.workspace.settings.pool_size if call.session is None else 1)
        )
    for note in sorted(notes):
        call.run.tell(f"In some rows: {strip_controls(note)}")
    return batch


def _is_series(value: object, library: str) -> bool:
    return library in sys.modules and isinstance(value, sys.modules[library].Series)


def _shaped_like(prompts: Any, results: list[object]) -> Any:
    plain = all(isinstance(result, str | int | float | None) for result in results)
    if _is_series(prompts, "pandas"):
        dtype = None if plain and results else object
        return sys.modules["pandas"].Series(results, prompts.index, dtype, prompts.name)
    if _is_series(prompts, "polars"):
        polars = sys.modules["polars"]
        return polars.Series(prompts.name, results, None if plain else polars.Object, strict=False)
    return results


def _describe_failures(batch: Batch, prompts: Any) -> str:
    total, failed = len(batch.results), len(batch.failures)
    unasked = total - failed - batch.done
    lines = [f"{failed:,} of {count(total, 'row')} failed."]
    lines[0] += (
        f" The batch ended early, with {count(unasked, 'row')} not asked." if unasked else ""
    )
    told: set[str] = set()
    for row, error in sorted(batch.failures.items()):
        if str(error) not in told and len(told) < LISTED_FAILURES:
            told.add(str(error))
            label = prompts.index[row] if _is_series(prompts, "pandas") else row
            lines.append(f"Row {preview(str(label), 40)}: {preview(str(error), 400)}")
    return "\n".join(lines)
