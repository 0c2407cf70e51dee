"""The work of `ask_each`: rows in, a pool of calls, and results in the shape of the input."""

import math
import sys
from collections import deque
from collections.abc import Iterable, Mapping, Set
from typing import Any

from ..conversation.batch import Batch
from ..conversation.spending import LEDGER
from ..conversation.throttle import Throttle
from ..errors import InputError, RowsFailed, Stopped, XaiwsError
from ..events import TICKS_PER_USD, Event, Notice, Requested
from ..prompt.question import Resolver
from ..prompt.values.registry import is_a
from .calls import Call
from .display.transcript import Change
from .display.wording import count, preview
from .runner import Runner

LISTED_FAILURES = 5
AFTER_FAILURE = (
    'Run the cell again to ask only for the missing rows, or add `on_error="skip"` to get None for '
    "them. The next cell can read the finished rows as `sys.last_value.results`."
)
IN_A_SCRIPT = "Outside a notebook, the finished rows are kept only in this error's `results`."


def ask_rows(call: Call, prompts: Iterable[str], resolve: Resolver, *, skip: bool) -> Any:
    is_other = hasattr(type(prompts), "columns") or isinstance(prompts, Mapping | Set | str | bytes)
    if is_other or not isinstance(prompts, Iterable):
        raise InputError(
            f"ask_each takes a list or Series of prompts, not a {type(prompts).__name__}."
        )
    rows = list(prompts)
    present = [row for row, prompt in enumerate(rows) if not _is_missing(prompt)]
    for prompt in () if call.flags.raw else rows:
        if isinstance(prompt, str) and "$`" in prompt:
            deque(resolve(prompt), 0)  # Evaluate on the user's thread, before any request.
    if call.flags.dry_run:
        from .dry_run import describe_request

        for first in present[:1]:
            print(f"The first of {count(len(present), 'request')}:")
            print(describe_request(call, call.question(rows[first], resolve)))
        return None
    if missing := len(rows) - len(present):
        call.run.tell(f"{count(missing, 'row')} had a missing value for a prompt, and got None.")
    batch = _run(call, rows, present, resolve, skip)
    results = _shaped_like(prompts, batch.results)
    if batch.failures:
        told = _describe_failures(batch, prompts, len(present))
        if not skip or batch.halted_by:
            advice = AFTER_FAILURE if call.workspace.shell else IN_A_SCRIPT
            raise RowsFailed(f"{told}\n{advice}", results, batch.failures)
        call.run.tell(told)
    return results


def _run(call: Call, rows: list[str], present: list[int], resolve: Resolver, skip: bool) -> Batch:
    # In a conversation, the turns after a failed one would all be asked again on the next run.
    in_turns = call.session is not None
    batch = Batch([None] * len(rows), stops_at_failure=in_turns and not skip)
    notes, notices = set[str](), [] if in_turns else _repeats(rows)
    book, take = call.workspace.book, call.run.take
    spent_before = LEDGER.spent_by(take.cell)

    def progress() -> Change:
        counts = {"done": batch.done, "failed": len(batch.failures), "total": len(present)}
        cost_usd = (LEDGER.spent_by(take.cell) - spent_before) / TICKS_PER_USD or None
        return {"progress": counts | {"cost_usd": cost_usd}, "notices": list(notices)}

    def emit(event: Event) -> None:
        if type(event) is Requested:
            runner.emit(event)
        elif type(event) is Notice:
            notices[:] = [event.text]

    async def ask(row: int, throttle: Throttle) -> object:
        plan = call.plan(call.question(rows[row], resolve))
        try:
            outcome = await book.answer(take, plan, emit, runner.execute, throttle)
        except XaiwsError as error:
            take.hold_failure(plan, str(error))
            raise
        take.hold(plan, outcome)
        notes.update(outcome.answer.notes)
        return call.value_of(outcome.answer)

    runner = Runner(call.view(), progress)
    pool_size = 1 if in_turns else call.workspace.settings.pool_size
    try:
        with call.waiting():
            runner.wait(batch.run(present, ask, pool_size))
    except Stopped:
        kept = " Run the cell again to ask only for the rest." * bool(call.workspace.shell)
        raise Stopped(f"{batch.done:,} of {count(len(present), 'row')} finished.{kept}") from None
    for note in sorted(notes):
        call.run.tell(f"In some rows: {note}")
    return batch


def _repeats(rows: list[str]) -> list[str]:
    """Shown only while the batch runs, when it can still be stopped."""
    texts = [row for row in rows if isinstance(row, str)]
    distinct = len(set(texts))
    if distinct in (1, len(texts)):  # One prompt many times over is plainly meant as sampling.
        return []
    return [f"Only {distinct:,} of the {len(texts):,} prompts differ. Each repeat is asked anew."]


def _is_missing(prompt: object) -> bool:
    """As `"Label: " + column` leaves where the column has a gap."""
    if isinstance(prompt, float):
        return math.isnan(prompt)
    return prompt is None or prompt is getattr(sys.modules.get("pandas"), "NA", None)


def _shaped_like(prompts: Any, results: list[object]) -> Any:
    plain = all(isinstance(result, str | int | float | None) for result in results)
    if is_a(prompts, "pandas", "Series"):
        dtype = None if plain and results else object
        return sys.modules["pandas"].Series(results, prompts.index, dtype, prompts.name)
    if is_a(prompts, "polars", "Series"):
        polars = sys.modules["polars"]
        return polars.Series(prompts.name, results, None if plain else polars.Object, strict=False)
    return results


def _describe_failures(batch: Batch, prompts: Any, total: int) -> str:
    failed = len(batch.failures)
    unasked = total - failed - batch.done
    lines = [f"{failed:,} of {count(total, 'row')} failed."]
    lines[0] += (
        f" The batch ended early, with {count(unasked, 'row')} not asked." if unasked else ""
    )
    told: set[str] = set()
    for row, error in sorted(batch.failures.items()):
        if str(error) not in told and len(told) < LISTED_FAILURES:
            told.add(str(error))
            label = prompts.index[row] if is_a(prompts, "pandas", "Series") else row
            lines.append(f"Row {preview(str(label), 40)}: {preview(str(error), 400)}")
    return "\n".join(lines)
