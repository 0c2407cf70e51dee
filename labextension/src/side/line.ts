/** A notebook's line to `notebook/side` in its kernel, which stays open while cells run. */

import type { NotebookPanel } from "@jupyterlab/notebook";
import type { Kernel } from "@jupyterlab/services";
import { Signal } from "@lumino/signaling";
import { Aside, hasEnded } from "../aside";
import type { Buffers } from "../chat/protocol";
import { pause } from "../dom";
import { importing } from "../lab/connection";
import { GrokNotebook } from "../lab/notebook";

const COMM = "xaiws-side";
const LISTEN = importing("xaiws_jupyter.notebook.side", "listen");
const NO_KERNEL = "This notebook has no kernel. Choose one from the Kernel menu.";
const NOT_INSTALLED =
  "This kernel lacks xaiws-jupyter, or has an old one. Run `%pip install -U xaiws-jupyter`.";

type Listener = (content: never, buffers: Buffers) => void;

const lines = new WeakMap<NotebookPanel["context"], Line>();

export class Line {
  /** The kernel has gone, with all that it was doing. */
  readonly ended = new Signal<this, void>(this);
  /** The network is back, and messages may have been lost. */
  readonly resumed = new Signal<this, void>(this);
  /** By the id under which each sends. */
  readonly listeners = new Map<string, Listener>();
  #notebook: GrokNotebook;
  #session: NotebookPanel["sessionContext"];
  #opened?: Promise<Aside>;

  static of(panel: NotebookPanel): Line {
    const line = lines.get(panel.context) ?? new Line(panel);
    lines.set(panel.context, line);
    return line;
  }

  private constructor(panel: NotebookPanel) {
    this.#notebook = GrokNotebook.of(panel);
    this.#session = panel.sessionContext;
    const end = () => {
      this.#opened = undefined;
      this.ended.emit();
    };
    this.#session.kernelChanged.connect((_, { oldValue, newValue }) => {
      if (oldValue && oldValue !== newValue) end();
    });
    this.#session.statusChanged.connect((_, status) => hasEnded(status) && end());
    this.#session.connectionStatusChanged.connect((_, status) => {
      if (status === "connected" && this.#opened) this.resumed.emit();
    });
    this.#session.iopubMessage.connect((_, { content, buffers }) => {
      const { comm_id, data } = content as { comm_id?: string; data: Record<string, never> };
      if (comm_id === COMM) this.listeners.get(data.to)?.(data.content, buffers ?? []);
    });
  }

  /** Whether a message would have to wait for a cell. */
  get isBlocked(): boolean {
    const kernel = this.#session.session?.kernel;
    return !!kernel && Aside.of(kernel).isBlocked;
  }

  /** Have the kernel listen. It is the same promise for as long as that kernel lives. */
  open(): Promise<Aside> {
    this.#opened ??= this.#open().catch((error) => {
      this.#opened = undefined;
      throw error;
    });
    return this.#opened;
  }

  async send(from: string, content: object, buffers?: ArrayBuffer[]): Promise<void> {
    await (await this.open()).tell(COMM, { from, content }, buffers);
  }

  async #open(): Promise<Aside> {
    await this.#session.ready;
    const kernel = this.#session.session?.kernel;
    if (!kernel || kernel.status === "dead") throw Error(NO_KERNEL);
    if ((await kernel.info).language_info.name !== "python") {
      throw Error("Grok needs a Python kernel.");
    }
    await this.#introduce(kernel);
    const aside = Aside.of(kernel);
    const error = await aside.execute(LISTEN);
    if (!error) return aside;
    throw Error(/ModuleNotFound|Import/.test(error) ? NOT_INSTALLED : `The kernel said ${error}.`);
  }

  /** Let a kernel that is free learn the notebook's path and cells first. */
  async #introduce(kernel: Kernel.IKernelConnection): Promise<void> {
    const { outline, connection } = this.#notebook;
    outline.use();
    if (connection.status || kernel.status === "busy") return;
    await Promise.race([connection.review(), pause(3000)]);
  }
}
