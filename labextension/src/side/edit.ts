/** Edit with Grok: a box under a cell's editor, which leaves the cell alone until Accept. */

import type { Cell } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { messageField } from "../chat/field";
import { explain } from "../chat/store";
import { DiffView } from "../diff/view";
import { button, h, keepKeys } from "../dom";
import { dollars } from "../format";
import { draft, surroundings } from "./drafts";
import type { Settings } from "./settings";

const CHANGED = "The cell has changed meanwhile, so this edit no longer fits. Reject it.";

/** A cell's text around the whole lines that are to be rewritten. */
interface Target {
  before: string;
  selected: string;
  after: string;
}

function targetOf({ editor, model }: Cell): Target {
  const source = model.sharedModel.getSource();
  const { start, end } = editor?.getSelection() ?? {};
  const ends = [start, end].map((position) => (position && editor?.getOffsetAt(position)) ?? 0);
  const [first, last] = [Math.min(...ends), Math.max(...ends)];
  if (first === last) return { before: "", selected: source, after: "" };
  const from = source.slice(0, first).lastIndexOf("\n") + 1;
  const to = `${source}\n`.indexOf("\n", last - 1);
  return {
    before: source.slice(0, from),
    selected: source.slice(from, to),
    after: source.slice(to),
  };
}

function scopeOf({ before, selected, after }: Target): string {
  const first = before.split("\n").length;
  const last = first + selected.split("\n").length - 1;
  if (!before && !after) return "this cell";
  return first === last ? `line ${first}` : `lines ${first}–${last}`;
}

const boxes = new WeakMap<Cell, EditBox>();

export class EditBox {
  #panel: NotebookPanel;
  #cell: Cell;
  #settings: Settings;
  #target: Target;
  #diff?: DiffView;
  /** The finished text on offer, and the instructions that made it. */
  #offer?: { text: string; instructions: string[] };
  #asking?: AbortController;
  #node: HTMLElement;
  #field = messageField("Instruction", () => void this.#submit());
  #status = h("span", { className: "xaiws-facts", role: "status" });
  #error = h("div", { className: "xaiws-error xaiws-plain", role: "alert" });
  #dismiss = button("", () => this.#escape(), "Escape");
  #go = button("", () => void this.#submit(), "Enter");

  /** Open the box of a cell, or go back to it. */
  static open(panel: NotebookPanel, cell: Cell, settings: Settings): void {
    const box = boxes.get(cell) ?? new EditBox(panel, cell, settings);
    boxes.set(cell, box);
    if (!box.#diff) box.#target = targetOf(cell);
    box.#update();
    panel.content.mode = "command";
    box.#field.focus();
  }

  private constructor(panel: NotebookPanel, cell: Cell, settings: Settings) {
    this.#panel = panel;
    this.#cell = cell;
    this.#settings = settings;
    this.#target = targetOf(cell);
    this.#field.rows = 1;
    this.#field.oninput = () => this.#update();
    this.#go.classList.add("xaiws-primary");
    const row = h("div", { className: "xaiws-row" }, this.#status, this.#dismiss, this.#go);
    const form = h("div", { className: "xaiws-composer" }, this.#error, this.#field, row);
    const look = { className: "xaiws xaiws-chat xaiws-edit", ariaLabel: "Edit with Grok" };
    this.#node = h("section", look, form);
    this.#node.onkeydown = ({ key, isComposing }) => {
      if (key === "Escape" && !isComposing) this.#escape();
    };
    keepKeys(this.#node);
    cell.node.querySelector(".jp-Cell-inputWrapper")?.after(this.#node);
    cell.disposed.connect(() => this.#asking?.abort());
  }

  #update(status?: string): void {
    const [offer, isAsking] = [this.#offer, !!this.#asking];
    const hasText = !!this.#field.value.trim();
    if (status !== undefined) this.#status.textContent = status;
    this.#field.placeholder = offer
      ? "Enter accepts. Or say what else to change."
      : `Say how to change ${scopeOf(this.#target)}.`;
    this.#field.readOnly = this.#go.disabled = isAsking;
    this.#go.textContent = offer ? (hasText ? "Refine" : "Accept") : "Edit";
    this.#dismiss.textContent = isAsking ? "Stop" : offer ? "Reject" : "Cancel";
    this.#error.hidden = !this.#error.textContent;
    this.#node.ariaBusy = `${isAsking}`;
  }

  async #submit(): Promise<void> {
    const instruction = this.#field.value.trim();
    if (this.#asking || !instruction) return void (this.#asking || this.#accept());
    if (!this.#offer && this.#hasChanged) this.#target = targetOf(this.#cell);
    const { text: selected = this.#target.selected, instructions: earlier = [] } =
      this.#offer ?? {};
    const around = surroundings(this.#panel, this.#cell.model, this.#settings);
    const request = { type: "edit", ...this.#target, selected, earlier, instruction, ...around };
    this.#asking = new AbortController();
    this.#error.textContent = "";
    this.#update("Asking…");
    this.#show(selected);
    this.#field.focus();
    let status = "";
    try {
      const made = await draft(this.#panel, request, this.#asking.signal, (text) => {
        // The lines that the answer has yet to reach stay as they are.
        const rest = selected.split("\n").slice(text.split("\n").length);
        this.#show([text, ...rest].join("\n"));
        this.#status.textContent = "Writing…";
      });
      if (made) {
        this.#offer = { text: made.text, instructions: [...earlier, instruction] };
        this.#field.value = "";
        const outcome = made.text === this.#target.selected ? "No change" : "Not applied yet";
        status = made.cost_usd ? `${outcome} · ${dollars(made.cost_usd)}` : outcome;
      }
    } catch (error) {
      this.#error.textContent = explain(error);
    }
    this.#asking = undefined;
    this.#show(this.#offer?.text);
    this.#update(status);
  }

  get #hasChanged(): boolean {
    const { before, selected, after } = this.#target;
    return this.#cell.model.sharedModel.getSource() !== before + selected + after;
  }

  /** Show the change in the editor's place, or with no text the editor again. */
  #show(text?: string): void {
    const { before, selected, after } = this.#target;
    this.#cell.toggleClass("xaiws-editing", text !== undefined);
    if (text === undefined) {
      this.#diff?.node.remove();
      this.#diff = undefined;
      return;
    }
    if (!this.#diff) {
      this.#diff = new DiffView(before + selected + after, this.#cell.model.mimeType);
      this.#node.prepend(this.#diff.node);
    }
    const whole = before + text + after;
    void (this.#asking ? this.#diff.showDraft(whole) : this.#diff.show(whole));
  }

  #accept(): void {
    if (!this.#offer) return;
    if (this.#hasChanged) {
      this.#error.textContent = CHANGED;
      this.#update();
      return;
    }
    const { sharedModel } = this.#cell.model;
    const { before, selected } = this.#target;
    // Typing just before or after would otherwise join the same step of Undo.
    const { undoManager } = sharedModel as { undoManager?: { stopCapturing(): void } };
    undoManager?.stopCapturing();
    sharedModel.updateSource(before.length, before.length + selected.length, this.#offer.text);
    undoManager?.stopCapturing();
    this.#close();
  }

  #escape(): void {
    if (this.#asking) this.#asking.abort();
    else this.#close();
  }

  #close(): void {
    this.#show(undefined);
    boxes.delete(this.#cell);
    this.#node.remove();
    const { content } = this.#panel;
    content.activeCellIndex = content.widgets.indexOf(this.#cell);
    content.mode = "edit";
    this.#cell.editor?.focus();
  }
}
