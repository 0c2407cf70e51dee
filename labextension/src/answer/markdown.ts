/** Renders one block of untrusted Markdown with JupyterLab's parser and highlighter. */

import type { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { aim, h } from "../dom";
import { BLOCK_CHARS, type Block, type Code, FENCE_MARK } from "./blocks";

/** Only a single enormous line makes a block this long. It is shown as plain text. */
const PARSED_CHARS = 4 * BLOCK_CHARS;

/**
 * In order: what the parser may see (escapes, inline code, addresses), maths, and what it must
 * not see. A `$` opens maths only before a non-space, and closes it only after a non-space and
 * before a non-digit, which leaves prices alone.
 */
const SPECIAL =
  /(\\[\\$`]|(`+)(?!`)[\s\S]*?[^`]\2(?!`)|https?:\/\/[^\s<>`)]+)|<https?:\/\/[^\s<>]+>|\$\$([\s\S]+?)\$\$|\\\[([\s\S]+?)\\\]|\\\(([\s\S]+?)\\\)|\$`([^`]+)`\$|\$(?![\s`])((?:\\.|[^$\\\n`])+)(?<!\s)\$(?!\d)|\\?<|\ue001|^\[(?=.*\]:)/gm;

/**
 * Commands that can load an address, restyle the page or redefine its other formulas. The lasting
 * output refuses the same ones, in `markdown/code.py`.
 */
const UNSAFE_TEX =
  /\\(href|url|style|class|cssId|data|bbox|unicode|mmlToken|enclose|fcolorbox|require|[gex]?def|let|futurelet|global|csname|begingroup\w*|includegraphics|[bx]?cancel(to)?(?=\s*\[)|(re)?new(command|environment|tagform|columntype)|providecommand|Newextarrow|Declare\w+|definecolor|usetagform|mathtoolsset|setOptions|html[A-Z]\w*|(text|row|cell|column)?color(box)?(?!(\[\w+\])?\{[\w#,. ]*\}))(?![A-Za-z])/;

/** Text that the parser does not see. A formula that may be typeset also has its `tex`. */
interface Held {
  text: string;
  tex?: string;
}

/** The sanitised HTML of some Markdown, in a document that loads and runs nothing. */
async function parse(source: string, lab: IRenderMimeRegistry): Promise<DocumentFragment> {
  const html = (await lab.markdownParser?.render(source)) ?? "";
  return h("template", { innerHTML: lab.sanitizer.sanitize(html) }).content;
}

async function renderCode({ language, text }: Code, lab?: IRenderMimeRegistry) {
  const source = text.replace(/\n$/, "");
  const code = h("code", {}, source);
  // The parser would draw a Mermaid diagram, and one can load images.
  if (lab && language && !/mermaid/i.test(language + source) && source.length < PARSED_CHARS) {
    const marks = "~".repeat(40);
    const parsed = await parse(`${marks}${language}\n${source}\n${marks}`, lab);
    const coloured = parsed.querySelector("code");
    if (coloured?.textContent === source) code.replaceChildren(...coloured.childNodes);
  }
  const pre = h("pre", {}, code);
  pre.dataset.language = language;
  return pre;
}

/** Swap maths and every `<` for numbered marks, so that no raw HTML ever becomes an element. */
function holdBack(prose: string): { source: string; held: Held[] } {
  const held: Held[] = [];
  const hold = (text: string, tex?: string) => `\ue001${held.push({ text, tex }) - 1}\ue001`;
  const source = prose
    .replace(SPECIAL, (text, seen, _ticks, ...groups) => {
      if (seen) return text.replace(/[<\ue001]/g, (character) => hold(character));
      if (text.startsWith("<h")) return text;
      const [display, inline] = [groups[0] ?? groups[1], groups[2] ?? groups[3] ?? groups[4]];
      const tex = display ? `\\[${display}\\]` : inline && `\\(${inline}\\)`;
      return hold(text === "\\<" ? "<" : text, UNSAFE_TEX.test(text) ? undefined : tex);
    })
    .replace(/(```|~~~)(?=\s*mermaid)/gi, (marks) => hold(marks));
  return { source, held };
}

/** Images become links, since loading one leaks data. */
function disarmLinks(parsed: DocumentFragment): void {
  for (const image of parsed.querySelectorAll("img")) {
    const link = h("a", {}, image.alt || "image");
    link.setAttribute("href", image.getAttribute("src") ?? "");
    image.replaceWith(link);
  }
  for (const link of parsed.querySelectorAll("a")) {
    link.removeAttribute("title");
    aim(link, link.getAttribute("href") ?? "");
  }
}

/** Replace each mark by what it stands for. A fence whose mark was lost goes at the end. */
function putBack(parsed: DocumentFragment, held: Held[], fences: Node[], typesets: boolean): void {
  const texts: Text[] = [];
  const walker = document.createTreeWalker(parsed, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) texts.push(walker.currentNode as Text);
  for (const node of texts.filter(({ data }) => /[\ue000\ue001]/.test(data))) {
    const parent = node.parentElement;
    if (node.data === FENCE_MARK && parent) {
      parent.replaceWith(fences.shift() ?? "");
      continue;
    }
    const parts = node.data.split(/(\ue001\d+\ue001|# \ue000)/).map((part, i) => {
      if (i % 2 === 0) return part;
      if (part[0] === "#") return fences.shift() ?? "";
      const { text = "", tex = "" } = held[+part.slice(1, -1)] ?? {};
      const isMaths = tex && typesets && !parent?.closest("code");
      return isMaths ? h("span", { className: "mathjax_process" }, tex) : text;
    });
    node.replaceWith(...parts);
  }
  parsed.append(...fences);
}

export async function renderBlock(block: Block, lab?: IRenderMimeRegistry): Promise<HTMLElement> {
  const node = h("div", { className: "xaiws-block mathjax_ignore" });
  const fences = await Promise.all(block.code.map((code) => renderCode(code, lab)));
  if (!lab?.markdownParser || block.prose.length > PARSED_CHARS) {
    block.prose.split(`# ${FENCE_MARK}\n`).forEach((text, i) => {
      node.append(h("div", { className: "xaiws-plain" }, text), fences[i] ?? "");
    });
    return node;
  }
  const { source, held } = holdBack(block.prose);
  const parsed = await parse(source, lab);
  disarmLinks(parsed);
  putBack(parsed, held, fences, !!lab.latexTypesetter);
  node.append(parsed);
  return node;
}
