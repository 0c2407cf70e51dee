import type { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { h } from "../dom";
import { Prose } from "./prose";

export interface Tool {
  name: string;
  arguments: string;
  /** A record does not say how a call ended. */
  status?: "running" | "done" | "failed";
}

type Text = "text" | "thinking";

export interface Answer {
  text: string;
  thinking: string;
  tools: Tool[];
  notices: string[];
  /** The kernel's HTML for each block of the two texts. Without it, a text is shown plain. */
  html?: Partial<Record<Text, string[]>>;
}

/** What the kernel's `Transcript` sends: text to append, and lists to replace. */
export interface Change extends Partial<Answer> {
  reset?: boolean;
  /** How many of a text's blocks stay, and those that follow them. */
  blocks?: Partial<Record<Text, { keep: number; add: string[] }>>;
}

export const NO_ANSWER: Answer = { text: "", thinking: "", tools: [], notices: [] };

export function applyChange(answer: Answer, change: Change): Answer {
  const before = change.reset ? NO_ANSWER : answer;
  const edited = (name: Text) => {
    const [blocks, edit] = [before.html?.[name], change.blocks?.[name]];
    return edit ? [...(blocks ?? []).slice(0, edit.keep), ...edit.add] : blocks;
  };
  return {
    html: { text: edited("text"), thinking: edited("thinking") },
    text: before.text + (change.text ?? ""),
    thinking: before.thinking + (change.thinking ?? ""),
    tools: change.tools ?? before.tools,
    notices: change.notices ?? before.notices,
  };
}

/** Thinking, tool activity, text and notices, for the live view and the chat alike. */
export class AnswerView {
  readonly node: HTMLElement;
  #answer = NO_ANSWER;
  #details: HTMLDetailsElement;
  #thinking: Prose;
  #text: Prose;
  #tools = h("div", { className: "xaiws-tools" });
  #notices = h("div", { className: "xaiws-notices", role: "status" });
  #readerChose = false;

  constructor(lab?: IRenderMimeRegistry, decorate?: (block: HTMLElement) => void) {
    this.#thinking = new Prose(lab);
    this.#text = new Prose(lab, decorate);
    const onclick = () => {
      this.#readerChose = true;
    };
    this.#details = h(
      "details",
      { className: "xaiws-thinking", hidden: true, ontoggle: () => this.#showThinking() },
      h("summary", { onclick }, "Thinking"),
      h("div", {}, this.#thinking.node),
    );
    this.node = h("div", {}, this.#details, this.#tools, this.#text.node, this.#notices);
  }

  show(answer: Answer): void {
    const before = this.#answer;
    this.#answer = answer;
    this.#details.hidden = !answer.thinking;
    if (!this.#readerChose) this.#details.open = !answer.text;
    this.#showThinking();
    this.#text.show(answer.html?.text ?? answer.text);
    if (answer.tools !== before.tools) this.#tools.replaceChildren(...answer.tools.map(toolRow));
    if (`${answer.notices}` !== `${before.notices}`) {
      this.#notices.replaceChildren(...answer.notices.map((notice) => h("div", {}, notice)));
    }
  }

  #showThinking(): void {
    const { html, thinking } = this.#answer;
    if (this.#details.open) this.#thinking.show(html?.thinking ?? thinking);
  }
}

function toolRow({ name, arguments: given, status }: Tool): HTMLElement {
  const call = h("code", { title: given.slice(0, 2000) }, `${name}(${given.slice(0, 200)})`);
  return h("div", { className: status === "failed" ? "xaiws-failed" : "" }, call, status ?? "");
}
