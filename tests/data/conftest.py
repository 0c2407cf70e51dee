import pytest

from support.notebook import nbval


@pytest.fixture
def notebook(notebook):
    notebook.run("from xaiws_jupyter import ask, ask_each", id="imports")
    return notebook


@pytest.fixture
def replay(xai, tmp_path):
    """Saves a notebook, and has strict nbval run a copy of it with no key and no journal."""

    def check(notebook, *beside):
        for cell in notebook.cells:
            if any(output.output_type == "error" for output in cell.get("outputs", ())):
                cell.metadata["tags"] = ["raises-exception"]
        asked = len(xai.http_calls), len(xai.requests)
        done = nbval(notebook.save(), *beside, folder=tmp_path / "elsewhere")
        assert done.returncode == 0, done.stdout
        assert (len(xai.http_calls), len(xai.requests)) == asked

    return check


@pytest.fixture
def echo(xai):
    """The answer is the prompt in capitals."""
    xai.responder = lambda request: request.user_messages[-1].upper()
    return xai.responder
