/** One notebook's chat in the side panel. The kernel's end is `notebook/side/panel.py`. */

import type { NotebookPanel } from "@jupyterlab/notebook";
import { UUID } from "@lumino/coreutils";
import { attachmentsOf } from "../chat/cells";
import { Kept } from "../chat/kept";
import { type Port, Store } from "../chat/store";
import { answerIds, type Output } from "../chat/transcript";
import { ChatView } from "../chat/view";
import { button } from "../dom";
import { GrokNotebook } from "../lab/notebook";
import { PANEL_KEY } from "../lab/source";
import { Line } from "./line";
import { readSaved, turnsOf } from "./saved";

const WELCOME =
  "Grok sees the turns of this notebook's %%grok cells, and whatever you attach. " +
  "This chat is saved in the notebook's file.";

export class PanelChat implements Port {
  readonly store: Store = new Store(this);
  readonly host: Port["host"];
  readonly ready: Promise<ChatView>;
  /** The view of the notebook that was last in front. */
  panel: NotebookPanel;
  #id = "";
  #kept: Kept<{ id: string }>;
  #line: Line;
  /** The opening of the line on which the kernel was given the record. */
  #synced?: unknown;
  #selected = button("", () => void this.attachSelected(), "Attach it with its outputs");

  constructor(panel: NotebookPanel) {
    const { context, content, sessionContext } = panel;
    this.panel = panel;
    this.host = {
      context,
      rendermime: content.rendermime,
      get kernel() {
        return sessionContext.session?.kernel;
      },
    };
    this.#line = Line.of(panel);
    this.#kept = new Kept(context, "\npanel"); // No chat's name holds a line break.
    this.ready = this.#load();
  }

  async send(message: { type?: string }, buffers?: ArrayBuffer[]): Promise<void> {
    const opening = this.#line.open();
    await opening;
    const isSync = message.type === "sync";
    if (isSync || this.#synced !== opening) {
      this.#synced = opening;
      const { record } = readSaved(this.panel.context.model);
      void this.#line.send(this.#id, { ...(isSync ? message : { type: "sync" }), record });
    }
    if (message.type === "send") this.#kept.write("id", this.#id);
    if (!isSync) await this.#line.send(this.#id, message, buffers);
  }

  save(output: Output): void {
    const { model } = this.panel.context;
    const record = output.metadata.xaiws;
    const before = answerIds({ metadata: { xaiws: readSaved(model).record } });
    if (`${before}` === `${answerIds(output)}`) return;
    if (record) model.setMetadata(PANEL_KEY, { id: this.#id, record });
    else model.deleteMetadata(PANEL_KEY);
  }

  /** Name the selected cells on the button that attaches them. */
  showSelection(): void {
    const places = this.#selection();
    const label = places.length > 1 ? `+ ${places.length} cells` : `+ Cell ${places[0] + 1}`;
    this.#selected.hidden = !places.length;
    if (this.#selected.textContent !== label) this.#selected.textContent = label;
  }

  /** Attach the selected cells with their outputs, and start an empty message with `opening`. */
  async attachSelected(opening = ""): Promise<void> {
    const { cells } = this.panel.context.model;
    const files = this.#selection().flatMap((index) => attachmentsOf(cells.get(index), index));
    const { composer } = await this.ready;
    composer.attach(files, true);
    if (!composer.field.value) composer.write(opening);
    composer.field.focus();
  }

  #selection(): number[] {
    const { content } = this.panel;
    return content.widgets.flatMap((cell, index) =>
      content.isSelectedOrActive(cell) ? index : [],
    );
  }

  async #load(): Promise<ChatView> {
    const { store } = this;
    await this.panel.context.ready;
    const { id, record } = readSaved(this.panel.context.model);
    const [kept] = await Promise.all([this.#kept.read(), store.restore("", turnsOf(record))]);
    // Turns that were never saved are found in the journal by the id that the browser has kept.
    this.#id = typeof id === "string" && id ? id : (kept.id ?? `panel-${UUID.uuid4()}`);
    this.#line.listeners.set(this.#id, (message, buffers) => store.receive(message, buffers));
    this.#line.ended.connect(() => store.interrupt());
    this.#line.resumed.connect(() => store.sync());

    const view = new ChatView(store, {
      title: "",
      welcome: WELCOME,
      inherits: "of the notebook",
      cellIndex: () => this.panel.content.activeCellIndex,
      leave: () => this.panel.activate(),
    });
    view.composer.attachers.prepend(this.#selected);
    store.listeners.add(() => view.update());
    view.update();
    // Any other notebook's kernel hears nothing until the message field gets the focus.
    if (record || kept.id || GrokNotebook.of(this.panel).outline.usesUs) {
      this.send({ type: "sync" }).catch(() => store.interrupt());
    }
    return view;
  }
}
