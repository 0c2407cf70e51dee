import { AnswerView } from "../answer/view";
import { aim, button, h } from "../dom";
import { count, dollars } from "../format";
import { confirmingButton } from "./confirm";
import { messageField } from "./field";
import { isActive, type Turn } from "./protocol";
import type { Store } from "./store";

/** What a turn asks of the chat around it. */
export interface Actions {
  copy(text: string): void;
  insert(source: string): void;
  insertTurn(turn: Turn): void;
  focusComposer(): void;
}

/** One question and its answer. */
export class TurnView {
  readonly node: HTMLElement;
  #turn?: Turn;
  #store: Store;
  #actions: Actions;
  #answer: AnswerView;
  #question = h("div", { className: "xaiws-question" });
  #ending = h("div", { className: "xaiws-ending" });
  /** While the question is being edited. */
  #resendButton?: HTMLButtonElement;

  constructor(store: Store, actions: Actions) {
    this.#store = store;
    this.#actions = actions;
    const lab = store.port.host.rendermime;
    this.#answer = new AnswerView(lab, (block) => this.#addCodeButtons(block));
    const reply = h("div", { role: "group", ariaLabel: "Answer" }, this.#answer.node, this.#ending);
    this.node = h("article", { className: "xaiws-turn" }, this.#question, reply);
  }

  /** Show a turn, and say whether there was anything new to draw. */
  show(turn: Turn): boolean {
    const before = this.#turn;
    this.#turn = turn;
    this.#labelResend();
    if (turn === before) return false;
    if (!before) {
      const typed = new Map(this.#store.drafts?.edits).get(keyOf(turn));
      if (typed === undefined) this.#showQuestion(turn);
      else this.#openEditor(turn, typed);
    }
    this.#answer.show(turn.answer);
    const sources = ({ outcome }: Turn) => outcome?.citations.length;
    if (turn.status !== before?.status || sources(turn) !== sources(before)) {
      this.node.dataset.status = turn.status;
      this.node.ariaBusy = `${isActive(turn)}`;
      this.#ending.replaceChildren(...this.#endingOf(turn));
    }
    return true;
  }

  #showQuestion({ prompt, images, texts }: Turn): void {
    const text = h("div", { className: "xaiws-plain", role: "group", ariaLabel: "You" }, prompt);
    const attached = [...texts, ...(images ? [count(images, "image")] : [])];
    this.#question.replaceChildren(text);
    if (attached.length) this.#question.append(h("small", {}, `${attached.join(", ")} attached`));
  }

  #endingOf({ status, outcome, error }: Turn): Node[] {
    if (status === "waiting" || status === "running") {
      const doing = status === "waiting" ? "Waiting for the kernel" : "Answering";
      return [h("div", { className: "xaiws-busy" }, doing)];
    }
    const edit = this.#asking(
      "Edit",
      (turn) => this.#openEditor(turn, turn.prompt).focus(),
      "Edit the message and resend it",
    );
    const again = (turn: Turn) => this.#resend(turn, turn.prompt);
    if (!outcome) {
      const dismiss = this.#action("Dismiss", (turn) => {
        this.#store.dismiss(turn);
        this.#actions.focusComposer();
      });
      const why =
        status === "stopped"
          ? h("div", { className: "xaiws-stopped" }, "Stopped. The model will not see this turn.")
          : h("div", { className: "xaiws-error xaiws-plain", role: "alert" }, error ?? "");
      return [
        why,
        h("div", { className: "xaiws-row" }, this.#asking("Retry", again), edit, dismiss),
      ];
    }
    const { citations, model, tokens, cost_usd } = outcome;
    const facts = [model, tokens && count(tokens, "token"), cost_usd !== null && dollars(cost_usd)];
    const sources = citations.map(({ url, title }) =>
      h("li", {}, aim(h("a", { title: url }, title && !/^\d+$/.test(title) ? title : url), url)),
    );
    const regenerate = confirmingButton(
      "Regenerate",
      () => this.#laterTurns() && `Drop ${this.#laterTurns()}?`,
      () => this.#turn && this.#store.canAsk && again(this.#turn),
      "Ask again. Any later turns are dropped.",
    );
    regenerate.classList.add("xaiws-asking");
    const row = h(
      "div",
      { className: "xaiws-row" },
      h("span", { className: "xaiws-facts" }, facts.filter(Boolean).join(" · ")),
      this.#action("Copy", (turn) => this.#actions.copy(turn.answer.text), "Copy the answer"),
      edit,
      regenerate,
      this.#asking("Insert as cell", this.#actions.insertTurn, "Add this turn to the notebook"),
    );
    const list = h("ol", { className: "xaiws-citations", ariaLabel: "Sources" }, ...sources);
    return sources.length ? [list, row] : [row];
  }

  #action(label: string, act: (turn: Turn) => void, title = ""): HTMLButtonElement {
    return button(label, () => this.#turn && act(this.#turn), title);
  }

  /** A button that needs an idle chat and a kernel. The style sheet dims it at other times. */
  #asking(label: string, act: (turn: Turn) => void, title = ""): HTMLButtonElement {
    const element = this.#action(label, (turn) => this.#store.canAsk && act(turn), title);
    element.classList.add("xaiws-asking");
    return element;
  }

  /** The turns that asking this one again would drop, in words. Blank if there are none. */
  #laterTurns(): string {
    const replaced = this.#store.replacedAt(this.#store.finished.indexOf(this.#turn as Turn));
    const later = replaced.slice(1).filter(({ from }) => from === null).length;
    return later ? count(later, "later turn") : "";
  }

  #resend(turn: Turn, prompt: string): void {
    if (turn.status === "done") {
      void this.#store.ask({ prompt, files: [], from: this.#store.finished.indexOf(turn) });
    } else {
      void this.#store.ask({ ...turn, prompt }, turn);
    }
    this.#actions.focusComposer();
  }

  #openEditor(turn: Turn, text: string): HTMLTextAreaElement {
    const keep = (typed?: string) => {
      const others = this.#store.drafts?.edits.filter(([key]) => key !== keyOf(turn)) ?? [];
      this.#store.write("edits", typed === undefined ? others : [...others, [keyOf(turn), typed]]);
    };
    const close = () => {
      keep(undefined);
      this.#resendButton = undefined;
      this.#showQuestion(turn);
      this.#actions.focusComposer();
    };
    const resend = () => {
      if (!field.value.trim() || !this.#store.canAsk || !this.#turn) return;
      close();
      this.#resend(this.#turn, field.value);
    };
    const field = messageField("Edited message", resend);
    field.value = text;
    field.oninput = () => keep(field.value);
    field.onkeydown = (event) => {
      if (event.key !== "Escape" || event.isComposing) return;
      event.stopPropagation();
      close();
    };
    this.#resendButton = button("", resend);
    this.#labelResend();
    const row = h("div", { className: "xaiws-row" }, this.#resendButton, button("Cancel", close));
    this.#question.replaceChildren(field, row);
    return field;
  }

  /** Turns may arrive while the question is being edited. */
  #labelResend(): void {
    if (!this.#resendButton) return;
    const label = this.#laterTurns() ? `Resend and drop ${this.#laterTurns()}` : "Resend";
    if (this.#resendButton.textContent !== label) this.#resendButton.textContent = label;
  }

  #addCodeButtons(block: HTMLElement): void {
    // The rest of a fence that was cut into blocks belongs to the buttons of its first part.
    const continues = block.classList.contains("xaiws-continued");
    [...block.querySelectorAll("pre")].slice(continues ? 1 : 0).forEach((pre) => {
      pre.before(
        h(
          "div",
          { className: "xaiws-row xaiws-code-bar" },
          h("span", { className: "xaiws-facts" }, pre.dataset.language ?? ""),
          button("Copy", () => this.#actions.copy(wholeCode(pre)), "Copy the code"),
          button("Insert as cell", () => this.#actions.insert(wholeCode(pre)), "Add a code cell"),
        ),
      );
    });
  }
}

/** Names a turn in a way that outlasts the page. */
const keyOf = ({ id, outcome }: Turn) => outcome?.id ?? id;

function wholeCode(pre: HTMLElement): string {
  const block = pre.closest(".xaiws-block");
  const isLast = [...(block?.querySelectorAll("pre") ?? [])].at(-1) === pre;
  const next = block?.nextElementSibling;
  const more = isLast && next?.matches(".xaiws-continued") && next.querySelector("pre");
  return more ? `${pre.textContent}\n${wholeCode(more)}` : (pre.textContent ?? "");
}
