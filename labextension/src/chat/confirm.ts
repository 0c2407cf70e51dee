import { button } from "../dom";

/** A button for what cannot be undone. If there is a `warning`, the first press only shows it. */
export function confirmingButton(
  label: string,
  warning: () => string,
  act: () => void,
  title: string,
): HTMLButtonElement {
  const press = () => {
    const question = element.textContent === label && warning();
    element.textContent = question || label;
    if (!question) act();
  };
  const element = button(label, press, title);
  element.onblur = () => element.replaceChildren(label);
  return element;
}
