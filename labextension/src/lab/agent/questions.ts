/** Answers what a running cell asks of the page. Only a reply to `input()` reaches it. */

import type { Kernel, KernelMessage } from "@jupyterlab/services";
import type { Edit } from "../edits";
import type { Proposal } from "./reviews";

export interface Question {
  edit?: Edit;
  proposal?: Proposal;
  narration?: string;
}

/** Take over the requests for input that begin with the connection's id. Others stay as they are. */
export function answerQuestions(
  future: Kernel.IShellFuture,
  connection: string,
  answer: (question: Question) => Promise<object>,
): void {
  // JupyterLab sets its own handler right after it has sent the request.
  queueMicrotask(() => {
    const usual = future.onStdin;
    future.onStdin = (message) => {
      const { prompt = "" } = message.content as { prompt?: string };
      if (!prompt.startsWith(`${connection} `)) return usual(message);
      const header = message.header as KernelMessage.IInputReplyMsg["parent_header"];
      // This is not awaited, since JupyterLab holds back every other message meanwhile.
      void answer(JSON.parse(prompt.slice(connection.length))).then((reply) => {
        if (future.isDisposed) return;
        future.sendInputReply({ status: "ok", value: JSON.stringify(reply) }, header);
      });
    };
  });
}
