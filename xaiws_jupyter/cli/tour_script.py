"""What the simulator says in the demo. Every answer says that it is simulated."""

import json
import re

from ..testing import Reply, Request

LABEL = "*Simulated answer, not from Grok.*"
_THINKING = "The simulator has no model, so it looks for this prompt in its script."
_SCRIPT = {
    "standard error": (
        "The standard deviation $s$ says how far single observations scatter. The standard error "
        "says how far their *mean* would scatter over repeated samples:\n\n"
        "$$SE = \\frac{s}{\\sqrt{n}}$$\n\nMore data shrinks the second, but not the first."
    ),
    "Show that in": (
        "```python\nfrom statistics import stdev\n\nsample = [4.1, 5.3, 4.8, 6.0, 5.2]\n"
        "print(stdev(sample), stdev(sample) / len(sample) ** 0.5)\n```"
    ),
    "have gaps, and does": (
        "Only `stars` has a gap. The plot shows it as the missing bar beside *Never arrived*, so "
        "that buyer had nothing to rate."
    ),
    "looks wrong": (
        "The reading of **210.0** on Wednesday. The others lie between 19.8 and 22.1, so it is "
        "most likely 21.0 with a slipped decimal point."
    ),
}
_CLEAN = 'known = cars.dropna(subset=["{0}"])\nround(known["{0}"].mean(), 1).item()'
_PLOT = 'known.plot.scatter("Weight_in_lbs", "Miles_per_Gallon", figsize=(7, 2.4){})\nplt.show()'
_STEPS = (
    ("First I leave out the cars whose economy is unknown.", _CLEAN.format("MPG")),
    ("That column has a longer name.", _CLEAN.format("Miles_per_Gallon")),
    ("Now the plot.", _PLOT.format("")),
    ("The points hide each other, so I make them translucent.", _PLOT.format(", alpha=0.4")),
    (
        "Last, a figure for it.",
        'round(known["Weight_in_lbs"].corr(known["Miles_per_Gallon"]), 2).item()',
    ),
)
_EDITING_STEP = 3
_FINDING = (
    "Economy falls with weight, steeply at first and then more gently. The correlation is {}."
)


def _work(results: list[str]) -> Reply:
    """Take the next step of the task about cars. Its first step is meant to fail."""
    ran = re.match(r"Cell (\d+) ", results[-1]) if results else None
    if results and not ran and not (len(results) == 1 and "KeyError" in results[0]):
        return Reply(f"{LABEL}\n\nThe script ends here, since a step went another way.")
    if len(results) == len(_STEPS):
        figure = "".join(re.findall(r"-0\.\d+", results[-1])[-1:])
        return Reply(f"{LABEL}\n\n{_FINDING.format(figure)}", delay_s=0.01)
    said, code = _STEPS[len(results)]
    if ran and len(results) == _EDITING_STEP:
        return Reply(said, calls=[("edit_cell", {"cell": int(ran[1]), "code": code})], delay_s=0.01)
    return Reply(said, calls=[("run_cell", {"code": code})], delay_s=0.01)


def respond(request: Request) -> Reply:
    *earlier, prompt = request.user_messages or [""]
    if request.body.get("tools") and prompt.endswith("depend on weight in cars? Plot it."):
        return _work(request.tool_results)
    if prompt.startswith("Is this review positive?") and "text" in request.body:
        is_complaint = "broke" in prompt or "Never" in prompt
        return Reply(json.dumps({"answer": not is_complaint}))
    asked_for_days = request.body.get("tools") and "How many days" in prompt
    if asked_for_days and request.context[-1].get("type") != "function_call_output":
        dates = {"start": "1969-07-16", "end": "1969-07-24"}
        return Reply("", thinking=_THINKING, calls=[("days_between", dates)])
    if asked_for_days:
        text = f"Your function says {request.tool_results[-1]} days."
    else:
        unscripted = (
            f"There is no script for this prompt. It came with {len(earlier)} earlier "
            f"turn{'s' * (len(earlier) != 1)}, which Grok would have read. For a real answer, set "
            "`XAI_API_KEY` and start the demo again."
        )
        text = next((said for cue, said in _SCRIPT.items() if cue in prompt), unscripted)
    return Reply(f"{LABEL}\n\n{text}", thinking=_THINKING, delay_s=0.01)
