import type { Host } from "../widget";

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
