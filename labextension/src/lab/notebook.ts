import type { ICellModel } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { Signal } from "@lumino/signaling";
import { Keeper } from "./keeper";
import { KernelLink } from "./kernel";
import { Outline, recordsOf } from "./outline";
import { type CellRecord, costUsdOf, findStale, type Staleness } from "./records";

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
  #histories = new Map<string, number>();
  #timer = 0;

  static of({ context }: NotebookPanel): GrokNotebook {
    const notebook = notebooks.get(context) ?? new GrokNotebook(context);
    notebooks.set(context, notebook);
    return notebook;
  }

  private constructor(context: NotebookPanel["context"]) {
    this.outline = new Outline(context.model);
    this.link = new KernelLink(context, this.outline);
    new Keeper(context, this.link);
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
    if (this.inUse) void link.askStatus();
    const counted: CellRecord[] = [];
    const unmarked = [...link.running.keys()];
    const cells = Array.from(outline.model.cells, (cell) => {
      const shown = recordsOf(cell);
      const ran = link.ran.has(cell.id);
      // Clearing an output removes no turn, so the cell's last records stand until it has run.
      if (shown.length || ran) this.#records.set(cell, shown);
      else unmarked.push(cell.id);
      const records = this.#records.get(cell) ?? [];
      counted.push(...(link.running.has(cell.id) ? records : shown));
      return { id: cell.id, source: outline.source(cell), records, ran };
    });
    link.ran.clear();
    this.stale = findStale(cells, this.#histories);
    for (const id of unmarked) this.stale.delete(id);
    this.costUsd = costUsdOf(counted);
    this.reviewed.emit();
  }
}
