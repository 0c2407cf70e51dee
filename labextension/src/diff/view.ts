/** Shows code in full and highlighted, either alone or as a change to an older text. */

import { type IEditorLanguageRegistry, jupyterHighlightStyle } from "@jupyterlab/codemirror";
import { highlightCode } from "@lezer/highlight";
import { h, pause } from "../dom";
import css from "./diff.css";
import { diffLines } from "./lines";

const HIDDEN = /(?![\t\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
const SLICE_MS = 10;
const LINES_A_FRAME = 25;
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

const plain = (line: string): Token[] => [["", visible(line)]];

async function highlightedLines(text: string, mimeType: string): Promise<Token[][]> {
  const language = languages?.findByMIME(mimeType);
  const parser = language && (await languages?.getLanguage(language))?.support?.language.parser;
  if (!parser) return text.split("\n").map(plain);
  const code = visible(text);
  const parse = parser.startParse(code);
  let tree = parse.advance();
  while (!tree) {
    await pause();
    const end = performance.now() + SLICE_MS;
    while (!tree && performance.now() < end) tree = parse.advance();
  }
  const lines: Token[][] = [[]];
  const addToken = (piece: string, className: string) => lines.at(-1)?.push([className, piece]);
  highlightCode(code, tree, jupyterHighlightStyle, addToken, () => lines.push([]));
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
    await pause();
    if (nth === this.#shows) await this.#place(this.#linesOf(text, old, now));
  }

  /** Show a text that is still arriving. Only the lines that the old one has are coloured. */
  async showDraft(text: string): Promise<void> {
    const nth = ++this.#shows;
    const old = await this.#oldLines;
    await pause();
    if (nth !== this.#shows) return;
    const known = new Map(this.#old?.split("\n").map((line, at) => [line, old[at]]));
    const now = text.split("\n").map((line) => known.get(line) ?? plain(line));
    await this.#place(this.#linesOf(text, old, now));
  }

  #linesOf(text: string, old: Token[][], now: Token[][]): HTMLElement[] {
    const rows = diffLines((this.#old ?? text).split("\n"), text.split("\n"));
    // While an edit streams, most lines stay, and laying them out again would be slow.
    const spare = this.#drawn;
    this.#drawn = new Map();
    return rows.map(({ kind, at }) => {
      const tokens = (kind === "removed" ? old : now)[at];
      const key = JSON.stringify([kind, tokens]);
      const spans = () =>
        tokens.map(([className, piece]) => (className ? h("span", { className }, piece) : piece));
      const line = spare.get(key)?.shift() ?? h(TAGS[kind], {}, ...spans());
      this.#drawn.set(key, [...(this.#drawn.get(key) ?? []), line]);
      return line;
    });
  }

  /** Make these the lines on the page, a few in each frame. A later text takes over. */
  async #place(lines: HTMLElement[]): Promise<void> {
    const [nth, wanted] = [this.#shows, new Set<Node>(lines)];
    let added = 0;
    for (const [at, line] of lines.entries()) {
      let there = at ? lines[at - 1].nextSibling : this.node.firstChild;
      while (there && !wanted.has(there)) {
        const stale = there;
        there = there.nextSibling;
        stale.remove();
        if (!line.parentNode) break;
      }
      if (there === line) continue;
      this.node.insertBefore(line, there);
      if (++added % LINES_A_FRAME === 0) await pause(20);
      if (nth !== this.#shows) return;
    }
    while (this.node.lastChild && !wanted.has(this.node.lastChild)) this.node.lastChild.remove();
  }
}
