/** The page's end of the page protocol. The kernel's end is `notebook/kernel/page.py`. */

import { PageConfig } from "@jupyterlab/coreutils";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { type Kernel, KernelMessage } from "@jupyterlab/services";
import { type JSONObject, UUID } from "@lumino/coreutils";
import { Signal } from "@lumino/signaling";
import { hasEnded } from "../aside";
import { answerQuestions, type Question } from "./agent/questions";
import type { Fix } from "./agent/reviews";
import type { Step } from "./agent/steps";
import type { Edit } from "./edits";
import type { Outline } from "./outline";

const PROTOCOL = 1;
/** The server drops a page that sends more than 10 MB at once. */
const BATCH_CHARS = 1_000_000;

/**
 * Code that calls a function of ours, and adds no variable. The notebook's own folder is left out
 * of the import path meanwhile, so that opening a notebook runs nothing that came with it.
 */
export const importing = (module: string, name: string, ignored = "()") =>
  `__import__("builtins").exec("""
import sys
places = [at for at, each in enumerate(sys.path) if not each]
sys.path[:] = [each for each in sys.path if each]
try:
    from ${module} import ${name}
    ${name}()
except ${ignored}:
    pass
finally:
    for at in places:
        sys.path.insert(at, "")
""", {})`;

/** Has the kernel listen for pages. It adds no magic. */
const LISTEN = importing(
  "xaiws_jupyter.notebook.kernel.workspace",
  "current_workspace",
  "Exception",
);

export interface KernelStatus {
  model: string;
  /** Blank for xAI's. */
  server: string;
  connection: "closed" | "open" | "http";
  storing: boolean;
  mode: string;
  spent_usd: number;
  has_magics: boolean;
}

/** How a cell that just ran got its answer, if that is worth a mark. */
export interface RunReport {
  cell?: string;
  replayed?: boolean;
  why_asked?: string;
  pinned?: string;
}

export type Staleness = "edited" | "history";

type Heard =
  | { type: "status"; status: KernelStatus; report: RunReport }
  | { type: "marks"; review: number; stale: Record<string, Staleness> }
  | Edit
  | Step
  | Fix;

function inBatches(cells: JSONObject[]): JSONObject[][] {
  const batches: JSONObject[][] = [];
  let chars = Number.POSITIVE_INFINITY;
  for (const cell of cells) {
    if (chars > BATCH_CHARS) {
      batches.push([]);
      chars = 0;
    }
    batches.at(-1)?.push(cell);
    chars += JSON.stringify(cell).length;
  }
  return batches;
}

/** Keeps a kernel told of one notebook's cells, and hears its marks, status and edits. */
export class Connection {
  readonly changed = new Signal<this, void>(this);
  readonly edited = new Signal<this, Edit | Step | Fix>(this);
  /** Answers the question of a cell that is running. */
  answer = async (_cell: string, _question: Question): Promise<object> => ({});
  /** Cells whose next run must not replay. */
  readonly fresh = new Set<string>();
  readonly reports = new Map<string, RunReport>();
  stale = new Map<string, Staleness>();
  status?: KernelStatus;
  #context: NotebookPanel["context"];
  #outline: Outline;
  #kernel?: Kernel.IKernelConnection;
  #comm?: string;
  /** Names the kernel's process that has answered on the comm. */
  #process?: string;
  #path = "";
  /** Whether to connect unasked. A kernel that has refused is tried again only to run a cell. */
  #isWorthTrying = true;
  #reviews = 0;
  #reviewed?: { promise: Promise<void>; resolve(): void };

