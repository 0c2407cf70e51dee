/** What a cell's text says. The kernel computes the same stamp. */

const GROK_LINE = /^\s*%%grok(?!\S).*/;
const TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let value = byte;
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

/** zlib's CRC-32 of the text's UTF-8, carried on from the CRC of the text before it. */
export function crc32(text: string, before = 0): number {
  let crc = ~before;
  for (const byte of new TextEncoder().encode(text)) crc = TABLE[(crc ^ byte) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

export function isGrok(source: string): boolean {
  return GROK_LINE.test(source);
}

/** `--fresh` is left out: removing it after a run does not change the question. */
function stampOf(source: string): number {
  const text = source
    .replaceAll("\r\n", "\n")
    .replace(GROK_LINE, (line) => line.replace(/(?<![ \t])[ \t]+--fresh(?!\S)/g, ""));
  return crc32(text.replace(/^[ \t\n]+|(?<![ \t\n])[ \t\n]+$/g, ""));
}

export interface SourceFacts {
  kind: string;
  stamp: number;
  usesUs: boolean;
  /** The sessions that the cell resets, with null for all of them. */
  resets: (string | null)[];
}

export function readSource(type: string, source: string): SourceFacts {
  const grok = type === "code" && isGrok(source);
  const lines = type === "code" && !grok ? source.matchAll(/^[ \t]*%grok +reset\b(.*)/gm) : [];
  return {
    kind: grok ? "grok" : type,
    stamp: grok ? stampOf(source) : 0,
    usesUs: /xaiws_jupyter|%grok/.test(source),
    resets: [...lines].map(([, flags]) => {
      const named = /\s(?:-s|--session)[ =]+(?:"(.*?)"|'(.*?)'|(\S+))/.exec(flags);
      const name = named && (named[1] ?? named[2] ?? named[3]);
      return name === "default" ? "" : name;
    }),
  };
}
