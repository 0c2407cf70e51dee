/** What the records in a notebook's outputs say: its cost, and which answers are stale. */

import { crc32, type SourceFacts } from "./source";

const TICKS_PER_USD = 1e10;

interface RecordedTurn {
  session: string;
  link: string;
  after: number;
}

export interface CellRecord {
  stamp: unknown;
  ticks: number;
  /** A batch that is too large to keep has a cost and no answers. */
  answers: { id: unknown; ticks: number }[];
  turns: RecordedTurn[];
}

export type Staleness = "edited" | "history";

const listOf = (value: unknown) => (Array.isArray(value) ? value : []);
const ticksOf = (value: unknown) => (typeof value === "number" && value > 0 ? value : 0);

/** The record in an output's metadata, which anyone may have written. */
export function readRecord(value: unknown): CellRecord | undefined {
  const { format, stamp, cost, answers, turns } = (value ?? {}) as Record<string, unknown>;
  if (format !== 1) return undefined;
  return {
    stamp,
    ticks: ticksOf(cost),
    answers: listOf(answers).map((answer) => ({
      id: answer?.id,
      ticks: listOf(answer?.calls).reduce((sum, call) => sum + ticksOf(call?.usage?.cost_ticks), 0),
    })),
    turns: listOf(turns).filter(
      (turn) => typeof turn?.session === "string" && typeof turn.link === "string",
    ),
  };
}

/** An answer that several outputs show, such as a chat's turn that became a cell, counts once. */
export function costUsdOf(records: CellRecord[]): number {
  const seen = new Set<unknown>();
  let total = 0;
  for (const { ticks, answers } of records) {
    total += ticks;
    for (const answer of answers) {
      if (seen.has(answer.id)) total -= answer.ticks;
      seen.add(answer.id);
    }
  }
  return Math.max(total, 0) / TICKS_PER_USD;
}

/**
 * The kernel may know turns that no output shows. So a cell that just `ran` is current whatever
 * its record says, and `histories` remembers what the page saw above it then.
 */
export function findStale(
  cells: { id: string; source: SourceFacts; records: CellRecord[]; ran: boolean }[],
  histories: Map<string, number>,
): Map<string, Staleness> {
  const stale = new Map<string, Staleness>();
  const sessions = new Map<string, { crc: number; stale: boolean }>();
  for (const { id, source, records, ran } of cells) {
    for (const name of source.resets) {
      if (name === null) sessions.clear();
      else sessions.delete(name);
    }
    const grok = source.kind === "grok";
    for (const { stamp, turns } of records) {
      if (grok && stamp !== source.stamp) stale.set(id, "edited");
      for (const { session, link, after } of turns) {
        const above = sessions.get(session) ?? { crc: 0, stale: false };
        const turn = `${id} ${link} ${after}`;
        if (ran) histories.set(turn, above.crc);
        const moved = above.crc !== (histories.get(turn) ?? after);
        if (grok && !stale.has(id) && (above.stale || moved)) {
          stale.set(id, "history");
        }
        sessions.set(session, { crc: crc32(link, above.crc), stale: above.stale || stale.has(id) });
      }
    }
  }
  return stale;
}
