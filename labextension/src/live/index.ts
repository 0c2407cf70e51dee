/** The view of a running cell. It is sent with every answer, so it has to stay small. */

import { AnswerView, applyChange, type Change, NO_ANSWER } from "../answer/view";
import { button, h } from "../dom";
import { dollars } from "../format";
import type { Model } from "../widget";
import css from "./live.css";

interface Progress {
  done: number;
  failed: number;
  total: number;
  cost_usd: number | null;
}

type LiveModel = Model<Change & { progress?: Progress }>;

function describe({ done, failed, total, cost_usd }: Progress): string {
  const cost = cost_usd === null ? "" : ` · ${dollars(cost_usd)}`;
  return `${done} of ${total}${failed ? ` · ${failed} failed` : ""}${cost}`;
}

export default () => {
  const began = Date.now();
  const views = new Set<() => void>();
  let answer = NO_ANSWER;
  let progress: Progress | undefined;

  return {
    // Messages arrive before the first view exists.
    initialize({ model }: { model: LiveModel }) {
      model.on("msg:custom", (change) => {
        answer = applyChange(answer, change);
        progress = change.progress ?? progress;
        for (const update of views) update();
      });
    },

    render({ model, el }: { model: LiveModel; el: HTMLElement }) {
      const host = model.widget_manager;
      const view = new AnswerView(host?.rendermime);
      const meter = h("progress", { ariaLabel: "Rows finished" });
      const status = h("span");
      // A click could not reach a kernel that is blocked in the cell, but an interrupt does.
      const stop = button("Stop", () => host?.kernel?.interrupt(), "Interrupt the kernel");
      stop.hidden = !host?.kernel?.interrupt;

      const update = () => {
        view.show(answer);
        meter.hidden = !progress;
        let doing = answer.text ? "Answering" : answer.thinking ? "Thinking" : "Waiting";
        if (progress) {
          meter.max = progress.total;
          meter.value = progress.done + progress.failed;
          doing = describe(progress);
        }
        status.textContent = `${doing} · ${Math.floor((Date.now() - began) / 1000)} s`;
      };
      const bar = h("div", { className: "xaiws-bar" }, stop, meter, status);
      el.append(h("div", { className: "xaiws xaiws-live" }, h("style", {}, css), bar, view.node));
      views.add(update);
      update();
      const clock = setInterval(update, 500);
      return () => {
        views.delete(update);
        clearInterval(clock);
      };
    },
  };
};
