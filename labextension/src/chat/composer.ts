import { button, h } from "../dom";
import { IMAGE_TYPES } from "./cells";
import { Chips } from "./chips";
import { messageField } from "./field";
import { Mentions } from "./mentions";
import { isText } from "./protocol";
import type { Store } from "./store";

const DO = "Let Grok write and run cells in the notebook. You approve each step.";

/** Where the next message is written: text, attachments, model and effort. */
export class Composer {
  readonly node: HTMLElement;
  readonly field = messageField("Message", () => this.#send());
  /** The buttons that attach things. The panel adds one of its own. */
  readonly attachers = h("span");
  #store: Store;
  #say: (text: string) => void;
  #chips: Chips;
  #model = h("select", { ariaLabel: "Model", title: "Model" });
  #effort = h("select", { ariaLabel: "Effort", title: "Reasoning effort" });
  #do = h("input", { type: "checkbox", role: "switch" });
  #submit = button("Send", () => (this.#store.active ? this.#store.stop() : this.#send()));

  constructor(store: Store, say: (text: string) => void) {
    this.#store = store;
    this.#say = say;
    this.#chips = new Chips(store.drafts?.files ?? [], (files, byHand) => {
      store.write("files", files);
      if (byHand) this.field.focus();
    });
    const mentions = new Mentions(this.field, store, (files) => this.attach(files, true));
    this.field.value = store.drafts?.draft ?? "";
    this.field.addEventListener("input", () => store.write("draft", this.field.value));
    this.field.addEventListener("focus", () => store.closed || store.tell({ type: "look" }));
    this.field.addEventListener("paste", (event) => {
      event.stopPropagation();
      // Spreadsheets copy a picture of the cells along with their text.
      if (event.clipboardData?.types.includes("text/plain")) return;
      this.attach(event.clipboardData?.files ?? []);
    });

    const picker = h("input", { type: "file", accept: `${IMAGE_TYPES}`, multiple: true });
    picker.hidden = true;
    picker.onchange = () => {
      this.attach(picker.files ?? []);
      picker.value = "";
    };
    this.#model.onchange = this.#effort.onchange = () => {
      const [model, effort] = [this.#model.value, this.#effort.value];
      const isOffered = store.models[model]?.includes(effort) ?? true;
      store.pick({ model: model || null, effort: effort && isOffered ? effort : null });
    };
    this.#submit.classList.add("xaiws-primary");
    this.attachers.append(
      button("Attach", () => picker.click(), "Attach images"),
      picker,
    );
    const row = h("div", { className: "xaiws-row" }, this.#model, this.#effort, this.attachers);
    this.#do.onchange = () => {
      store.isDoing = this.#do.checked;
      this.update();
    };
    const doing = { className: "xaiws-do", title: DO, hidden: !store.notebook };
    row.append(
      h("span", { className: "xaiws-sending" }, h("label", doing, this.#do, "Do"), this.#submit),
    );
    const parts = [mentions.node, this.#chips.node, this.field, row];
    this.node = h("div", { className: "xaiws-composer" }, ...parts);
    this.node.ondragover = (event) => event.preventDefault();
    this.node.ondrop = (event) => {
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      this.attach(event.dataTransfer.files);
    };
  }

  update(): void {
    const { active, closed, choice, models, isDoing } = this.#store;
    const label = active ? "Stop" : "Send";
    if (this.#submit.textContent !== label) this.#submit.textContent = label;
    this.#submit.disabled = !!closed;
    this.#do.checked = isDoing;
    this.field.placeholder = `${isDoing ? "Give Grok a task" : "Ask Grok"}. @ adds a variable or a cell.`;

    const model = choice.model ?? "";
    offer(this.#model, Object.keys(models), model, (id) => id || "default model");
    const efforts = ["", ...(models[model] ?? Object.values(models).flat())];
    offer(this.#effort, efforts, choice.effort ?? "", (id) => `${id || "default"} effort`);
    this.#effort.disabled = this.#effort.length === 1;
  }

  /** Attach images, or what `attachmentsOf` has made of cells. */
  attach(files: Iterable<File>, areCells = false): void {
    const refusal = this.#chips.add(files, areCells);
    if (refusal) this.#say(refusal);
  }

  write(text: string): void {
    this.field.value = text;
    this.field.dispatchEvent(new Event("input"));
  }

  #send(): void {
    const [prompt, { files }] = [this.field.value, this.#chips];
    if (!prompt.trim()) {
      if (files.length) this.#say("Write a question to go with what is attached.");
    } else if (this.#store.isDoing && !files.every(isText)) {
      this.#say("Do takes no images. Remove them: Grok can look at the plots of cells by itself.");
    } else if (this.#store.canAsk) {
      void this.#store.ask({ prompt, files, from: null });
      this.#chips.clear();
      this.write("");
    } else if (this.#store.active) {
      this.#say("Wait for this answer, or stop it, before you send the next message.");
    }
  }
}

function offer(
  select: HTMLSelectElement,
  known: string[],
  chosen: string,
  label: (value: string) => string,
): void {
  const values = [...new Set([...known, chosen])];
  if (`${values}` !== `${[...select.options].map(({ value }) => value)}` || !select.length) {
    select.replaceChildren(...values.map((value) => h("option", { value }, label(value))));
  }
  if (select.value !== chosen) select.value = chosen;
}
