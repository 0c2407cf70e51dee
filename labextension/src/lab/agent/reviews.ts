/** Asks the user about code that Grok proposes: a step of `--do`, or a fix. */

import type { NotebookPanel } from "@jupyterlab/notebook";
import { DiffView } from "../../diff/view";
import { h } from "../../dom";
import { Card } from "./card";

export interface Proposal {
  title: string;
  cell: string;
  code: string;
  old: string | null;
}

export interface Verdict {
  choice: "run" | "skip" | "all" | "stop";
  code?: string;
  words?: string;
}

/** A correction for the failed cell `id`, from the `%grok fix` cell `asker`. */
export interface Fix {
  type: "fix";
  id: string;
  asker: string;
  old: string;
  new: string;
}

const LONE_FIX = /^\s*%grok +fix\b.*\s*$/;

/** What the user last did. A card follows them only while they are following the cards. */
let lastAction: "other" | "ran" | "answered" = "other";

for (const type of ["keydown", "pointerdown", "wheel"]) {
  const note = ({ target }: Event) => {
    if (!(target as Element).closest?.(".xaiws-card")) lastAction = "other";
  };
  window.addEventListener(type, note, { capture: true, passive: true });
}

/** The cards of one notebook. */
export class Reviews {
  #panel: () => NotebookPanel | undefined;
  #step?: { task: string; card: Card };
  #fixes = new Map<string, Card>();

  constructor(panel: () => NotebookPanel | undefined) {
    this.#panel = panel;
  }

  get waiting(): Card | undefined {
    return this.#step?.card ?? [...this.#fixes.values()].at(-1);
  }

  /** Note that the user has just run a cell, and so is watching for what comes of it. */
  expect(): void {
    lastAction = "ran";
  }

  /** Show a step of the task in the cell `task`, and return the user's answer. */
  async ask(task: string, { title, cell, code, old }: Proposal, said: string): Promise<Verdict> {
    const notebook = this.#panel()?.content;
    if (!notebook) return { choice: "stop" };
    const diff = new DiffView(old);
    const plain = { spellcheck: false, hidden: true };
    const editor = h("textarea", { ...plain, ariaLabel: "Code", value: code });
    editor.rows = code.split("\n").length + 1;
    const words = h("input", { className: "jp-mod-styled", ariaLabel: "Words for Grok" });
    words.placeholder = "To skip this and say why, type here and press Enter";
    const narration = h("p", { hidden: !said }, said.slice(-600));

    return new Promise((resolve) => {
      const answer = (choice: Verdict["choice"]) => () => {
        lastAction = "answered";
        this.dismiss(task);
        resolve({ choice, code: editor.hidden ? code : editor.value, words: words.value });
      };
      const edit = () => {
        [diff.node.hidden, editor.hidden] = [true, false];
        editor.focus();
      };
      words.onkeydown = ({ key, isComposing }) => {
        if (key === "Enter" && !isComposing && words.value.trim()) answer("skip")();
      };
      const card = new Card(
        notebook,
        [cell, task],
        title,
        [narration, diff.node, editor, words],
        [
          { label: "Run", key: "Y", isMain: true, act: answer("run") },
          { label: "Edit", key: "E", act: edit },
          { label: "Skip", key: "N", act: answer("skip") },
          { label: "Run the rest", key: "A", act: answer("all") },
          { label: "Stop", key: "Q", act: answer("stop") },
        ],
      );
      this.#step = { task, card };
      // A first card never takes the keys: what is typed into the next cell must approve nothing.
      const takes = { other: "nothing", ran: "view", answered: "keys" } as const;
      void diff.show(code).then(() => card.show(takes[lastAction]));
    });
  }

  /** Take away the step of this task that is waiting, if there is one. */
  dismiss(task: string): void {
    if (this.#step?.task !== task) return;
    this.#step.card.close();
    this.#step = undefined;
  }

  /** Offer a correction below its cell, in the place of any earlier one. */
  offer(fix: Fix, run: (id: string) => void): void {
    const panel = this.#panel();
    const notebook = panel?.model?.sharedModel;
    if (!panel || !notebook) return;
    const diff = new DiffView(fix.old);
    const refusal = h("p", { role: "alert", hidden: true });
    const close = () => {
      this.#fixes.get(fix.id)?.close();
      this.#fixes.delete(fix.id);
    };
    const accept = (andRun: boolean) => () => {
      const cell = notebook.cells.find(({ id }) => id === fix.id);
      if (cell?.getSource() !== fix.old) {
        refusal.hidden = false;
        refusal.textContent = "The cell has changed since. Run it, and ask again if it fails.";
        return;
      }
      close();
      cell.setSource(fix.new);
      // With its error gone, the cell that asked would find another to fix in the next Run All.
      const asker = notebook.cells.findIndex(({ id }) => id === fix.asker);
      if (LONE_FIX.test(notebook.cells[asker]?.getSource() ?? "")) notebook.deleteCell(asker);
      if (andRun) run(fix.id);
    };
    close();
    const card = new Card(
      panel.content,
      [fix.id],
      "Change this cell?",
      [diff.node, refusal],
      [
        { label: "Accept and run", key: "R", isMain: true, act: accept(true) },
        { label: "Accept", key: "Y", act: accept(false) },
        { label: "Reject", key: "N", act: close },
      ],
    );
    this.#fixes.set(fix.id, card);
    void diff.show(fix.new).then(() => card.show(lastAction === "other" ? "nothing" : "view"));
  }
}
