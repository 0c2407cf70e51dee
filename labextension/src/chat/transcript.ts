/** The output that shows a chat where there is no kernel. `chat/transcript.py` makes it. */

import type { ICodeCellModel } from "@jupyterlab/cells";
import type { IRenderMime, IRenderMimeRegistry } from "@jupyterlab/rendermime";
import type { Host } from "../widget";

export const TRANSCRIPT_TYPE = "application/vnd.xaiws.chat+json";

export type Output = Pick<IRenderMime.IMimeModel, "data" | "metadata">;

/** Each chat is a module of its own, so what a notebook's chats share is kept on its factory. */
interface Factory extends IRenderMime.IRendererFactory {
  liveViews: Map<unknown, number>;
}

const nameOf = ({ data }: Output) => (data[TRANSCRIPT_TYPE] as { name?: unknown } | null)?.name;

/** The ids of the answers in an output's record, which anyone may have written. */
export function answerIds({ metadata }: { metadata: { xaiws?: unknown } }): string[] {
  const { answers } = Object(metadata.xaiws);
  return Array.isArray(answers) ? answers.map((answer) => answer?.id) : [];
}

/** Draws a transcript as Markdown, or not at all while its chat is on the page. */
function factoryOf(lab: IRenderMimeRegistry): Factory {
  if (!lab.getFactory(TRANSCRIPT_TYPE)) {
    const factory: Factory = {
      liveViews: new Map(),
      safe: true,
      mimeTypes: [TRANSCRIPT_TYPE],
      createRenderer() {
        const renderer = lab.createRenderer("text/markdown");
        const draw = renderer.renderModel.bind(renderer);
        renderer.renderModel = async (output) => {
          const covered = factory.liveViews.get(nameOf(output));
          renderer.node.style.display = covered ? "none" : "";
          if (!covered) await draw(output);
        };
        return renderer;
      },
    };
    lab.addFactory(factory, 0);
  }
  return lab.getFactory(TRANSCRIPT_TYPE) as Factory;
}

export class Transcript {
  #host?: Host;

  constructor(host?: Host) {
    this.#host = host;
  }

  /**
   * Put the kernel's transcript in the notebook. False if this front end offers no way to.
   * The kernel's own update of a display is lost once the page has been reloaded.
   */
  write(name: string, { data, metadata }: Output): boolean {
    const ids = `${answerIds({ metadata })}`;
    for (const output of this.#outputs(name)) {
      if (`${answerIds(output)}` !== ids) output.setData({ data, metadata });
    }
    return !!this.#host?.context?.model?.cells;
  }

  /** Count a live view that comes or goes. */
  cover(name: string, change: 1 | -1): void {
    const { rendermime, context } = this.#host ?? {};
    if (!rendermime || !context?.model?.cells || context.isDisposed) return;
    const { liveViews } = factoryOf(rendermime);
    liveViews.set(name, (liveViews.get(name) ?? 0) + change);
    const { dirty } = context.model;
    for (const output of this.#outputs(name)) output.setData({});
    context.model.dirty = dirty;
  }

  *#outputs(name: string) {
    for (const cell of this.#host?.context?.model?.cells ?? []) {
      const { outputs } = cell as Partial<ICodeCellModel>;
      for (let i = 0; outputs && i < outputs.length; i++) {
        if (nameOf(outputs.get(i)) === name) yield outputs.get(i);
      }
    }
  }
}
