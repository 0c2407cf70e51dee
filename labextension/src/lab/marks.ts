/** The label beside an answer, and the classes by which `lab.css` tidies a cell's outputs. */

import type { Cell, CodeCell } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { TRANSCRIPT_TYPE } from "../chat/transcript";
import { h } from "../dom";
import type { RunReport, Staleness } from "./connection";
import { GrokNotebook } from "./notebook";
import { holdsRecord, isRunning, outputsOf } from "./outline";

const CHANGED = { edited: "This cell's text", history: "A turn above this cell" };
const REPLAYED = "Replayed from its recording: nothing was sent, and it cost nothing.";

interface Mark {
  text: "stale" | "replayed" | "pinned" | "asked again";
  title: string;
}

function markFor(stale?: Staleness, report?: RunReport): Mark | undefined {
  if (stale) {
    const why = `${CHANGED[stale]} changed after it was answered.`;
    return { text: "stale", title: `${why} Click to re-run the stale cells.` };
  }
  if (report?.pinned) return { text: "pinned", title: report.pinned };
  if (report?.replayed) return { text: "replayed", title: REPLAYED };
  return report?.why_asked ? { text: "asked again", title: report.why_asked } : undefined;
}

export function markCells(panel: NotebookPanel, rerunStale: () => void): void {
  const notebook = GrokNotebook.of(panel);
  const labels = new WeakMap<Cell, HTMLElement>();

  const show = (cell: Cell, mark?: Mark) => {
    if (labels.get(cell)?.title === mark?.title) return;
    labels.get(cell)?.remove();
    labels.delete(cell);
    if (!mark) return;
    const look = { className: "xaiws-mark", title: mark.title };
    const label =
      mark.text === "stale"
        ? h("button", { ...look, onclick: rerunStale }, mark.text)
        : h("span", look, mark.text);
    label.dataset.lmSuppressShortcuts = ""; // Or Enter on the button would edit the cell.
    labels.set(cell, label);
    // A cell that has never been in view has no output area on the page yet.
    void cell.ready.then(() => {
      if (labels.get(cell) === label) (cell as CodeCell).outputArea.parent?.node.append(label);
    });
  };

  const update = () => {
    const { stale, connection, runs } = notebook;
    for (const cell of panel.content.widgets) {
      const { id } = cell.model;
      const outputs = outputsOf(cell.model);
      const recorded = outputs.filter(holdsRecord);
      show(cell, markFor(stale.get(id), recorded.length ? connection.reports.get(id) : undefined));
      const classes = {
        "xaiws-stale": stale.has(id),
        "xaiws-chat-cell": recorded.some(({ data }) => TRANSCRIPT_TYPE in data),
        "xaiws-lost":
          !(runs.has(id) || isRunning(cell.model)) &&
          outputs.some(({ metadata }) => metadata.xaiws_live),
      };
      for (const [name, on] of Object.entries(classes)) cell.toggleClass(name, on);
    }
  };
  notebook.updated.connect(update, panel);
  if (notebook.inUse) update();
}
