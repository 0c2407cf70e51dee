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
  /** Rows a second. */
  rate: number | null;
  stopping: boolean;
}

type LiveModel = Model<Change & { progress?: Progress }>;

function duration(seconds: number): string {
  if (seconds < 100) return `${seconds} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function describe({ done, failed, total, cost_usd, rate, stopping }: Progress): string {
  const parts = [`${done.toLocaleString("en")} of ${total.toLocaleString("en")}`];
  if (stopping) parts.push("finishing the rows in flight");
  else if (rate) {
    parts.push(`${rate.toFixed(rate < 1 ? 2 : rate < 10 ? 1 : 0)} rows/s`);
    parts.push(`${duration(Math.ceil((total - done - failed) / rate))} left`);
  }
  if (failed) parts.push(`${failed.toLocaleString("en")} failed`);
  if (cost_usd !== null) parts.push(dollars(cost_usd));
  return parts.join(" · ");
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
        stop.textContent = progress?.stopping ? "Abandon them" : "Stop";
        if (progress) {
          meter.max = progress.total;
          meter.value = progress.done + progress.failed;
        }
        const doing = answer.text ? "Answering" : answer.thinking ? "Thinking" : "Waiting";
        const seconds = Math.floor((Date.now() - began) / 1000);
        status.textContent = progress ? describe(progress) : `${doing} · ${seconds} s`;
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
