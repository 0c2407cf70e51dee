"""The work of `ask_each`: rows in, a batch of calls, and results in the shape of the input."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..errors import InputError, RowsFailed, Stopped
from ..prompt.table import read_table
from ..prompt.template import Template
from ..prompt.values.registry import is_a
from .calls import Call
from .display.wording import count, preview
from .study import columns
from .study.inputs import Rows, rows_of_table
from .study.running import Running

LISTED_FAILURES = 5
_READ_THEM = "To read the finished rows, run `import sys; finished = sys.last_value.results` next."
_NOT_KEPT = (
    "The finished rows are only in this error's `results`. Inside `with "
    "xaiws_jupyter.recording(path):` they would be kept."
)


class Wishes(NamedTuple):
    """What `ask_each` takes beyond the flags of `ask`."""

    skip: bool
    details: bool

    @classmethod
    def of(cls, on_error: object, details: object) -> "Wishes":
        """Check the keywords as the user gave them."""
        if on_error not in ("raise", "skip"):
            raise InputError(f'`on_error` must be "raise" or "skip", not {on_error!r}.')
        if details not in (True, False):
            raise InputError(f"`details` must be True or False, not {details!r}.")
        if details:
            columns.import_pandas()
        return cls(on_error == "skip", bool(details))


def ask_table(
    call: Call, given: Any, expand: Callable[[Sequence[str]], Template], wishes: Wishes
) -> Any:
    """Ask for each row, or for a Dask frame arrange to. `expand` takes the columns' names."""
    if is_a(given, "dask.dataframe", "DataFrame"):
        from .study.dask_frames import ask_lazily

        return ask_lazily(call, expand([str(name) for name in given.columns]), given, wishes)
    table = read_table(given)
    if not (table.columns or table.length):  # An empty list cannot say which columns it has.
        return ask_rows(call, rows_of_table(call, given, table, Template("", ())), wishes)
    template = expand([name for name, _ in table.columns])
    return ask_rows(call, rows_of_table(call, given, table, template), wishes)


def ask_rows(call: Call, rows: Rows, wishes: Wishes) -> Any:
    """Return the answers, or raise an error that holds those of the rows that finished."""
    if call.flags.dry_run:
        from .study.estimate import print_estimate

        return print_estimate(call, [rows])
    for lacking, number in Counter(rows.gaps.values()).items():
        call.run.tell(f"{count(number, 'row')} had a missing value for {lacking}, and got None.")
    running = Running(call, rows, skip=wishes.skip, details=wishes.details)
    running.run()
    batch, results = running.batch, _results(call, rows, running, wishes)
    is_kept = bool(call.workspace.shell or call.recorder.recorder.export)
    if running.was_stopped:
        kept = "Run it again to ask only for the rest." if is_kept else _NOT_KEPT
        finished = f"{batch.done:,} of {count(running.total, 'row')} finished."
        raise Stopped(f"{finished} {kept}", results)
    for note in sorted(running.notes):
        call.run.tell(f"In some rows: {note}")
    if batch.failures:
        told = _describe_failures(running, rows)
        if wishes.skip and not batch.halted_by:
            call.run.tell(told)
            return results
        advice = ["Run it again to ask only for the missing rows." if is_kept else _NOT_KEPT]
        advice += ['With `on_error="skip"`, a failed row is None.'] * (not batch.halted_by)
        advice += [_READ_THEM] * bool(call.workspace.shell)
        raise RowsFailed(f"{told}\n{' '.join(advice)}", results, batch.failures)
    return results


def answer_shape(call: Call) -> columns.Shape:
    """Return the JSON Schema of one row's answer."""
    schema = call.options.schema
    return schema.format["schema"] if schema else columns.TEXT


def provenance(call: Call, template: str | None) -> dict[str, object]:
    """Return a frame's `attrs`. They leave out this machine's defaults, which a replay may lack."""
    return {"template": template and call.options.mask(template), "options": call.options.stated}


def _results(call: Call, rows: Rows, running: Running, wishes: Wishes) -> Any:
    answers = running.batch.results
    if not wishes.details:
        return columns.shaped_like(rows.given, answers)
    errors = {row: "Not asked." for row, source in enumerate(running.sources) if not source}
    errors |= {row: f"There is no value for {lacking}." for row, lacking in rows.gaps.items()}
    errors |= {row: str(error) for row, error in running.batch.failures.items()}
    frame = columns.details_frame(answer_shape(call), answers, running.sources, errors, rows.index)
    frame.attrs = provenance(call, rows.template)
    return frame


def _describe_failures(running: Running, rows: Rows) -> str:
    batch = running.batch
    failed = len(batch.failures)
    unasked = running.total - failed - batch.done
    lines = [f"{failed:,} of {count(running.total, 'row')} failed."]
    lines[0] += f" The batch ended early, with {count(unasked, 'row')} not asked." * bool(unasked)
    alike: dict[str, list[int]] = {}
    for row, error in sorted(batch.failures.items()):
        alike.setdefault(str(error), []).append(row)
    for message, places in list(alike.items())[:LISTED_FAILURES]:
        labels = [
            row if rows.index is None else rows.index[row] for row in places[:LISTED_FAILURES]
        ]
        named = ", ".join(preview(str(label), 40) for label in labels)
        named += f" and {len(places) - len(labels):,} more" * (len(places) > len(labels))
        lines.append(f"Row{'s' * (len(places) > 1)} {named}: {preview(message, 400)}")
    return "\n".join(lines)