  constructor(context: NotebookPanel["context"], outline: Outline) {
    this.#context = context;
    this.#outline = outline;
    const { sessionContext } = context;
    this.#attach(sessionContext.session?.kernel);
    sessionContext.kernelChanged.connect((_, { newValue }) => this.#attach(newValue));
    sessionContext.statusChanged.connect((_, status) => {
      if (hasEnded(status)) this.#startOver(true);
      else if (status === "idle" && !this.#comm && this.#isWorthTrying) this.changed.emit();
    });
    sessionContext.connectionStatusChanged.connect((_, status) => {
      if (status !== "connected" || !this.status) return;
      outline.forget(true); // Messages may have been lost while the network was down.
      this.#settle();
      this.changed.emit();
    });
  }

  /** Whether the kernel has yet to hear of this page, and may listen. */
  get isNew(): boolean {
    return !this.#comm && this.#isWorthTrying;
  }

  /** Ask the kernel which answers are stale. A busy kernel replies once it is free. */
  async review(): Promise<void> {
    while (this.#reviewed) await this.#reviewed.promise;
    const kernel = this.#kernel;
    const isUp = kernel?.connectionStatus === "connected" && /idle|busy/.test(kernel.status);
    if (!isUp || !(this.#comm || this.#isWorthTrying)) return;
    let resolve = () => {};
    const promise = new Promise<void>((done) => {
      resolve = done;
    });
    this.#reviewed = { promise, resolve };
    this.#tell({ review: ++this.#reviews });
    return promise;
  }

  /** Note that a cell has run, which may have installed the package or changed its marks. */
  ran(id: string): void {
    this.stale.delete(id);
    this.#isWorthTrying = true;
  }

  /** Have the kernel undo the work of a `--do` cell. */
  undo(id: string): void {
    this.#tell({ undo: id });
  }

  #settle(): void {
    this.#reviewed?.resolve();
    this.#reviewed = undefined;
  }

  #startOver(isWorthTrying: boolean): void {
    this.#comm = this.#process = this.status = undefined;
    this.#isWorthTrying = isWorthTrying;
    this.#settle();
    this.changed.emit();
  }

  #attach(kernel?: Kernel.IKernelConnection | null): void {
    // A restart is announced as a change of kernel, though the connection stays the same.
    if (kernel && kernel === this.#kernel) return;
    this.#kernel = kernel ?? undefined;
    this.#startOver(true);
    if (!kernel) return;
    kernel.iopubMessage.connect((_, message) => this.#hear(message));
    // JupyterLab's cell executor takes no extra metadata, so the sending itself is wrapped.
    const send = kernel.sendShellMessage.bind(kernel);
    kernel.sendShellMessage = (message, ...rest) => {
      if (kernel === this.#kernel) this.#prepare(message);
      const future = send(message, ...rest);
      const { cellId, xaiws } = message.metadata;
      if (future && xaiws && this.#comm && typeof cellId === "string") {
        answerQuestions(future, this.#comm, async (question) => ({
          ...(await this.answer(cellId, question)),
          ...this.#place,
          ...this.#outline.takeNews(),
        }));
      }
      return future;
    };
  }

  /** Bring the kernel up to date before a cell's request, or a widget's message such as a chat's. */
  #prepare({ header, content, metadata }: KernelMessage.IShellMessage): void {
    const { cellId } = metadata;
    if (header.msg_type === "execute_request" && typeof cellId === "string") {
      if (!this.#outline.usesUs) return;
      this.#tell();
      this.reports.delete(cellId);
      metadata.xaiws = { page: this.#comm ?? "", fresh: this.fresh.delete(cellId) };
    } else if (header.msg_type === "comm_msg" && this.#comm) {
      if ((content as { comm_id?: string }).comm_id === this.#comm) return;
      this.#tell();
      metadata.xaiws = { page: this.#comm };
    }
  }

  #tell(extra: JSONObject = {}): void {
    if (!this.#comm) this.#open();
    const path = this.#context.localPath;
    const news: JSONObject = { ...this.#outline.takeNews(), ...extra };
    if (!Object.keys(news).length && path === this.#path) return;
    this.#path = path;
    const place = this.#place;
    const batches = inBatches((news.cells ?? []) as JSONObject[]);
    const last = batches.pop();
    for (const cells of batches) this.#send("comm_msg", { data: { ...place, cells } });
    this.#send("comm_msg", { data: { ...place, ...news, cells: last ?? [] } });
  }

  get #place(): JSONObject {
    return { root: PageConfig.getOption("serverRoot"), path: this.#context.localPath };
  }

  #open(): void {
    this.#comm = UUID.uuid4();
    this.#outline.forget();
    this.#kernel?.requestExecute({ code: LISTEN, silent: true, store_history: false });
    this.#send("comm_open", { target_name: "xaiws", data: { protocol: PROTOCOL } });
  }

  /** JupyterLab's own comms may travel on a subshell, where they could overtake a cell. */
  #send(msgType: "comm_open" | "comm_msg", content: JSONObject): void {
    const kernel = this.#kernel;
    if (!kernel || kernel.isDisposed || kernel.status === "dead") return;
    const message = KernelMessage.createMessage({
      msgType,
      channel: "shell",
      session: kernel.clientId,
      content: { comm_id: this.#comm, ...content },
    } as KernelMessage.IOptions<KernelMessage.ICommMsgMsg<"shell">>);
    kernel.sendShellMessage(message);
  }

  #hear({ header, content }: KernelMessage.IIOPubMessage): void {
    const { comm_id, data } = content as { comm_id?: string; data?: unknown };
    // When another user restarts the kernel, this page is told nothing but hears a new process.
    const isOther = header.msg_type === "execute_input" && header.session !== this.#process;
    if (isOther && this.#process) this.#startOver(true);
    if (!comm_id || comm_id !== this.#comm) return;
    this.#process = header.session;
    if (header.msg_type === "comm_close") return void this.#startOver(false);
    const heard = data as Heard;
    if (heard.type === "status") {
      this.status = heard.status;
      if (heard.report.cell) this.reports.set(heard.report.cell, heard.report);
    } else if (heard.type === "marks") {
      this.stale = new Map(Object.entries(heard.stale));
      if (heard.review === this.#reviews) this.#settle();
    } else {
      this.edited.emit(heard);
    }
    this.changed.emit();
  }
}
