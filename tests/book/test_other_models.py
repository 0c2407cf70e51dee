"""An answer by another model or server never passes unmarked."""

import pytest
from msgspec.structs import replace

from xaiws_jupyter import Grok
from xaiws_jupyter.conversation.record import Call, Recording, Setup
from xaiws_jupyter.events import Usage
from xaiws_jupyter.prompt.flags import Flags
from xaiws_jupyter.prompt.options import resolve_options
from xaiws_jupyter.prompt.question import Sent
from xaiws_jupyter.recording.setup import CurrentSetup
from xaiws_jupyter.testing import Simulator

from support.notebook import nbval

pytestmark = pytest.mark.usefixtures("numbered")
BATCH = "from xaiws_jupyter import ask_each\nprint(ask_each(['a']))"


@pytest.mark.parametrize("how", ["%config Grok.url = '{}'", "%env XAIWS_URL={}"])
def test_a_server_that_the_notebook_chose_keys_its_answers(notebook, xai, how):
    with Simulator() as local:
        local.will_answer("Local")
        notebook.run(how.format(local.url), "server")
        assert notebook.run(BATCH, "batch").stdout == "['Local']\n"
        notebook.delete("server")
        notebook.save()

        notebook.restart(XAIWS_MODE="replay")
        notebook.run(id="load")
        assert "the server that the notebook sets" in notebook.run(id="batch", fails=True).error
        notebook.restart(XAIWS_MODE="auto")
        assert notebook.run_all()[-1].stdout == "['Answer 1']\n"
        notebook.run(how.format(local.url), before="batch")
        assert notebook.run(id="batch").stdout == "['Local']\n"


@pytest.mark.parametrize("name", ["MODEL", "SYSTEM"])
def test_a_variable_that_the_notebook_sets_keys_its_answers(notebook, xai, name, tmp_path):
    def answer_with(value):
        notebook.run(f"%env XAIWS_{name}={value}", "setting")
        return notebook.run("%%grok\nOne", "a").text

    answers = [answer_with(value) for value in ("grok-4.3", "grok-4.5", "grok-4.3")]

    assert answers == ["Answer 1", "Answer 2", "Answer 1"]
    assert nbval(notebook.save(), folder=tmp_path / "ci").returncode == 0


def test_another_machines_default_replays_with_a_remark_that_nbval_repeats(notebook, xai, tmp_path):
    assert not notebook.run(BATCH).stderr
    notebook.restart(XAIWS_MODEL="grok-4.3")

    result = notebook.run_all()[-1]

    assert "although the model differed" in result.stderr and len(xai.requests) == 1
    assert nbval(notebook.save(), folder=tmp_path / "ci").returncode == 0


def test_a_secret_in_a_saved_prompt_is_masked_in_a_colleagues_history(notebook, xai, tmp_path):
    notebook.run("%%grok\nWhy does postgres://me:hunter2hunter2@db fail?")
    notebook.save()
    notebook.restart(JUPYTER_DATA_DIR=tmp_path / "colleague")
    notebook.run(id="load")

    notebook.run("%%grok\nGo on")

    assert len(xai.requests[-1].user_messages) == 2
    assert "hunter2" not in str([each.context for each in xai.requests])


@pytest.mark.parametrize(
    ("model", "cost", "server", "stands"),
    [
        ("grok-4.7", 9, None, True),
        ("grok-4.7", 9, "proxy", True),
        ("grok-4.7", 9, "format 1", True),
        ("grok-4.7", None, "gateway", False),
        ("grok-4.7", None, "format 1", False),
        ("xaiws-simulator", 9, "local", False),
        ("smollm2", None, "format 1", False),
    ],
)
def test_only_groks_answers_stand_where_xai_can_be_asked(monkeypatch, model, cost, server, stands):
    """Nothing is sent here: this only asks for the verdict on a recording."""

    def current():
        settings = Grok()
        settings.reread()
        return CurrentSetup(settings, resolve_options(Flags(), settings))

    monkeypatch.delenv("XAIWS_URL")
    call = Call("key", 0, model, "Text", usage=Usage(5, cost_ticks=cost))
    values = current().salted("salt").values | ({"server": server} if server else {})
    recording = Recording("id", "salt", Sent("", ""), (call,), "link")
    if server != "format 1":
        recording = replace(recording, setup=Setup(values))

    assert bool(current().objection(recording)) != stands
    monkeypatch.delenv("XAI_API_KEY")
    assert not current().objection(recording)
