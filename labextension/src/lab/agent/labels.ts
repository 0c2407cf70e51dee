/** The line below each cell that Grok wrote, and the Undo button below its `--do` cell. */

import type { Cell } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { type PanelLayout, Widget } from "@lumino/widgets";
import { h } from "../../dom";
import { GrokNotebook } from "../notebook";
import { taskOf } from "./steps";

const UNDO = "Remove Grok's cells, and restore the cells and variables that it changed";

export function labelWork(panel: NotebookPanel): void {
  const notebook = GrokNotebook.of(panel);
  const lines = new WeakMap<Cell, { text: string; widget: Widget }>();

  const show = (cell: Cell, text: string, make: () => Node) => {
    if ((lines.get(cell)?.text ?? "") === text) return;
    lines.get(cell)?.widget.dispose();
    lines.delete(cell);
    if (!text) return;
    const widget = new Widget({ node: h("div", { className: "xaiws-work-line" }, make()) });
    widget.node.dataset.lmSuppressShortcuts = "";
    lines.set(cell, { text, widget });
    void cell.ready.then(() => {
      if (widget.isDisposed || cell.isDisposed) return;
      const layout = cell.layout as PanelLayout;
      const card = layout.widgets.findIndex((each) => each.hasClass("xaiws-card-holder"));
      layout.insertWidget(card < 0 ? layout.widgets.length : card, widget);
    });
  };

  const update = () => {
    const cells = panel.content.widgets;
    const tasks = new Set(cells.map(({ model }) => taskOf(model)));
    for (const cell of cells) {
      const { id } = cell.model;
      const isGroks = !!taskOf(cell.model);
      cell.toggleClass("xaiws-by-grok", isGroks);
      if (tasks.has(id) && !notebook.runs.has(id)) {
        const look = { className: "jp-mod-styled xaiws-plain", title: UNDO };
        const onclick = () => notebook.connection.undo(id);
        show(cell, UNDO, () => h("button", { ...look, onclick }, "Undo Grok's work"));
      } else {
        const changes = notebook.steps.changes.get(id);
        const text = isGroks ? ["By Grok", changes].filter(Boolean).join(" · ") : "";
        show(cell, text, () => h("span", {}, text));
      }
    }
  };
  notebook.updated.connect(update, panel);
  if (notebook.inUse) update();
}
