"""What the simulator says in the demo. Every answer says that it is simulated."""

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
    "looks wrong": (
        "The reading of **210.0** on Wednesday. The others lie between 19.8 and 22.1, so it is "
        "most likely 21.0 with a slipped decimal point."
    ),
}


def respond(request: Request) -> Reply:
    *earlier, prompt = request.user_messages or [""]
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
