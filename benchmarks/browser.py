"""How the page holds up, in real JupyterLab under Chromium, against the simulator.

Run it as `python benchmarks/browser.py [stream] [typing] [run-all] [panel] [editor]`.
"""

import random
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from xaiws_jupyter.testing import Reply, Simulator

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.lab_page import LabPage
from support.lab_server import LabServer, chromium
from support.notebook import LOAD

REPEATS = 3
WATCH_TASKS = """void (window.watcher ??= new PerformanceObserver((list) =>
    window.tasks.push(...list.getEntries().map((task) => task.duration)))
).observe((window.tasks = [], { type: "longtask" }))"""
WATCH_KEYS = """(field) => field.addEventListener("keydown", ({ timeStamp }) =>
    requestAnimationFrame(() => setTimeout(() =>
        (window.keys ??= []).push(performance.now() - timeStamp))))"""
TIME_OPENING = """async () => {
    const began = performance.now(), times = [];
    window.jupyterapp.commands.execute("xaiws:open-panel");
    for (const part of [".xaiws-block", "h2"]) {
        const last = `.xaiws-panel .xaiws-turn:last-child ${part}`;
        while (!document.querySelector(last)) await new Promise(requestAnimationFrame);
        await new Promise((resume) => setTimeout(resume));
        times.push(performance.now() - began);
    }
    return times;
}"""
WATCH_GHOST = """() => new MutationObserver((_, observer) => {
    if (!document.querySelector(".jp-GhostText")?.textContent.includes("12345")) return;
    observer.disconnect();
    requestAnimationFrame(() => (window.ghostAt = Date.now()));
}).observe(document.querySelector(".jp-Notebook"), { childList: true, subtree: true })"""


def answer(chars, seed):
    """Prose, lists, code, tables and maths, in words that never repeat enough to be a loop."""
    choose = random.Random(seed).choices

    def words(count):
        return " ".join("".join(choose("etaoinshrdlucmfw", k=6)) for _ in range(count))

    text = ""
    while len(text) < chars:
        text += (
            f"## {words(3)}\n\n{words(60)} **{words(2)}** $x^{{{len(text)}}}$ {words(30)}.\n\n"
            f"- {words(8)}\n- `{words(1)}` {words(8)}\n\n"
            f"```python\ndef {words(1)}(x):\n    return '{words(5)}'\n```\n\n"
            f"| {words(1)} | {words(1)} |\n|---|---|\n| {words(2)} | {words(2)} |\n\n"
        )
    return text


def longest_task(lab):
    lab.page.wait_for_timeout(2_000)
    return lab.js("Math.max(0, ...window.tasks.splice(0))")


def describe(tasks_ms):
    return ", ".join(f"{each:.0f}" if each else "<50" for each in tasks_ms) + " ms"


def stream(open_page, xai):
    """The first run is in a new page, so it includes loading MathJax and the highlighter."""
    for place, source in {"cell": "%%grok\nGo", "chat": "%grok chat"}.items():
        lab, streaming, ending = open_page(), [], []
        for seed in range(REPEATS):
            gate, text = threading.Event(), answer(80_000, seed) + "FINIS" + " " * 40
            events = len(text) // 4
            xai.will_answer(Reply(text, delay_s=0.0005, gate=gate, gate_after=events))
            lab.open(LOAD, source).run(0)
            if place == "chat":
                lab.run(1)
                lab.chat.field.wait_for()
            lab.select(1)
            lab.page.wait_for_timeout(1_000)
            lab.js(WATCH_TASKS)
            if place == "chat":
                lab.chat.send("Go")
            else:
                lab.start("notebook:run-cell")
            last = "[...document.querySelectorAll('.xaiws-block')].at(-1)"
            lab.until_js(f"{last}?.textContent.includes('FINIS')")
            streaming.append(longest_task(lab))
            gate.set()
            lab.until_js(
                "panel.model.cells.get(1).outputs.get(+it)?.metadata.xaiws?.cost", place == "cell"
            )
            ending.append(longest_task(lab))
            lab.close()
        print(f"Longest task, 20,000 tokens in a {place}: {describe(streaming)} while streaming;")
        print(f"  {describe(ending)} when the answer ends")
        lab.context.close()


def typing(open_page, xai):
    lab = open_page().open(LOAD, "%grok chat")
    lab.run_all()
    field, keyboard = lab.chat.field.element_handle(), lab.page.keyboard
    field.evaluate(WATCH_KEYS)
    asked = 0
    for turns in (0, 200):
        while asked < turns:
            xai.will_answer(Reply(answer(1, asked), chunk=2_000))
            asked += 1
            keyboard.insert_text(f"Question {asked}")
            keyboard.press("Enter")
            lab.until_js("document.querySelectorAll('[data-status=done]').length === it", asked)
        field.click()
        lab.page.wait_for_timeout(2_000)
        lab.js("window.keys = []")
        keyboard.type("the quick brown fox " * 5, delay=60)
        keys = lab.js("window.keys")
        field.fill("")
        median, worst = statistics.median(keys), max(keys)
        print(f"Key to frame, chat of {turns} turns: median {median:.0f} ms, worst {worst:.0f} ms")
    lab.close()
    lab.context.close()


