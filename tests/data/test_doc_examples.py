"""Every example on the pages about data, tools and batches runs."""

import json
import re
from pathlib import Path

import pytest

from xaiws_jupyter.testing import Reply

DOCS = Path(__file__).parents[2] / "docs"
MEANT_TO_FAIL = 'sales["unit"].sum()\n'
ARGUMENTS = {"stock": {"item": "nut", "unit": "box"}, "next_order": {}}


def respond(request):
    names = [tool["name"] for tool in request.body.get("tools", ()) if "name" in tool]
    if names and request.context[-1].get("role") == "user":
        return Reply(calls=[(name, ARGUMENTS[name]) for name in names])
    schema = request.body.get("text", {}).get("format", {}).get("schema")
    if not schema:
        return "good"
    if "code" in schema["properties"]:
        return json.dumps({"explanation": "The column is `units`.", "code": "sales.units.sum()"})
    fitting = {"array": [{"item": "nut", "quantity": 5}], "boolean": False}
    return json.dumps({"answer": fitting.get(schema["properties"]["answer"].get("type"), "good")})


@pytest.mark.parametrize("page", ["data.md", "tools.md", "batches.md"])
def test_the_examples_run_in_order(xai, open_notebook, page):
    xai.responder = respond
    notebook = open_notebook()
    for source in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
        result = notebook.run(source, fails=source == MEANT_TO_FAIL)
        assert "as text" not in result.stderr and "rows failed" not in result.stderr
    assert xai.requests
    assert not any("Error" in result for each in xai.requests for result in each.tool_results)
