import type { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { h, pause } from "../dom";
import { renderBlock } from "./block";

const SLICE_MS = 10;

/** Everything with text left to render. The newest goes first: it is what the reader sees. */
const waiting: Prose[] = [];
let working = false;

async function work(): Promise<void> {
  working = true;
  let since = performance.now();
  for (let prose = waiting.pop(); prose; prose = waiting.pop()) {
    await prose.step().catch(console.error);
    if (performance.now() - since > SLICE_MS) {
      await pause();
      since = performance.now();
    }
  }
  working = false;
}

/** Growing text, as blocks of HTML. Only those that changed are drawn again. */
export class Prose {
  readonly node = h("div", { className: "xaiws-prose jp-RenderedHTMLCommon" });
  #wanted: string[] = [];
  /** The HTML of each child of `node`. */
  #drawn: string[] = [];
  #formulas = new Map<string, Element>();
  #lab?: IRenderMimeRegistry;
  #decorate?: (block: HTMLElement) => void;

  constructor(lab?: IRenderMimeRegistry, decorate?: (block: HTMLElement) => void) {
    this.#lab = lab;
    this.#decorate = decorate;
  }

  /** Show the kernel's blocks, or text that it has not yet made into any. */
  show(content: string[] | string): void {
    if (content === this.#wanted) return;
    const plain = (text: string) => [h("p", { className: "xaiws-plain" }, text).outerHTML];
    this.#wanted = typeof content !== "string" ? content : content ? plain(content) : [];
    this.#wait();
  }

  #wait(): void {
    if (!waiting.includes(this)) waiting.push(this);
    if (!working) void work();
  }

  /** Draw the first block that differs, and come back for the next. */
  async step(): Promise<void> {
    const at = this.#wanted.findIndex((html, i) => html !== this.#drawn[i]);
    if (at < 0) {
      for (const node of [...this.node.children].slice(this.#wanted.length)) node.remove();
      this.#drawn.length = this.#wanted.length;
      return;
    }
    const html = this.#wanted[at];
    const node = await renderBlock(html, this.#lab);
    this.#decorate?.(node);
    const before = this.node.children[at];
    if (before) before.replaceWith(node);
    else this.node.append(node);
    if (!before || at < this.#drawn.length - 1) this.#formulas.clear();
    this.#drawn[at] = html;
    this.#typeset(node);
    this.#wait();
  }

  /** Typesetting is slow, so formulas move over from the block's previous rendering. */
  #typeset(node: HTMLElement): void {
    let fresh = false;
    node.querySelectorAll(".mathjax_process").forEach((formula, i) => {
      const key = `${i}${formula.textContent}`;
      const known = this.#formulas.get(key);
      if (known) formula.replaceWith(known);
      else this.#formulas.set(key, formula);
      fresh ||= !known?.firstElementChild;
    });
    if (fresh) void this.#lab?.latexTypesetter?.typeset(node);
  }
}
