"""`ask` and `ask_each`. In a notebook they record and replay as a `%%grok` cell does."""

import sys
from collections.abc import Iterable
from typing import Any, Literal

from ..errors import InputError
from ..prompt.flags import read_flags
from .authored import resolver_at
from .calls import Call
from .kernel.workspace import current_workspace
from .runner import Runner


def ask(prompt: str, **flags: Any) -> Any:
    """Ask one question, and return the answer's text, or the object that fits `schema`.

    The flags are those of `%%grok`: `ask("...", model="grok-4.3", tools=[look_up], web=True)`.
    The call neither reads nor joins a history unless `session` names one. The cells' own is
    `"default"`. A reference is evaluated only if it is written in your code, never if it came
    with data that you read. `raw=True` evaluates none.
    """
    workspace, chosen = current_workspace(), read_flags(flags)
    call = Call(workspace, chosen, chosen.session)
    question = call.question(prompt, resolver_at(workspace, sys._getframe(1)))
    if chosen.dry_run:
        from .dry_run import describe_request

        return print(describe_request(call, question))
    plan, outcome = call.answer(question, Runner(call.view()))
    call.hold(plan, outcome)
    call.offer_code(outcome.answer)
    return call.value_of(outcome.answer)


def ask_each(
    prompts: Iterable[str], *, on_error: Literal["raise", "skip"] = "raise", **flags: Any
) -> Any:
    """Ask many questions at once. A Series gives a Series with its index, anything else a list.

    Build the prompts yourself: `ask_each("Good or bad? " + df.review, schema=bool)`. The flags are
    those of `ask`, and `Grok.pool_size` rows run at a time.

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
    workspace, chosen = current_workspace(), read_flags(flags)
    call = Call(workspace, chosen, chosen.session)
    resolve = resolver_at(workspace, sys._getframe(1))
    return ask_rows(call, prompts, resolve, skip=on_error == "skip")
