import { LabIcon } from "@jupyterlab/ui-components";

/** JupyterLab's themes colour the strokes of the class `jp-icon3`. */
function icon(name: string, path: string): LabIcon {
  const svgstr = `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24"><g style="fill:none"><path class="jp-icon3" stroke="#616161" stroke-width="2" stroke-linejoin="round" stroke-linecap="round" d="${path}"/></g></svg>`;
  return new LabIcon({ name: `xaiws-jupyter:${name}`, svgstr });
}

export const grokIcon = icon("grok", "M12 3l2.4 6.6L21 12l-6.6 2.4L12 21l-2.4-6.6L3 12l6.6-2.4z");
export const chatIcon = icon("chat", "M3 4h18v13H9l-6 4zM8 9h8M8 12.5h5");
export const regenerateIcon = icon("regenerate", "M19.5 14a8 8 0 1 1-1.5-7l2 2.5M20 4v5.5h-5.5");
export const staleIcon = icon("stale", "M4.5 14A8 8 0 1 0 6 7L4 9.5M4 4v5.5h5.5M12.5 8v4.5l3 2");
export const fixIcon = icon("fix", "M4 20l10-10M17 2v3M17 9v3M12 7h3M19 7h3");
