/** The changes that the kernel may make to a notebook. */

import type { INotebookModel } from "@jupyterlab/notebook";
import { WRITTEN_FOR } from "./agent/steps";

type NewCell = Parameters<INotebookModel["sharedModel"]["insertCell"]>[1];

export type Edit =
  | { type: "insert"; after: string; cell: NewCell; task?: string }
  | { type: "replace"; id: string; old: string; new: string; task?: string }
  | { type: "remove"; id: string; source: string }
  | { type: "run"; id: string; source: string };

/**
 * Make a change, unless the user has edited or deleted its cell since the kernel read it.
 * Say whether it was made. A change for a `task` marks its cell as Grok's.
 */
export function applyEdit(model: INotebookModel, edit: Edit, run: (id: string) => void): boolean {
  const notebook = model.sharedModel;
  const target = edit.type === "insert" ? edit.after : edit.id;
  const at = notebook.cells.findIndex(({ id }) => id === target);
  if (edit.type === "insert") {
    const mark = edit.task ? { [WRITTEN_FOR]: edit.task } : {};
    const trust = edit.cell.cell_type === "markdown" ? {} : { trusted: true };
    const cell = { ...edit.cell, metadata: { ...trust, ...mark } } as NewCell;
    notebook.insertCell(at < 0 ? notebook.cells.length : at + 1, cell);
    return true;
  }
  const cell = notebook.cells[at];
  if (cell?.getSource() !== (edit.type === "replace" ? edit.old : edit.source)) return false;
  if (edit.type === "replace") {
    cell.setSource(edit.new);
    if (edit.task) cell.setMetadata(WRITTEN_FOR, edit.task);
  } else if (edit.type === "remove") notebook.deleteCell(at);
  else run(edit.id);
  return true;
}
