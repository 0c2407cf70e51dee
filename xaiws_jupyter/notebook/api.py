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
from ..prompt.question import Resolver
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
    call, resolve = _begin(flags, values, sys._getframe(1), in_batch=False)
    question = call.question(prompt, resolve)
    if call.flags.dry_run:
        from .dry_run import describe_request

        return print(describe_request(call, question))
    plan, outcome = call.answer(question, Runner(call.view()))
    call.hold(plan, outcome)
    call.offer_code(outcome.answer)
    return call.value_of(outcome.answer)


def ask_each(
    prompts: Iterable[str],
    *,
    values: Mapping[str, object] | None = None,
    on_error: Literal["raise", "skip"] = "raise",
    **flags: Any,
) -> Any:
    """Ask many questions at once. A Series gives a Series with its index, anything else a list.

    Build the prompts yourself: `ask_each("Good or bad? " + df.review, schema=bool)`. The flags are
    those of `ask`, all rows share `values`, and `Grok.pool_size` rows run at a time.

    If rows fail, the others still finish, and `RowsFailed` holds them. With `on_error="skip"`, a
    failed row is None instead, as a missing prompt always is. With `session`, the rows are turns
    of that conversation, asked in order.

    Answers belong to their cell: running it again, also with more rows, asks only for what is
    missing. Equal prompts are each asked, here or in another cell, so pass `column.unique()` to
    pay once for each text.
    """
    from .rows import ask_rows

    if on_error not in ("raise", "skip"):
        raise InputError(f'`on_error` must be "raise" or "skip", not {on_error!r}.')
    call, resolve = _begin(flags, values, sys._getframe(1), in_batch=True)
    return ask_rows(call, prompts, resolve, skip=on_error == "skip")


def _begin(
    flags: Mapping[str, Any],
    values: Mapping[str, object] | None,
    caller: FrameType,
    *,
    in_batch: bool,
) -> tuple[Call, Resolver]:
    workspace, chosen = current_workspace(), read_flags(flags)
    # Here `raw` concerns only the references that have no entry.
    call = Call(workspace, replace(chosen, raw=False), chosen.session)
    variables = functools.cache(lambda: _variables(workspace, caller))
    passed = PassedValues(
        values, raw=chosen.raw, variables=variables, tell=call.run.tell, in_batch=in_batch
    )
    return call, passed.resolver


def _variables(workspace: Workspace, caller: FrameType) -> set[str]:
    """The names that the author of a call may have meant, those of its comprehensions included."""
    inner = [each for each in caller.f_code.co_consts if isinstance(each, CodeType)]
    names = {name for code in (caller.f_code, *inner) for name in code.co_varnames}
    names.update(caller.f_locals, caller.f_globals, workspace.namespace)
    ipythons = workspace.shell.user_ns_hidden if workspace.shell else {}
    return names - {name for name in ipythons if workspace.namespace.get(name) is ipythons[name]}
