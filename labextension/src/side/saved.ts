/** The panel's record in a notebook's metadata, and its turns as they show before any kernel does. */

import type { INotebookModel } from "@jupyterlab/notebook";
import type { Finished } from "../chat/protocol";
import { TICKS_PER_USD } from "../lab/cost";
import { PANEL_KEY } from "../lab/source";

/** Anyone may have written it. The kernel checks the record before it uses it. */
export interface Saved {
  id?: unknown;
  record?: unknown;
}

export const readSaved = (model: INotebookModel): Saved => model.getMetadata(PANEL_KEY) ?? {};

type Fields = Record<string, unknown>;
const fields = (value: unknown): Fields => Object(value);
const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const text = (value: unknown) => (typeof value === "string" ? value : "");
const number = (value: unknown) => (typeof value === "number" ? value : 0);

export function turnsOf(record: unknown): Finished[] {
  const { answers, prompts, images, attached } = fields(record);
  return list(answers).map((answer, i) => {
    const id = text(fields(answer).id);
    const calls = list(fields(answer).calls).map(fields);
    const last = calls.at(-1) ?? {};
    const sum = (name: string) =>
      calls.reduce((n, { usage }) => n + number(fields(usage)[name]), 0);
    const notices = list(last.notes).map(text);
    return {
      prompt: text(list(prompts)[i]),
      images: number(list(images)[i]),
      texts: list(fields(attached)[id]).map(text),
      answer: { text: text(last.text), thinking: text(last.thinking), tools: [], notices },
      outcome: {
        id,
        citations: [],
        model: text(last.model),
        tokens: sum("input_tokens") + sum("output_tokens"),
        cost_usd: sum("cost_ticks") / TICKS_PER_USD || null,
      },
    };
  });
}
