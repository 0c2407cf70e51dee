import type { INotebookTracker, NotebookPanel } from "@jupyterlab/notebook";
import { Widget } from "@lumino/widgets";
import { h } from "../dom";
import { grokIcon } from "../lab/icons";
import { PanelChat } from "./chat";

/** The side bar's widget. While it is open, it shows the chat of the notebook in front. */
export class Panel extends Widget {
  #tracker: INotebookTracker;
  #chats = new WeakMap<NotebookPanel["context"], PanelChat>();
  #nothing = h("p", { className: "xaiws-no-notebook" }, "Open a notebook to chat about it.");

  constructor(tracker: INotebookTracker) {
    super();
    this.#tracker = tracker;
    this.id = "xaiws-panel";
    this.addClass("xaiws-panel");
    this.title.icon = grokIcon;
    this.title.caption = "Grok";
    tracker.currentChanged.connect(() => void this.#follow());
    const showSelection = () => this.isVisible && this.chat?.showSelection();
    tracker.activeCellChanged.connect(showSelection);
    tracker.selectionChanged.connect(showSelection);
  }

  /** The chat of the notebook in front. */
  get chat(): PanelChat | undefined {
    const panel = this.#tracker.currentWidget;
    if (!panel) return undefined;
    const known = this.#chats.get(panel.context);
    const chat = known ?? new PanelChat(panel);
    if (!known) {
      this.#chats.set(panel.context, chat);
      panel.context.pathChanged.connect(() => void this.#follow());
      panel.context.disposed.connect(() => void chat.ready.then((view) => view.dispose()));
    }
    chat.panel = panel;
    return chat;
  }

  /** Put the cursor in the message field. */
  async focus(): Promise<void> {
    await this.#follow();
    (await this.chat?.ready)?.composer.field.focus();
  }

  protected override onAfterShow(): void {
    void this.#follow();
  }

  protected override onAfterAttach(): void {
    void this.#follow();
  }

  async #follow(): Promise<void> {
    if (!this.isVisible) return;
    const { chat } = this;
    const shown = this.node.firstChild;
    // While the next chat loads, what is typed must not go to the last notebook.
    this.node.inert = true;
    const view = await chat?.ready;
    if (chat !== this.chat) return;
    this.node.inert = false;
    if (shown !== view?.node) this.node.replaceChildren(view?.node ?? this.#nothing);
    view?.rename(chat?.panel.context.localPath.split("/").at(-1) ?? "");
    chat?.showSelection();
  }
}
