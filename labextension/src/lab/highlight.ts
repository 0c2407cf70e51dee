/** Shows the prompt of a `%%grok` cell as wrapped Markdown instead of Python. */

import { Compartment, type Extension, Prec } from "@codemirror/state";
import { Decoration, EditorView, ViewPlugin } from "@codemirror/view";
import type { IEditorLanguageRegistry } from "@jupyterlab/codemirror";
import { isGrok } from "./source";

const HEAD_CHARS = 200;

const magicLine = EditorView.decorations.compute(["doc"], ({ doc }) => {
  const { from } = doc.lineAt(Math.max(doc.sliceString(0, HEAD_CHARS).indexOf("%%"), 0));
  return Decoration.set(Decoration.line({ class: "xaiws-magic-line" }).range(from));
});

export function promptHighlighting(languages: IEditorLanguageRegistry): Extension {
  const slot = new Compartment();
  const watcher = ViewPlugin.define((view) => {
    let prompt = false;
    const check = async () => {
      if (prompt === isGrok(view.state.doc.sliceString(0, HEAD_CHARS))) return;
      prompt = !prompt;
      // The wait also takes the change out of the update that is under way.
      const markdown = (await languages.getLanguage("text/x-markdown"))?.support?.language ?? [];
      const look = [Prec.highest(markdown), EditorView.lineWrapping, magicLine];
      view.dispatch({ effects: slot.reconfigure(prompt ? look : []) });
    };
    void check();
    return { update: ({ docChanged }) => docChanged && void check() };
  });
  return [slot.of([]), watcher];
}
