import { NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import { Signal } from "@lumino/signaling";
import { Reviews } from "./agent/reviews";
import { Steps } from "./agent/steps";
import { Connection } from "./connection";
import { costUsdOf } from "./cost";
import { applyEdit } from "./edits";
import { isRunning, Outline, outputsOf } from "./outline";
import { Runs } from "./runs";
import { PANEL_KEY } from "./source";

const DELAY_MS = 150;

const notebooks = new WeakMap<NotebookPanel["context"], GrokNotebook>();

/** What we know of one open notebook. All its views share it. */
export class GrokNotebook {
  /** The marks, the status or the cost may have changed. */
  readonly updated = new Signal<this, void>(this);
  readonly outline: Outline;
  readonly connection: Connection;
  readonly runs: Runs;
  readonly steps: Steps;
  readonly reviews = new Reviews(() => this.#panel);
  /** Whether the notebook used us at the last update. */
  inUse = false;
  costUsd = 0;
  #panels = new Set<NotebookPanel>();
  #panelRecord: unknown;
  #timer = 0;
  #needsReview = true;
  #isReviewing = false;

  static of(panel: NotebookPanel): GrokNotebook {
    const notebook = notebooks.get(panel.context) ?? new GrokNotebook(panel.context);
    notebooks.set(panel.context, notebook);
    notebook.#panels.add(panel);
    return notebook;
  }

  private constructor(context: NotebookPanel["context"]) {
    const outline = new Outline(context.model);
    const connection = new Connection(context, outline);
    this.outline = outline;
    this.connection = connection;
    this.runs = new Runs(context);
    this.steps = new Steps(context.model);
    const updateSoon = () => {
      this.#timer ||= setTimeout(() => context.isDisposed || this.#update(), DELAY_MS);
    };
    outline.changed.connect(() => {
      this.#needsReview = true;
      updateSoon();
    });
    connection.changed.connect(updateSoon);
    const run = (id: string) => this.#run(id);
    connection.edited.connect((_, edit) => {
      if (edit.type === "step") this.steps.apply(edit);
      else if (edit.type === "fix") this.reviews.offer(edit, run);
      else applyEdit(context.model, edit, run);
    });
    connection.answer = async (cell, { edit, proposal, narration = "" }) => ({
      applied: !!edit && applyEdit(context.model, edit, run),
      verdict: proposal ? await this.reviews.ask(cell, proposal, narration) : null,
    });
    const readPanel = () => {
      this.#panelRecord = context.model.getMetadata(PANEL_KEY)?.record;
      updateSoon();
    };
    context.model.metadataChanged.connect((_, { key }) => key === PANEL_KEY && readPanel());
    void context.ready.then(readPanel);
    this.runs.queued.connect((_, cell) => {
      outline.freeze(cell);
      this.reviews.expect();
      updateSoon();
    });
    this.runs.ended.connect((_, cell) => {
      connection.ran(cell.id);
      outline.thaw(cell);
      this.reviews.dismiss(cell.id);
      this.steps.ended(cell);
    });
    updateSoon();
  }

  /** The stale cells, by id. One that is queued or running has no mark. */
  get stale(): Connection["stale"] {
    const running = new Set([...this.outline.model.cells].filter(isRunning).map(({ id }) => id));
    const stale = [...this.connection.stale];
    return new Map(stale.filter(([id]) => !this.runs.has(id) && !running.has(id)));
  }

  get #panel(): NotebookPanel | undefined {
    const open = [...this.#panels].filter(({ isDisposed }) => !isDisposed);
    return open.find(({ isVisible }) => isVisible) ?? open[0];
  }

  #run(id: string): void {
    const panel = this.#panel;
    const cells = panel?.content.widgets.filter(({ model }) => model.id === id);
    if (panel && cells) void NotebookActions.runCells(panel.content, cells, panel.sessionContext);
  }

  #update(): void {
    this.#timer = 0;
    const { outline, connection, runs } = this;
    if (!outline.usesUs && !this.inUse) return;
    this.inUse = outline.usesUs;
    if (this.inUse && !this.#isReviewing && (this.#needsReview || connection.isNew)) {
      this.#needsReview = false;
      this.#isReviewing = true;
      void connection.review().then(() => {
        this.#isReviewing = false;
      });
    }
    const outputs = [...outline.model.cells].flatMap((cell) => runs.kept(cell) ?? outputsOf(cell));
    this.costUsd = costUsdOf([...outputs, { metadata: { xaiws: this.#panelRecord } }]);
    this.updated.emit();
  }
}
