/** A notebook's cells as the kernel is told of them. */

import type { ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import type { INotebookModel } from "@jupyterlab/notebook";
import type { JSONObject } from "@lumino/coreutils";
import { Signal } from "@lumino/signaling";
import { mentionsUs } from "./source";

export function outputsOf(cell: ICellModel) {
  if (cell.type !== "code") return [];
  const { outputs } = cell as ICodeCellModel;
  return Array.from({ length: outputs.length }, (_, i) => outputs.get(i));
}

/** Whether an output, as a model or as JSON, holds a record of any format. */
export function holdsRecord(output: object): boolean {
  return !!(output as { metadata?: { xaiws?: unknown } }).metadata?.xaiws;
}

/** Whether a cell is queued or running, which under jupyter-collaboration may be another's doing. */
export function isRunning(cell: ICellModel): boolean {
  return (cell as Partial<ICodeCellModel>).executionState === "running";
}

function describe(cell: ICellModel): JSONObject {
  const outputs = outputsOf(cell);
  const description = {
    id: cell.id,
    cell_type: cell.type,
    source: cell.sharedModel.getSource(),
    execution_count: (cell as Partial<ICodeCellModel>).executionCount ?? null,
    running: isRunning(cell),
    blank: outputs.every(({ data }) => data["text/plain"] === ""),
    outputs: outputs.filter(holdsRecord).map(({ data, metadata }) => ({
      data: { "text/plain": data["text/plain"] ?? "" },
      metadata: { xaiws: metadata.xaiws },
    })),
  };
  return description as JSONObject;
}

/** Tracks which cells have changed since the kernel was last told. */
export class Outline {
  /** Something changed that may change a mark. */
  readonly changed = new Signal<this, void>(this);
  readonly model: INotebookModel;
  #told = new WeakSet<ICellModel>();
  #orderIsTold = false;
  #hasNews = true;
  /** Each queued or running cell as it was before JupyterLab cleared it. */
  #frozen = new WeakMap<ICellModel, JSONObject>();
  #mentions = new WeakMap<ICellModel, boolean>();
  #watched = new WeakSet<ICellModel>();
  #usesUs?: boolean;
  #isUsed = false;

  constructor(model: INotebookModel) {
    this.model = model;
    model.cells.changed.connect(() => {
      this.#orderIsTold = false;
      this.#usesUs = undefined;
      this.#hasNews = true;
      this.changed.emit();
    });
  }

  /** Count the notebook as using us from now on, as it does with the panel or an edit. */
  use(): void {
    this.#isUsed = true;
    this.changed.emit();
  }

  /** Whether that is so, or any cell mentions the package or its magics. */
  get usesUs(): boolean {
    this.#usesUs ??= Array.from(this.model.cells, (cell) => this.#mentionsUs(cell)).includes(true);
    return this.#usesUs || this.#isUsed;
  }

  /** Stop reporting a cell. The kernel learns of its run before the page does. */
  freeze(cell: ICellModel): void {
    if (this.usesUs && !this.#frozen.has(cell)) this.#frozen.set(cell, describe(cell));
  }

  /** Report a cell again, now that its run has ended. */
  thaw(cell: ICellModel): void {
    this.#frozen.delete(cell);
    this.#touch(cell, true);
  }

  /** Have the next news hold everything, apart from running cells if the kernel `knowsThose`. */
  forget(knowsThose = false): void {
    const told = [...this.model.cells].filter((c) => this.#frozen.has(c) && this.#told.has(c));
    this.#told = new WeakSet(knowsThose ? told : []);
    this.#orderIsTold = false;
    this.#hasNews = true;
  }

  /** The cells that changed, and the order if that did. They then count as told. */
  takeNews(): JSONObject {
    if (!this.#hasNews) return {};
    void this.usesUs; // This begins to watch any new cell.
    const all = [...this.model.cells];
    const changed = all.filter((cell) => !this.#told.has(cell));
    const news: JSONObject = {
      cells: changed.map((cell) => this.#frozen.get(cell) ?? describe(cell)),
    };
    if (!this.#orderIsTold) news.order = all.map(({ id }) => id);
    for (const cell of changed) this.#told.add(cell);
    this.#orderIsTold = true;
    this.#hasNews = false;
    return news;
  }

  #mentionsUs(cell: ICellModel): boolean {
    const mentions = this.#mentions.get(cell) ?? mentionsUs(cell.sharedModel.getSource());
    this.#mentions.set(cell, mentions);
    if (!this.#watched.has(cell)) this.#watch(cell);
    return mentions;
  }

  #watch(cell: ICellModel): void {
    this.#watched.add(cell);
    cell.sharedModel.changed.connect((_, change) => {
      const { sourceChange } = change;
      if (change.executionStateChange) this.#touch(cell, true);
      if (!sourceChange) return;
      const mentioned = this.#mentions.get(cell);
      this.#mentions.delete(cell);
      this.#usesUs = undefined;
      this.#touch(cell, mentioned || this.#mentionsUs(cell) || outputsOf(cell).some(holdsRecord));
    });
    (cell as Partial<ICodeCellModel>).outputs?.changed.connect(() => this.#touch(cell, true));
  }

  #touch(cell: ICellModel, mayChangeMarks: boolean): void {
    if (this.#frozen.has(cell)) return;
    this.#told.delete(cell);
    this.#hasNews = true;
    if (mayChangeMarks) this.changed.emit();
  }
}