def run_all(open_page, xai):
    xai.responder = lambda request: "Yes."
    notebooks = {
        "Python cells": [f"x = {n}" for n in range(500)],
        "replayed %%grok cells": [LOAD] + [f"%%grok\nQuestion {n}" for n in range(1, 500)],
    }
    for kind, cells in notebooks.items():
        seconds = {open_page(extension=on).open(*cells): [] for on in (False, True)}
        # The two take turns, so that other load on the machine falls on both alike.
        for lab in list(seconds) * (1 + REPEATS):
            lab.page.wait_for_timeout(1_000)
            began = time.perf_counter()
            lab.run_all()
            seconds[lab].append(time.perf_counter() - began)
        medians = [statistics.median(each[1:]) for each in seconds.values()]
        for lab in seconds:
            lab.close()
            lab.context.close()
        print(f"Run All, 500 {kind}: {medians[0]:.1f} s, or {medians[1]:.1f} s with the extension")


def side_panel(open_page, xai):
    """Opening is timed from the command to the frame in which the last answer is formatted."""
    lab = open_page().open("pass")
    lab.open_side().field.wait_for()
    keyboard = lab.page.keyboard
    for asked in range(1, 201):
        xai.will_answer(Reply(answer(1, asked), chunk=2_000))
        keyboard.insert_text(f"Question {asked}")
        keyboard.press("Enter")
        lab.until_js("document.querySelectorAll('[data-status=done]').length === it", asked)
    lab.page.wait_for_timeout(2_000)
    lab.js(WATCH_TASKS)
    xai.will_answer(Reply(answer(40_000, 0) + "FINIS", delay_s=0.0005))
    keyboard.insert_text("Go")
    keyboard.press("Enter")
    lab.until_js("document.querySelectorAll('[data-status=done]').length === 201")
    print(f"Longest task, 10,000 tokens after 200 turns: {describe([longest_task(lab)])}")
    xai.will_answer(answer(1, 0))
    lab.side.ask("Last")
    times = []
    for _ in range(REPEATS):
        lab.js("app.shell.collapseRight()")
        lab.page.wait_for_timeout(3_000)  # The layout is saved a little later.
        lab.reload()
        lab.page.wait_for_timeout(3_000)
        times.append(lab.page.evaluate(TIME_OPENING))
    for name, each in zip(("its text", "its formatting"), zip(*times, strict=True), strict=True):
        print(f"Opening the panel on 200 turns, until {name}: {describe(each)}")
    lab.close()
    lab.context.close()


def editor(open_page, xai):
    code = "\n".join(f"value_{n} = compute({n * 7919}, name='{n * n}')" for n in range(300))
    lab = open_page().open(code, "x = ")
    keyboard, tasks, waits = lab.page.keyboard, [], []
    for _ in range(REPEATS):
        xai.will_answer(Reply(f"```\n{code.replace('7', '8')}\n```", delay_s=0.001))
        lab.select(0)
        lab.command("xaiws:edit-cell")
        lab.page.wait_for_timeout(1_000)
        keyboard.insert_text("Change")
        lab.js(WATCH_TASKS)
        keyboard.press("Enter")
        lab.until_js("document.querySelector('.xaiws-edit').ariaBusy === 'false'")
        tasks.append(longest_task(lab))
        keyboard.press("Escape")
    print(f"Longest task while a diff of 300 lines streams: {describe(tasks)}")
    lab.cell(1).locator(".cm-content").click()
    for _ in range(21):
        gate = threading.Event()
        xai.will_answer(Reply("```\nx = 12345\n```", gate=gate, gate_after=1))
        lab.page.evaluate(WATCH_GHOST)
        lab.command("xaiws:complete")
        lab.page.wait_for_timeout(1_200)
        replied = time.time()
        gate.set()
        time.sleep(0.3)
        waits.append(lab.js("window.ghostAt") - replied * 1000)
        keyboard.press("ArrowLeft")
        keyboard.press("End")
    median, worst = statistics.median(waits), max(waits)
    print(f"Reply to the frame of its completion: median {median:.0f} ms, worst {worst:.0f} ms")
    lab.close()
    lab.context.close()


def main():
    parts = {"stream": stream, "typing": typing, "run-all": run_all}
    parts |= {"panel": side_panel, "editor": editor}
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        LabServer(Path(folder)) as server,
        Simulator(keep_requests=False) as xai,
    ):
        server.set_kernel_env(xai.env)
        for name in sys.argv[1:] or parts:
            parts[name](lambda **kind: LabPage(browser, server, **kind), xai)


if __name__ == "__main__":
    main()
