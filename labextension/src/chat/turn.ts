import { AnswerView } from "../answer/view";
import { aim, button, h } from "../dom";
import { count, dollars } from "../format";
import { confirmingButton } from "./confirm";
import { messageField } from "./field";
import { isActive, type Store, type Turn } from "./store";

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

  constructor(store: Store, actions: Actions) {
    this.#store = store;
    this.#actions = actions;
    const lab = store.model.widget_manager?.rendermime;
    this.#answer = new AnswerView(lab, (block) => this.#addCodeButtons(block));
    const reply = h("div", { role: "group", ariaLabel: "Answer" }, this.#answer.node, this.#ending);
    this.node = h("article", { className: "xaiws-turn" }, this.#question, reply);
  }

  show(turn: Turn): void {
    const before = this.#turn;
    if (turn === before) return;
    this.#turn = turn;
    if (!before) this.#showQuestion(turn);
    this.#answer.show(turn.answer);
    if (turn.status !== before?.status) {
      this.node.dataset.status = turn.status;
      this.node.ariaBusy = `${isActive(turn)}`;
      this.#ending.replaceChildren(...this.#endingOf(turn));
    }
  }

  #showQuestion({ prompt, images }: Turn): void {
    const text = h("div", { className: "xaiws-plain", role: "group", ariaLabel: "You" }, prompt);
    this.#question.replaceChildren(text);
    if (images) this.#question.append(h("small", {}, `${count(images, "image")} attached`));
  }

  #endingOf({ status, outcome, error }: Turn): Node[] {
    if (status === "waiting" || status === "running") {
      const doing = status === "waiting" ? "Waiting for the kernel" : "Answering";
      return [h("div", { className: "xaiws-busy" }, doing)];
    }
    const edit = this.#asking("Edit", (turn) => this.#edit(turn), "Edit the message and resend it");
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

  #edit(turn: Turn): void {
    const cancel = () => {
      this.#showQuestion(turn);
      this.#actions.focusComposer();
    };
    const resend = () => {
      if (!field.value.trim() || !this.#store.canAsk || !this.#turn) return;
      this.#showQuestion(turn);
      this.#resend(this.#turn, field.value);
    };
    const field = messageField("Edited message", resend);
    field.value = turn.prompt;
    field.addEventListener("keydown", (e) => e.key === "Escape" && !e.isComposing && cancel());
    const label = this.#laterTurns() ? `Resend and drop ${this.#laterTurns()}` : "Resend";
    const buttons = [button(label, resend), button("Cancel", cancel)];
    this.#question.replaceChildren(field, h("div", { className: "xaiws-row" }, ...buttons));
    field.focus();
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

function wholeCode(pre: HTMLElement): string {
  const block = pre.closest(".xaiws-block");
  const isLast = [...(block?.querySelectorAll("pre") ?? [])].at(-1) === pre;
  const next = block?.nextElementSibling;
  const more = isLast && next?.matches(".xaiws-continued") && next.querySelector("pre");
  return more ? `${pre.textContent}\n${wholeCode(more)}` : (pre.textContent ?? "");
}
