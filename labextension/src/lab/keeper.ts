/**
 * JupyterLab clears a cell's outputs when it is queued, and the records in them go too. Until the
 * kernel has read the file, a save would leave them nowhere.
 */

import type { CodeCell, ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import { NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import type { KernelLink } from "./kernel";
import { holdsRecord, outputsOf } from "./outline";

interface Kept {
  outputs: ReturnType<ICodeCellModel["outputs"]["toJSON"]>;
  count: number | null;
  trusted: boolean;
}

interface Run {
  model: ICodeCellModel;
  kept: Kept;
  state: "queued" | "shown" | "started";
}

function keptOf(model: ICodeCellModel): Kept | undefined {
  if (!outputsOf(model).some(holdsRecord)) return undefined;
  const { outputs, executionCount: count, trusted } = model;
  return { outputs: outputs.toJSON(), count, trusted };
}

function putBack({ model, kept }: Run, outputs: Kept["outputs"]): void {
  // Queuing trusts a cell, which must not extend to outputs that someone else wrote.
  model.trusted = kept.trusted;
  // The server signs by the metadata, which that setter only ever turns on.
  model.setMetadata("trusted", kept.trusted);
  for (const output of outputs) model.outputs.add(output);
}

function show(run: Run): void {
  if (run.state !== "queued" || run.model.isDisposed) return;
  run.state = "shown";
  putBack(run, run.kept.outputs);
}

/** Gives a cell its recorded outputs back if it is saved while queued, or never gets to ask. */
export class Keeper {
  #runs = new Map<ICellModel, Run>();
  #link: KernelLink;

  constructor(context: NotebookPanel["context"], link: KernelLink) {
    this.#link = link;
    NotebookActions.executionScheduled.connect((_, { notebook, cell }) => {
      if (notebook.model === context.model) this.#keep(cell as CodeCell);
    }, context);
    NotebookActions.outputCleared.connect((_, { cell }) => this.#runs.delete(cell.model), context);
    context.saveState.connect((_, state) => state === "started" && this.#runs.forEach(show));
  }

  #keep({ model, outputArea }: CodeCell): void {
    const kept = this.#runs.get(model)?.kept ?? keptOf(model);
    if (!kept) return;
    const run: Run = { model, kept, state: "queued" };
    const earlier = outputArea.future;
    this.#runs.set(model, run);
    // The request is sent right after this signal, unless the cell is empty.
    queueMicrotask(() => {
      const { future } = outputArea;
      if (future === earlier) return void this.#runs.delete(model);
      future.registerMessageHook(({ header }) => {
        if (header.msg_type === "execute_input") this.#start(run);
        return true;
      });
      // JupyterLab sets the execution count a few microtasks after the reply.
      const end = (failed: boolean) => setTimeout(() => this.#end(run, failed));
      future.done.then(
        (reply) => end(reply.content.status !== "ok"),
        () => end(true),
      );
    });
  }

  #start(run: Run): void {
    if (run.state === "shown") {
      run.model.outputs.clear();
      run.model.trusted = true;
    }
    run.state = "started";
    // A kernel that gives a status has loaded us, and has copied the file's records.
    if (this.#link.status) this.#runs.delete(run.model);
  }

  #end(run: Run, failed: boolean): void {
    if (this.#runs.get(run.model) !== run) return;
    this.#runs.delete(run.model);
    if (!failed || run.model.isDisposed) return;
    if (run.state !== "started") {
      show(run);
      run.model.executionCount = run.kept.count;
    } else if (!this.#link.status) {
      putBack(run, run.kept.outputs.filter(holdsRecord));
    }
  }
}
