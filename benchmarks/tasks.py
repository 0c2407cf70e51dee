"""Gives ten small data tasks to the model on a local server, and counts those that it finishes.

Usage: PYTHONPATH=tests python benchmarks/tasks.py ws://127.0.0.1:PORT/v1/responses KEY MODEL

The model's code runs unasked, in a temporary folder. A task is finished if the cell ends without
an error, some code has run, and the finding holds the right figure.
"""

import argparse
import re
import tempfile
from pathlib import Path

from support.kernel import Kernel

SETUP = "import pandas as pd\nfrom vega_datasets import local_data\ncars = local_data.cars()"
TASKS = {
    "What is the mean Horsepower in cars?": r"105\.[01]|105\b",
    "What is the largest Weight_in_lbs in cars?": r"5,?140",
    "How many rows of cars have Origin Japan?": r"\b79\b",
    "How many values of Miles_per_Gallon are missing in cars?": r"\b8\b",
    "What is the median acceleration of the cars?": r"15\.5",
    "How many different names do the cars have?": r"\b311\b",
    "Which origin has the highest mean mpg?": r"Japan",
    "What is the correlation between weight and horsepower?": r"0\.8[67]",
    "How many cars have 8 cylinders?": r"\b108\b",
    "What is the name of the car with the best fuel economy?": r"(?i)mazda glc",
}


def attempt(task: str, home: Path, env: dict[str, str]) -> tuple[bool, str, str]:
    """Return whether the task was finished, the code that ran, and how it ended."""
    kernel = Kernel(home, env)
    try:
        kernel.run("%load_ext xaiws_jupyter", cellId="load")
        kernel.run(SETUP, cellId="setup")
        result = kernel.wait(kernel.send(f"%%grok --do --yes --temperature 0\n{task}", cellId="do"))
        steps = kernel.value("In[4:]")
    finally:
        kernel.kill()
    is_right = not result.error and result.new_cells and re.search(TASKS[task], result.text)
    return bool(is_right), steps, result.error or result.text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("url", "key", "model"):
        parser.add_argument(name)
    parser.add_argument("--only", nargs="+", type=int, default=range(len(TASKS)))
    options = parser.parse_args()
    finished = 0
    for nth in options.only:
        with tempfile.TemporaryDirectory() as home:
            folders = "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "IPYTHONDIR", "PI_CODING_AGENT_DIR"
            env = dict.fromkeys(folders, home) | {"XAIWS_MAX_STEPS": "3"}
            env |= {
                "XAIWS_URL": options.url,
                "XAI_API_KEY": options.key,
                "XAIWS_MODEL": options.model,
            }
            is_right, steps, ending = attempt(task := list(TASKS)[nth], Path(home), env)
        finished += is_right
        print(
            f"{'finished' if is_right else 'FAILED'}: {task}",
            steps,
            ending,
            sep="\n    ",
            flush=True,
        )
    print(f"{finished} of {len(options.only)} finished")


if __name__ == "__main__":
    main()
