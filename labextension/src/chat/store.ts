/** The chat as the page knows it, and its messages with `chat/messages.py`. */

import { applyChange, NO_ANSWER } from "../answer/view";
import { newId } from "../aside";
import type { Host } from "../widget";
import { placeCell } from "./inserter";
import { Kept } from "./kept";
import {
  type Buffers,
  type Choice,
  type Facts,
  type Finished,
  filesOf,
  isActive,
  isText,
  type Message,
  type Question,
  type State,
  type Turn,
  withFiles,
} from "./protocol";
import { answerIds, type Output } from "./transcript";

const NEVER_ARRIVED = "The connection was lost before the kernel got this message.";

/** How a chat reaches its kernel and its notebook: as a widget, or as the panel. */
export interface Port {
  readonly host: Host;
  send(message: object, buffers?: ArrayBuffer[]): Promise<void>;
  save(output: Output): void;
}

export interface Parts {
  draft: string;
  files: File[];
  /** Half-typed edits, by the id of their answer or else of their message. */
  edits: [string, string][];
  unanswered: Turn[];
  /** The stops that the kernel has yet to confirm: a message's id, and its answer's if it came. */
  unwanted: [string, string][];
  choice: { picked: Choice; given: Choice };
}

export class Store {
  /** Why the chat cannot go on, if it cannot. */
  closed = "";
  /** It is live in another cell now. */
  hasMoved = false;
  /** The Do switch. */
  isDoing = false;
  name = "";
  facts: Facts = { inherited: 0, spent_usd: 0, default_model: "", keyless: null };
  models: Record<string, string[]> = {};
  /** A turn that changes is replaced, so views compare them by identity. */
  turns: Turn[] = [];
  /** What is being written. It is unset until the browser's copy has been read. */
  drafts?: Pick<Parts, "draft" | "files" | "edits">;
  readonly listeners = new Set<() => void>();
  readonly port: Port;
  #kept?: Kept<Parts>;
  #keptTurns = "";
  #asked = "";
  #given?: Choice;
  #choice?: Parts["choice"];
  #unwanted = new Map<string, string>();
  /** A message that may have been lost, and the `sync` whose answer will tell. */
  #doubt?: { message: string; sync: string };
  #requests = new Map<string, (reply: { error?: string }) => void>();

  constructor(port: Port) {
    this.port = port;
  }

  get active(): Turn | undefined {
    return this.turns.find(isActive);
  }

  get finished(): Turn[] {
    return this.turns.filter(({ status }) => status === "done");
  }

  /** Front ends other than JupyterLab and Notebook 7 do not offer it. */
  get notebook() {
    return this.port.host.context?.model?.sharedModel;
  }

  get canAsk(): boolean {
    return !this.closed && !this.active;
  }

