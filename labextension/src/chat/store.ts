/** The chat as the page knows it, and its messages with `chat/messages.py`. */

import { type Answer, applyChange, type Change, NO_ANSWER } from "../answer/view";
import type { Model } from "../widget";
import { type Output, Transcript } from "./transcript";

/** What a turn was asked. `from` is the index of the finished turn that it is to replace. */
export interface Question {
  prompt: string;
  files: Blob[];
  from: number | null;
}

interface Outcome {
  citations: { url: string; title: string }[];
  model: string;
  tokens: number;
  cost_usd: number | null;
}

export interface Turn extends Question {
  id: string;
  status: "waiting" | "running" | "done" | "stopped" | "failed";
  images: number;
  answer: Answer;
  outcome?: Outcome;
  error?: string;
}

type Finished = Pick<Turn, "prompt" | "images" | "answer" | "outcome">;
type Attempt = Pick<Turn, "id" | "prompt" | "images" | "from">;
type Failure = { status: "stopped" | "failed"; error: string };

type Message =
  | {
      type: "state";
      name: string;
      inherited: number;
      models: Record<string, string[]>;
      turns: Finished[];
      attempt: (Attempt & { change: Change; failure: Failure | null }) | null;
    }
  | ({ type: "started"; inherited: number } & Attempt)
  | { type: "change"; id: string; change: Change }
  | { type: "finished"; id: string; index: number; turn: Finished }
  | ({ type: "failed"; id: string } & Failure)
  | { type: "saved"; output: Output }
  | { type: "cell"; id: string; source?: string; error?: string };

export type ChatModel = Model<Message, { model: string; effort: string | null }>;

const newId = () => Math.random().toString(36).slice(2);

export const isActive = ({ status }: Turn) => status === "waiting" || status === "running";

function done(turn: Finished, id = newId()): Turn {
  return { ...turn, id, status: "done", files: [], from: null };
}

export class Store {
  /** "loading" lasts until a kernel has answered, which never happens in a saved notebook. */
  link: "loading" | "live" | "lost" = "loading";
  name = "";
  inherited = 0;
  models: Record<string, string[]> = {};
  /** A turn that changes is replaced, so views compare them by identity. */
  turns: Turn[] = [];
  readonly listeners = new Set<() => void>();
  readonly model: ChatModel;
  readonly transcript: Transcript;
  #cellRequests = new Map<string, (reply: { source?: string; error?: string }) => void>();

  constructor(model: ChatModel) {
    this.model = model;
    this.transcript = new Transcript(model.widget_manager);
    model.on("msg:custom", (message, buffers) => this.#receive(message, buffers));
    model.on("comm_live_update", () => this.#loseKernel());
    model.widget_manager?.kernel?.disposed?.connect(() => this.#loseKernel());
    // A new chat sends its state unasked. One that a reloaded page restores does not.
    setTimeout(() => this.link === "loading" && model.send({ type: "sync" }), 100);
  }

  get active(): Turn | undefined {
    return this.turns.find(isActive);
  }

  get finished(): Turn[] {
    return this.turns.filter(({ status }) => status === "done");
  }

  get canAsk(): boolean {
    return this.link === "live" && !this.active;
  }

  /** What a new answer in place of the finished turn at `index` drops: it, and all after it. */
  replacedAt(index: number): Turn[] {
    const at = this.turns.indexOf(this.finished[index]);
    return at < 0 ? [] : this.turns.slice(at).filter((turn) => !isActive(turn));
  }

  /** Send a question, in place of the failed turn `instead` if one is given. */
  async ask({ prompt, files, from }: Question, instead?: Turn): Promise<void> {
    const id = newId();
    const images = files.length || (from === null ? 0 : this.finished[from].images);
    this.turns = this.turns.filter((turn) => turn !== instead);
    this.#begin({ id, prompt, from, images }, files, "waiting");
    this.#notify();
    const choice = { model: this.model.get("model"), effort: this.model.get("effort") };
    try {
      const buffers = await Promise.all(files.map((file) => file.arrayBuffer()));
      this.model.send({ type: "send", id, prompt, from, ...choice }, undefined, buffers);
    } catch (error) {
      this.#update(id, () => ({ status: "failed", error: `Nothing was sent. ${error}` }));
      this.#notify();
    }
  }

  stop(): void {
    this.model.send({ type: "stop" });
  }

  clear(): void {
    this.model.send({ type: "clear" });
  }

  dismiss(turn: Turn): void {
    this.turns = this.turns.filter((other) => other !== turn);
    this.model.send({ type: "dismiss", id: turn.id });
    this.#notify();
  }

  /** A `%%grok` cell that replays a finished turn. The kernel keeps the answer under its id. */
  cellFor(turn: Turn): Promise<{ id: string; source: string }> {
    const id = newId() + newId();
    this.model.send({ type: "cell", id, index: this.finished.indexOf(turn) });
    return new Promise((resolve, reject) => {
      this.#cellRequests.set(id, ({ source, error }) =>
        source ? resolve({ id, source }) : reject(error),
      );
    });
  }

  #receive(message: Message, buffers: DataView[]): void {
    switch (message.type) {
      case "state": {
        const { name, inherited, models, turns, attempt } = message;
        // A question that is still on its way to the kernel is not in the kernel's state.
        const unsent = this.turns.filter((t) => t.status === "waiting" && t.id !== attempt?.id);
        Object.assign(this, { link: "live", name, inherited, models });
        this.turns = [...turns.map((turn) => done(turn)), ...unsent];
        if (attempt) {
          const files = buffers.map((view) => new Blob([view as DataView<ArrayBuffer>]));
          const answer = applyChange(NO_ANSWER, attempt.change);
          this.#begin(attempt, files, "running");
          this.#update(attempt.id, () => ({ answer, ...attempt.failure }));
        }
        break;
      }
      case "started":
        this.inherited = message.inherited;
        if (!this.#update(message.id, () => ({ status: "running" }))) {
          this.#begin(message, [], "running");
        }
        break;
      case "change":
        this.#update(message.id, ({ answer }) => ({ answer: applyChange(answer, message.change) }));
        break;
      case "finished": {
        const replaced = new Set(this.replacedAt(message.index));
        this.turns = this.turns.filter((turn) => !replaced.has(turn) && turn.id !== message.id);
        this.turns.push(done(message.turn, message.id));
        break;
      }
      case "failed":
        this.#update(message.id, () => ({ status: message.status, error: message.error }));
        break;
      case "saved":
        if (!this.transcript.write(this.name, message.output)) this.model.send({ type: "display" });
        break;
      case "cell":
        this.#cellRequests.get(message.id)?.(message);
        this.#cellRequests.delete(message.id);
    }
    this.#notify();
  }

  #begin({ id, prompt, images, from }: Attempt, files: Blob[], status: Turn["status"]): void {
    // Earlier failures keep their text, but a retry of one must not drop the turns since.
    this.turns = this.turns.map((turn) => (turn.from === null ? turn : { ...turn, from: null }));
    this.turns.push({ id, prompt, images, from, files, status, answer: NO_ANSWER });
  }

  #update(id: string, change: (turn: Turn) => Partial<Turn>): boolean {
    const at = this.turns.findIndex((turn) => turn.id === id);
    if (at >= 0) this.turns[at] = { ...this.turns[at], ...change(this.turns[at]) };
    return at >= 0;
  }

  #loseKernel(): void {
    if (this.link !== "live") return;
    this.link = "lost";
    this.#update(this.active?.id ?? "", () => ({ status: "stopped" }));
    this.#notify();
  }

  #notify(): void {
    for (const listener of this.listeners) listener();
  }
}
