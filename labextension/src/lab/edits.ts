/** The changes that the kernel may make to a notebook. */

import type { INotebookModel } from "@jupyterlab/notebook";

type NewCell = Parameters<INotebookModel["sharedModel"]["insertCell"]>[1];

export type Edit =
  | { type: "insert"; after: string; cell: NewCell }
  | { type: "replace"; id: string; old: string; new: string }
  | { type: "remove"; id: string; source: string }
  | { type: "run"; id: string; source: string };

/** Make a change, unless the user has edited or deleted its cell since the kernel read it. */
export function applyEdit(model: INotebookModel, edit: Edit, run: (id: string) => void): void {
  const notebook = model.sharedModel;
  const target = edit.type === "insert" ? edit.after : edit.id;
  const at = notebook.cells.findIndex(({ id }) => id === target);
  if (edit.type === "insert") {
    const cell = { ...edit.cell, metadata: { trusted: true } } as NewCell;
    notebook.insertCell(at < 0 ? notebook.cells.length : at + 1, cell);
    return;
  }
  const cell = notebook.cells[at];
  if (cell?.getSource() !== (edit.type === "replace" ? edit.old : edit.source)) return;
  if (edit.type === "replace") cell.setSource(edit.new);
  else if (edit.type === "remove") notebook.deleteCell(at);
  else run(edit.id);
}
