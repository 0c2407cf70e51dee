import type { ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import type { INotebookModel } from "@jupyterlab/notebook";
import { Signal } from "@lumino/signaling";
import { type CellRecord, readRecord } from "./records";
import { readSource, type SourceFacts } from "./source";

export type Order = [id: string, kind: string, stamp: number][];

export function outputsOf(cell: ICellModel) {
  if (cell.type !== "code") return [];
  const { outputs } = cell as ICodeCellModel;
  return Array.from({ length: outputs.length }, (_, i) => outputs.get(i));
}

/** Of any format. It takes an output's model or its JSON. */
export function holdsRecord(output: object): boolean {
  return !!(output as { metadata?: { xaiws?: unknown } }).metadata?.xaiws;
}

export function recordsOf(cell: ICellModel): CellRecord[] {
  return outputsOf(cell).flatMap((output) => readRecord(output.metadata.xaiws) ?? []);
}

/** A notebook's cells as they now stand. A cell's text is read again only when it changes. */
export class Outline {
  /** A cell's text, outputs or place changed. */
  readonly changed = new Signal<this, void>(this);
  readonly model: INotebookModel;
  #sources = new WeakMap<ICellModel, SourceFacts>();
  #watched = new WeakSet<ICellModel>();
  #whole?: { order: Order; usesUs: boolean };

  constructor(model: INotebookModel) {
    this.model = model;
    model.cells.changed.connect(() => this.#touch());
  }

  /** The same array for as long as no cell's text or place changes. */
  get order(): Order {
    return this.#read().order;
  }

  get usesUs(): boolean {
    return this.#read().usesUs;
  }

  source(cell: ICellModel): SourceFacts {
    const facts = this.#sources.get(cell) ?? readSource(cell.type, cell.sharedModel.getSource());
    this.#sources.set(cell, facts);
    if (!this.#watched.has(cell)) this.#watch(cell);
    return facts;
  }

  #watch(cell: ICellModel): void {
    this.#watched.add(cell);
    cell.sharedModel.changed.connect((_, change) => {
      if (!change.sourceChange) return;
      this.#sources.delete(cell);
      this.#touch();
    });
    (cell as Partial<ICodeCellModel>).outputs?.changed.connect(() => this.changed.emit());
  }

  #touch(): void {
    this.#whole = undefined;
    this.changed.emit();
  }

  #read() {
    if (!this.#whole) {
      const cells = Array.from(this.model.cells, (cell) => ({ id: cell.id, ...this.source(cell) }));
      this.#whole = {
        order: cells.map(({ id, kind, stamp }) => [id, kind, stamp]),
        usesUs: cells.some(({ usesUs }) => usesUs),
      };
    }
    return this.#whole;
  }
}
