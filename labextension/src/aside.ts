/** Sends messages past a running cell. The kernel's end is `notebook/kernel/aside.py`. */

import type { Kernel, KernelMessage } from "@jupyterlab/services";

/** Each chat widget is a module of its own, so a kernel's one `Aside` is kept on the kernel. */
const SHARED = Symbol.for("xaiws.aside");

export const newId = () => Math.random().toString(36).slice(2);

/** Whether a kernel with this status has lost all that it held. */
export const hasEnded = (status: string) => /restarting|dead/.test(status);

/** The future of one of our messages finishes only once no cell is running. */
function replyTo(future: Kernel.IShellFuture | Kernel.IControlFuture) {
  return new Promise<Record<string, string | undefined>>((resolve, reject) => {
    future.done.catch(reject);
    future.onReply = ({ content }: { content: object }) => resolve({ ...content });
  }).finally(() => future.dispose());
}

/** A subshell of our own. On a kernel that has none, messages wait their turn on the main shell. */
export class Aside {
  #kernel: Kernel.IKernelConnection;
  #subshell?: Promise<string | undefined>;

  static of(kernel: Kernel.IKernelConnection): Aside {
    const holder = kernel as unknown as { [SHARED]?: Aside };
    holder[SHARED] ??= new Aside(kernel);
    return holder[SHARED];
  }

  private constructor(kernel: Kernel.IKernelConnection) {
    this.#kernel = kernel;
    kernel.statusChanged.connect((_, status) => {
      if (hasEnded(status)) this.#subshell = undefined;
    });
  }

  /** Whether a message would have to wait for a cell. */
  get isBlocked(): boolean {
    return !this.#kernel.supportsSubshells && this.#kernel.status === "busy";
  }

  /** Send a comm's message. Messages arrive in the order of the calls. */
  async tell(comm_id: string, data: object, buffers: ArrayBuffer[] = []): Promise<void> {
    (await this.#send("comm_msg", { comm_id, data }, buffers)).dispose();
  }

  /** Run code unseen, and return the name of the error that it raises, if any. */
  async execute(code: string): Promise<string | undefined> {
    const quietly = { silent: true, store_history: false, stop_on_error: false };
    const future = await this.#send("execute_request", { code, allow_stdin: true, ...quietly });
    const { status, ename } = await replyTo(future);
    return status === "ok" ? undefined : (ename ?? status);
  }

  async #send(type: string, content: object, buffers: ArrayBuffer[] = []) {
    const kernel = this.#kernel;
    const { status } = kernel; // Making the subshell may blur it.
    if (kernel.supportsSubshells) this.#subshell ??= this.#create();
    const subshell = await this.#subshell;
    const message = { ...this.#message(type, subshell && status, subshell), content, buffers };
    return kernel.sendShellMessage(message as KernelMessage.IShellMessage, true, false);
  }

  async #create(): Promise<string | undefined> {
    const kernel = this.#kernel;
    const request = {
      ...this.#message("create_subshell_request", kernel.status),
      channel: "control",
    };
    const future = kernel.sendControlMessage(request as KernelMessage.IControlMessage, true, false);
    return (await replyTo(future)).subshell_id;
  }

  /** With a `status`, the message is marked as one of ours. */
  #message(msg_type: string, status?: string, subshell_id?: string) {
    const { clientId: session, username } = this.#kernel;
    const [msg_id, date] = [newId() + newId(), new Date().toISOString()];
    const header = { msg_id, msg_type, session, username, date, version: "5.3", subshell_id };
    const metadata = status ? { xaiws_aside: status } : {};
    return { channel: "shell", header, parent_header: {}, metadata, content: {} };
  }
}
