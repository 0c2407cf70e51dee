/** The "stale" and "replayed" labels beside an answer. */

import type { Cell, CodeCell } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { TRANSCRIPT_TYPE } from "../chat/transcript";
import { h } from "../dom";
import { GrokNotebook } from "./notebook";
import { outputsOf } from "./outline";

const RERUN = "Click to re-run the stale cells.";
const TITLES = {
  edited: `This cell's text changed after it was answered. ${RERUN}`,
  history: `A turn above this cell changed after it was answered. ${RERUN}`,
  replayed: "Replayed from its recording: nothing was sent, and it cost nothing.",
};

type Mark = keyof typeof TITLES;

export function markCells(panel: NotebookPanel, rerunStale: () => void): void {
  const notebook = GrokNotebook.of(panel);
  const shown = new WeakMap<Cell, { mark: Mark; label: HTMLElement }>();

  const show = (cell: Cell, mark?: Mark) => {
    if (shown.get(cell)?.mark === mark) return;
    shown.get(cell)?.label.remove();
    shown.delete(cell);
    const stale = !!mark && mark !== "replayed";
    cell.toggleClass("xaiws-stale", stale);
    if (!mark) return;
    const look = { className: "xaiws-mark", title: TITLES[mark] };
    const label = stale
      ? h("button", { ...look, onclick: rerunStale }, "stale")
      : h("span", look, "replayed");
    label.dataset.lmSuppressShortcuts = ""; // Or Enter on the button would edit the cell.
    shown.set(cell, { mark, label });
    // A cell that has never been in view has no output area on the page yet.
    void cell.ready.then(() => {
      if (shown.get(cell)?.label === label)
        (cell as CodeCell).outputArea.parent?.node.append(label);
    });
  };

  const update = () => {
    for (const cell of panel.content.widgets) {
      const recorded = outputsOf(cell.model).filter(({ metadata }) => metadata.xaiws);
      const replayed = recorded.length > 0 && notebook.link.replayed.has(cell.model.id);
      show(cell, notebook.stale.get(cell.model.id) ?? (replayed ? "replayed" : undefined));
      const isChat = recorded.some(({ data }) => TRANSCRIPT_TYPE in data);
      if (isChat !== cell.hasClass("xaiws-chat-cell")) cell.toggleClass("xaiws-chat-cell", isChat);
    }
  };
  notebook.reviewed.connect(update, panel);
  if (notebook.inUse) update();
}
