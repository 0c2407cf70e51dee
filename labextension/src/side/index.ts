/** Grok beside the notebook and inside the editor: the panel, edits and completions. */

import { ILayoutRestorer, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import type { Cell } from "@jupyterlab/cells";
import { ICompletionProviderManager } from "@jupyterlab/completer";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { ISettingRegistry } from "@jupyterlab/settingregistry";
import { editIcon, type LabIcon } from "@jupyterlab/ui-components";
import { h } from "../dom";
import { chatIcon } from "../lab/icons";
import { GrokNotebook } from "../lab/notebook";
import { outputsOf } from "../lab/outline";
import { isGrok } from "../lab/source";
import { Completions } from "./completion";
import { EditBox } from "./edit";
import { Panel } from "./panel";
import { followSettings } from "./settings";
import css from "./side.css";

const ID = "xaiws-jupyter:side";

interface CellCommand {
  label: string;
  icon?: LabIcon;
  run(cell: Cell, notebook: NotebookPanel): unknown;
  applies?(cell: Cell): boolean;
}

const hasFailed = ({ model }: Cell) => outputsOf(model).some(({ type }) => type === "error");

const side: JupyterFrontEndPlugin<void> = {
  id: ID,
  description: "Adds the Grok panel, Edit with Grok, Explain and inline completion.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ISettingRegistry, ICommandPalette, ILayoutRestorer, ICompletionProviderManager],
  activate(
    { commands, shell },
    tracker: INotebookTracker,
    registry: ISettingRegistry | null,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
    completer: ICompletionProviderManager | null,
  ) {
    document.head.append(h("style", {}, css));
    const settings = followSettings(ID, registry);
    const completions = completer && new Completions(completer, settings);
    const panel = new Panel(tracker);
    shell.add(panel, "right", { rank: 50 });
    restorer?.add(panel, panel.id);

    const open = () => {
      shell.activateById(panel.id);
      return panel.focus();
    };
    const attach = async (opening?: string) => {
      await open();
      await panel.chat?.attachSelected(opening);
    };
    commands.addCommand("xaiws:open-panel", {
      label: "Open Grok Panel",
      execute: () =>
        (tracker.currentWidget?.content.selectedCells.length ?? 0) > 1 ? attach() : open(),
    });

    const cellCommands: Record<string, CellCommand> = {
      "xaiws:attach-cells": { label: "Attach Cells to the Grok Panel", run: () => attach() },
      "xaiws:explain": {
        label: "Explain with Grok",
        icon: chatIcon,
        run: (cell) => attach(`Explain this ${hasFailed(cell) ? "error" : "output"}.`),
        applies: ({ model }) => outputsOf(model).length > 0 && !isGrok(model.sharedModel.source),
      },
      "xaiws:edit-cell": {
        label: "Edit with Grok",
        icon: editIcon,
        run: async (cell, notebook) => {
          if (!cell.inViewport) await notebook.content.scrollToCell(cell).catch(() => undefined);
          await cell.ready;
          EditBox.open(notebook, cell, settings);
        },
        applies: (cell) => !cell.readOnly,
      },
      "xaiws:complete": {
        label: "Complete with Grok",
        run: (cell, notebook) => {
          notebook.content.mode = "edit";
          cell.editor?.focus();
          completions?.invoke(notebook);
        },
        applies: (cell) => !!completions && !cell.readOnly,
      },
    };
    for (const [id, { label, icon, run, applies }] of Object.entries(cellCommands)) {
      const isEnabled = () => !!tracker.activeCell && (applies?.(tracker.activeCell) ?? true);
      const isInUse = () => !!tracker.currentWidget && GrokNotebook.of(tracker.currentWidget).inUse;
      commands.addCommand(id, {
        label,
        caption: label,
        icon: ({ toolbar }) => (toolbar ? icon : undefined),
        isEnabled,
        isVisible: ({ toolbar }) => !toolbar || (isEnabled() && isInUse()),
        execute: () => {
          const { activeCell, currentWidget } = tracker;
          return activeCell && currentWidget && isEnabled()
            ? run(activeCell, currentWidget)
            : undefined;
        },
      });
      if (!icon) continue;
      let hadButton = false;
      const refresh = () => {
        if (hadButton === commands.isVisible(id, { toolbar: true })) return;
        hadButton = !hadButton;
        commands.notifyCommandChanged(id);
      };
      const adopt = (each: NotebookPanel) => GrokNotebook.of(each).updated.connect(refresh);
      tracker.forEach(adopt);
      tracker.widgetAdded.connect((_, each) => adopt(each));
      tracker.activeCellChanged.connect(refresh);
    }
    for (const command of ["xaiws:open-panel", ...Object.keys(cellCommands)]) {
      palette?.addItem({ command, category: "Grok" });
    }
  },
};

export const sidePlugins = [side];
