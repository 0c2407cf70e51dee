"""`ask` and `ask_each`. In a notebook they record and replay as a `%%grok` cell does."""

import functools
import sys
from collections.abc import Iterable, Mapping
from types import CodeType, FrameType
from typing import Any, Literal

from msgspec.structs import replace

from ..errors import InputError
from ..prompt.flags import read_flags
from ..prompt.passed import PassedValues
from ..recording.blocks import current_block, recorder_in
from .calls import Call
from .kernel.workspace import Workspace, current_workspace
from .runner import Runner


def ask(prompt: str, *, values: Mapping[str, object] | None = None, **flags: Any) -> Any:
    """Ask one question, and return the answer's text, or the object that fits `schema`.

    The flags are those of `%%grok`: `ask("...", model="grok-4.3", tools=[look_up], web=True)`.
    The call neither reads nor joins a history unless `session` names one. The cells' own is
    `"default"`.

    Nothing in the prompt is evaluated. A reference is looked up by its exact text:
    ``ask("Any gaps in $`df`?", values={"df": df})``. One that has no entry is sent as text, but
    if it names one of your variables, that takes `raw=True`.
    """
    call, passed = _begin(flags, values, sys._getframe(1), in_batch=False)
    question = call.question(prompt, passed.resolver)
    if call.flags.dry_run:
        from .dry_run import describe_request

        return print(describe_request(call, question))
    plan, outcome = call.answer(question, Runner(call.view()))
    call.hold(plan, outcome)
    call.offer_code(outcome.answer)
    return call.value_of(outcome.answer)


def ask_each(
    prompts: str | Iterable[str],
    rows: Any = None,
    *,
    values: Mapping[str, object] | None = None,
    details: bool = False,
    on_error: Literal["raise", "skip"] = "raise",
    **flags: Any,
) -> Any:
    """Ask a question for each row, as fast as the rate limit allows.

    ``ask_each("Is this kind? $`text` $`photo`", reviews, schema=bool)`` fills a template in from
    a pandas, polars, Arrow or Dask frame, a dict of columns or a list of dicts. Without `rows`,
    give a list or Series of finished prompts. The flags are those of `ask`, and all rows share
    `values`. pandas, polars and Dask give a Series, and anything else a list.

    `details=True` gives a pandas frame with each row's answer, error, model, tokens, cost and
    time. `dry_run=True` shows the first request and an estimate.

    If rows fail, the others still finish, and `RowsFailed` holds them. With `on_error="skip"`, a
    failed row is None instead, as a row with a missing value always is. With `session`, the rows
    are turns of that conversation, asked in order.

    Answers belong to their cell, or to a `recording`: running it again, also with more rows, asks
    only for what is missing. Equal rows are each asked, so drop duplicates to pay once for each.
    """
    from ..prompt.template import passed_template
    from .rows import Wishes, ask_rows, ask_table
    from .study.inputs import rows_of_prompts

    wishes = Wishes.of(on_error, details)
    call, passed = _begin(flags, values, sys._getframe(1), in_batch=True)
    if rows is None:
        return ask_rows(call, rows_of_prompts(call, prompts, passed.resolver), wishes)
    if not isinstance(prompts, str):
        raise InputError(
            f"With rows, ask_each takes one template, not a {type(prompts).__name__}. "
            'Write it as ask_each("Is $`text` kind?", frame).'
        )
    return ask_table(call, rows, lambda names: passed_template(prompts, names, passed), wishes)


def _begin(
    flags: Mapping[str, Any],
    values: Mapping[str, object] | None,
    caller: FrameType,
    *,
    in_batch: bool,
) -> tuple[Call, PassedValues]:
    workspace, chosen = current_workspace(), read_flags(flags)
    recorder = None
    if block := current_block():
        workspace.refresh()
        recorder = recorder_in(block, workspace.recorder)
    # Here `raw` concerns only the references that have no entry.
    call = Call(workspace, replace(chosen, raw=False), chosen.session, recorder)
    variables = functools.cache(lambda: _variables(workspace, caller))
    passed = PassedValues(
        values, raw=chosen.raw, variables=variables, tell=call.run.tell, in_batch=in_batch
    )
    return call, passed


def _variables(workspace: Workspace, caller: FrameType) -> set[str]:
    """The names that the author of a call may have meant, those of its comprehensions included."""
    inner = [each for each in caller.f_code.co_consts if isinstance(each, CodeType)]
    names = {name for code in (caller.f_code, *inner) for name in code.co_varnames}
    names.update(caller.f_locals, caller.f_globals, workspace.namespace)
    ipythons = workspace.shell.user_ns_hidden if workspace.shell else {}
    return names - {name for name in ipythons if workspace.namespace.get(name) is ipythons[name]}
