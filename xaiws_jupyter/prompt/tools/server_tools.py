"""The tools that xAI runs itself. Their flags, keywords, help and wire form all come from here."""

import datetime
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...errors import InputError


class Filter(NamedTuple):
    """An option of a server tool. `check` returns its wire form, or raises what it expected."""

    field: str
    check: Callable[[object], object]
    takes: str
    help: str
    is_list: bool = False


class ServerTool(NamedTuple):
    """A tool with its filters, by their keywords."""

    type: str
    help: str
    filters: Mapping[str, Filter]


def _names(pattern: str, most: int, expected: str) -> Callable[[object], list[str]]:
    """Return a check for names, given as a list or with commas. `pattern` has the name's group."""

    def check(value: object) -> list[str]:
        given = value if isinstance(value, list | tuple | set | frozenset) else [value]
        words = [word for each in given for word in str(each).split(",")]
        found = [re.fullmatch(pattern, word.strip().lower()) for word in words]
        names = sorted({each[1] for each in found if each})
        if not (all(found) and all(isinstance(e, str) for e in given) and 0 < len(names) <= most):
            raise ValueError(f"1 to {most} {expected}")
        return names

    return check


def _date(value: object) -> str:
    try:
        if isinstance(value, datetime.date):
            return datetime.date(value.year, value.month, value.day).isoformat()
        return datetime.date.fromisoformat(str(value)).isoformat()
    except (TypeError, ValueError):
        raise ValueError("a date such as 2026-03-31") from None


_DOMAINS = _names(r"(?:https?://)?([\w-]+(?:\.[\w-]+)+)/?", 5, "domains such as who.int")
_HANDLES = _names(r"@?([a-z0-9_]{1,50})", 20, "handles such as nasa")

SERVER_TOOLS = {
    "web": ServerTool(
        "web_search",
        "Let xAI search the web.",
        {
            "web_domain": Filter(
                "allowed_domains", _DOMAINS, "HOST", "Search only this site, or several: a,b.", True
            )
        },
    ),
    "x": ServerTool(
        "x_search",
        "Let xAI search X.",
        {
            "x_handle": Filter(
                "allowed_x_handles", _HANDLES, "NAME", "Search only these accounts on X: a,b.", True
            ),
            "x_since": Filter("from_date", _date, "DATE", "Search X from this day on."),
            "x_until": Filter("to_date", _date, "DATE", "Search X up to this day."),
        },
    ),
}
FILTERS = {name: each for tool in SERVER_TOOLS.values() for name, each in tool.filters.items()}


def chosen_tools(given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the definitions that these checked flags ask for. A filter implies its tool."""
    since, until = given.get("x_since"), given.get("x_until")
    if since and until and since > until:
        raise InputError(f"The search of X would begin on {since}, after its end on {until}.")
    tools = {}
    for flag, tool in SERVER_TOOLS.items():
        fields = {each.field: given[name] for name, each in tool.filters.items() if name in given}
        if fields or given.get(flag):
            tools[flag] = {"type": tool.type, **fields}
    return tools
