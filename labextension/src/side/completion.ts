/** Grok as a provider of JupyterLab's inline completer. */

import { Notification } from "@jupyterlab/apputils";
import type { Cell } from "@jupyterlab/cells";
import {
  type CompletionHandler,
  type ICompletionProviderManager,
  type IInlineCompletionContext,
  type IInlineCompletionList,
  type IInlineCompletionProvider,
  InlineCompletionTriggerKind,
} from "@jupyterlab/completer";
import { NotebookPanel } from "@jupyterlab/notebook";
import { explain } from "../chat/store";
import { pause } from "../dom";
import { grokIcon } from "../lab/icons";
import { isGrok } from "../lab/source";
import { draft, surroundings } from "./drafts";
import { Line } from "./line";
import type { Settings } from "./settings";

const BUSY = "A cell is running, and this kernel does one thing at a time. ipykernel 7 does more.";
const BRIEFLY = { autoClose: 6000 };
const MODIFIERS = ["Shift", "Control", "Alt", "AltGraph", "Meta"];

export class Completions implements IInlineCompletionProvider {
  readonly identifier = "xaiws-jupyter:completions";
  readonly name = "Grok";
  readonly icon = grokIcon;
  readonly schema = { default: { enabled: true, timeout: 30_000 } };
  #manager: ICompletionProviderManager;
  #settings: Settings;
  #isInvoking = false;
  #pending?: AbortController;
  #lastError = "";

  constructor(manager: ICompletionProviderManager, settings: Settings) {
    this.#manager = manager;
    this.#settings = settings;
    manager.registerInlineProvider(this);
  }

  /** Ask at the cursor. JupyterLab's own key for all providers does not count as asking Grok. */
  invoke(panel: NotebookPanel): void {
    this.#isInvoking = true;
    this.#manager.inline?.invoke(panel.id);
    this.#isInvoking = false;
  }

  async fetch(
    { text, offset }: CompletionHandler.IRequest,
    { widget, triggerKind }: IInlineCompletionContext,
  ): Promise<IInlineCompletionList> {
    const [isAsked, none] = [this.#isInvoking, { items: [] }];
    this.#pending?.abort();
    if (!isAsked && !this.#settings.completeAsYouType) return none;
    if (!(widget instanceof NotebookPanel)) return none;
    const cell = widget.content.activeCell;
    // Text also changes when a kernel or an accepted edit sets it.
    if (!cell?.editor?.hasFocus()) return none;
    if (!isAsked && (cell.model.type !== "code" || isGrok(text))) return none;

    const { signal, end } = this.#begin(cell);
    try {
      if (triggerKind === InlineCompletionTriggerKind.Automatic) {
        await pause(this.#settings.completionDelayMs);
      }
      if (signal.aborted) return none;
      if (Line.of(widget).isBlocked) throw Error(BUSY);
      cell.addClass("xaiws-completing");
      const parts = { before: text.slice(0, offset), after: text.slice(offset) };
      const around = surroundings(widget, cell.model, this.#settings);
      const made = await draft(widget, { type: "complete", ...parts, ...around }, signal);
      if (made && !made.text && isAsked) Notification.info("Grok has nothing to add.", BRIEFLY);
      return made?.text ? { items: [{ insertText: made.text }] } : none;
    } catch (error) {
      this.#report(explain(error), isAsked);
      return none;
    } finally {
      end();
    }
  }

  /** Start a request that the next key or click ends, as does leaving the cell. */
  #begin(cell: Cell): { signal: AbortSignal; end(): void } {
    const pending = new AbortController();
    const { signal } = pending;
    const end = () => pending.abort();
    const pressed = ({ key }: KeyboardEvent) => MODIFIERS.includes(key) || end();
    this.#pending = pending;
    // On the window, since JupyterLab's shortcuts stop their keys at the document.
    addEventListener("keydown", pressed, { signal, capture: true });
    for (const event of ["mousedown", "focusout"])
      cell.node.addEventListener(event, end, { signal });
    signal.onabort = () => cell.removeClass("xaiws-completing");
    return { signal, end };
  }

  /** While the user types, the same error is told only once. */
  #report(error: string, isAsked: boolean): void {
    if (isAsked || (error !== this.#lastError && error !== BUSY))
      Notification.warning(error, BRIEFLY);
    this.#lastError = error;
  }
}
