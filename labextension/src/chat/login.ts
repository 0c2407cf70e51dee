import { button, h } from "../dom";
import { explain, type Store } from "./store";

/** The hidden field for a key, offered while the kernel has none. The page keeps no copy. */
export class Login {
  readonly node = h("div", { className: "xaiws-login", hidden: true });
  #store: Store;
  #ask = h("div");
  #error = h("div", { className: "xaiws-error xaiws-plain", role: "alert", hidden: true });
  #field = h("input", { type: "password", ariaLabel: "API key", autocomplete: "off" });
  #save = button("Save key", () => void this.#submit());
  #saved: (said: string) => void;

  constructor(store: Store, saved: (said: string) => void) {
    this.#store = store;
    this.#saved = saved;
    this.#field.placeholder = "API key";
    this.#field.dataset.jpSuppressContextMenu = "true";
    this.#field.addEventListener("beforeinput", (event) => event.stopPropagation());
    this.#field.onkeydown = ({ key }) => void (key === "Enter" && this.#submit());
    const row = h("div", { className: "xaiws-row" }, this.#field, this.#save);
    this.node.append(this.#ask, row, this.#error);
  }

  update(): void {
    const { facts, closed } = this.#store;
    this.node.hidden = !facts.keyless || !!closed;
    const text = `There is no key for ${facts.keyless}. xAI's come from console.x.ai. One that you enter here is saved on the kernel's machine, not in the notebook.`;
    if (facts.keyless && this.#ask.textContent !== text) this.#ask.textContent = text;
  }

  async #submit(): Promise<void> {
    const key = this.#field.value;
    if (!key || this.#save.disabled) return;
    this.#field.value = "";
    this.#save.disabled = this.#error.hidden = true;
    try {
      this.#saved((await this.#store.request<{ said: string }>({ type: "login", key })).said);
    } catch (error) {
      Object.assign(this.#error, { hidden: false, textContent: explain(error) });
    }
    this.#save.disabled = false;
  }
}
