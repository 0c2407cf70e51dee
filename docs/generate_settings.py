"""Writes the table in settings.md from the traits. With --check, only fails if it is stale."""

import sys
from pathlib import Path

from xaiws_jupyter import Grok

PAGE = Path(__file__).with_name("settings.md")
MARKER = "<!-- The rest of this page is written by docs/generate_settings.py. -->\n"


def table() -> str:
    rows = ["| Setting | Variables | File key | Default | Meaning |", "|---|---|---|---|---|"]
    for name, setting in Grok.declared().items():
        variables = ", ".join(f"`{variable}`" for variable in setting.variables)
        default = "unset" if setting.fallback is None else f"`{setting.fallback}`"
        meaning = setting.help + " An invalid value is an error." * setting.strict
        rows.append(f"| `{name}` | {variables} | `{setting.file_key}` | {default} | {meaning} |")
    return "\n".join(rows)


if __name__ == "__main__":
    old = PAGE.read_text(encoding="utf-8")
    new = f"{old[: old.index(MARKER)]}{MARKER}\n{table()}\n"
    if "--check" not in sys.argv:
        PAGE.write_text(new, encoding="utf-8")
    elif new != old:
        sys.exit("docs/settings.md is stale. Run: python docs/generate_settings.py")
