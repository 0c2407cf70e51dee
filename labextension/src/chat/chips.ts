import { button, h } from "../dom";
import { IMAGE_TYPES } from "./cells";
import { isText } from "./protocol";

/** A message to the kernel much larger than this closes the page's connection to it. */
const ATTACHED_BYTES = 9 * 2 ** 20;

function picture(file: File): HTMLImageElement {
  const image = h("img", { src: URL.createObjectURL(file), alt: "" });
  image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
  return image;
}

/** The next message's attachments. Pressing one shows what it will send. */
export class Chips {
  readonly node: HTMLElement;
  #chips = new Map<File, HTMLElement>();
  #list = h("div", { className: "xaiws-chips" });
  #preview = h("div", { className: "xaiws-preview", role: "region", tabIndex: 0, hidden: true });
  #previewed?: File;
  #changed: (files: File[], byHand: boolean) => void;

  constructor(files: File[], changed: (files: File[], byHand: boolean) => void) {
    this.node = h("div", {}, this.#preview, this.#list);
    this.#changed = changed;
    for (const file of files) this.#show(file);
  }

  get files(): File[] {
    return [...this.#chips.keys()];
  }

  /** Add the files that fit, and return what to say of any other. */
  add(files: Iterable<File>, areCells = false): string {
    let refusal = "";
    for (const file of files) {
      if (areCells) this.#drop(this.files.find(({ name }) => name === file.name));
      const bytes = [...this.files, file].reduce((sum, { size }) => sum + size, 0);
      if (!areCells && !IMAGE_TYPES.includes(file.type)) {
        refusal = `${file.name} was not attached. Choose a PNG or JPEG image.`;
      } else if (bytes > ATTACHED_BYTES) {
        refusal = `${file.name} was not attached: a message holds 9 MB. Scale it down.`;
      } else this.#show(file);
    }
    this.#changed(this.files, false);
    return refusal;
  }

  clear(): void {
    for (const file of this.files) this.#drop(file);
    this.#changed([], false);
  }

  #show(file: File): void {
    const name = button(file.name, () => void this.#toggle(file), "Show what will be sent");
    name.ariaExpanded = "false";
    if (!isText(file)) name.prepend(picture(file));
    const remove = button("×", () => {
      this.#drop(file);
      this.#changed(this.files, true);
    });
    remove.ariaLabel = `Remove ${file.name}`;
    this.#chips.set(file, this.#list.appendChild(h("span", {}, name, remove)));
  }

  #drop(file?: File): void {
    if (!file) return;
    if (file === this.#previewed) void this.#toggle(file);
    this.#chips.get(file)?.remove();
    this.#chips.delete(file);
  }

  async #toggle(file: File): Promise<void> {
    this.#previewed = this.#previewed === file ? undefined : file;
    for (const [each, chip] of this.#chips) {
      chip.firstElementChild?.setAttribute("aria-expanded", `${each === this.#previewed}`);
    }
    this.#preview.hidden = !this.#previewed;
    if (!this.#previewed) return;
    this.#preview.ariaLabel = file.name;
    this.#preview.replaceChildren(isText(file) ? await file.text() : picture(file));
  }
}
