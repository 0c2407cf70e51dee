"""The two ways to ask for approval. Both travel as a request for input."""

import difflib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ...agent.approval import TYPED_CHOICES, Approve, Proposal, Verdict, read_typed, visible
from ..display.markdown import code_block
from ..kernel.page import Page


def ask_on_page(page: Page, narration: Callable[[], str]) -> Approve:
    """Have the lab extension show the code with its buttons, and what the model last said."""

    def approve(proposal: Proposal) -> Verdict:
        return page.ask(proposal=proposal, narration=narration()).verdict or Verdict("stop")

    return approve


def ask_by_typing(shell: Any) -> Approve:
    """Show the code, and read a letter."""

    def approve(proposal: Proposal) -> Verdict:
        _show(shell, proposal)
        try:
            while not (verdict := read_typed(input(TYPED_CHOICES))):
                pass
        except EOFError:
            return Verdict("stop")
        return verdict

    return approve


def _show(shell: Any, proposal: Proposal) -> None:
    text, language = proposal.code, "python"
    if proposal.old not in (None, text):
        text, language = "\n".join(_whole_diff(visible(proposal.old or ""), text)), "diff"
    if hasattr(shell, "kernel"):
        markdown = f"**{proposal.title}**\n\n{code_block(text, language)}"
        plain = f"{proposal.title}\n{text}"
        shell.display_pub.publish({"text/plain": plain, "text/markdown": markdown})
        sys.stdout.flush()  # This waits for the display to leave, ahead of the request.
    else:
        print(f"{proposal.title}\n{_coloured(text, language)}")


def _whole_diff(old: str, new: str) -> Iterator[str]:
    before, after = old.split("\n"), new.split("\n")
    for kind, *ends in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            yield from (f"- {line}" for line in before[ends[0] : ends[1]])
        yield from (
            f"{' ' if kind == 'equal' else '+'} {line}" for line in after[ends[2] : ends[3]]
        )


def _coloured(text: str, language: str) -> str:
    from pygments import highlight
    from pygments.formatters import TerminalFormatter
    from pygments.lexers import get_lexer_by_name

    return str(highlight(text, get_lexer_by_name(language), TerminalFormatter()))
