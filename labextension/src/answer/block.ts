/** Draws one block of an answer. `display/markdown/live.py` has made its HTML, and made it safe. */

import type { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { aim, h } from "../dom";

/** Begins a block that goes on with the list, table or fence of the one before it. */
const CONTINUED = "<!--continued-->";

/** Highlighting more than this at once would hold up the page. */
const HIGHLIGHTED_CHARS = 12_000;

/** Colour code with JupyterLab's highlighter, which only its Markdown parser gives access to. */
async function highlight(code: Element, language: string, lab?: IRenderMimeRegistry) {
  const source = code.textContent ?? "";
  const marks = "~".repeat(40);
  // The parser would draw a Mermaid diagram, and one can load images.
  const isSafe = !source.includes(marks) && !/mermaid/i.test(source);
  if (!lab?.markdownParser || !language || !isSafe || source.length > HIGHLIGHTED_CHARS) return;
  const html = await lab.markdownParser.render(`${marks}${language}\n${source}\n${marks}`);
  const parsed = h("template", { innerHTML: lab.sanitizer.sanitize(html) }).content;
  const coloured = parsed.querySelector("code");
  if (coloured?.textContent === source) code.replaceChildren(...coloured.childNodes);
}

export async function renderBlock(html: string, lab?: IRenderMimeRegistry): Promise<HTMLElement> {
  const node = h("div", { className: "xaiws-block mathjax_ignore", innerHTML: html });
  node.classList.toggle("xaiws-continued", html.startsWith(CONTINUED));
  for (const link of node.querySelectorAll("a")) aim(link, link.getAttribute("href") ?? "");
  for (const pre of node.querySelectorAll("pre")) {
    const code = pre.firstElementChild as Element;
    pre.dataset.language = code.className.replace("language-", "");
    code.textContent = code.textContent?.replace(/\n$/, "") ?? "";
    await highlight(code, pre.dataset.language, lab);
  }
  return node;
}
