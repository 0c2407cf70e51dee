/** The list that `@` opens for variables and cells, and that Tab opens inside a reference. */

import { newId } from "../aside";
import { h } from "../dom";
import { attachmentsOf } from "./cells";
import type { Store } from "./store";

const MENTION = /(?<![^\s(])@([\p{L}\p{N}_.]*)$/u;
const OPEN_REFERENCE = /\$`[^`\n]*$/;
const MAX_OF_A_KIND = 50;

interface Option {
  name: string;
  detail: string;
  /** Replaces as many characters before the cursor. */
  replaces: number;
  text: string;
  attach?: () => File[];
}

interface Names {
  fragment: string;
  matches: { text: string; type: string }[];
}

export class Mentions {
  readonly node = h("ul", { className: "xaiws-mentions", role: "listbox", hidden: true });
  #options: Option[] = [];
  #chosen = 0;
  #offers = 0;
  #field: HTMLTextAreaElement;
  #store: Store;
  #attach: (files: File[]) => void;

  constructor(field: HTMLTextAreaElement, store: Store, attach: (files: File[]) => void) {
    this.#field = field;
    this.#store = store;
    this.#attach = attach;
    Object.assign(this.node, { id: `xaiws-${newId()}`, ariaLabel: "Variables and cells" });
    this.node.onmousedown = (event) => event.preventDefault(); // The field keeps the focus.
    field.setAttribute("aria-controls", this.node.id);
    field.ariaAutoComplete = "list";
    field.addEventListener("input", () => void this.#offer(false));
    field.addEventListener("keydown", (event) => this.#press(event), { capture: true });
    for (const event of ["blur", "click"]) field.addEventListener(event, () => this.#close());
  }

  get #before(): string {
    return this.#field.value.slice(0, this.#field.selectionStart);
  }

  #press(event: KeyboardEvent): void {
    const { key, shiftKey, isComposing } = event;
    if (isComposing || shiftKey) return;
    const step = { ArrowDown: 1, ArrowUp: this.#options.length - 1 }[key];
    if (this.node.hidden) {
      if (key !== "Tab" || !OPEN_REFERENCE.test(this.#before)) return;
      void this.#offer(true);
    } else if (step !== undefined) this.#choose((this.#chosen + step) % this.#options.length);
    else if (key === "Enter" || key === "Tab") this.#take(this.#options[this.#chosen]);
    else if (key === "Escape") this.#close();
    else return void (/^(Arrow|Home|End)/.test(key) && this.#close());
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  async #offer(byTab: boolean): Promise<void> {
    const [before, wasOpen] = [this.#before, !this.node.hidden];
    const reference = (byTab || wasOpen) && OPEN_REFERENCE.exec(before)?.[0];
    const query = reference ? undefined : MENTION.exec(before)?.[1];
    this.#close();
    if (!reference && query === undefined) return;
    const nth = this.#offers;
    const cells = query === undefined ? [] : this.#cells(query);
    this.#show(cells);
    const asked = { type: "names", reference: reference || `$\`${query}` };
    const names = await this.#store.request<Names>(asked).catch(() => undefined);
    if (!names || nth !== this.#offers) return;
    const owner = query?.slice(0, query.length - names.fragment.length);
    const variables = names.matches.slice(0, MAX_OF_A_KIND).map(({ text, type }) => ({
      name: text,
      detail: type,
      replaces: query === undefined ? names.fragment.length : query.length + 1,
      text: query === undefined ? text : `$\`${owner}${text}\` `,
    }));
    if (byTab && variables.length === 1) this.#take(variables[0]);
    else this.#show([...variables, ...cells]);
  }

  /** The cells that the query numbers, as in `@3` or `@cell3`, or whose text holds it. */
  #cells(query: string): Option[] {
    const cells = [...(this.#store.port.host.context?.model?.cells ?? [])];
    const options = cells.flatMap((cell, index) => {
      const source = cell.sharedModel.getSource().trim();
      const isNumbered = [`${index + 1}`, `cell${index + 1}`].some((n) => n.startsWith(query));
      if (!source || !(isNumbered || (query.length > 2 && source.includes(query)))) return [];
      const text = { replaces: query.length + 1, text: `cell ${index + 1} ` };
      const attach = () => attachmentsOf(cell, index);
      return { name: `Cell ${index + 1}`, detail: source.slice(0, 80), ...text, attach };
    });
    return options.slice(0, MAX_OF_A_KIND);
  }

  #show(options: Option[]): void {
    this.#options = options;
    const rows = options.map((option, i) => {
      const row = { id: `${this.node.id}-${i}`, role: "option", onclick: () => this.#take(option) };
      return h("li", row, option.name, h("small", {}, option.detail));
    });
    this.node.replaceChildren(...rows);
    this.node.hidden = !rows.length;
    this.#choose(0);
  }

  #choose(index: number): void {
    this.node.children[this.#chosen]?.removeAttribute("aria-selected");
    const row = this.node.children[index] as Element | undefined;
    this.#chosen = index;
    row?.setAttribute("aria-selected", "true");
    row?.scrollIntoView({ block: "nearest" });
    this.#field.setAttribute("aria-activedescendant", row?.id ?? "");
  }

  #take({ replaces, text, attach }: Option): void {
    const end = this.#field.selectionStart;
    this.#close();
    this.#field.setSelectionRange(end - replaces, end);
    document.execCommand("insertText", false, text); // Unlike `setRangeText`, it can be undone.
    if (attach) this.#attach(attach());
  }

  #close(): void {
    this.#offers++;
    if (!this.node.hidden) this.#show([]);
  }
}
