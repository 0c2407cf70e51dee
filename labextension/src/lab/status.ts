import { Widget } from "@lumino/widgets";
import { h } from "../dom";
import { dollars } from "../format";
import { grokIcon } from "./icons";
import type { GrokNotebook } from "./notebook";

const CONNECTIONS = { closed: "not connected", open: "connected", http: "over HTTP" };

/** The status bar's item: model, connection, storage and costs. */
export class StatusItem extends Widget {
  #text = h("span", { className: "jp-StatusBar-TextItem" });

  constructor() {
    super();
    this.addClass("xaiws-status");
    this.node.append(grokIcon.element({ tag: "span", width: "14px" }), this.#text);
  }

  /** An amount of zero is left out, since a server may have given no cost at all. */
  describe({ connection: { status }, costUsd }: GrokNotebook): void {
    const simulated = status?.server === "simulator";
    const where = status?.server ? ` at ${status.server}, not xAI` : "";
    const parts = [simulated ? "simulator" : `${status?.model ?? "Grok"}${where}`];
    const details = costUsd ? [`The answers in this notebook cost ${dollars(costUsd)}.`] : [];
    if (status) {
      const { connection, storing, mode, spent_usd } = status;
      parts.push(CONNECTIONS[connection], storing ? "stored by xAI" : "not stored");
      if (mode !== "auto") parts.push(`${mode} mode`);
      if (spent_usd) details.push(`This kernel has spent ${dollars(spent_usd)}.`);
      details.push(`xAI is ${storing ? "" : "not "}asked to store this conversation.`);
    }
    if (costUsd) parts.push(`answers ${dollars(costUsd)}`);
    if (status?.spent_usd) parts.push(`spent ${dollars(status.spent_usd)}`);
    const text =
      parts.join(" · ") + (simulated && (costUsd || status.spent_usd) ? " (simulated)" : "");
    if (this.#text.textContent !== text) this.#text.textContent = text;
    this.node.title = details.join("\n");
  }
}
