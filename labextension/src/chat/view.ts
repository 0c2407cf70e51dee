import { button, h } from "../dom";
import { count, dollars } from "../format";
import { copy } from "./clipboard";
import { Composer } from "./composer";
import { confirmingButton } from "./confirm";
import { Inserter, type Wanted } from "./inserter";
import { Login } from "./login";
import type { Turn } from "./protocol";
import { explain, type Store } from "./store";
import { type Actions, TurnView } from "./turn";

const KEYS = "Enter sends, and Shift+Enter breaks the line. Paste an image to attach it.";
const TURNS_AT_ONCE = 8;
const SPENT = "Since the kernel started, with any answers that were stopped or replaced";

/** What differs between the chat in a cell and the one in the side panel. */
export interface Place {
  title: string;
  /** Shown while there is no turn. */
  welcome: string;
  /** Where the turns are that the chat continues, in words. */
  inherits: string;
  /** The cell below which new cells go. */
  cellIndex(): number;
  /** Give the focus back to the notebook. */
  leave(): void;
}

/** The whole chat: a heading, the turns and the composer. */
export class ChatView {
  readonly node = h("section", { className: "xaiws xaiws-chat" });
  readonly composer: Composer;
  #store: Store;
  #place: Place;
  #login: Login;
  #title = h("strong");
  #spent = h("span", { className: "xaiws-spent", title: SPENT });
  #closed = "";
  #actions: Actions;
  #views = new Map<string, TurnView>();
  #active?: Turn;
  #following = true;
  #hintTimer = 0;
  #restTimer = 0;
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
    "Forget this chat",
  );
  #resizes = new ResizeObserver(() => this.#following && this.#follow());

  constructor(store: Store, place: Place) {
    this.#store = store;
    this.#place = place;
    this.composer = new Composer(store, (text) => this.#say(text));
    this.#actions = this.#makeActions();
    this.#login = new Login(store, (said) => {
      this.#say(said);
      this.#actions.focusComposer();
    });
    this.rename(place.title);
    this.#log.ariaLabel = "Conversation";
    this.#turns.dataset.welcome = `${KEYS}\n\n${place.welcome}`;
    this.#log.append(this.#turns);
    this.#latest.classList.add("xaiws-latest");
    this.#latest.hidden = true;
    this.node.append(
      h("header", { className: "xaiws-row" }, this.#title, this.#summary, this.#spent, this.#clear),
      h("div", { className: "xaiws-middle" }, this.#log, this.#latest, this.#hint),
      this.#login.node,
      this.composer.node,
      this.#spoken,
    );
    this.#watchScrolling();
    this.node.onkeydown = ({ key, isComposing }) => {
      if (key === "Escape" && !isComposing) place.leave();
    };
  }

  rename(title: string): void {
    this.#title.textContent = this.#title.title = title;
    this.node.ariaLabel = `Chat: ${title}`;
  }

  update(): void {
    const { turns, active, facts, closed, canAsk, hasMoved } = this.#store;
    this.#showTurns();
    const { inherited, spent_usd } = facts;
    const continues = `continues ${count(inherited, "turn")} ${this.#place.inherits}`;
    setText(this.#summary, inherited ? continues : "");
    setText(this.#spent, spent_usd ? `spent ${dollars(spent_usd)}` : "");
    this.#clear.disabled = !!closed || !(turns.length || inherited);
    this.node.classList.toggle("xaiws-occupied", !canAsk);
    this.node.classList.toggle("xaiws-moved", hasMoved);
    this.composer.update();
    this.#login.update();
    if (closed || this.#closed) this.#say(closed, true);
    else if (this.#active && !active) this.#say("");
    this.#closed = closed;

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
    clearTimeout(this.#restTimer);
  }

  /** Draw from the last turn up, a few at a time, so that a long chat opens at once. */
  #showTurns(): void {
    const { turns, finished, active } = this.#store;
    const ids = new Set(turns.map(({ id }) => id));
    for (const [id, view] of this.#views) {
      if (ids.has(id)) continue;
      view.node.remove();
      this.#views.delete(id);
    }
    // Turns that are being replaced come back if the new answer fails.
    const replaced = new Set(this.#store.replacedAt(active?.from ?? finished.length));
    let [drawn, below]: [number, Node | null] = [0, null];
    clearTimeout(this.#restTimer);
    for (const turn of turns.toReversed()) {
      const view = this.#views.get(turn.id) ?? new TurnView(this.#store, this.#actions);
      this.#views.set(turn.id, view);
      if (!view.node.parentNode || view.node.nextSibling !== below) {
        this.#turns.insertBefore(view.node, below);
      }
      below = view.node;
      view.node.toggleAttribute("hidden", replaced.has(turn));
      if (view.show(turn) && ++drawn >= TURNS_AT_ONCE) {
        this.#restTimer = setTimeout(() => this.#showTurns(), 30);
        return;
      }
    }
  }

  #makeActions(): Actions {
    const inserter = new Inserter(this.#store, this.#place.cellIndex);
    const copyAndSay = (text: string, message: string) =>
      copy(text).then(
        () => this.#say(message),
        () => this.#say("The browser refused to copy. Select the text and copy it by hand."),
      );
    const insert = (wanted: Wanted, message: string) =>
      inserter.insert(wanted).then(
        (text) =>
          text ? copyAndSay(text, "Copied. Paste it into a new cell.") : this.#say(message),
        (error) => this.#say(explain(error)),
      );
    return {
      copy: (text) => copyAndSay(text, "Copied."),
      insert: (source) => insert({ source }, "Inserted as a cell. It has not been run."),
      insertTurn: (turn) => {
        const index = this.#store.finished.indexOf(turn);
        void insert({ index }, "Inserted as a cell. Run it to join the cells' history.");
      },
      focusComposer: () => this.composer.field.focus({ preventScroll: true }),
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
    this.#store.request({ type: "clear" }).catch((error) => this.#say(explain(error)));
    this.#actions.focusComposer();
  }

  #say(text: string, lasting = false): void {
    this.#hint.textContent = text;
    clearTimeout(this.#hintTimer);
    if (!lasting) this.#hintTimer = setTimeout(() => this.#hint.replaceChildren(), 5000);
  }
}

function setText(node: HTMLElement, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}
