"""The simulator's lines in the example notebooks. A model wrote them, and it was not Grok."""

import json
import re

from xaiws_jupyter.cli import tour_script
from xaiws_jupyter.testing import Reply, Request

_CARS = [
    ("Mazda", "GLC", False),
    ("Honda", "Civic 1500 GL", False),
    ("Volkswagen", "Rabbit C", True),
    ("Volkswagen", "Pickup", False),
    ("Volkswagen", "Dasher", True),
]
_COUNTRIES = {"vw": "Germany", "volkswagen": "Germany", "renault": "France", "plymouth": "USA"}
_LINES: dict[str, object] = {
    "which columns have gaps": (
        "406 cars from 1970 to 1982, with name, origin, engine figures, weight, acceleration and "
        "fuel economy. Two columns have gaps:\n\n| Column | Missing |\n|---|---|\n"
        "| `Miles_per_Gallon` | 8 |\n| `Horsepower` | 6 |"
    ),
    "say about weight and origin": (
        "Economy falls with weight, steeply at first and then more gently. Every car above "
        "4,000 lb is American, and no Japanese car reaches 3,000 lb, so much of the gap between "
        "origins is a gap in weight."
    ),
    "This cell failed": (
        "There is no column `MPG`. It is called `Miles_per_Gallon`.\n\n```python\n"
        'cars.groupby("Year")["Miles_per_Gallon"].mean().round(1).to_dict()\n```'
    ),
    "Compare 1970 with 1982": (
        "Yes. The average car went from 3,441 lb to 2,492 lb, which is 28% lighter, while its "
        "economy rose from 17.7 to 31.0 miles per gallon."
    ),
    "Split each of these names": {
        "rows": [dict(zip(("make", "model", "diesel"), car, strict=True)) for car in _CARS]
    },
    "Write one short exercise": (
        "A disease affects 2% of people. A test is positive for 90% of those who have it, and for "
        "5% of those who do not. Someone tests positive. How likely are they to have the disease?"
    ),
    "Now solve it": (
        "$$P(D \\mid +) = \\frac{0.9 \\times 0.02}{0.9 \\times 0.02 + 0.05 \\times 0.98} "
        "\\approx 0.269$$\n\nAbout 27%: most positives come from the many healthy people."
    ),
    "agree with your solution": "Yes. The code divides the same two terms, and also gets 0.269.",
    "Give a first hint": "Picture a large crowd, and split it into the ill and the healthy.",
    "a second one": "Count the positives in each group. Which share of them is ill?",
    "Answer: 90%": {"correct": False, "feedback": "That is P(positive | ill), not the reverse."},
    "Answer: 0.018": {"correct": True, "feedback": "Right. Say where 0.067 comes from."},
}

_MAKES = {
    "Europe": ("audi", "bmw", "fiat", "opel", "peugeot", "renault", "saab", "volkswagen", "volvo"),
    "Japan": ("datsun", "honda", "mazda", "subaru", "toyota"),
}


def _origin(prompt: str) -> str:
    """Go by a make that is listed, and otherwise by the car's size."""
    for origin, makes in _MAKES.items():
        if any(f"It is the {make} " in prompt for make in makes):
            return origin
    cylinders, weight = map(int, re.findall(r"\d+", prompt)[:2])
    if cylinders > 4 or ("It is the" in prompt and weight > 2_000):
        return "USA"
    return "Japan" if weight < 2_200 else "Europe"


def respond(request: Request) -> Reply:
    prompt = request.user_messages[-1]
    if "Compare 1970" in prompt and not request.tool_results:
        return Reply("", calls=[("averages", {"year": 1970}), ("averages", {"year": 1982})])
    line = next((line for cue, line in _LINES.items() if cue in prompt), None)
    if "Where is the maker" in prompt:
        line = {"country": _COUNTRIES.get(prompt.partition("? ")[2].split()[0], "Japan")}
    if "Where was this car made" in prompt:
        line = {"answer": _origin(prompt)}
    if line is None:
        return tour_script.respond(request)
    return Reply(line if isinstance(line, str) else json.dumps(line))
