/** Shows code in full and highlighted, either alone or as a change to an older text. */

import type { IEditorLanguageRegistry } from "@jupyterlab/codemirror";
import { h } from "../dom";
import css from "./diff.css";
import { diffLines } from "./lines";

const HIDDEN = /(?![\t\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
const TAGS = { same: "div", added: "ins", removed: "del" } as const;

let languages: IEditorLanguageRegistry | undefined;

/** Add the style sheet, and highlight with JupyterLab's languages from now on. */
export function setUpDiffs(registry: IEditorLanguageRegistry): void {
  languages = registry;
  document.head.append(h("style", {}, css));
}

/** Spell out the characters that cannot be seen, or that change the direction of text. */
const visible = (text: string) =>
  text.replace(HIDDEN, (char) => `⟨U+${char.codePointAt(0)?.toString(16).toUpperCase()}⟩`);

type Token = [className: string, text: string];

async function highlightedLines(text: string, mimeType: string): Promise<Token[][]> {
  const holder = h("div");
  const language = languages?.findByMIME(mimeType);
  if (language) await languages?.highlight(visible(text), language, holder);
  else holder.append(visible(text));
  const lines: Token[][] = [[]];
  for (const token of holder.childNodes) {
    const className = token instanceof Element ? token.className : "";
    for (const [nth, piece] of (token.textContent ?? "").split("\n").entries()) {
      if (nth) lines.push([]);
      if (piece) lines[lines.length - 1].push([className, piece]);
    }
  }
  return lines;
}

export class DiffView {
  readonly node = h("div", { className: "xaiws-diff" });
  #old: string | null;
  #oldLines: Promise<Token[][]>;
  /** The lines on the page, by what they show. */
  #drawn = new Map<string, HTMLElement[]>();
  #mimeType: string;
  #shows = 0;

  /** With null for `old`, no line is marked. */
  constructor(old: string | null, mimeType = "text/x-ipython") {
    this.#old = old;
    this.#mimeType = mimeType;
    this.#oldLines = highlightedLines(old ?? "", mimeType);
  }

  /** Show a new text, in the place of the last. */
  async show(text: string): Promise<void> {
    const nth = ++this.#shows;
    const [old, now] = await Promise.all([this.#oldLines, highlightedLines(text, this.#mimeType)]);
    if (nth !== this.#shows) return;
    const rows = diffLines((this.#old ?? text).split("\n"), text.split("\n"));
    // While an edit streams, most lines stay, and laying them out again would be slow.
    const spare = this.#drawn;
    this.#drawn = new Map();
    const lines = rows.map(({ kind, at }) => {
      const tokens = (kind === "removed" ? old : now)[at];
      const key = JSON.stringify([kind, tokens]);
      const spans = () => tokens.map(([className, piece]) => h("span", { className }, piece));
      const line = spare.get(key)?.shift() ?? h(TAGS[kind], {}, ...spans());
      this.#drawn.set(key, [...(this.#drawn.get(key) ?? []), line]);
      return line;
    });
    for (const line of [...spare.values()].flat()) line.remove();
    let next = this.node.firstChild;
    for (const line of lines) {
      if (line === next) next = line.nextSibling;
      else this.node.insertBefore(line, next);
    }
  }
}
