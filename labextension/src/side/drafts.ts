/** Asks for an edit or a completion. The kernel's end is `notebook/side/drafts.py`. */

import type { ICellModel } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { newId } from "../aside";
import { isGrok } from "../lab/source";
import { Line } from "./line";
import type { Settings } from "./settings";

export interface Drafted {
  text: string;
  cost_usd: number | null;
}

type Heard =
  | { type: "draft"; text: string }
  | ({ type: "done" } & Drafted)
  | { type: "failed"; error: string };

/** What a request says of the notebook around its cell. */
export function surroundings(panel: NotebookPanel, cell: ICellModel, settings: Settings) {
  const { cells } = panel.context.model.sharedModel;
  const above = cells
    .slice(
      0,
      Math.max(
        cells.findIndex(({ id }) => id === cell.id),
        0,
      ),
    )
    .filter((each) => each.cell_type === "code")
    .map((each) => each.getSource())
    .filter((source) => source.trim() && !isGrok(source));
  const nearest = above.slice(Math.max(above.length - settings.cellsAbove, 0));
  return { kind: cell.type, above: nearest, variables: settings.sendVariables };
}

/** Returns the whole text, or nothing if `signal` ends the request first. */
export function draft(
  panel: NotebookPanel,
  request: object,
  signal: AbortSignal,
  grown?: (text: string) => void,
): Promise<Drafted | undefined> {
  const [line, id] = [Line.of(panel), newId()];
  const cancel = () => void line.send(id, { type: "cancel" }).catch(() => undefined);
  let forget = () => {};
  return new Promise<Drafted | undefined>((resolve, reject) => {
    let isSent = false;
    const ended = () => reject("The kernel has stopped.");
    const resumed = () => {
      cancel();
      reject("The connection to the kernel was lost.");
    };
    const abort = () => {
      if (isSent) cancel();
      resolve(undefined);
    };
    line.listeners.set(id, (heard: Heard) => {
      if (heard.type === "draft") grown?.(heard.text);
      else if (heard.type === "done") resolve(heard);
      else reject(heard.error);
    });
    line.ended.connect(ended);
    line.resumed.connect(resumed);
    signal.addEventListener("abort", abort);
    forget = () => {
      line.listeners.delete(id);
      line.ended.disconnect(ended);
      line.resumed.disconnect(resumed);
      signal.removeEventListener("abort", abort);
    };
    const send = () => {
      isSent = !signal.aborted;
      return isSent ? line.send(id, request) : resolve(undefined);
    };
    line.open().then(send).catch(reject);
  }).finally(() => forget());
}
