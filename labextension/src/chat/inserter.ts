import type { INotebookModel } from "@jupyterlab/notebook";
import { addLoadCell } from "../loading";
import type { NewCell } from "./protocol";
import type { Store } from "./store";

/** What the kernel makes a cell of: a finished turn, or code. */
export type Wanted = { index: number } | { source: string };

type Notebook = INotebookModel["sharedModel"];

/** Add the cell at this index, unless the kernel has. Returns its id. */
export function placeCell(notebook: Notebook, at: number, made: NewCell): string {
  const cell = { cell_type: "code", id: made.cell, source: made.source };
  const id = made.inserted ? `${made.cell}` : notebook.insertCell(at, cell).id;
  if (made.source.startsWith("%%grok")) addLoadCell(notebook, id);
  return id;
}

/** Adds cells below the chat's place in the notebook, each after the last. */
export class Inserter {
  #added = new Set<string>();
  #store: Store;
  #cellIndex: () => number;

  constructor(store: Store, cellIndex: () => number) {
    this.#store = store;
    this.#cellIndex = cellIndex;
  }

  /** Add a cell that is not run. If this front end offers no way to, return its text instead. */
  async insert(wanted: Wanted): Promise<string | undefined> {
    const notebook = this.#store.notebook;
    const cells = notebook?.cells ?? [];
    let at = Math.min(this.#cellIndex() + 1, cells.length);
    while (this.#added.has(cells[at]?.id)) at++;
    const made = await this.#make(wanted, cells[at - 1]?.id ?? "");
    if (!notebook) return made.source;
    this.#added.add(placeCell(notebook, at, made));
    return undefined;
  }

  /** Code needs nothing of the kernel, so it does not wait for one that is busy or gone. */
  #make(wanted: Wanted, after: string): Promise<NewCell> | NewCell {
    const isFree = !this.#store.closed && this.#store.port.host.kernel?.status === "idle";
    if ("source" in wanted && !isFree) return wanted;
    return this.#store.request<NewCell>({ type: "insert", after, ...wanted });
  }
}
