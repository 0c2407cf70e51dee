import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette, ISessionContextDialogs } from "@jupyterlab/apputils";
import {
  EditorExtensionRegistry,
  IEditorExtensionRegistry,
  IEditorLanguageRegistry,
} from "@jupyterlab/codemirror";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { IStatusBar } from "@jupyterlab/statusbar";
import { Signal } from "@lumino/signaling";
import { setUpDiffs } from "../diff/view";
import { h } from "../dom";
import { sidePlugins } from "../side";
import { labelWork } from "./agent/labels";
import { addCommands, COMMANDS, ignoreDoubleClicks, RERUN_STALE } from "./commands";
import { promptHighlighting } from "./highlight";
import css from "./lab.css";
import { markCells } from "./marks";
import { GrokNotebook } from "./notebook";
import { StatusItem } from "./status";

const notebooks: JupyterFrontEndPlugin<void> = {
  id: "xaiws-jupyter:plugin",
  description: "Tells the kernel what the page shows, and adds marks, commands and a status.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette, IStatusBar, ISessionContextDialogs],
  activate(
    app,
    tracker: INotebookTracker,
    palette: ICommandPalette | null,
    statusBar: IStatusBar | null,
    dialogs: ISessionContextDialogs | null,
  ) {
    document.head.append(h("style", {}, css));
    const refreshButtons = addCommands(app, tracker, dialogs ?? undefined);
    ignoreDoubleClicks();
    for (const command of Object.keys(COMMANDS)) palette?.addItem({ command, category: "Grok" });

    const item = new StatusItem();
    const refreshed = new Signal<StatusItem, void>(item);
    const inFront = () => {
      const panel = tracker.currentWidget;
      const notebook = panel && panel === app.shell.currentWidget ? GrokNotebook.of(panel) : null;
      return notebook?.inUse ? notebook : undefined;
    };
    statusBar?.registerStatusItem("xaiws-jupyter:status", {
      item,
      align: "left",
      rank: 10,
      isActive: () => !!inFront(),
      activeStateChanged: refreshed,
    });

    const refresh = () => {
      refreshButtons();
      const notebook = inFront();
      if (notebook) item.describe(notebook);
      refreshed.emit();
    };
    const adopt = (panel: NotebookPanel) => {
      markCells(panel, () => void app.commands.execute(RERUN_STALE));
      labelWork(panel);
      GrokNotebook.of(panel).updated.connect(refresh, panel);
    };
    tracker.forEach(adopt);
    tracker.widgetAdded.connect((_, panel) => adopt(panel));
    tracker.currentChanged.connect(refresh);
    tracker.activeCellChanged.connect(refreshButtons);
    app.shell.currentChanged?.connect(refresh);
  },
};

const highlighting: JupyterFrontEndPlugin<void> = {
  id: "xaiws-jupyter:highlighting",
  description: "Highlights %%grok cells as Markdown, and the code that Grok proposes.",
  autoStart: true,
  requires: [IEditorExtensionRegistry, IEditorLanguageRegistry],
  activate(_app, extensions: IEditorExtensionRegistry, languages: IEditorLanguageRegistry) {
    setUpDiffs(languages);
    const extension = promptHighlighting(languages);
    extensions.addExtension({
      name: "xaiws-jupyter:highlighting",
      factory: ({ model }) =>
        "type" in model && model.type === "code"
          ? EditorExtensionRegistry.createImmutableExtension(extension)
          : null,
    });
  },
};

export default [notebooks, highlighting, ...sidePlugins];
