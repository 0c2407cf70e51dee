/** An element. Strings among its children are text, never markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Wait so long. Even with no time given, the page gets to draw and take input. */
export const pause = (ms = 0) => new Promise((resume) => setTimeout(resume, ms));

/** A button. It takes a double click as one press, as its meaning may change with the first. */
export function button(label: string, press: () => void, title = ""): HTMLButtonElement {
  const onclick = ({ detail: clicks }: MouseEvent) => void (clicks > 1 || press());
  return h("button", { className: "xaiws-button", type: "button", onclick, title }, label);
}

/** Make a link open in a new tab. Any address but a web or mail one leaves it dead. */
export function aim(link: HTMLAnchorElement, url: string): HTMLAnchorElement {
  link.removeAttribute("href");
  const web = { href: url, target: "_blank", rel: "noopener noreferrer" };
  return /^(https?:\/\/|mailto:)/i.test(url) ? Object.assign(link, web) : link;
}

/** Keep JupyterLab's shortcuts, apart from Save, off the keys that are pressed in a node. */
export function keepKeys(node: HTMLElement): void {
  // Shortcuts match the focused element, so that is the one to mark.
  const mark = (event: Event) => {
    const { ctrlKey, metaKey, key } = event as KeyboardEvent;
    const saving = (ctrlKey || metaKey) && key === "s";
    (event.target as Element).toggleAttribute("data-lm-suppress-shortcuts", !saving);
  };
  node.addEventListener("focusin", mark);
  node.addEventListener("keydown", mark);
}
