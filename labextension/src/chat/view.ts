import { button, h } from "../dom";
import { count, dollars } from "../format";
import { copy } from "./clipboard";
import { Composer } from "./composer";
import { confirmingButton } from "./confirm";
import { Inserter } from "./inserter";
import type { Store, Turn } from "./store";
import { type Actions, TurnView } from "./turn";

const KERNEL_LOST = "The kernel has stopped. Run this cell again to go on with the chat.";

/** The whole chat: a heading, the turns and the composer. */
export class ChatView {
  readonly node = h("section", { className: "xaiws xaiws-chat" });
  #store: Store;
  #composer: Composer;
  #actions: Actions;
  #views = new Map<string, TurnView>();
  #active?: Turn;
  #following = true;
  #hintTimer = 0;
  #summary = h("span", { className: "xaiws-facts" });
  #turns = h("div");
  // A log that is live would read every streamed fragment aloud. `#spoken` reads the answer once.
  #log = h("div", { className: "xaiws-log", role: "log", ariaLive: "off", tabIndex: 0 });
  #spoken = h("div", { className: "xaiws-spoken", ariaLive: "polite" });
  #hint = h("div", { className: "xaiws-hint", role: "status" });
  #latest = button("↓ Latest", () => this.#follow());
  #clear = confirmingButton(
    "Clear",
    () => "Clear for good?",
    () => this.#forget(),
    "Forget this chat and the cells above",
  );
  #resizes = new ResizeObserver(() => this.#following && this.#follow());

  constructor(store: Store) {
    this.#store = store;
    this.#composer = new Composer(store, (text) => this.#say(text));
    this.#actions = this.#makeActions();
    this.node.ariaLabel = `Grok chat: ${store.name}`;
    this.#log.ariaLabel = "Conversation";
    this.#log.append(this.#turns);
    this.#latest.classList.add("xaiws-latest");
    this.#latest.hidden = true;
    const title = h("strong", {}, store.name === "chat" ? "Grok" : `Grok: ${store.name}`);
    this.node.append(
      h("header", { className: "xaiws-row" }, title, this.#summary, this.#clear),
      h("div", { className: "xaiws-middle" }, this.#log, this.#latest, this.#hint),
      this.#composer.node,
      this.#spoken,
    );
    this.#watchScrolling();
    store.transcript.cover(store.name, 1);
    this.node.addEventListener("focusin", suppressShortcuts);
    this.node.addEventListener("keydown", suppressShortcuts);
  }

  update(): void {
    const { turns, finished, active, inherited, link, canAsk } = this.#store;
    const ids = new Set(turns.map(({ id }) => id));
    for (const [id, view] of this.#views) {
      if (ids.has(id)) continue;
      view.node.remove();
      this.#views.delete(id);
    }
    // Turns that are being replaced come back if the new answer fails.
    const replaced = new Set(this.#store.replacedAt(active?.from ?? finished.length));
    for (const turn of turns) {
      let view = this.#views.get(turn.id);
      if (!view) {
        view = new TurnView(this.#store, this.#actions);
        this.#views.set(turn.id, view);
        this.#turns.append(view.node);
      }
      view.show(turn);
      view.node.toggleAttribute("hidden", replaced.has(turn));
    }

    const spent = finished.reduce((sum, { outcome }) => sum + (outcome?.cost_usd ?? 0), 0);
    const facts = [
      inherited && `continues ${count(inherited, "turn")} above`,
      spent && dollars(spent),
    ];
    const summary = facts.filter(Boolean).join(" · ");
    if (this.#summary.textContent !== summary) this.#summary.textContent = summary;
    this.#clear.disabled = link !== "live" || !(turns.length || inherited);
    this.node.classList.toggle("xaiws-occupied", !canAsk);
    this.#composer.update();
    if (link === "lost") this.#say(KERNEL_LOST, true);
    else if (this.#active && !active) this.#say("");

    if (active?.status === "waiting" && active.id !== this.#active?.id) this.#follow();
    const ended = !active && turns.find(({ id }) => id === this.#active?.id);
    if (ended && ended.status !== "failed") {
      const { status, answer } = ended;
      this.#spoken.textContent = status === "done" ? answer.text.slice(0, 2000) : "Stopped.";
    }
    this.#active = active;
  }

  dispose(): void {
    this.#resizes.disconnect();
    this.#store.transcript.cover(this.#store.name, -1);
  }

  #makeActions(): Actions {
    const inserter = new Inserter(this.#store.model.widget_manager, this.node);
    const copyAndSay = (text: string, message: string) =>
      copy(text).then(
        () => this.#say(message),
        () => this.#say("The browser refused to copy. Select the text and copy it by hand."),
      );
    const insert = (cell: { source: string }, message: string) => {
      if (inserter.insert(cell)) this.#say(message);
      else void copyAndSay(cell.source, "Copied. Paste it into a new cell.");
    };
    return {
      copy: (text) => copyAndSay(text, "Copied."),
      insert: (source) => insert({ source }, "Inserted below. It has not been run."),
      insertTurn: (turn) =>
        this.#store.cellFor(turn).then(
          (cell) => insert(cell, "Inserted below. Run it to join the cells' history."),
          (error) => this.#say(`${error}`),
        ),
      focusComposer: () => this.#composer.field.focus({ preventScroll: true }),
    };
  }

  #watchScrolling(): void {
    const log = this.#log;
    let lastTop = 0;
    log.addEventListener("scroll", () => {
      // Growth alone also leaves a gap below, so only a move upwards ends the following.
      const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
      if (atEnd || log.scrollTop < lastTop) this.#following = atEnd;
      lastTop = log.scrollTop;
      this.#latest.hidden = this.#following;
    });
    this.#resizes.observe(this.#turns);
    this.#resizes.observe(log);
  }

  #follow(): void {
    this.#following = this.#latest.hidden = true;
    this.#log.scrollTop = this.#log.scrollHeight;
  }

  #forget(): void {
    this.#store.clear();
    this.#actions.focusComposer();
  }

  #say(text: string, lasting = false): void {
    this.#hint.textContent = text;
    clearTimeout(this.#hintTimer);
    if (!lasting) this.#hintTimer = setTimeout(() => this.#hint.replaceChildren(), 5000);
  }
}

/** JupyterLab's shortcuts match the focused element, so that is the one to mark. Save gets by. */
function suppressShortcuts(event: Event): void {
  const { ctrlKey, metaKey, key } = event as KeyboardEvent;
  const saving = (ctrlKey || metaKey) && key === "s";
  (event.target as Element).toggleAttribute("data-lm-suppress-shortcuts", !saving);
}
