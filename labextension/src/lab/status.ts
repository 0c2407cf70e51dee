import { Widget } from "@lumino/widgets";
import { h } from "../dom";
import { dollars } from "../format";
import { grokIcon } from "./icons";
import type { GrokNotebook } from "./notebook";

const CONNECTIONS = { closed: "not connected", open: "connected", http: "over HTTP" };

/** The status bar's item: model, connection, storage and the notebook's cost. */
export class StatusItem extends Widget {
  #text = h("span", { className: "jp-StatusBar-TextItem" });

  constructor() {
    super();
    this.addClass("xaiws-status");
    this.node.append(grokIcon.element({ tag: "span", width: "14px" }), this.#text);
  }

  describe({ link: { status }, costUsd }: GrokNotebook): void {
    const parts = ["Grok"];
    const details = [`The answers in this notebook cost ${dollars(costUsd)}.`];
    if (status) {
      const { model, connection, storing, mode, spent_usd } = status;
      parts.splice(0, 1, model, CONNECTIONS[connection], storing ? "stored by xAI" : "not stored");
      if (mode !== "auto") parts.push(`${mode} mode`);
      details.push(
        `This kernel has spent ${dollars(spent_usd)}.`,
        `xAI is ${storing ? "" : "not "}asked to store this conversation.`,
      );
    }
    const text = [...parts, dollars(costUsd)].join(" · ");
    if (this.#text.textContent !== text) this.#text.textContent = text;
    this.node.title = details.join("\n");
  }
}
