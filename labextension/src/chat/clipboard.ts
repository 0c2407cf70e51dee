import { h } from "../dom";

export async function copy(text: string): Promise<void> {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page served over plain HTTP from another machine has no `navigator.clipboard`.
  const focused = document.activeElement as HTMLElement | null;
  const field = h("textarea", { value: text });
  field.style.position = "fixed";
  document.body.append(field);
  field.select();
  document.execCommand("copy");
  field.remove();
  focused?.focus();
}
