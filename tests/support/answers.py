"""Answers that are easy to garble, each with the text and the formulas that a reader should get."""

from typing import NamedTuple


class Case(NamedTuple):
    answer: str
    text: str = ""
    """What is read, with ∫ for a formula and a space between cells. By default, the answer."""


PLAIN = [
    "Revenue ($M) rose while cost ($M) fell",
    "=$A$1+$B$2",
    "=SUM($A$1:$A$10) and $A1:$B2, or $A:$A",
    "Luigi's ($$) is cheaper than Chez Nous ($$$)",
    "Tiers are $, $$, $$$ and $$$$.",
    "One is $$ and the other is $$ too, or $$-$$$.",
    "in $ (thousands), and fees in $ per month",
    "df$age and df$income",
    "lm(df$y~df$x) or fits[[1]]$a+fits[[2]]$b",
    "5$ and 10$",
    "$5 or 10$ each",
    "From $5-$10, $1,000/$2,000, US$3 or $ 5 + $ 6",
    "Set $HOME/$USER, $PATH:$BIN, ${a}${b} or $foo$bar",
    "Give ~5 or ~10, about 3~4~5",
    "A List<int> & a Map<K, V>",
]
CASES = [
    *map(Case, PLAIN),
    Case("**$450,000** and 120 ($/sq ft)", "$450,000 and 120 ($/sq ft)"),
    Case("| Price ($) | Cost ($) |\n|---|---|\n| 5 | $6 |", "Price ($) Cost ($) 5 $6"),
    Case(
        "| At | Tier | Stars |\n|:--|:-:|--:|\n| Luigi's | $$ | 4.1 |\n| Chez Nous | $$$ | 4.8 |",
        "At Tier Stars Luigi's $$ 4.1 Chez Nous $$$ 4.8",
    ),
    Case("|a|b|c|\n|-|-|-|\n|$$|4|$$|\n|$|x|$|", "a b c $$ 4 $$ $ x $"),
    Case("| a | b |\n|---|---|\n| one<br>two | x<br/>y |", "a b one two x y"),
    Case("| a | b |\n|---|---|\n| $P(A|B)$ | `x|y` |\n| $\\|v\\|$ | 2 |", "a b ∫ x|y ∫ 2"),
    Case("| a | b |\n|---|---|\n| 1 | 2 | surplus |", "a b 1 2 | surplus"),
    Case(r"So $ \sigma^2 = 4 $ here", "So ∫ here"),
    Case("Then:\n\\begin{align}\na &= b \\\\\n- c &= d\n\\end{align}\nDone", "Then: ∫ Done"),
    Case("$$\na\n=\nb\n+ c\n$$", "∫"),
    Case("- For $5, take \\(x_1\\) and\n  \\[\n  x_2 * y * z\n  \\]", "For $5, take ∫ and ∫"),
    Case(
        r"H$_2$O, 3$\times$4, the $n$th, $[0, 1)$, $2x$ and $f(x)$", "H∫O, 3∫4, the ∫th, ∫, ∫ and ∫"
    ),
    Case(r"It is \$5 \[sic\], and $$E=mc^2$$ holds", "It is $5 [sic], and ∫ holds"),
    Case("Use `df$a` and `df$b` for **`$x`**", "Use df$a and df$b for $x"),
    Case("- [x] Paid $5\n- [ ] Owe $6", "☑ Paid $5 ☐ Owe $6"),
    Case("1. Run:\n   ```sh\n   echo $A $B\n   ```\n2. Pay $1", "Run: echo $A $B Pay $1"),
    Case("See http://127.0.0.1/a_b_?$x=1&$y=2.", "See http://127.0.0.1/a_b_?$x=1&$y=2."),
    Case('{"cost":"$5 or *$6*","tags":[]}', '{ "cost": "$5 or *$6*", "tags": [] }'),
]
