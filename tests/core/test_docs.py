"""Pages that describe the code keep up with it."""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
DOCS = HERE.parents[1] / "docs"


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_settings_page_is_up_to_date():
    python(DOCS / "generate_settings.py", "--check")


def test_the_session_example_runs(xai):
    example = re.search(r"```python\n(.*?)```", (DOCS / "session.md").read_text("utf-8"), re.S)[1]
    xai.will_answer("101", "Nothing divides it.")

    printed = python("-c", example)

    assert printed.startswith("101 ") and printed.endswith("Nothing divides it.")
    assert xai.requests[0].user_messages == ["Name a prime above 100."]


def test_every_test_in_the_index_of_promises_exists():
    named = set(re.findall(r"`(test_\w+)`", (HERE / "pi_xai_ws.md").read_text("utf-8")))
    source = "".join(path.read_text("utf-8") for path in HERE.glob("test_*.py"))

    assert named and named <= set(re.findall(r"def (test_\w+)", source))
