import type { Host } from "../widget";

/** Text that is kept for as long as the browser tab, where the page may use its storage. */
export class Kept {
  #key: string;

  constructor(host: Host | undefined, ...name: string[]) {
    this.#key = JSON.stringify(["xaiws", host?.context?.path, ...name]);
  }

  get text(): string {
    try {
      return sessionStorage.getItem(this.#key) ?? "";
    } catch {
      return "";
    }
  }

  set text(text: string) {
    try {
      sessionStorage.setItem(this.#key, text);
    } catch {
      // Sandboxed frames and full quotas refuse. The text is still on the page.
    }
  }
}
