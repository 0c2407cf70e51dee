"""statsmodels' results. A summary tells the time, which would make each run a new question."""

import re
from typing import Any

from ...errors import InputError
from .registry import is_a
from .rendered import Rendered, fenced

_CLOCK = r"Date: +(?:\w+, \d\d,? \w+,? \d{4}|\d{4}-\d\d-\d\d \d\d:\d\d)|Time: +\d\d:\d\d:\d\d"
_SUMMARY = r"(?m)^(?:Dep(?:\.|endent) Variable: |Model: +VAR$).*(?:\n(?![=-]{20}).*){1,20}"


def is_fit(value: object) -> bool:
    wrapped = is_a(value, "statsmodels.base.wrapper", "ResultsWrapper")
    is_result = wrapped or is_a(value, "statsmodels.base.model", "LikelihoodModelResults")
    return is_result and hasattr(value, "summary")


def is_summary(value: object) -> bool:
    kind = type(value)
    return kind.__module__.startswith("statsmodels.") and kind.__name__.endswith("Summary")


def render_fit(value: Any) -> Rendered | None:
    """None for a summary with no clock, which is sent as any object is."""
    try:
        text = str(value.summary() if is_fit(value) else value)
    except NotImplementedError:
        raise InputError("statsmodels has no summary for this fit. Send its .params.") from None
    timeless = _blank_clock(text)
    return Rendered((fenced(timeless),)) if is_fit(value) or timeless != text else None


def without_fit_times(output: str) -> str:
    """For a cell's output, where only the head of a summary is touched."""
    return re.sub(_SUMMARY, lambda head: _blank_clock(head[0]), output)


def _blank_clock(text: str) -> str:
    return re.sub(_CLOCK, lambda clock: " " * len(clock[0]), text)
