/** Shows the cells that the agent runs. Their outputs come as messages of the page protocol. */

import { Notification } from "@jupyterlab/apputils";
import type { ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import type { INotebookModel } from "@jupyterlab/notebook";

type Output = Parameters<ICodeCellModel["outputs"]["add"]>[0];

export interface Step {
  type: "step";
  id: string;
  kind: string;
  content: {
    count?: number | null;
    changes?: string[];
    text?: string;
    undone?: boolean;
    wait?: boolean;
    transient?: { display_id?: string };
  };
}

/** The key in a cell's metadata that names the `--do` cell which wrote or edited it. */
export const WRITTEN_FOR = "grok_task";

export const taskOf = (cell: ICellModel): unknown => cell.getMetadata(WRITTEN_FOR);

export class Steps {
  /** What each cell's last run by the agent changed in the kernel. */
  readonly changes = new Map<string, string>();
  #model: INotebookModel;
  #displays = new Map<string, { cell: ICodeCellModel; at: number }[]>();
  /** What a cell showed before the agent first ran it, for Undo. */
  #before = new Map<string, { outputs: Output[]; count: number | null; trusted: boolean }>();
  #running = new Set<ICodeCellModel>();
  #counts = new Map<string, number | null>();

  constructor(model: INotebookModel) {
    this.#model = model;
  }

  apply({ id, kind, content }: Step): void {
    const found = [...this.#model.cells].find((cell) => cell.id === id);
    if (found?.type !== "code") return;
    const cell = found as ICodeCellModel;
    switch (kind) {
      case "task":
        this.#counts.set(id, content.count ?? null);
        break;
      case "begin":
        this.#begin(cell);
        break;
      case "end":
        this.#running.delete(cell);
        cell.executionState = "idle";
        cell.executionCount = content.count ?? null;
        break;
      case "changes":
        this.changes.set(id, content.changes?.join(" · ") ?? "");
        break;
      case "restore":
        this.#restore(cell);
        break;
      case "undone":
        this.#undone(cell, content);
        break;
      default:
        this.#output(cell, kind, content);
    }
  }

  /** Note that the user's own run of a cell has ended. */
  ended(cell: ICellModel): void {
    this.changes.delete(cell.id);
    const count = this.#counts.get(cell.id);
    if (!this.#counts.delete(cell.id)) return;
    // The server drops messages that come too fast, and a step's end may be among them.
    for (const step of this.#running) if (!step.isDisposed) step.executionState = "idle";
    this.#running.clear();
    // The reply has the count of the task's last step, and JupyterLab is about to show that.
    setTimeout(() => {
      if (!cell.isDisposed) (cell as ICodeCellModel).executionCount = count ?? null;
    });
  }

  #begin(cell: ICodeCellModel): void {
    const { id, outputs, executionCount: count, trusted } = cell;
    if (!this.#before.has(id)) this.#before.set(id, { outputs: outputs.toJSON(), count, trusted });
    this.changes.delete(id);
    this.#clear(cell);
    cell.executionCount = null;
    cell.trusted = true;
    cell.executionState = "running";
    this.#running.add(cell);
  }

  #clear(cell: ICodeCellModel, wait = false): void {
    cell.outputs.clear(wait);
    for (const [id, places] of this.#displays) {
      this.#displays.set(
        id,
        places.filter((place) => place.cell !== cell),
      );
    }
  }

  #output(cell: ICodeCellModel, kind: string, { transient, ...content }: Step["content"]): void {
    if (kind === "clear_output") return void this.#clear(cell, content.wait);
    const display = transient?.display_id ?? "";
    const places = this.#displays.get(display) ?? [];
    if (kind === "update_display_data") {
      for (const { cell: shown, at } of places) {
        if (shown.isDisposed || at >= shown.outputs.length) continue;
        shown.outputs.set(at, { ...content, output_type: "display_data" } as Output);
      }
      return;
    }
    cell.outputs.add({ ...content, output_type: kind } as Output);
    if (display) this.#displays.set(display, [...places, { cell, at: cell.outputs.length - 1 }]);
  }

  #restore(cell: ICodeCellModel): void {
    const { outputs = [], count = null, trusted = true } = this.#before.get(cell.id) ?? {};
    this.#clear(cell);
    // The run made the cell trusted, which must not extend to outputs that someone else wrote.
    cell.trusted = trusted;
    cell.setMetadata("trusted", trusted);
    for (const output of outputs) cell.outputs.add(output);
    cell.executionCount = count;
  }

  #undone(task: ICodeCellModel, { text = "", undone }: Step["content"]): void {
    if (!undone) return void Notification.info(text, { autoClose: 6000 });
    for (const cell of this.#model.cells) {
      if (taskOf(cell) !== task.id) continue;
      cell.deleteMetadata(WRITTEN_FOR);
      this.changes.delete(cell.id);
      this.#before.delete(cell.id);
    }
    task.outputs.clear();
    task.outputs.add({ output_type: "stream", name: "stdout", text: `${text}\n` });
  }
}
