"""The work of `ask_each`: rows in, a pool of calls, and results in the shape of the input."""

import math
import sys
from collections import deque
from collections.abc import Iterable, Mapping, Set
from functools import partial
from typing import Any

from ..conversation import reentry
from ..conversation.batch import Batch
from ..conversation.spending import LEDGER
from ..conversation.throttle import Throttle
from ..conversation.turn import Outcome, settled_outcome
from ..errors import InputError, ReplayMiss, RowsFailed, Stopped, XaiwsError
from ..events import TICKS_PER_USD, Event, Notice, Requested
from ..prompt.question import Question, Resolver
from ..prompt.values.registry import is_a
from ..recording.cell_recorder import Place, Plan, Work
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
    reentry.refuse(call.session)
    work = _Rows(call, rows, resolve, batch, total=len(present))
    try:
        with reentry.waiting(call.session):
            left = present if in_turns else work.replay(present)
            pool_size = 1 if in_turns else call.workspace.settings.pool_size
            work.runner.wait(batch.run(left, work.ask, pool_size))
    except KeyboardInterrupt:
        kept = " Run the cell again to ask only for the rest." * bool(call.workspace.shell)
        raise Stopped(f"{batch.done:,} of {count(len(present), 'row')} finished.{kept}") from None
    for note in sorted(work.notes):
        call.run.tell(f"In some rows: {note}")
    return batch


class _Rows:
    """The rows of one batch. Only `ask` runs on the socket loop, and it hands the rest back."""

    def __init__(
        self, call: Call, rows: list[str], resolve: Resolver, batch: Batch, total: int
    ) -> None:
        self._call, self._rows, self._resolve = call, rows, resolve
        self._batch, self._total, self._recorder = batch, total, call.recorder
        self._looked_up: dict[int, Place | Plan | XaiwsError] = {}
        self._notices = [] if call.session is not None else _repeats(rows)
        self._spent_before = LEDGER.spent_by(call.run.id)
        self.notes: set[str] = set()
        self.runner = Runner(call.view(), self._progress)

    def replay(self, rows: list[int]) -> list[int]:
        """Look up each row, finish those that are recorded, and return the others."""
        for row in rows:
            try:
                plan = self._call.look_up(self._question(row))
                if plan.script.is_settled:
                    outcome = settled_outcome(plan.question, plan.script)
                    self._recorder.keep(plan, outcome)
                    self._batch.results[row] = self._accept(plan, outcome)
                    self._batch.done += 1
                else:
                    self._looked_up[row] = plan if plan.script.recordings else plan.place
            except XaiwsError as error:
                self._looked_up[row] = error.with_traceback(None)
                if isinstance(error, ReplayMiss):
                    break
        return list(self._looked_up)

    async def ask(self, row: int, throttle: Throttle) -> object:
        """Return the value of a row that needs the server or its tools."""
        plan, work = await self.runner.call(partial(self._prepare, row, throttle))
        try:
            return await self.runner.call(partial(self._accept, plan, await work()))
        except XaiwsError as error:
            await self.runner.call(partial(self._recorder.hold_failure, plan, str(error)))
            raise

    def _question(self, row: int) -> Question:
        return self._call.question(self._rows[row], self._resolve)

    def _prepare(self, row: int, throttle: Throttle) -> tuple[Plan, Work]:
        found = self._looked_up.pop(row, None) or self._call.look_up(self._question(row))
        if isinstance(found, XaiwsError):
            raise found
        if isinstance(found, Place):
            found = self._recorder.plan_again(self._question(row), found)
        return found, self._recorder.answer(found, self._emit, self.runner.execute, throttle)

    def _accept(self, plan: Plan, outcome: Outcome) -> object:
        answer = self._recorder.accept(plan, outcome)
        self._recorder.hold(plan, outcome.recording)
        self.notes.update(answer.notes)
        return self._call.value_of(answer)

    def _emit(self, event: Event) -> None:
        if type(event) is Requested:
            self.runner.emit(event)
        elif type(event) is Notice:
            self._notices = [event.text]

    def _progress(self) -> Change:
        counts = {
            "done": self._batch.done,
            "failed": len(self._batch.failures),
            "total": self._total,
        }
        spent = LEDGER.spent_by(self._call.run.id) - self._spent_before
        cost_usd = spent / TICKS_PER_USD or None
        return {"progress": counts | {"cost_usd": cost_usd}, "notices": self._notices}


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
