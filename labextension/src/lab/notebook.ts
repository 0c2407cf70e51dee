import type { ICellModel } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { Signal } from "@lumino/signaling";
import { KernelLink } from "./kernel";
import { Outline, recordsOf } from "./outline";
import { type CellRecord, findStale, type Staleness } from "./records";

const TICKS_PER_USD = 1e10;
const REVIEW_DELAY_MS = 150;

const notebooks = new WeakMap<NotebookPanel["context"], GrokNotebook>();

/** What we know of one open notebook. All its views share it. */
export class GrokNotebook {
  readonly reviewed = new Signal<this, void>(this);
  readonly outline: Outline;
  readonly link: KernelLink;
  /** Whether the notebook used us at the last review. */
  inUse = false;
  stale = new Map<string, Staleness>();
  costUsd = 0;
  #records = new WeakMap<ICellModel, CellRecord[]>();
  #timer = 0;

  static of({ context }: NotebookPanel): GrokNotebook {
    const notebook = notebooks.get(context) ?? new GrokNotebook(context);
    notebooks.set(context, notebook);
    return notebook;
  }

  private constructor(context: NotebookPanel["context"]) {
    this.outline = new Outline(context.model);
    this.link = new KernelLink(context, this.outline);
    const reviewSoon = () => {
      this.#timer ||= setTimeout(() => context.isDisposed || this.review(), REVIEW_DELAY_MS);
    };
    this.outline.changed.connect(reviewSoon);
    this.link.changed.connect(reviewSoon);
    reviewSoon();
  }

  review(): void {
    clearTimeout(this.#timer);
    this.#timer = 0;
    const { outline, link } = this;
    if (!outline.usesUs && !this.inUse) return;
    this.inUse = outline.usesUs;
    const cells = Array.from(outline.model.cells, (cell) => {
      // A running cell's outputs are cleared. Its last record stands in, so marks do not flicker.
      if (!link.running.has(cell.id)) this.#records.set(cell, recordsOf(cell));
      return { id: cell.id, source: outline.source(cell), records: this.#records.get(cell) ?? [] };
    });
    this.stale = findStale(cells);
    for (const id of link.running.keys()) this.stale.delete(id);
    const ticks = cells.flatMap(({ records }) => records).reduce((sum, r) => sum + r.ticks, 0);
    this.costUsd = ticks / TICKS_PER_USD;
    this.reviewed.emit();
  }
}