  /** The model and effort of the next message. A pick holds until the chat's flags change. */
  get choice(): Choice {
    const given = this.#given ?? this.#choice?.given;
    const holds = JSON.stringify(given) === JSON.stringify(this.#choice?.given);
    const { model = null, effort = null } = (holds ? this.#choice?.picked : given) ?? {};
    return { model: model ?? (this.facts.default_model || null), effort };
  }

  /** Whether this is what the chat would use if nothing had been picked. */
  isDefault({ model, effort }: Choice): boolean {
    const given = this.#given;
    return model === (given?.model ?? this.facts.default_model) && effort === given?.effort;
  }

  pick(picked: Choice): void {
    this.#choice = { picked, given: this.#given ?? { model: null, effort: null } };
    this.#kept?.write("choice", this.#choice);
    this.#notify();
  }

  /** Begin with these turns, and with what the browser has kept of the chat of this name. */
  async restore(name: string, finished: Finished[]): Promise<void> {
    const kept = new Kept<Parts>(this.port.host.context, name);
    const { draft = "", files = [], edits = [], ...rest } = await kept.read();
    this.name = name;
    this.#kept = kept;
    this.#choice = rest.choice;
    this.#unwanted = new Map(rest.unwanted);
    // No earlier page is still sending, so the first state settles whatever was on its way.
    this.turns = (rest.unanswered ?? []).map((t) =>
      isActive(t) ? { ...t, status: "running" } : t,
    );
    this.#arrange(finished);
    this.drafts = { draft, files, edits };
  }

  write<Part extends "draft" | "files" | "edits">(part: Part, value: Parts[Part]): void {
    Object.assign(this.drafts ?? {}, { [part]: value });
    this.#kept?.write(part, value);
  }

  /** What a new answer in place of the finished turn at `index` drops: it, and all after it. */
  replacedAt(index: number): Turn[] {
    const at = this.turns.indexOf(this.finished[index]);
    return at < 0 ? [] : this.turns.slice(at).filter((turn) => !isActive(turn));
  }

  /** Send a question, in place of the failed turn `instead` if one is given. */
  async ask({ prompt, files, from }: Question, instead?: Turn): Promise<void> {
    const id = newId();
    this.#asked = id;
    const { images, texts } =
      files.length || from === null ? withFiles(files) : this.finished[from];
    this.turns = this.turns.filter((turn) => turn !== instead);
    this.#begin({ id, prompt, files, from, images, texts, status: "waiting" });
    this.#notify();
    const labels = files.map((file) => (isText(file) ? file.name : null));
    try {
      const buffers = await Promise.all(files.map((file) => file.arrayBuffer()));
      if (this.active?.id !== id) return;
      const task = { do: this.isDoing, after: this.notebook?.cells.at(-1)?.id };
      const message = { type: "send", id, prompt, from, labels, ...task, ...this.choice };
      await this.port.send(message, buffers);
    } catch (error) {
      this.#update(id, () => ({ status: "failed", error: `Nothing was sent. ${explain(error)}` }));
      this.#notify();
    }
  }

  /** Show the answer as stopped at once. A kernel that hears of it late takes the turn back. */
  stop(): void {
    const { id, isWorking } = this.active ?? {};
    if (!id) return;
    if (isWorking) void this.port.host.kernel?.interrupt();
    this.#unwanted.set(id, "");
    this.#update(id, () => ({ status: "stopped" }));
    this.tell({ type: "stop", id });
    this.#notify();
  }

  dismiss(turn: Turn): void {
    this.turns = this.turns.filter((other) => other !== turn);
    this.tell({ type: "dismiss", id: turn.id });
    this.#notify();
  }

  /** Ask for the kernel's state, as after messages may have been lost. */
  sync(): void {
    this.#doubt = { message: this.active?.id ?? "", sync: newId() };
    this.tell({ type: "sync", id: this.#doubt.sync });
  }

  /** Send a message that may as well be lost if there is no kernel. */
  tell(message: object): void {
    this.port.send(message).catch(() => undefined);
  }

  /** Send a message, and return the kernel's reply. */
  request<Reply>(message: object): Promise<Reply> {
    const id = newId();
    return new Promise((resolve, reject) => {
      this.#requests.set(id, (reply) =>
        reply.error ? reject(reply.error) : resolve(reply as Reply),
      );
      this.port.send({ ...message, id }).catch(reject);
    });
  }

  /** Note that the kernel has gone. With a reason, the chat is closed. */
  interrupt(why = ""): void {
    this.closed = why;
    this.#update(this.active?.id ?? "", () => ({ status: "stopped" }));
    for (const settle of this.#requests.values()) settle({ error: "The kernel has stopped." });
    this.#requests.clear();
    this.#notify();
  }

  receive(message: Message, buffers: Buffers = []): void {
    switch (message.type) {
      case "state":
        this.#adopt(message, buffers);
        break;
      case "started": {
        const attached = { ...withFiles(filesOf(message, buffers)), isWorking: message.isWorking };
        const status = this.#unwanted.has(message.id) ? "stopped" : "running";
        if (!this.#update(message.id, () => ({ status, ...attached })) && status === "running") {
          this.#begin({ ...message, ...attached, status });
        }
        break;
      }
      case "change":
        if (this.#unwanted.has(message.id)) return;
        this.#update(message.id, ({ answer }) => ({ answer: applyChange(answer, message.change) }));
        break;
      case "finished":
        this.#finish(message.id, message.index, message.turn);
        break;
      case "failed":
        if (this.#unwanted.delete(message.id)) break;
        this.#update(message.id, () => ({ status: message.status, error: message.error }));
        break;
      case "task":
        // Every page of the chat hears this, and the one that asked acts.
        if (this.notebook && message.id === this.#asked) {
          placeCell(this.notebook, this.notebook.cells.length, message);
        }
        break;
      case "facts":
        this.facts = message.facts;
        break;
      case "saved":
        if (!answerIds(message.output).some((id) => this.#isUnwanted(id))) {
          this.port.save(message.output);
        }
        break;
      case "reply":
        this.#requests.get(message.id)?.(message);
        this.#requests.delete(message.id);
        break;
      case "closed":
        this.hasMoved = !!message.moved;
        if (this.hasMoved) this.#kept = undefined;
        this.interrupt(message.why);
    }
    this.#notify();
  }

  #isUnwanted(answer: string): boolean {
    return [...this.#unwanted.values()].includes(answer);
  }

  #finish(id: string, index: number, turn: Finished): void {
    if (this.#unwanted.has(id)) return void this.#unwanted.set(id, turn.outcome.id);
    const replaced = new Set(this.replacedAt(index));
    this.turns = this.turns.filter((other) => !replaced.has(other) && other.id !== id);
    this.turns.push(done(turn, id));
  }

  /** Take the kernel's turns, and settle what became of each message that has no answer here. */
  #adopt(state: State, buffers: Buffers): void {
    const { attempt, answered } = state;
    const last = state.turns.at(-1);
    Object.assign(this, { closed: "", facts: state.facts, models: state.models });
    this.#given = state.given;
    for (const [id, answer] of this.#unwanted) {
      if (last && (answered === id || last.outcome.id === answer)) {
        this.#unwanted.set(id, last.outcome.id);
        this.tell({ type: "stop", id: last.outcome.id });
      } else if (attempt?.id === id && !attempt.failure) this.tell({ type: "stop", id });
      else this.#unwanted.delete(id);
    }

    const { active } = this;
    if (state.cleared) this.turns = this.turns.filter(({ status }) => status === "waiting");
    else if (active && active.id !== attempt?.id) {
      const isDoubted = this.#doubt?.message === active.id && this.#doubt.sync === state.id;
      const looksAnswered = last?.prompt === active.prompt && last.outcome.id !== active.after;
      if (last && (answered === active.id || (active.status === "running" && looksAnswered))) {
        this.#finish(active.id, state.turns.length - 1, last);
      } else if (active.status === "running")
        this.#update(active.id, () => ({ status: "stopped" }));
      else if (isDoubted)
        this.#update(active.id, () => ({ status: "failed", error: NEVER_ARRIVED }));
    }
    this.#arrange(state.turns);

    if (attempt && !this.#unwanted.has(attempt.id)) {
      const answer = applyChange(NO_ANSWER, attempt.change);
      const now = {
        status: "running" as const,
        answer,
        isWorking: attempt.isWorking,
        ...attempt.failure,
      };
      if (!this.#update(attempt.id, () => now)) {
        this.#begin({ ...attempt, ...withFiles(filesOf(attempt, buffers)), ...now });
      }
    }
  }

  /** Make these the finished turns, with each of the others where it was among them. */
  #arrange(finished: Finished[]): void {
    const known = new Map(this.finished.map(({ id, outcome }) => [outcome?.id, id]));
    const others = this.turns.filter(({ status }) => status !== "done");
    const below = (answer?: string) => others.filter(({ after }) => after === answer);
    const placed = finished
      .filter(({ outcome }) => !this.#isUnwanted(outcome.id))
      .flatMap((turn) => [done(turn, known.get(turn.outcome.id)), ...below(turn.outcome.id)]);
    this.turns = [...new Set([...below(undefined), ...placed, ...others])];
  }

  #begin(turn: Omit<Turn, "answer">): void {
    // Earlier failures keep their text, but a retry of one must not drop the turns since.
    this.turns = this.turns.map((each) => (each.from === null ? each : { ...each, from: null }));
    this.turns.push({ answer: NO_ANSWER, ...turn, after: this.finished.at(-1)?.outcome?.id });
  }

  #update(id: string, change: (turn: Turn) => Partial<Turn>): boolean {
    const at = this.turns.findIndex((turn) => turn.id === id);
    if (at >= 0) this.turns[at] = { ...this.turns[at], ...change(this.turns[at]) };
    return at >= 0;
  }

  #notify(): void {
    const unanswered = this.turns.filter(({ status }) => status !== "done");
    const unwanted = [...this.#unwanted];
    const outline = JSON.stringify([unanswered.map((t) => [t.id, t.status, t.from]), unwanted]);
    if (outline !== this.#keptTurns) {
      this.#keptTurns = outline;
      this.#kept?.write("unanswered", unanswered);
      this.#kept?.write("unwanted", unwanted);
    }
    for (const listener of this.listeners) listener();
  }
}

function done(turn: Finished, id = newId()): Turn {
  return { ...turn, id, status: "done", files: [], from: null };
}

/** An error in words, without the name of its class. */
export const explain = (error: unknown) => (error instanceof Error ? error.message : `${error}`);
