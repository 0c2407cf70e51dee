/** What the answers in a notebook cost, by the records in its outputs. */

export const TICKS_PER_USD = 1e10;

const listOf = (value: unknown) => (Array.isArray(value) ? value : []);
const ticksOf = (value: unknown) => (typeof value === "number" && value > 0 ? value : 0);

/** Add up the records, which anyone may have written. An answer in several outputs counts once. */
export function costUsdOf(outputs: object[]): number {
  const seen = new Set<unknown>();
  let total = 0;
  for (const { metadata } of outputs as { metadata?: { xaiws?: Record<string, unknown> } }[]) {
    // A batch that is too large to keep has a cost and no answers.
    total += ticksOf(metadata?.xaiws?.cost);
    for (const answer of listOf(metadata?.xaiws?.answers)) {
      const calls = seen.has(answer?.id) ? listOf(answer?.calls) : [];
      for (const call of calls) total -= ticksOf(call?.usage?.cost_ticks);
      seen.add(answer?.id);
    }
  }
  return Math.max(total, 0) / TICKS_PER_USD;
}
