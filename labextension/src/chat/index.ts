import { h } from "../dom";
import css from "./chat.css";
import { type ChatModel, Store } from "./store";
import { ChatView } from "./view";

export default () => {
  let store: Store;

  return {
    // Messages arrive before the first view exists.
    initialize({ model }: { model: ChatModel }) {
      store = new Store(model);
    },

    render({ model, el }: { model: ChatModel; el: HTMLElement }) {
      let view: ChatView | undefined;
      // Until a kernel answers, nothing is drawn, and so the saved transcript shows.
      const update = () => {
        if (store.link === "loading") return;
        if (!view) {
          view = new ChatView(store);
          el.classList.add("xaiws-chat-host");
          el.append(h("style", {}, css), view.node);
        }
        view.update();
      };
      store.listeners.add(update);
      model.on("change:model", update);
      model.on("change:effort", update);
      update();
      return () => {
        store.listeners.delete(update);
        view?.dispose();
      };
    },
  };
};
