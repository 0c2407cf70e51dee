"""Each feature through each interface, at a usual size and at ten times that."""

import base64
import json
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from bench import print_table, prose, workbench
from nbformat.v4 import new_output

from xaiws_jupyter.document.record import make_record
from xaiws_jupyter.recording.journal import Journal
from xaiws_jupyter.recording.journal_folder import Index
from xaiws_jupyter.recording.journal_format import Memo

from support.chat import ChatPage
from support.kernel import Kernel, new_id
from support.notebook import LOAD, Notebook, nbval

SETUP = """
from dataclasses import dataclass
import numpy as np, pandas as pd
from xaiws_jupyter import Session, ask
@dataclass
class Rows: rows: list[int]
def tool(a: int): return "result " * size
session = Session()
"""
Rows = Iterator[tuple[str, float]]


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1e3


def open_notebook(home: Path, **options: object) -> Notebook:
    return Notebook(home / f"{new_id()}.ipynb", lambda cwd, **env: Kernel(cwd, env), **options)


def answers(home: Path, scale: int) -> Rows:
    notebook = open_notebook(home)
    notebook.run(f"{LOAD}\n{SETUP}\nsize = {1_000 * scale}")
    notebook.run(f"frame = pd.DataFrame(np.random.rand({50_000 * scale}, 20))")
    deltas, once = 2_000 * scale, "%%grok --no-history"
    for name, cell in {
        "Answer of 2,000 deltas: magic": f"{once}\n{deltas} 0 @",
        "Answer of 2,000 deltas: `ask`": f"ask('{deltas} 0 @');",
        "Answer of 2,000 deltas: `Session`": f"session.reset(); await session.ask('{deltas} 0 @');",
        "Frame of 50,000 x 20: magic": f"{once}\n5 0 @ $`frame`",
        "Frame of 50,000 x 20: `ask`": "ask('5 0 @ $`frame`', values=globals());",
        "Tool result of 7 KB: magic": f"{once} --tool tool\n5 0 @",
        "Tool result of 7 KB: `ask`": "ask('5 0 @', tools=[tool]);",
        "Schema with 100 rows: magic": f"{once} --schema Rows\n{100 * scale} 0 @",
        "Schema with 100 rows: `ask`": f"ask('{100 * scale} 0 @', schema=Rows);",
        "`--cells 3`: magic": f"{once} --cells {3 * scale}\n5 0 @",
    }.items():
        fresh = [cell.replace("@", new_id()) for _ in range(5)]
        yield name, median(timed(partial(notebook.run, each)) for each in fresh)
    notebook.kernel.kill()


def chats(home: Path, scale: int) -> Rows:
    notebook = open_notebook(home)
    notebook.run(LOAD)
    chat = ChatPage(notebook)
    turns = [timed(partial(chat.ask, f"100 0 {nth}")) for nth in range(20 * scale + 5)]
    yield "A turn after 20 turns: chat", median(turns[-5:])
    chat = ChatPage(notebook, "%grok chat long", "long")
    turns = [timed(partial(chat.ask, f"{2_000 * scale} 0 {nth}")) for nth in range(3)]
    yield "Answer of 2,000 deltas: chat", median(turns)
    notebook.kernel.kill()


def replays(home: Path, scale: int) -> Rows:
    cells, text = 200 * scale, prose(400, "any")
    plain = open_notebook(home)
    plain.write("from IPython.display import Markdown, display")
    for _ in range(cells):
        plain.write(f"display(Markdown({text!r}))")
    yield "200 cells that display Markdown: Run All", timed(plain.run_all)
    plain.kernel.kill()

    notebook = open_notebook(home, XAIWS_CONTEXT_WINDOW=10**9)
    notebook.run(LOAD, "load")
    for nth in range(cells):
        notebook.run(f"%%grok\n100 0 {nth}")
    notebook.save()
    notebook.restart()
    yield "200 recorded turns: `%load_ext`", timed(lambda: notebook.run(id="load"))
    yield "200 recorded turns: the first new turn", timed(lambda: notebook.run("%%grok\n5 0 next"))
    notebook.restart()
    yield "200 recorded turns: Run All", timed(notebook.run_all)
    notebook.kernel.kill()
    for name, each in {"cells that display Markdown": plain, "recorded turns": notebook}.items():
        yield f"200 {name}: nbval", timed(partial(check, each.save(), home))


def check(path: Path, home: Path) -> None:
    nbval(path, folder=home / new_id()).check_returncode()


def large_file(home: Path, scale: int) -> Rows:
    notebook = open_notebook(home)
    for _ in range(10 * scale):
        picture = {"image/png": base64.b64encode(os.urandom(375_000)).decode()}
        notebook.cell(notebook.write("plot()")).outputs = [new_output("display_data", picture)]
    notebook.path.write_text(json.dumps({"cells": notebook.cells}))
    yield "Notebook of 5 MB: `%load_ext`", timed(lambda: notebook.run(LOAD))
    notebook.kernel.kill()


def many_journals(home: Path, scale: int) -> Rows:
    """A notebook with no journal looks in the index of the others, in case it was renamed."""
    folder, index = home / "xaiws" / "journals", Index(home / "xaiws")
    for _ in range(100 * scale - len(list(folder.glob("*.sqlite")))):
        journal = Journal(folder / f"{new_id()}.sqlite", home / "other.ipynb")
        cells = [new_id() for _ in range(100)]
        for cell in cells:
            journal.add_memo(Memo.of(cell, make_record(0, [])))
        index.add(journal.database.path, [f"{cell} 0" for cell in cells])
        journal.database.close()
    index.database.close()
    times = []
    for _ in range(5):
        notebook = open_notebook(home)
        notebook.write(LOAD, "load")
        notebook.save()
        times.append(timed(partial(notebook.run, id="load")))
        notebook.kernel.kill()
    yield "Beside 100 other journals: `%load_ext`", median(times)


def main() -> None:
    figures: dict[str, list[str]] = {}
    with workbench() as home:
        for measure in (chats, answers, replays, large_file, many_journals):
            for scale in (1, 10):
                for name, ms in measure(home, scale):
                    figures.setdefault(name, []).append(f"{ms:,.0f}")
    print_table(["Work", "ms", "ms at 10x"], [[name, *each] for name, each in figures.items()])


if __name__ == "__main__":
    main()
