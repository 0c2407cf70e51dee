import { button, h } from "../dom";
import { messageField } from "./field";
import { Kept } from "./kept";
import type { Store } from "./store";

const IMAGE_TYPES = ["image/png", "image/jpeg"];
/** A message to the kernel much larger than this closes the page's connection to it. */
const ATTACHED_BYTES = 9 * 2 ** 20;

/** Where the next message is written: text, images, model and effort. */
export class Composer {
  readonly node: HTMLElement;
  readonly field = messageField("Message", () => this.#send());
  #store: Store;
  #say: (text: string) => void;
  #draft: Kept;
  #unanswered: Kept;
  #files = new Map<File, HTMLElement>();
  #chips = h("div", { className: "xaiws-chips" });
  #model = h("select", { ariaLabel: "Model", title: "Model" });
  #effort = h("select", { ariaLabel: "Effort", title: "Reasoning effort" });
  #submit = button("Send", () => (this.#store.active ? this.#store.stop() : this.#send()));

  constructor(store: Store, say: (text: string) => void) {
    this.#store = store;
    this.#say = say;
    const { model } = store;
    this.#draft = new Kept(model.widget_manager, store.name, "draft");
    this.#unanswered = new Kept(model.widget_manager, store.name, "unanswered");
    this.field.placeholder = "Ask Grok. $`name` inserts a value.";
    // A question that an earlier kernel never answered comes back as the draft.
    const lost = this.#unanswered.text;
    const shown = store.turns.some(({ prompt }) => prompt === lost);
    this.field.value = [shown ? "" : lost, this.#draft.text].filter(Boolean).join("\n\n");
    this.#draft.text = this.field.value;
    this.field.addEventListener("input", () => {
      this.#draft.text = this.field.value;
    });
    this.field.addEventListener("paste", (event) => {
      event.stopPropagation();
      // Spreadsheets copy a picture of the cells along with their text.
      if (event.clipboardData?.types.includes("text/plain")) return;
      this.#attach(event.clipboardData?.files);
    });

    const picker = h("input", { type: "file", accept: `${IMAGE_TYPES}`, multiple: true });
    picker.hidden = true;
    picker.onchange = () => {
      this.#attach(picker.files);
      picker.value = "";
    };
    this.#model.onchange = this.#effort.onchange = () => {
      const [name, effort] = [this.#model.value, this.#effort.value];
      model.set("model", name);
      model.set("effort", effort && (store.models[name]?.includes(effort) ?? true) ? effort : null);
      model.save_changes();
    };
    this.#submit.classList.add("xaiws-primary");
    const attach = button("Attach", () => picker.click(), "Attach images");
    const row = h("div", { className: "xaiws-row" }, this.#model, this.#effort, attach, picker);
    row.append(this.#submit);
    this.node = h("div", { className: "xaiws-composer" }, this.#chips, this.field, row);
    this.node.ondragover = (event) => event.preventDefault();
    this.node.ondrop = (event) => {
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      this.#attach(event.dataTransfer.files);
    };
  }

  update(): void {
    const { active, link, model, models, turns } = this.#store;
    const label = active ? "Stop" : "Send";
    if (this.#submit.textContent !== label) this.#submit.textContent = label;
    this.#submit.disabled = link !== "live";
    const last = turns.at(-1);
    const unanswered = last && last.status !== "done" ? last.prompt : "";
    if (this.#unanswered.text !== unanswered) this.#unanswered.text = unanswered;

    const name = model.get("model");
    offer(this.#model, Object.keys(models), name, (id) => id);
    const efforts = ["", ...(models[name] ?? Object.values(models).flat())];
    offer(this.#effort, efforts, model.get("effort") ?? "", (id) => `${id || "default"} effort`);
    this.#effort.disabled = this.#effort.length === 1;
  }

  #send(): void {
    const prompt = this.field.value;
    if (!prompt.trim()) {
      if (this.#files.size) this.#say("Write a question to go with the image.");
    } else if (this.#store.canAsk) {
      const files = [...this.#files.keys()];
      for (const file of files) this.#detach(file);
      this.field.value = "";
      this.field.dispatchEvent(new Event("input"));
      void this.#store.ask({ prompt, files, from: null });
    } else if (this.#store.active) {
      this.#say("Wait for this answer, or stop it, before you send the next message.");
    }
  }

  #attach(files?: FileList | null): void {
    for (const file of files ?? []) {
      const bytes = [...this.#files.keys(), file].reduce((sum, { size }) => sum + size, 0);
      if (!IMAGE_TYPES.includes(file.type)) {
        this.#say(`${file.name} was not attached. Choose a PNG or JPEG image.`);
      } else if (bytes > ATTACHED_BYTES) {
        this.#say(`${file.name} was not attached: a message holds 9 MB of images. Scale it down.`);
      } else {
        const remove = button("×", () => {
          this.#detach(file);
          this.field.focus();
        });
        remove.ariaLabel = `Remove ${file.name}`;
        const thumbnail = h("img", { src: URL.createObjectURL(file), alt: "" });
        thumbnail.onload = thumbnail.onerror = () => URL.revokeObjectURL(thumbnail.src);
        const chip = h("span", {}, thumbnail, file.name, remove);
        this.#files.set(file, chip);
        this.#chips.append(chip);
      }
    }
  }

  #detach(file: File): void {
    this.#files.get(file)?.remove();
    this.#files.delete(file);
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
