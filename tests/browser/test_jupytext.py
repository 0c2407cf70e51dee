"""A script that JupyterLab opens as a notebook, with new cell ids and no outputs each time."""

from playwright.sync_api import expect

from support.addons import lab_with
from support.lab_page import LabPage
from support.notebook import LOAD

SCRIPT = f"""# ---
# jupyter:
#   jupytext:
#     custom_cell_magics: grok
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %%
# {LOAD}

# %% language="grok"
# A

# %% language="grok"
# B
"""


def test_a_script_that_is_opened_again_replays(browser, xai, tmp_path, monkeypatch):
    xai.responder = lambda request: " then ".join(request.user_messages)
    with lab_with("jupytext", tmp_path, monkeypatch) as server:
        server.set_kernel_env(xai.env)
        (server.root / "script.py").write_text(SCRIPT)
        lab = LabPage(browser, server)

        lab.open(name="script.py", factory="Notebook").run_all()
        lab.close()
        lab.open(name="script.py", factory="Notebook").run(0, 2)

        expect(lab.output(2)).to_contain_text("A then B")
        expect(lab.cell(2).locator(".xaiws-mark")).to_have_text("replayed")
        assert "stderr" not in str(lab.outputs(2)) and len(xai.requests) == 2
        lab.context.close()
