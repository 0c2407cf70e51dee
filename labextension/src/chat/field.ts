import { h } from "../dom";

/** A text area that grows with its text. Enter submits, and Shift+Enter breaks the line. */
export function messageField(label: string, submit: () => void): HTMLTextAreaElement {
  const field = h("textarea", { ariaLabel: label, rows: 2 });
  // The browser's own menu has Paste and the spelling suggestions.
  field.dataset.jpSuppressContextMenu = "true";
  // Inside a cell, JupyterLab would cancel every line break, undo and redo.
  field.addEventListener("beforeinput", (event) => event.stopImmediatePropagation());
  field.addEventListener("keydown", (event) => {
    // Safari ends the composition before the key event, which then has only the code 229.
    const composing = event.isComposing || event.keyCode === 229;
    if (event.key === "Enter" && !event.shiftKey && !composing) {
      event.preventDefault();
      submit();
    }
  });
  if (!CSS.supports("field-sizing", "content")) {
    field.addEventListener("input", () => {
      field.rows = Math.max(2, field.value.split("\n").length);
    });
  }
  return field;
}
