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

export function button(
  label: string,
  onclick: (event: MouseEvent) => void,
  title = "",
): HTMLButtonElement {
  return h("button", { className: "xaiws-button", type: "button", onclick, title }, label);
}

/** Make a link open in a new tab. Any address but a web or mail one leaves it dead. */
export function aim(link: HTMLAnchorElement, url: string): HTMLAnchorElement {
  link.removeAttribute("href");
  const web = { href: url, target: "_blank", rel: "noopener noreferrer" };
  return /^(https?:\/\/|mailto:)/i.test(url) ? Object.assign(link, web) : link;
}
