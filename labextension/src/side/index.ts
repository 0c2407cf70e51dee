import type { JupyterFrontEndPlugin } from "@jupyterlab/application";

export const sidePlugins: JupyterFrontEndPlugin<void>[] = [];
