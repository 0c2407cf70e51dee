/** Cuts streamed Markdown into blocks that render alone, so that finished ones are left be. */

/** A longer list, table or fence is cut between lines, which bounds the work of one render. */
export const BLOCK_CHARS = 3000;

/** This private-use character stands in a block's prose for each of its fences. */
export const FENCE_MARK = "\ue000";

export interface Code {
  language: string;
  text: string;
}

export interface Block {
  prose: string;
  code: Code[];
  /** The text after a finished block. The block that is still growing has none. */
  rest?: string;
  /** The block ends inside a fence, which `rest` opens again. */
  cut?: boolean;
}

const OPENING = /^([ \t>]*(?:(?:[-*+]|\d+[.)]) +)?)(`{3,}(?!.*`)|~{3,})[ \t]*([\w+#-]*)/;
const CLOSING = /^([ \t>]*)(`+|~+)\s*$/;
const MATHS_LEFT_OPEN = /^\s*(\$\$|\\\[)(?!.*(\$\$|\\\]))/;
const TABLE_HEAD = /^\|.*\n\|[-:| ]+\n/m;

/** The first block of `text`. */
export function readBlock(text: string): Block {
  const code: Code[] = [];
  let prose = "";
  let fence: RegExpExecArray | null = null;
  let afterBlank = false;
  let inMaths = false;
  for (const { 0: line, index } of text.matchAll(/[^\n]*\n|[^\n]+/g)) {
    if (fence) {
      const [opening, margin, marks] = fence;
      const closing = CLOSING.exec(line);
      if (closing?.[2].startsWith(marks) && closing[1].length < margin.length + 4) {
        fence = null;
      } else if (index > BLOCK_CHARS + opening.length && line.endsWith("\n")) {
        // The rest repeats the opening, and must still be shorter than `text`.
        return { prose, code, rest: `${opening}\n${text.slice(index)}`, cut: true };
      } else {
        code[code.length - 1].text += line.replace(RegExp(`^[ \\t>]{0,${margin.length}}`), "");
      }
      continue;
    }
    const atMargin = /^\S/.test(line);
    if (atMargin && afterBlank && !inMaths) return { prose, code, rest: text.slice(index) };
    if (index > (atMargin && !inMaths ? 1 : 2) * BLOCK_CHARS) {
      const head = (line[0] === "|" && TABLE_HEAD.exec(prose.slice(0, BLOCK_CHARS / 2))?.[0]) || "";
      return { prose, code, rest: head + text.slice(index) };
    }
    afterBlank = !line.trim();
    fence = OPENING.exec(line);
    if (fence) {
      code.push({ language: fence[3], text: "" });
      // A heading is a block that needs no blank line around it, in a list or a quotation too.
      prose += `${fence[1]}# ${FENCE_MARK}\n`;
    } else {
      prose += line.replaceAll(FENCE_MARK, "\ufffd");
      inMaths = inMaths ? !/\$\$|\\\]/.test(line) : MATHS_LEFT_OPEN.test(line);
    }
  }
  return { prose, code };
}
