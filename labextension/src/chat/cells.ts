/** A notebook's cell and its outputs as a message's attachments: just what will be sent. */

import type { ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import type { IOutputModel } from "@jupyterlab/rendermime";

const MAX_CHARS = 20_000;
export const IMAGE_TYPES = ["image/png", "image/jpeg"];
const RICH_TEXTS = ["text/markdown", "text/latex", "text/html"];
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours begin with an escape
const COLOURS = /\x1b\[[0-9;?]*[A-Za-z]/g;

const joined = (value: unknown, between = "") => [value ?? ""].flat().join(between);

function textFile(label: string, text: string): File[] {
  const half = MAX_CHARS / 2;
  const gap = `\n[${(text.length - MAX_CHARS).toLocaleString("en")} characters left out]\n`;
  const kept = text.length > MAX_CHARS ? text.slice(0, half) + gap + text.slice(-half) : text;
  return kept.trim() ? [new File([kept], label, { type: "text/plain" })] : [];
}

function textOf({ type, data }: IOutputModel): string {
  const plain = joined(data["text/plain"]);
  if (type === "error") return `${joined(data["application/vnd.jupyter.stderr"])}\n`;
  if (type === "stream") return joined(Object.values(data)[0]);
  const rich = plain.startsWith("<IPython.core.display.") && RICH_TEXTS.find((mime) => data[mime]);
  return plain && `${rich ? joined(data[rich]) : plain}\n`;
}

function imageOf({ data }: IOutputModel, name: string): File | undefined {
  const type = IMAGE_TYPES.find((mime) => data[mime]);
  try {
    const bytes = type && Uint8Array.from(atob(joined(data[type])), (char) => char.charCodeAt(0));
    return bytes ? new File([bytes], name, { type }) : undefined;
  } catch {
    return undefined; // It is not base64, so the page does not show it either.
  }
}

/** The cell's text, its outputs' text, and each of its plots. Cells are numbered from 1. */
export function attachmentsOf(cell: ICellModel, index: number): File[] {
  const { outputs } = cell as Partial<ICodeCellModel>;
  const [texts, plots]: [string[], File[]] = [[], []];
  let failed = false;
  for (let i = 0; outputs && i < outputs.length; i++) {
    const output = outputs.get(i);
    const plot = imageOf(output, `Plot ${plots.length + 1} of cell ${index + 1}`);
    if (plot) plots.push(plot);
    else texts.push(textOf(output));
    failed ||= output.type === "error";
  }
  const shown = texts.join("").replace(COLOURS, "").trimEnd();
  return [
    ...textFile(`Cell ${index + 1}`, cell.sharedModel.getSource()),
    ...textFile(`${failed ? "Error" : "Output"} of cell ${index + 1}`, shown),
    ...plots,
  ];
}
