"""Flags and settings, resolved into the fields of a request."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ..digests import digest
from ..errors import InputError
from ..settings import ANSWER_OPTIONS, Grok
from . import code_answer
from .flags import Flags
from .secrets import HELD_A_SECRET, Secrets
from .tools.server_tools import FILTERS, chosen_tools

if TYPE_CHECKING:
    from .tools.functions import Tool
    from .tools.schemas import Schema

MIN_OUTPUT_TOKENS = 16
MAX_TOOLS = 1_000


class Options(Struct, frozen=True):
    """What shapes a request, apart from its messages."""

    model: str
    system: str | None = None
    fields: dict[str, Any] = {}
    """Everything in the request's body that the user chose, apart from the model."""
    tools: dict[str, "Tool"] = {}
    schema: "Schema | None" = None
    code: bool = False
    written: dict[str, str] = {}
    """A digest of each option that the notebook itself states. Only these key a call."""
    secrets: Secrets | None = None
    """Those known when the call began, which are gathered once for all the rows of a batch."""
    notes: tuple[str, ...] = ()
    stated: dict[str, object] = {}
    """The options in `written` themselves, as JSON values."""
    must_be_whole: bool = False
    """An answer that is empty or cut off is a failure, as for code, or a row of a batch."""
    agent: bool = False
    """The turn is a `--do` task, which counts its own steps and whose narration is shown."""

    def mask(self, text: str) -> str:
        """The text without its secrets. For options from `resolve_options`, this reads no file."""
        return (self.secrets or Secrets()).mask(text)


def resolve_options(flags: Flags, settings: Grok, in_notebook: Collection[str] = ()) -> Options:
    """Return the options that a call's flags and the settings add up to.

    `in_notebook` names the settings that a `%config` in the notebook gave.
    """
    values: dict[str, Any] = {}
    written: dict[str, object] = {}
    for name in ANSWER_OPTIONS:
        flag = getattr(flags, name)
        values[name] = getattr(settings, name) if flag is None else flag
        if flag is not None or name in in_notebook:
            written[name] = values[name]

    fields: dict[str, Any] = {}
    if values["effort"]:
        fields["reasoning"] = {"effort": values["effort"]}
    if values["temperature"] is not None:
        fields["temperature"] = values["temperature"]
    if values["max_tokens"]:
        fields["max_output_tokens"] = max(values["max_tokens"], MIN_OUTPUT_TOKENS)

    tools = _tools(flags)
    if tools:
        written["tools"] = [tool.definition for tool in tools.values()]
    searches = chosen_tools(flags.search)
    if tools or searches:
        fields["tools"] = [tool.sent for tool in tools.values()] + [*searches.values()]
    written |= dict.fromkeys([*searches, *["code"] * flags.code], True)
    written |= {name: each for name, each in flags.search.items() if name in FILTERS}

    if flags.code:
        fields["text"] = {"format": code_answer.FORMAT}
    schema = None
    if flags.schema is not None:
        from .tools.schemas import Schema

        if flags.code:
            raise InputError("An answer is either code or data. Use `--code` or `--schema`.")
        schema = Schema(flags.schema)
        fields["text"] = {"format": schema.sent}
        written["schema"] = schema.format

    secrets, unmasked = Secrets(settings.key_files), fields
    fields, written = (_descriptions_masked(each, secrets) for each in (fields, written))
    digests = {name: digest(value) for name, value in written.items()}
    system = values["system"] and secrets.mask(values["system"])
    notes = (f"The system prompt {HELD_A_SECRET}.",) * (system != values["system"])
    notes += (f"The description of a tool or schema {HELD_A_SECRET}.",) * (fields != unmasked)
    stated = written | {"system": system} if "system" in written else written
    return Options(
        values["model"],
        system,
        fields,
        tools,
        schema,
        flags.code,
        digests,
        secrets,
        notes,
        stated,
        must_be_whole=flags.code,
    )


def _descriptions_masked(value: Any, secrets: Secrets, name: str = "") -> Any:
    """Return JSON with no secret in its descriptions, which come from the user's docstrings."""
    if isinstance(value, dict):
        return {key: _descriptions_masked(each, secrets, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_descriptions_masked(each, secrets) for each in value]
    return secrets.mask(value) if name == "description" and isinstance(value, str) else value


def _tools(flags: Flags) -> dict[str, "Tool"]:
    if not flags.tools:
        return {}
    from .tools.functions import Tool

    if len(flags.tools) > MAX_TOOLS:
        raise InputError(f"xAI takes at most {MAX_TOOLS:,} tools. Offer fewer.")
    tools = {tool.name: tool for tool in map(Tool, flags.tools)}
    if len({tool.sent_name for tool in tools.values()}) < len(flags.tools):
        raise InputError("Two tools have the same name. Rename one, or leave it out.")
    return tools
