/** What the kernel's `chat/messages.py` says, and the turns that the page makes of it. */

import type { Answer, Change } from "../answer/view";
import type { Output } from "./transcript";

/** What a turn was asked. `from` is the index of the finished turn that it is to replace. */
export interface Question {
  prompt: string;
  /** Images, and texts of cells and outputs, whose names are their labels. */
  files: File[];
  from: number | null;
}

interface Outcome {
  /** The id of the recorded answer, which outlasts the kernel. */
  id: string;
  citations: { url: string; title: string }[];
  model: string;
  tokens: number;
  cost_usd: number | null;
}

export interface Turn extends Question {
  /** The id of the message that asked it. */
  id: string;
  status: "waiting" | "running" | "done" | "stopped" | "failed";
  images: number;
  texts: string[];
  answer: Answer;
  outcome?: Outcome;
  error?: string;
  /** It was sent with Do, and its cell is running. */
  isWorking?: boolean;
  /** While it has no answer: the id of the last answer above it. */
  after?: string;
}

export type Finished = Pick<Turn, "prompt" | "images" | "texts" | "answer"> & { outcome: Outcome };
export type Attempt = Pick<Turn, "id" | "prompt" | "from" | "isWorking"> & {
  labels: (string | null)[];
};
type Failure = { status: "stopped" | "failed"; error: string };

export interface NewCell {
  cell?: string;
  source: string;
  /** The kernel has added it by the page protocol, as it does where the extension is. */
  inserted?: boolean;
}

export interface Choice {
  model: string | null;
  effort: string | null;
}

export interface Facts {
  inherited: number;
  spent_usd: number;
  default_model: string;
  /** The server for which there is no key. */
  keyless: string | null;
}

export interface State {
  type: "state";
  /** The id of the `sync` that it answers. */
  id: string | null;
  name: string;
  /** A widget's comm. */
  comm?: string;
  facts: Facts;
  /** What the chat's flags chose. */
  given: Choice;
  models: Record<string, string[]>;
  turns: Finished[];
  /** The id of the message that made the last turn. */
  answered: string | null;
  cleared: boolean;
  attempt: (Attempt & { change: Change; failure: Failure | null }) | null;
}

export type Message =
  | State
  | ({ type: "started" } & Attempt)
  | { type: "change"; id: string; change: Change }
  | { type: "finished"; id: string; index: number; turn: Finished }
  | ({ type: "failed"; id: string } & Failure)
  | ({ type: "task"; id: string } & NewCell)
  | { type: "facts"; facts: Facts }
  | { type: "saved"; output: Output }
  | { type: "reply"; id: string; error?: string }
  | { type: "closed"; why: string; name?: string; moved?: boolean };

export type Buffers = (ArrayBuffer | ArrayBufferView)[];

export const isActive = ({ status }: Turn) => status === "waiting" || status === "running";

export const isText = ({ type }: File) => type === "text/plain";

/** The fields of a turn that has these attachments. */
export function withFiles(files: File[]): Pick<Turn, "files" | "images" | "texts"> {
  const texts = files.filter(isText).map(({ name }) => name);
  return { files, texts, images: files.length - texts.length };
}

/** The attachments of a message that the kernel describes. */
export function filesOf({ labels }: Attempt, buffers: Buffers): File[] {
  return labels.map((label, i) => {
    const type = label ? "text/plain" : "";
    return new File([buffers[i] as BlobPart], label ?? "image", { type });
  });
}
