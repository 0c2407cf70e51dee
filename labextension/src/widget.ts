import type { DocumentRegistry } from "@jupyterlab/docregistry";
import type { INotebookModel } from "@jupyterlab/notebook";
import type { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import type { Kernel } from "@jupyterlab/services";

/** What JupyterLab's widget manager offers. Other front ends may offer none of it. */
export interface Host {
  rendermime?: IRenderMimeRegistry;
  kernel?: Kernel.IKernelConnection | null;
  context?: DocumentRegistry.IContext<INotebookModel>;
}

/** The part of anywidget's model that our widgets use. */
export interface Model<Message, Traits = object> {
  widget_manager?: Host;
  get<Name extends keyof Traits>(name: Name): Traits[Name];
  set<Name extends keyof Traits>(name: Name, value: Traits[Name]): void;
  save_changes(): void;
  send(content: object, callbacks?: undefined, buffers?: ArrayBuffer[]): void;
  on(event: "msg:custom", listener: (message: Message, buffers: DataView[]) => void): void;
  on(event: `change:${string & keyof Traits}` | "comm_live_update", listener: () => void): void;
}
