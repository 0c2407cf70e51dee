/** A box below a cell that shows proposed code, and waits for the user's decision. */

import type { Cell } from "@jupyterlab/cells";
import type { Notebook } from "@jupyterlab/notebook";
import { type PanelLayout, Widget } from "@lumino/widgets";
import { h } from "../../dom";

export interface Choice {
  label: string;
  key: string;
  isMain?: boolean;
  act(): void;
}

/** A click or key this soon after a card appears was meant for the one before. */
const SETTLE_MS = 350;

export class Card {
  readonly node: HTMLElement;
  #notebook: Notebook;
  #anchors: string[];
  #holder?: Widget;
  #buttons: HTMLButtonElement[];
  #isClosed = false;

  /** It goes below the first of the cells `anchors` that exists. */
  constructor(
    notebook: Notebook,
    anchors: string[],
    title: string,
    body: Node[],
    choices: Choice[],
  ) {
    this.#notebook = notebook;
    this.#anchors = anchors;
    this.#buttons = choices.map(({ label, key, isMain, act }) => {
      const className = `jp-mod-styled ${isMain ? "jp-mod-accept" : "xaiws-plain"}`;
      const look = { className, ariaLabel: label, ariaKeyShortcuts: key, disabled: true };
      return h("button", { ...look, onclick: act }, label, h("kbd", {}, key));
    });
    const onkeydown = (event: KeyboardEvent) => {
      const isTyping = (event.target as Element).matches("textarea, input");
      if (event.key === "Escape") (isTyping ? this.node : notebook.activeCell?.node)?.focus();
      const isPlain = !(event.ctrlKey || event.altKey || event.metaKey || event.repeat);
      const at = choices.findIndex(({ key }) => key === event.key.toUpperCase());
      if (isPlain && !isTyping && at >= 0) {
        event.preventDefault();
        this.#buttons[at].click();
      }
      event.stopPropagation();
    };
    const label = { role: "group", ariaLabel: title, tabIndex: 0, title: "Alt+R comes here" };
    this.node = h(
      "div",
      { className: "xaiws-card", ...label, onkeydown },
      h("strong", {}, title),
      ...body,
      h("div", { className: "xaiws-choices" }, ...this.#buttons),
    );
    this.node.dataset.lmSuppressShortcuts = "";
    notebook.model?.cells.changed.connect(this.#placeSoon, this);
  }

  /** Put the card on the page. It takes the view, or the keys too, only if it is told to. */
  async show(takes: "nothing" | "view" | "keys"): Promise<void> {
    const cell = this.#cell;
    if (cell && takes !== "nothing" && !cell.inViewport) await this.#scrollTo(cell);
    await this.#place();
    const reveal = () => takes !== "nothing" && this.node.scrollIntoView({ block: "nearest" });
    reveal();
    if (takes === "keys") this.node.focus({ preventScroll: true });
    setTimeout(() => {
      reveal(); // Outputs above it may have grown meanwhile.
      for (const button of this.#buttons) button.disabled = false;
    }, SETTLE_MS);
  }

  close(): void {
    this.#isClosed = true;
    this.#notebook.model?.cells.changed.disconnect(this.#placeSoon, this);
    const hadFocus = this.node.contains(document.activeElement);
    this.#holder?.dispose();
    if (hadFocus) this.#notebook.activeCell?.node.focus({ preventScroll: true });
  }

  get #cell(): Cell | undefined {
    const { widgets } = this.#notebook;
    const found = this.#anchors.map((id) => widgets.find(({ model }) => model.id === id));
    return found.find(Boolean) ?? widgets.at(-1);
  }

  async #scrollTo(cell: Cell): Promise<void> {
    await this.#notebook.scrollToCell(cell).catch(() => undefined);
  }

  /** A cell that is moved or deleted takes its widgets with it. */
  #placeSoon(): void {
    setTimeout(() => this.#holder?.isDisposed && void this.#place());
  }

  async #place(): Promise<void> {
    const cell = this.#cell;
    await cell?.ready;
    if (!cell || cell.isDisposed || this.#isClosed || this.#holder?.isDisposed === false) return;
    this.#holder = new Widget({ node: h("div", { className: "xaiws-card-holder" }, this.node) });
    (cell.layout as PanelLayout).addWidget(this.#holder);
  }
}
