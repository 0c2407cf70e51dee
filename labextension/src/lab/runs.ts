/**
 * Follows each cell from its queuing to the end of its run.
 *
 * JupyterLab clears a cell's outputs when it is queued, and the records in them go too. They are
 * put back if the notebook is saved first, or if the run fails before the kernel has kept them.
 */

import type { CodeCell, ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import { NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import { Signal } from "@lumino/signaling";
import { holdsRecord, outputsOf } from "./outline";

interface Kept {
  outputs: ReturnType<ICodeCellModel["outputs"]["toJSON"]>;
  count: number | null;
  trusted: boolean;
}

interface Run {
  model: ICodeCellModel;
  kept?: Kept;
  state: "queued" | "shown" | "started";
}

function keptOf(model: ICodeCellModel): Kept | undefined {
  if (!outputsOf(model).some(holdsRecord)) return undefined;
  const { outputs, executionCount: count, trusted } = model;
  return { outputs: outputs.toJSON(), count, trusted };
}

function putBack(model: ICodeCellModel, { outputs, trusted }: Kept): void {
  // Queuing trusts a cell, which must not extend to outputs that someone else wrote.
  model.trusted = trusted;
  // The server signs by the metadata, which that setter only ever turns on.
  model.setMetadata("trusted", trusted);
  for (const output of outputs) model.outputs.add(output);
}

function show(run: Run): void {
  if (run.state !== "queued" || !run.kept || run.model.isDisposed) return;
  run.state = "shown";
  putBack(run.model, run.kept);
}

export class Runs {
  /** A cell is about to be cleared and sent. */
  readonly queued = new Signal<this, ICellModel>(this);
  readonly ended = new Signal<this, ICellModel>(this);
  #runs = new Map<string, Run>();

  constructor(context: NotebookPanel["context"]) {
    NotebookActions.executionScheduled.connect((_, { notebook, cell }) => {
      if (notebook.model === context.model) this.#queue(cell as CodeCell);
    }, context);
    NotebookActions.outputCleared.connect((_, { notebook, cell }) => {
      const run = notebook.model === context.model ? this.#runs.get(cell.model.id) : undefined;
      if (run) run.kept = undefined;
    }, context);
    context.saveState.connect((_, state) => state === "started" && this.#runs.forEach(show));
  }

  has(id: string): boolean {
    return this.#runs.has(id);
  }

  /** The outputs that a queued or running cell had before, if they held a record. */
  kept(cell: ICellModel): object[] | undefined {
    return this.#runs.get(cell.id)?.kept?.outputs;
  }

  #queue({ model, outputArea }: CodeCell): void {
    const { id } = model;
    const run: Run = { model, kept: this.#runs.get(id)?.kept ?? keptOf(model), state: "queued" };
    const earlier = outputArea.future;
    this.#runs.set(id, run);
    this.queued.emit(model);
    // The request is sent right after this signal, unless the cell is empty.
    queueMicrotask(() => {
      const { future } = outputArea;
      if (!future || future === earlier) return this.#end(id, run, false);
      future.registerMessageHook(({ header }) => {
        if (header.msg_type === "execute_input") this.#start(run);
        return true;
      });
      future.done.then(
        (reply) => this.#end(id, run, reply.content.status !== "ok"),
        () => this.#end(id, run, true),
      );
    });
  }

  #start(run: Run): void {
    if (run.state === "shown") {
      run.model.outputs.clear();
      run.model.trusted = true;
    }
    run.state = "started";
  }

  #end(id: string, run: Run, failed: boolean): void {
    if (this.#runs.get(id) !== run) return;
    this.#runs.delete(id);
    const { model, kept, state } = run;
    if (model.isDisposed) return;
    if (failed && kept && state !== "started") {
      show(run);
      // JupyterLab sets the execution count a few microtasks after the reply.
      setTimeout(() => {
        if (!model.isDisposed && !this.has(id)) model.executionCount = kept.count;
      });
    } else if (failed && kept && !outputsOf(model).some(holdsRecord)) {
      putBack(model, { ...kept, outputs: kept.outputs.filter(holdsRecord) });
    }
    this.ended.emit(model);
  }
}
