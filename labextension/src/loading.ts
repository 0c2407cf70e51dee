/** Where a notebook loads the magics. */

import type { INotebookModel } from "@jupyterlab/notebook";

export const LOAD = "%load_ext xaiws_jupyter";
const LOADS_US = /^[ \t]*%(re)?load_ext +xaiws_jupyter\b/m;
const INSTALLS = /^[ \t]*[%!](pip|uv|conda|mamba) .*\bxaiws[-_]jupyter/m;

/**
 * Add a cell that loads the magics, unless one does so by the time that the cell `id` runs.
 * It goes before all code, but after any that installs the package. Returns its index.
 */
export function addLoadCell(notebook: INotebookModel["sharedModel"], id: string) {
  const upTo = notebook.cells.slice(0, notebook.cells.findIndex((cell) => cell.id === id) + 1);
  const code = upTo.map((cell) => (cell.cell_type === "code" ? cell.getSource() : undefined));
  if (!code.length || code.some((source) => LOADS_US.test(source ?? ""))) return undefined;
  const installed = code.slice(0, -1).findLastIndex((source) => INSTALLS.test(source ?? "")) + 1;
  const at = installed || code.findIndex((source) => source !== undefined);
  notebook.insertCell(at, { cell_type: "code", source: LOAD, metadata: { trusted: true } });
  return at;
}
