"""`dry_run=True` for a batch: its first request, what is left to ask, and what that may cost."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...conversation.payload import input_tokens
from ...errors import ReplayMiss, XaiwsError
from ...events import TICKS_PER_USD, Usage
from ...policy.models import DEFAULT_MODEL, GUESSED_OUTPUT_TOKENS, MODELS, estimate_ticks
from ..calls import Call
from ..display.wording import count, dollars, preview
from ..dry_run import describe_request
from ..saved_output import saved_streams, under_nbval
from .inputs import Rows
from .lookups import Lookups


@dataclass(slots=True)
class _Tally:
    to_ask: int = 0
    recorded: int = 0
    gaps: int = 0
    bad: int = 0
    first_error: str = ""
    input_tokens: int = 0
    input_ticks: int = 0
    recorded_usage: Usage = field(default_factory=Usage)


def print_estimate(call: Call, parts: Iterable[Rows]) -> None:
    """Look every row up without taking its answer, and print what a real run would do."""
    real, tally, request = call.recorder, _Tally(), ""
    call.recorder = real.trial()
    for rows in parts:
        tally.gaps += len(rows.gaps)
        lookups = Lookups(call, rows)
        for row in rows.present:
            try:
                _count(call, lookups, rows, row, tally)
                request = request or describe_request(call, rows.question(row))
            except XaiwsError as error:
                tally.bad, tally.first_error = tally.bad + 1, tally.first_error or str(error)
    if tally.recorded:
        real.records.note_answer(replayed=True)  # So that the cell keeps what it has paid for.
    if request:
        print(f"The first of {count(tally.to_ask + tally.recorded, 'request')}:\n{request}")
    summary = _summary(call, tally)
    if under_nbval(real):  # The rest depends on this machine's journal and default model.
        saved = "".join(each["text"] for each in saved_streams(call.workspace))
        pattern = rf"^{re.escape(summary.partition(':')[0])}: .*(?:\n(?:Estimate|Basis): .*)*"
        summary = next(iter(re.findall(pattern, saved, re.MULTILINE)), summary)
    print(summary)


def _count(call: Call, lookups: Lookups, rows: Rows, row: int, tally: _Tally) -> None:
    try:
        # A turn's history is the answers before it, which a dry run does not have.
        plan = lookups.plan(row) if call.session is None else None
    except ReplayMiss:
        plan = None
    if plan and plan.script.recordings:
        tally.recorded += 1
        tally.recorded_usage += plan.script.recordings[0].usage
        return
    question = plan.question if plan else rows.question(row)
    tokens = input_tokens(call.options, [question.item], with_system=True)
    tally.to_ask += 1
    tally.input_tokens += tokens
    tally.input_ticks += estimate_ticks(call.options.model, tokens, 0)


def _summary(call: Call, tally: _Tally) -> str:
    total = tally.to_ask + tally.recorded + tally.gaps + tally.bad
    line = f"{count(total, 'row')}: {tally.to_ask:,} to ask, {tally.recorded:,} already recorded"
    line += f", {tally.gaps:,} with a missing value" * bool(tally.gaps)
    line += f", {tally.bad:,} that would fail ({preview(tally.first_error, 200)})" * bool(tally.bad)
    if not tally.to_ask:
        return f"{line}.\nEstimate: {dollars(0)}."
    options, model = call.options, call.options.model
    if tally.recorded:
        output = round(tally.recorded_usage.output_tokens / tally.recorded)
        source = f"the mean of the {count(tally.recorded, 'recorded row')}"
    else:
        output = GUESSED_OUTPUT_TOKENS
        source = "a guess that includes thinking; record a few rows for a better one"
    ticks = tally.input_ticks + tally.to_ask * estimate_ticks(model, 0, output)
    prices = model if model in MODELS else f"{DEFAULT_MODEL} (we know none for {model})"
    left_out = [
        *["Searches and tool rounds cost extra."] * bool(options.fields.get("tools")),
        *["Each turn's history costs extra."] * (call.session is not None),
    ]
    basis = (
        f"Basis: {tally.input_tokens:,} input tokens in all, and {output:,} output tokens a row "
        f"({source}), at the list prices of {prices}, with no cache."
    )
    estimate = f"Estimate: about {dollars(ticks / TICKS_PER_USD)}."
    return "\n".join([f"{line}.", estimate, " ".join([basis, *left_out])])
