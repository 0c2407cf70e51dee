import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { ISessionContextDialogs } from "@jupyterlab/apputils";
import type { INotebookTracker } from "@jupyterlab/notebook";
import type { LabIcon } from "@jupyterlab/ui-components";
import { Actions } from "./actions";
import { chatIcon, fixIcon, grokIcon, regenerateIcon, staleIcon } from "./icons";

export const RERUN_STALE = "xaiws:rerun-stale";

interface Command {
  label: string;
  icon: LabIcon;
  run(actions: Actions): Promise<void>;
  applies?(actions: Actions): boolean;
}

export const COMMANDS: Record<string, Command> = {
  "xaiws:new-cell": { label: "New Grok Cell", icon: grokIcon, run: (actions) => actions.newCell() },
  "xaiws:open-chat": {
    label: "Open Grok Chat",
    icon: chatIcon,
    run: (actions) => actions.openChat(),
  },
  "xaiws:regenerate": {
    label: "Regenerate Grok's Answer",
    icon: regenerateIcon,
    run: (actions) => actions.regenerate(),
    applies: (actions) => actions.onPrompt,
  },
  "xaiws:fix": {
    label: "Fix with Grok",
    icon: fixIcon,
    run: (actions) => actions.fix(),
    applies: (actions) => actions.onFailure,
  },
  [RERUN_STALE]: {
    label: "Re-run Stale Grok Cells",
    icon: staleIcon,
    run: (actions) => actions.rerunStale(),
    applies: (actions) => actions.notebook.stale.size > 0,
  },
};

/** Add the commands. The result brings their buttons up to date. */
export function addCommands(
  { commands }: JupyterFrontEnd,
  tracker: INotebookTracker,
  dialogs?: ISessionContextDialogs,
): () => void {
  const current = () => tracker.currentWidget && new Actions(tracker.currentWidget, dialogs);
  const refreshers = Object.entries(COMMANDS).map(([id, { label, icon, run, applies }]) => {
    const isEnabled = (actions = current()) => !!actions && (applies?.(actions) ?? true);
    const hasButton = () => isEnabled() && !!current()?.notebook.inUse;
    commands.addCommand(id, {
      label,
      caption: label,
      icon: ({ toolbar }) => (toolbar ? icon : undefined),
      isEnabled: () => isEnabled(),
      isVisible: ({ toolbar }) => !toolbar || hasButton(),
      execute: () => {
        const actions = current();
        return actions && isEnabled(actions) ? run(actions) : undefined;
      },
    });
    let hadButton = false;
    return () => {
      if (hadButton === hasButton()) return;
      hadButton = !hadButton;
      commands.notifyCommandChanged(id);
    };
  });
  return () => {
    for (const refresh of refreshers) refresh();
  };
}
