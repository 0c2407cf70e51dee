/** Small amounts keep four decimals, since one answer often costs less than a cent. */
export function dollars(usd: number): string {
  return usd > 0 && usd < 0.0001 ? "<$0.0001" : `$${usd.toFixed(usd && usd < 1 ? 4 : 2)}`;
}

export function count(n: number, noun: string): string {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}
