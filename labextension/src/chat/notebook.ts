/** What the chat does outside itself: new cells, the clipboard and the saved draft. */

import { h } from "../dom";
import type { Host } from "../widget";

export async function copy(text: string): Promise<void> {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page served over plain HTTP from another machine has no `navigator.clipboard`.
  const focused = document.activeElement as HTMLElement | null;
  const field = h("textarea", { value: text });
  field.style.position = "fixed";
  document.body.append(field);
  field.select();
  document.execCommand("copy");
  field.remove();
  focused?.focus();
}

export class Inserter {
  #inserted = new Set<string>();
  #host: Host | undefined;
  #chat: HTMLElement;

  constructor(host: Host | undefined, chat: HTMLElement) {
    this.#host = host;
    this.#chat = chat;
  }

  /** Add an unrun cell below the chat and the cells it added before. False if there is no way. */
  insert(cell: { id?: string; source: string }): boolean {
    const notebook = this.#host?.context?.model?.sharedModel;
    if (!notebook) return false;
    const own = this.#chat.closest<HTMLElement>(".jp-Cell")?.dataset.windowedListIndex;
    let at = own === undefined ? notebook.cells.length : Number(own) + 1;
    while (this.#inserted.has(notebook.cells[at]?.id)) at++;
    this.#inserted.add(notebook.insertCell(at, { cell_type: "code", ...cell }).id);
    return true;
  }
}

/** Text that is kept for as long as the browser tab, where the page may use its storage. */
export class Kept {
  #key: string;

  constructor(host: Host | undefined, ...name: string[]) {
    this.#key = JSON.stringify(["xaiws", host?.context?.path, ...name]);
  }

  get text(): string {
    try {
      return sessionStorage.getItem(this.#key) ?? "";
    } catch {
      return "";
    }
  }

  set text(text: string) {
    try {
      sessionStorage.setItem(this.#key, text);
    } catch {
      // Sandboxed frames and full quotas refuse. The text is still on the page.
    }
  }
}
