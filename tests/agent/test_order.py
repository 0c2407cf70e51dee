"""The model hears of whatever would not survive Restart and Run All."""

import pytest

from support.agent import call, do, run_cell

UNASKED = "%%grok --do --yes\nGo."
CASES = {
    "uses `rate` as a failed attempt left it": ["rate = 2\n1 / 0", "print(rate)"],
    "uses `df` as a failed attempt left it": ["df['mass'] *= 2\n1 / 0", "df['mass'] *= 2"],
    "uses `math` as a failed attempt left it": ["import math\nmath.tua", "math.tau"],
    "cell 3 uses `a` as an earlier version of cell 3 left it": ["a = 1", (3, "a += 1")],
    "cell 4 uses `a` as it was before cell 3 was changed": ["a = 1", "a + 1", (3, "a = 2")],
    "cell 3 uses `b` from cell 4, which is not above it": ["a = 1", "b = 2", (3, "a = b")],
    "uses `stray`, which no cell above it defines": ["stray + 1"],
    "cell 3 failed when it last ran": ["a = 1", "b = 1", (3, "a = 1 / 0"), "c = 1"],
}
SOUND = [
    ["rate = 2\n1 / 0", "rate = 2\nprint(rate)", "print(rate)"],
    ["df['half'] = df['mass'] / 2\ndf['x']", "df['half'] = df['mass'] / 2\ndf['half']", "df"],
    ["df['half'] = df['weight'] / 2", "df['half'] = df['mass'] / 2"],
    ["import math\nmath.tua", "import math\nmath.tau", "math.pi"],
    ["a = 1", "a + 1", (3, "a = 2"), (4, "a + 1")],
    ["df.head()", "import pandas as pd\ndf.sum()", (3, "pd.concat([df])")],
    ["for i in range(2):\n    last = i\n1 / 0", "print([i for i in df], lambda last: last)"],
]


def attempt(study, xai, steps):
    study.run("stray = 1", id="stray")
    study.delete("stray")
    xai.will_answer(
        *(
            run_cell(s) if isinstance(s, str) else call("edit_cell", cell=s[0], code=s[1])
            for s in steps
        )
    )
    return do(study, UNASKED).markdown, xai.requests[-1].tool_results[-1]


@pytest.mark.parametrize("problem", CASES)
def test_a_dependence_is_told_to_the_model_and_then_to_the_user(study, xai, problem):
    shown, told = attempt(study, xai, CASES[problem])
    assert problem in told and "Restart and Run All may give other results" in shown


@pytest.mark.parametrize("steps", SOUND)
def test_sound_work_gets_no_warning(study, xai, steps):
    shown, told = attempt(study, xai, steps)
    assert "Run All" not in told + shown
