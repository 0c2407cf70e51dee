import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from xaiws_jupyter.errors import InputError
from xaiws_jupyter.prompt.question import resolver_for
from xaiws_jupyter.prompt.references import Reference, split_references


def expressions(prompt):
    return [piece.expression for piece in split_references(prompt) if isinstance(piece, Reference)]


def parts_of(expression, namespace):
    (value,) = resolver_for(namespace)(f"$`{expression}`")
    return tuple(value.parts)


def test_a_prompt_splits_into_text_and_references():
    pieces = split_references("Is $`df['a']` like\r\n$`b`?")
    assert pieces == ["Is ", Reference("df['a']"), " like\r\n", Reference("b"), "?"]
    assert split_references("") == []


@pytest.mark.parametrize(
    "prompt",
    [
        "{x} ${x} $x costs $5",
        "maths $`x^2`$ and $`y`$`z`",
        "write `` $`x` `` to insert x",
        "`US$` and `x`",
        r"escaped \$`x` and $\`y`",
        "table(df$`token`)",
        "df2$`a b` + café$`x` + f(y)$`x` + l[[1]]$`x` + `my df`$`x` + df$`a`$`b`",
        "df %>% .$`x`",
        "unclosed $`x",
        "empty $` ` and $``x``",
        "$`across\n\nparagraphs`",
        "```\n$`x`\n```",
        "~~~python\n$`x`\n~~~",
        "```\r\n$`x`\r\n```\r\n",
        "```\nnever closed\n\n$`x`",
        "````\n```\n$`x`\n```\n````",
        "~~~\n```\n$`x`\n~~~",
        "```\n``` not a close\n\n$`x`\n```",
        "```\n> ```\n- ```\n        ```\n\n$`x`\n```",
        "- item\n  ```\n\n  $`x`\n  ```",
        "1. ~~~\n   $`x`\n   ~~~",
        "> ~~~\n> $`x`\n> ~~~",
        "> - > ~~~\n>   > $`x`",
        "        ~~~\n        $`x`\n        ~~~",
    ],
)
def test_these_stay_as_they_are(prompt):
    assert split_references(prompt) == [prompt]


@pytest.mark.parametrize(
    "prompt",
    [
        "$`x`",
        "costs $$`x`",
        "df$`a` or ($`x`)",
        "See this.$`x`",
        "请分析$`x`的内容",
        r"a backslash \\$`x`",
        "`code` then $`x` then `US$`",
        "$`a`$ then $`x`",
        "```inline``` then $`x`",
        "```\n$`a`\n```\n$`x`",
        "~~~\n$`a`\n~~~~~  \n$`x`",
        "> ```\n> $`a`\n\n$`x`",
        "- ```\n  $`a`\n  ```\n- $`x`",
        "a stray ` here\n\n$`x`",
        "- a stray `\n- $`x`",
        "        an indented string with $`x`",
    ],
)
def test_these_hold_one_reference(prompt):
    assert expressions(prompt) == ["x"]


def prompts(*fragments):
    return st.lists(st.sampled_from(fragments), max_size=30).map("".join)


@settings(max_examples=500)
@given(prompts("$", "`", "$`x`", "```", "~~~", "\\", "\n", "\r", "> ", "- ", " ", "\t", "é", "{"))
def test_the_pieces_always_add_up_to_the_prompt(prompt):
    pieces = split_references(prompt)
    assert "".join(p if isinstance(p, str) else f"$`{p.expression}`" for p in pieces) == prompt
    assert all(e.strip() and "`" not in (e[0], e[-1]) for e in expressions(prompt))


@settings(max_examples=500)
@given(
    st.sampled_from(["", "> ", "> > "]),
    prompts(" $`x` ", "\n```\n", "\n````\n", "\n~~~\n", "\n```py\n", "\n\n", "a", " `` a "),
)
def test_references_are_the_code_spans_that_a_markdown_parser_finds(margin, text):
    prompt = "\n".join(margin + line.strip() for line in text.split("\n"))
    spans = [span for block in MarkdownIt().parse(prompt) for span in block.children or []]
    assert expressions(prompt) == [span.content for span in spans if span.markup == "`"]


@pytest.mark.parametrize("unit", ["$` \n\n", "> ", "\\", "`", "$`x`$", " ", "- ", "1"])
def test_a_long_run_of_one_mark_holds_no_reference(unit):
    assert expressions(unit * 100_000 + " $`") == []


def test_an_expression_sees_the_namespace_and_leaves_it_alone():
    namespace = {"rows": [1, 2, 3], "least": 2}
    assert parts_of(" (kept := [r for r in rows\n if r >= least]) ", namespace) == ("[2, 3]",)
    assert list(namespace) == ["rows", "least"]


def test_an_inserted_value_is_not_scanned():
    assert parts_of("text", {"text": "$`other`"}) == ("$`other`",)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("slaes", "Did you mean `sales`"),
        ("len(Sales)", "Did you mean `sales`"),
        ("input", "`input` is not defined"),
        ("sales[", "not a Python expression"),
        ("x = 1", "not a Python expression"),
        ("a\0", "not a Python expression"),
        ("sales[9]", "raised IndexError"),
        ("__import__('sys').exit()", "raised SystemExit"),
        ("'x' * 600_000", "500,000 characters"),
        ("iter(sales)", "use it up"),
    ],
)
def test_a_failure_names_the_reference_and_the_cause(expression, cause):
    with pytest.raises(InputError, match=cause) as caught:
        parts_of(expression, {"sales": [1]})
    assert f"$`{expression}`" in str(caught.value)
