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
  "xaiws:review": {
    label: "Go to the Code That Grok Proposes",
    icon: grokIcon,
    run: async (actions) => actions.notebook.reviews.waiting?.show("keys"),
    applies: (actions) => !!actions.notebook.reviews.waiting,
  },
  [RERUN_STALE]: {
    label: "Re-run Stale Grok Cells",
    icon: staleIcon,
    run: (actions) => actions.rerunStale(),
    applies: (actions) => actions.notebook.stale.size > 0,
  },
};

/** Drop the second click on a button of ours. It could pay again, or hit what has moved there. */
export function ignoreDoubleClicks(): void {
  let beganOnOurs = false;
  const ignore = (event: MouseEvent) => {
    const ours = '[data-command^="xaiws:"], .xaiws-work-line button';
    if (event.detail < 2) beganOnOurs = !!(event.target as Element).closest?.(ours);
    else if (beganOnOurs) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  for (const type of ["mousedown", "click", "dblclick"] as const)
    window.addEventListener(type, ignore, true);
}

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
