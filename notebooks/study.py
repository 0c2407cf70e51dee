"""The study of study.ipynb as a script. It replays the notebook's export, so it needs no key.

Usage: XAIWS_MODE=replay python notebooks/study.py
"""

from pathlib import Path
from typing import Literal

import pandas as pd
from vega_datasets import local_data

from xaiws_jupyter import ask_each, recording

Origin = Literal["USA", "Europe", "Japan"]
FIGURES = "A car has $`Cylinders` cylinders and weighs $`Weight_in_lbs` lb."
PROMPTS = {
    "figures": f"Where was this car made? {FIGURES}",
    "figures and name": f"Where was this car made? {FIGURES} It is the $`Name`.",
}

cars = pd.read_json(local_data.cars.filepath)[::7]
with recording(Path(__file__).with_suffix(".grok.jsonl")):
    tables = {
        name: ask_each(prompt, cars, schema=Origin, details=True)
        for name, prompt in PROMPTS.items()
    }
for name, table in tables.items():
    agreement = (table.answer == cars.Origin).mean()
    models = ", ".join(table.model.unique())
    print(f"{name}: {agreement:.0%} agree, ${table.cost_usd.sum():.4f}, answered by {models}")
