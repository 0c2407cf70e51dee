"""A notebook in a real page of JupyterLab or Notebook 7."""

import contextlib
import time

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from .kernel import new_id
from .lab_server import TOKEN
from .notebook import KERNELSPEC

TIMEOUT_MS = 60_000


class LabPage:
    """One page opens many notebooks in turn, since loading the application is the slow part."""

    def __init__(self, browser, server, *, extension=True, lacking=(), notebook7=False):
        self.server, self.notebook7 = server, notebook7
        self._disabled = lacking if extension else ("xaiws-jupyter", *lacking)
        self.context = browser.new_context(
            viewport={"width": 1200, "height": 1000},
            permissions=["clipboard-read", "clipboard-write"],
        )
        self.context.set_default_timeout(TIMEOUT_MS)
        self.page = self.context.new_page()
        self.errors, self.urls = [], []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        self.page.on("request", lambda request: self.urls.append(request.url))
        self.page.on("dialog", lambda dialog: dialog.accept())
        self._workspace = new_id()

    def open(self, *cells, name=None, kernel=True, **how):
        """Each cell is a source, or a cell of nbformat."""
        self.path = self.server.root / (name or f"{new_id()[:8]}.ipynb")
        if cells:
            made = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
            nbformat.write(new_notebook(cells=made, metadata={"kernelspec": KERNELSPEC}), self.path)
        if self.notebook7:
            self._load(f"notebooks/{self.path.name}")
        else:
            if self.page.url == "about:blank":
                self._load(f"lab/workspaces/{self._workspace}")
                self.js("app.shell.collapseLeft()")
            preference = {} if kernel else {"kernelPreference": {"shouldStart": False}}
            self.command("docmanager:open", path=self.path.name, **preference, **how)
        self._wait_for_notebook(kernel)
        return self

    def reload(self):
        self.save()
        self._load(f"lab/workspaces/{self._workspace}/tree/{self.path.name}")
        self._wait_for_notebook(kernel=True)

    def close(self):
        """Shut the kernels down and close the notebooks, without saving."""
        self.js("""(async () => {
            for (const each of [...app.shell.widgets("main")].filter((w) => w.sessionContext)) {
                await each.sessionContext.shutdown();
                each.dispose();
            }
        })()""")
        if not self.notebook7:
            self.js("app.shell.collapseRight()")
            # It opens a moment later, and would take the place of the next notebook.
            self.page.wait_for_selector(".jp-Launcher")

    def js(self, expression, it=None):
        """Evaluate with `app`, the notebook's `panel`, and the argument `it`."""
        return self.page.evaluate(self._function(expression), it)

    def until_js(self, expression, it=None):
        self.page.wait_for_function(self._function(expression), arg=it, polling=50)

    def until(self, condition):
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while not condition():
            assert time.monotonic() < deadline, "The condition never came true."
            self.page.wait_for_timeout(50)

    def command(self, id, **arguments):
        self.js("app.commands.execute(...it).then(() => {})", [id, arguments])

    def start(self, id):
        """Begin a command without waiting for it."""
        self.js("void app.commands.execute(it)", id)

    def select(self, index):
        self.js("void (panel.content.deselectAll(), panel.content.activeCellIndex = it)", index)

    def edit(self, index, source):
        self.js("panel.model.cells.get(it[0]).sharedModel.setSource(it[1])", [index, source])

    def run(self, *indexes):
        for index in indexes:
            self.select(index)
            self.command("notebook:run-cell")

    def run_all(self):
        self.command("notebook:run-all-cells")

    def restart(self):
        self.js("panel.sessionContext.restartKernel()")
        self._wait_for_notebook(kernel=True)

    def save(self):
        self.js("panel.context.save()")
        return nbformat.read(self.path, 4)

    def set_theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.until_js("document.body.dataset.jpThemeName.endsWith(it)", name)
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    @property
    def sources(self):
        return self.js("[...panel.model.cells].map((cell) => cell.sharedModel.source)")

    def outputs(self, index):
        return self.js("panel.model.cells.get(it).outputs.toJSON()", index)

    def cell(self, index):
        return self.page.locator(f'.jp-Notebook:visible [data-windowed-list-index="{index}"]')

    def output(self, index):
        return self.cell(index).locator(".jp-Cell-outputArea")

    @property
    def chat(self):
        return ChatPanel(self.page.locator(".xaiws-chat-host .xaiws-chat"))

    @property
    def side(self):
        """The chat in the side panel."""
        return ChatPanel(self.page.locator(".xaiws-panel .xaiws-chat"))

    def open_side(self):
        self.command("xaiws:open-panel")
        return self.side

    @contextlib.contextmanager
    def busy(self, before="", after=""):
        """Run a new last cell, which does not end until the block does."""
        began, end = (self.server.root / new_id() for _ in range(2))
        wait = f"while not os.path.exists({str(end)!r}): time.sleep(0.02)"
        source = f"import os, time\n{before}\nos.mkdir({str(began)!r})\n{wait}\n{after}"
        active = self.js("panel.content.activeCellIndex")
        self.js("void panel.model.sharedModel.addCell({ cell_type: 'code', source: it })", source)
        self.select(len(self.sources) - 1)
        self.start("notebook:run-cell")
        self.until(began.exists)
        self.select(active)
        try:
            yield
        finally:
            end.touch()
        self.until_js("panel.sessionContext.session.kernel.status === 'idle'")

    @contextlib.contextmanager
    def losing_packets(self):
        """Nothing passes between the page and its kernel, and then the page connects again."""
        kernel = "panel.sessionContext.session.kernel"
        self.js(f"void Object.assign({kernel}._ws, {{ onmessage: null, send() {{}} }})")
        yield
        self.js(f"{kernel}.reconnect()")

    def drop_subshells(self):
        """Have the page treat its kernel as it does ipykernel 6."""
        kernel = "panel.sessionContext.session.kernel"
        self.js(f"void Object.defineProperty({kernel}, 'supportsSubshells', {{ value: false }})")

    def rename(self, name):
        self.js("panel.context.rename(it)", name)
        self.path = self.path.with_name(name)

    def _load(self, route):
        self.server.disable_extensions(self._disabled)
        self.page.goto(f"{self.server.url}/{route}?token={TOKEN}")
        self.page.wait_for_function("window.jupyterapp")
        self.js("app.restored.then(() => {})")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def _wait_for_notebook(self, kernel):
        self.until_js("panel?.context?.path === it && panel.isRevealed", self.path.name)
        if kernel:
            self.until_js("panel.sessionContext.session?.kernel?.connectionStatus === 'connected'")
            # The server starts a kernel again if its port was taken, which cancels the request.
            request = "panel.sessionContext.session.kernel.requestKernelInfo()"
            self.until(lambda: self.js(f"{request}.then(() => true, () => false)"))

    @staticmethod
    def _function(expression):
        names = "const app = window.jupyterapp, panel = app.shell.currentWidget"
        return f"(it) => {{ {names}; return {expression}; }}"


class ChatPanel:
    def __init__(self, node):
        self.node = node
        self.field = node.get_by_role("textbox", name="Message", exact=True)
        self.turns = node.locator(".xaiws-turn:not([hidden])")
        self.questions = self.turns.get_by_role("group", name="You")
        self.chips = node.locator(".xaiws-chips [aria-expanded]")
        self.log = node.get_by_role("log")

    def button(self, name):
        return self.node.get_by_role("button", name=name, exact=True)

    def send(self, prompt):
        self.field.fill(prompt)
        self.field.press("Enter")

    def ask(self, prompt):
        self.send(prompt)
        return self.settled()

    def settled(self, status="done"):
        """The last turn, once it has ended so."""
        self.turns.last.and_(self.node.locator(f'[data-status="{status}"]')).wait_for()
        return self.turns.last
