import type { ISessionContextDialogs } from "@jupyterlab/apputils";
import type { Cell } from "@jupyterlab/cells";
import { NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import { pause } from "../dom";
import { addLoadCell, LOAD } from "../loading";
import { GrokNotebook } from "./notebook";
import { outputsOf } from "./outline";
import { isGrok } from "./source";

const ASKS_FOR_FIX = /^\s*%grok +fix\b/;
const OPENS_CHAT = /^[ \t]*%grok +chat\b/m;

const isPrompt = ({ model }: Cell) => model.type === "code" && isGrok(model.sharedModel.source);

/** The things that the commands do to one notebook. */
export class Actions {
  readonly notebook: GrokNotebook;

  constructor(
    private panel: NotebookPanel,
    private dialogs?: ISessionContextDialogs,
  ) {
    this.notebook = GrokNotebook.of(panel);
  }

  get onPrompt(): boolean {
    return !!this.#active && isPrompt(this.#active);
  }

  get onFailure(): boolean {
    if (!this.#active || this.onPrompt) return false;
    return outputsOf(this.#active.model).some(({ type }) => type === "error");
  }

  async newCell(): Promise<void> {
    const cell = this.#add("%%grok\n");
    this.#load(cell);
    await this.#reveal(cell);
    this.panel.content.mode = "edit";
    cell.editor?.setCursorPosition({ line: 1, column: 0 });
  }

  async regenerate(): Promise<void> {
    const cell = this.#active;
    if (!cell || !this.onPrompt || this.notebook.runs.has(cell.model.id)) return;
    const { fresh } = this.notebook.connection;
    this.#load(cell);
    const { id } = cell.model;
    fresh.add(id);
    await this.#run(cell).finally(() => fresh.delete(id));
  }

  async fix(): Promise<void> {
    const next = this.panel.content.widgets[this.panel.content.activeCellIndex + 1];
    const cell = ASKS_FOR_FIX.test(next?.model.sharedModel.source) ? next : this.#add("%grok fix");
    if (this.notebook.runs.has(cell.model.id)) return;
    this.#load(cell);
    await Promise.all([this.#run(cell), this.#reveal(cell)]);
  }

  async openChat(): Promise<void> {
    const cell = this.#find(OPENS_CHAT) ?? this.#add("%grok chat");
    await this.#reveal(cell);
    const field = () => cell.node.querySelector<HTMLElement>(".xaiws-composer textarea");
    if (!field() || cell.node.querySelector(".xaiws-primary:disabled")) {
      this.#load(cell);
      if (!(await this.#run(cell))) return;
    }
    // The widget draws itself some time after its cell has finished.
    for (let tries = 0; tries < 40 && !field(); tries++) {
      await pause(50);
    }
    if (this.#active === cell) field()?.focus();
  }

  async rerunStale(): Promise<void> {
    await this.notebook.connection.review();
    const { stale } = this.notebook;
    const cells = this.panel.content.widgets.filter(({ model }) => stale.has(model.id));
    if (!cells.length) return;
    this.#load(cells[0]);
    await this.#run(...cells);
  }

  get #active(): Cell | null {
    return this.panel.content.activeCell;
  }

  #find(pattern: RegExp): Cell | undefined {
    return this.panel.content.widgets.find(
      ({ model }) => model.type === "code" && pattern.test(model.sharedModel.source),
    );
  }

  #insert(at: number, source: string): Cell {
    const cell = { cell_type: "code", source, metadata: { trusted: true } };
    this.panel.context.model.sharedModel.insertCell(at, cell);
    return this.panel.content.widgets[at];
  }

  /** Put `source` in the active cell if that is empty, else in a new cell below it. */
  #add(source: string): Cell {
    const cell = this.#active;
    if (cell?.model.type !== "code" || cell.model.sharedModel.source) {
      return this.#insert(this.panel.content.activeCellIndex + 1, source);
    }
    cell.model.sharedModel.setSource(source);
    return cell;
  }

  /** Have the magics loaded before `cell` runs, both now and in Run All. */
  #load(cell: Cell): void {
    const added = addLoadCell(this.panel.context.model.sharedModel, cell.model.id);
    if (added !== undefined) void this.#run(this.panel.content.widgets[added]);
    else if (!this.notebook.connection.status?.has_magics) {
      // The cell that loads them may do much else, so it is not run unasked.
      this.panel.sessionContext.session?.kernel?.requestExecute({ code: LOAD, silent: true });
    }
  }

  async #reveal(cell: Cell): Promise<void> {
    const { content } = this.panel;
    content.deselectAll();
    content.activeCellIndex = content.widgets.indexOf(cell);
    await content.scrollToCell(cell).catch(() => undefined);
    await cell.ready;
  }

  #run(...cells: Cell[]): Promise<boolean> {
    const { content, sessionContext } = this.panel;
    return NotebookActions.runCells(content, cells, sessionContext, this.dialogs);
  }
}
