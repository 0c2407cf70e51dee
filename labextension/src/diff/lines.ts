/** Compares two texts line by line. */

/** A line of a diff, by its place in the old text if it was removed, and else in the new one. */
export interface Row {
  kind: "same" | "added" | "removed";
  at: number;
}

/** Beyond this many pairs of lines, the changed middle is shown as replaced whole. */
const MAX_PAIRS = 250_000;

export function diffLines(old: string[], now: string[]): Row[] {
  let start = 0;
  let [oldEnd, end] = [old.length, now.length];
  while (start < oldEnd && start < end && old[start] === now[start]) start++;
  while (start < oldEnd && start < end && old[oldEnd - 1] === now[end - 1]) [oldEnd--, end--];

  // For each pair of places in the middle, how many lines the rests have in common.
  const width = end - start + 1;
  const pairs = (oldEnd - start + 1) * width;
  const table = new Uint16Array(pairs > MAX_PAIRS ? 0 : pairs);
  const cell = (i: number, j: number) => (i - start) * width + j - start;
  const common = (i: number, j: number) => table[cell(i, j)] ?? 0;
  for (let i = oldEnd - 1; table.length && i >= start; i--) {
    for (let j = end - 1; j >= start; j--) {
      const skipping = Math.max(common(i + 1, j), common(i, j + 1));
      table[cell(i, j)] = old[i] === now[j] ? common(i + 1, j + 1) + 1 : skipping;
    }
  }

  const rows: Row[] = [];
  for (let i = 0, j = 0; i < old.length || j < now.length;) {
    if (i < start || (i >= oldEnd && j >= end) || (i < oldEnd && j < end && old[i] === now[j])) {
      rows.push({ kind: "same", at: j++ });
      i++;
    } else if (i < oldEnd && (j >= end || common(i + 1, j) >= common(i, j + 1))) {
      rows.push({ kind: "removed", at: i++ });
    } else {
      rows.push({ kind: "added", at: j++ });
    }
  }
  return rows;
}
