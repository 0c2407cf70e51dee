import { PageConfig } from "@jupyterlab/coreutils";
import type { NotebookPanel } from "@jupyterlab/notebook";
import type { Kernel, KernelMessage } from "@jupyterlab/services";
import { type JSONObject, UUID } from "@lumino/coreutils";
import { Signal } from "@lumino/signaling";
import type { Order, Outline } from "./outline";
import { isGrok } from "./source";

export interface KernelStatus {
  model: string;
  connection: "closed" | "open" | "http";
  storing: boolean;
  mode: string;
  spent_usd: number;
}

/** How a cell that just ran got its answer, if that is worth a mark. */
export interface RunReport {
  cell?: string;
  replayed?: boolean;
  why_asked?: string;
  pinned?: string;
}

/** Tells a notebook's kernel where each cell stands, and hears its status in return. */
export class KernelLink {
  readonly changed = new Signal<this, void>(this);
  /** Cells whose next run must not replay. */
  readonly fresh = new Set<string>();
  readonly reports = new Map<string, RunReport>();
  /** The latest unfinished request of each cell. */
  readonly running = new Map<string, unknown>();
  /** Cells that the kernel has run since the last review. */
  readonly ran = new Set<string>();
  status?: KernelStatus;
  #askedStatus = false;
  #context: NotebookPanel["context"];
  #outline: Outline;
  #attached?: Kernel.IKernelConnection;
  #client = "";
  #sentOrder?: Order;
  /** The order that an unfinished `%%grok` request carries. If that is aborted, so are the next. */
  #queuedOrder?: Order;

  constructor(context: NotebookPanel["context"], outline: Outline) {
    this.#context = context;
    this.#outline = outline;
    const { sessionContext } = context;
    this.#attach(sessionContext.session?.kernel);
    sessionContext.kernelChanged.connect((_, { newValue }) => this.#attach(newValue));
    sessionContext.statusChanged.connect((_, status) => {
      if (/restarting|dead/.test(status)) this.#startOver();
    });
  }

  /** A kernel that is older than this page already has a status, and gives it when asked. */
  async askStatus(): Promise<void> {
    const kernel = this.#context.sessionContext.session?.kernel;
    if (!kernel || this.status || this.#askedStatus) return;
    this.#askedStatus = true;
    const reply = await kernel.requestCommInfo({ target_name: "xaiws" }).catch(() => undefined);
    const [id] = reply?.content.status === "ok" ? Object.keys(reply.content.comms) : [];
    if (!id || kernel.isDisposed || !kernel.handleComms || kernel.hasComm(id)) return;
    const comm = kernel.createComm("xaiws", id);
    comm.onMsg = (message) => this.#hear(message);
    comm.send({});
  }

  #startOver(): void {
    this.#client = UUID.uuid4();
    this.#sentOrder = this.#queuedOrder = this.status = undefined;
    this.changed.emit();
  }

  #attach(kernel?: Kernel.IKernelConnection | null): void {
    this.#startOver();
    this.#askedStatus = false;
    // A restart is announced as a change of kernel, though the connection stays the same.
    if (!kernel || kernel === this.#attached) return;
    this.#attached = kernel;
    kernel.registerCommTarget("xaiws", (comm, opening) => {
      comm.onMsg = (message) => this.#hear(message);
      this.#hear(opening);
    });
    // JupyterLab's cell executor takes no extra metadata, so the request itself is wrapped.
    const execute = kernel.requestExecute.bind(kernel);
    kernel.requestExecute = (content, disposeOnDone, metadata) => {
      const id = metadata?.cellId;
      if (typeof id !== "string" || !this.#outline.usesUs) {
        return execute(content, disposeOnDone, metadata);
      }
      const xaiws = this.#describe(id, content.code);
      const future = execute(content, disposeOnDone, { ...metadata, xaiws });
      this.reports.delete(id);
      this.running.set(id, future);
      const carries = !!xaiws.cells && isGrok(content.code);
      if (carries) this.#queuedOrder = this.#outline.order;
      const finish = (status = "") => {
        if (carries) this.#queuedOrder = undefined;
        if (status === "ok" || status === "error") this.ran.add(id);
        if (this.running.get(id) === future) this.running.delete(id);
        this.changed.emit();
      };
      future.done.then(
        (reply) => finish(reply.content.status),
        () => finish(),
      );
      return future;
    };
  }

  #describe(id: string, code: string): JSONObject {
    const { order, model } = this.#outline;
    const request: JSONObject = {
      root: PageConfig.getOption("serverRoot"),
      path: this.#context.localPath,
      client: this.#client,
    };
    // The kernel may have aborted an earlier request unread, so a cell that may ask repeats it.
    const repeats = isGrok(code) ? order !== this.#queuedOrder : /grok|xaiws|ask|Chat/.test(code);
    if (order !== this.#sentOrder || repeats) request.cells = order;
    this.#sentOrder = order;
    if (/--cells|cells\s*=/.test(code)) {
      const at = order.findIndex(([other]) => other === id);
      const above = [...model.cells].slice(0, Math.max(at, 0));
      request.markdown = Object.fromEntries(
        above.filter(({ type }) => type === "markdown").map((c) => [c.id, c.sharedModel.source]),
      );
    }
    if (this.fresh.delete(id)) request.fresh = true;
    return request;
  }

  #hear(message: KernelMessage.ICommMsgMsg | KernelMessage.ICommOpenMsg): void {
    const heard = message.content.data as unknown as KernelStatus & RunReport;
    this.status = heard;
    if (heard.cell) this.reports.set(heard.cell, heard);
    this.changed.emit();
  }
}
