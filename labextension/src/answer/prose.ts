import type { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { h } from "../dom";
import { readBlock } from "./blocks";
import { renderBlock } from "./markdown";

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
      await new Promise((resume) => setTimeout(resume));
      since = performance.now();
    }
  }
  working = false;
}

/** Growing Markdown. Only its unfinished last block is ever rendered again. */
export class Prose {
  readonly node = h("div", { className: "xaiws-prose jp-RenderedHTMLCommon" });
  #text = "";
  #unfinished = "";
  #tail?: HTMLElement;
  #resets = 0;
  #formulas = new Map<string, Element>();
  #lab?: IRenderMimeRegistry;
  #decorate?: (block: HTMLElement) => void;

  constructor(lab?: IRenderMimeRegistry, decorate?: (block: HTMLElement) => void) {
    this.#lab = lab;
    this.#decorate = decorate;
  }

  show(text: string): void {
    if (text === this.#text) return;
    if (!text.startsWith(this.#text)) {
      this.#text = this.#unfinished = "";
      this.#tail = undefined;
      this.#resets++;
      this.node.replaceChildren();
    }
    this.#unfinished += text.slice(this.#text.length);
    this.#text = text;
    this.#wait();
  }

  #wait(): void {
    if (!waiting.includes(this)) waiting.push(this);
    if (!working) void work();
  }

  /** Render the next block. */
  async step(): Promise<void> {
    const [source, resets] = [this.#unfinished, this.#resets];
    const block = readBlock(source);
    const node = await renderBlock(block, this.#lab);
    if (resets !== this.#resets) return;
    const previous = this.#tail ? this.#tail.previousElementSibling : this.node.lastElementChild;
    node.classList.toggle("xaiws-cut", !!block.cut);
    node.classList.toggle("xaiws-continued", !!previous?.matches(".xaiws-cut"));
    this.#decorate?.(node);
    if (this.#tail) this.#tail.replaceWith(node);
    else this.node.append(node);
    this.#tail = node;
    this.#typeset(node);
    if (block.rest !== undefined) {
      this.#unfinished = block.rest + this.#unfinished.slice(source.length);
      this.#tail = undefined;
      this.#formulas.clear();
      this.#wait();
    }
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
