/** The chat as a widget in a cell's output. */

import { Aside } from "../aside";
import { h, keepKeys } from "../dom";
import type { Model } from "../widget";
import css from "./chat.css";
import type { Buffers, Choice, Message } from "./protocol";
import { Store } from "./store";
import { Transcript } from "./transcript";
import { ChatView, type Place } from "./view";

type ChatModel = Model<Message, Choice>;

const KERNEL_LOST = "The kernel has stopped. Run this cell again to go on with the chat.";
const WELCOME = "The cells below do not see this chat. Its turns are saved with this cell.";

/** Joins a store to the widget's model. */
function connect(model: ChatModel, transcript: Transcript): Store {
  const host = model.widget_manager ?? {};
  const { kernel } = host;
  let comm: string | undefined;
  const store: Store = new Store({
    host,
    async send(content, buffers) {
      if (!comm || !kernel?.sendShellMessage) return model.send(content, undefined, buffers);
      await Aside.of(kernel).tell(comm, { method: "custom", content }, buffers);
    },
    save: (output) => transcript.write(store.name, output) || store.tell({ type: "display" }),
  });

  let restored: Promise<void> | undefined;
  const receive = async (message: Message, buffers: Buffers) => {
    if (message.type === "state" || message.type === "closed") {
      if (message.type === "state") comm = message.comm;
      restored ??= store.restore(message.name ?? "", []);
    }
    if (!restored) return;
    await restored;
    store.receive(message, buffers);
  };
  model.on("msg:custom", (message, buffers) => void receive(message, buffers));
  const lose = () => store.drafts && store.interrupt(store.closed || KERNEL_LOST);
  model.on("comm_live_update", lose);
  kernel?.disposed?.connect(lose);
  kernel?.connectionStatusChanged?.connect((_, status) => {
    if (status === "connected" && !store.closed) store.sync();
  });
  // A new chat sends its state unasked. One that a reloaded page restores does not.
  setTimeout(() => restored || store.sync(), 100);
  followTraits(model, store);
  return store;
}

/** Keep the pickers and the widget's `model` and `effort` equal, whichever of them changes. */
function followTraits(model: ChatModel, store: Store): void {
  let [isSetting, hasBegun] = [false, false];
  const traits = () => ({ model: model.get("model"), effort: model.get("effort") });
  const pick = () => isSetting || !hasBegun || store.pick(traits());
  model.on("change:model", pick);
  model.on("change:effort", pick);
  store.listeners.add(() => {
    if (store.closed) return;
    const [shown, set] = [store.choice, traits()];
    const isFirst = !hasBegun;
    hasBegun = true;
    if (shown.model === set.model && shown.effort === set.effort) return;
    if (isFirst && !store.isDefault(set)) return store.pick(set); // Code has set the traits.
    isSetting = true;
    model.set("model", shown.model);
    model.set("effort", shown.effort);
    isSetting = false;
    model.save_changes();
  });
}

function placeOf(el: HTMLElement, store: Store): Place {
  const cell = () => el.closest<HTMLElement>(".jp-Cell");
  return {
    title: store.name === "chat" ? "Grok" : `Grok: ${store.name}`,
    welcome: WELCOME,
    inherits: "above",
    cellIndex: () => Number(cell()?.dataset.windowedListIndex ?? Number.POSITIVE_INFINITY),
    leave: () => (cell() ? cell()?.focus() : (document.activeElement as HTMLElement).blur()),
  };
}

export default () => {
  let store: Store;
  let transcript: Transcript;

  return {
    // Messages arrive before the first view exists.
    initialize({ model }: { model: ChatModel }) {
      transcript = new Transcript(model.widget_manager);
      store = connect(model, transcript);
    },

    render({ el }: { el: HTMLElement }) {
      let view: ChatView | undefined;
      // Until a kernel answers, nothing is drawn, and so the saved transcript shows.
      const update = () => {
        if (!store.drafts) return;
        if (!view) {
          view = new ChatView(store, placeOf(el, store));
          keepKeys(view.node);
          el.classList.add("xaiws-chat-host");
          el.append(h("style", {}, css), view.node);
          transcript.cover(store.name, 1);
        }
        view.update();
      };
      store.listeners.add(update);
      update();
      return () => {
        store.listeners.delete(update);
        view?.dispose();
        if (view) transcript.cover(store.name, -1);
      };
    },
  };
};
