"""What the kernel makes of the model's edits and completions. tests/browser drives the page."""

import random

import pytest

from xaiws_jupyter.notebook.side.completion import Completion
from xaiws_jupyter.notebook.side.drafts import first_block
from xaiws_jupyter.notebook.side.edit import Edit
from xaiws_jupyter.testing import Reply

from support.kernel import TIMEOUT_S, new_id

SECRET = "xai-" + "Zq8Lm3Vt7Rb2" * 5


def ask(notebook, type, **fields):
    """The kernel's last word on a request."""
    kernel = notebook.kernel
    kernel.run("import xaiws_jupyter.notebook.side as _; _.listen()")
    kernel.send_comm(
        "comm_msg", "xaiws-side", {"from": new_id(), "content": {"type": type} | fields}
    )
    while True:
        said = kernel.client.get_iopub_msg(timeout=TIMEOUT_S)["content"].get("data", {})
        if said.get("content", {}).get("type") in ("done", "failed"):
            return said["content"]


@pytest.mark.parametrize(
    ("cell", "answer", "inserted"),
    [
        ("df.gr|", "```python\ndf.groupby('a')\n```", "oupby('a')"),
        ("df.gr|", "oupby('a')", "oupby('a')"),
        ("a = 1\nb = |", "Sure:\n```\na = 1\nb = 2\n```\nDone.", "2"),
        ("if a:\n    |", "```\n    b()\n    c()\n```", "b()\n    c()"),
        ("if a:|", "```\r\nif a:\r\n    b()\r\n```", "\n    b()"),
        ("f(|)", "```\nf(g(x))\n```", "g(x)"),
        ("f(|)", "```\ng(x)\n```", "g(x)"),
        ("a = |\nprint(a)", "```\na = 1\nprint(a)\n```", "1"),
        ("a = 1|", "```\na = 1\n```", ""),
    ],
)
def test_a_completion_holds_only_what_the_cell_lacks(cell, answer, inserted):
    before, after = cell.split("|")

    assert Completion(before=before, after=after).result(answer, is_cut_short=False) == inserted


@pytest.mark.parametrize(
    ("cell", "answer", "replacement"),
    [
        ("|    a = 1|", "```\na = 2\nb = 3\n```", "    a = 2\n    b = 3"),
        ("if x:\n|    a = 1|\nb", "```\nif x:\n    a = 2\nb\n```", "    a = 2"),
        ("|a = 1|\nb = 1", "```\na = 2\nb = 1\n```", "a = 2"),
        ("|a = 1|\nb", "```\na = b\n```", "a = b"),
        ("|a = 1|", "a = 2\n", "a = 2"),
        ("|```\nx\n```|", "```\nText\n```\ny\n```\n```", "Text\n```\ny\n```"),
    ],
)
def test_an_edit_replaces_only_its_lines(cell, answer, replacement):
    before, selected, after = cell.split("|")
    edit = Edit(before=before, selected=selected, after=after)

    assert edit.result(answer, is_cut_short=False) == replacement


def test_a_growing_block_is_always_a_beginning_of_the_whole():
    choose = random.Random(0).choices
    for _ in range(300):
        code = "".join(choose(["a", " ", "\n", "'`x'", "é"], k=12))
        answer = f"Here:\n```python\n{code}\n```\nOr:\n```\nother\n```"
        assert first_block(answer) == (code, True)
        blocks = [first_block(answer[:end]) for end in range(len(answer))]
        assert all(code.startswith(block.text) for block in blocks if block)


def test_code_that_was_cut_short_is_never_offered_as_whole(notebook, xai):
    xai.responder = lambda request: Reply("```\na = 2\nb = f(", incomplete="max_output_tokens")

    assert "cut short" in ask(notebook, "edit", selected="a = 1", instruction="Go")["error"]
    assert ask(notebook, "complete", before="a = ")["text"] == "2"
    xai.will_answer(Reply("```\na = 2\n```\nThis sets", incomplete="max_output_tokens"))
    assert ask(notebook, "edit", selected="a = 1", instruction="Go")["text"] == "a = 2"


def test_only_the_instruction_is_evaluated_and_a_secret_neither_leaves_nor_is_lost(notebook, xai):
    cell = f'api_key = "{SECRET}"  # $`1 / 0`\nn = 1'
    xai.responder = lambda request: '```\napi_key = "[masked]"  # $`1 / 0`\nn = 2\n```'

    edited = ask(notebook, "edit", selected=cell, above=[cell], instruction="n is $`1 + 1`")
    ask(notebook, "complete", before=cell, above=[cell])

    assert edited["text"] == cell.replace("n = 1", "n = 2")
    assert xai.requests[0].user_messages[0].endswith("n is 2")
    assert [SECRET in str(each.body) for each in xai.requests] == [False, False]


def test_they_count_in_the_cost_and_replay_mode_never_asks(notebook, xai):
    notebook.run("%config Grok.completion_model = 'grok-4.3'\n%config Grok.effort = 'high'")
    ask(notebook, "complete", before="a = ")

    assert xai.requests[0].body["reasoning"]["effort"] == "none"
    assert "(completions)" in notebook.run("%grok cost").stdout
    notebook.run("%config Grok.mode = 'replay'")
    assert "never asks" in ask(notebook, "complete", before="a = ")["error"]
    assert len(xai.requests) == 1
