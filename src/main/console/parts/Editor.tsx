import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { javascript } from "@codemirror/lang-javascript";
import { python } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { c, cpp, java } from "@codemirror/legacy-modes/mode/clike";
import { dockerFile } from "@codemirror/legacy-modes/mode/dockerfile";
import { go } from "@codemirror/legacy-modes/mode/go";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import type { Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { useLayoutEffect, useRef } from "preact/hooks";

const MODES = new Map<string, () => Extension>([
  ["python", python],
  ["javascript", javascript],
  ["typescript", () => javascript({ typescript: true })],
  ...Object.entries({ bash: shell, c, cpp, java, go, dockerfile: dockerFile }).map(
    ([name, mode]): [string, () => Extension] => [name, () => StreamLanguage.define(mode)],
  ),
]);

interface Props {
  label: string;
  language: string;
  value: string;
  onInput: (value: string) => void;
  /** At Ctrl-Enter. */
  onSubmit?: () => void;
}

/** Tab is left to the browser, so that the keyboard can leave. */
export function Editor(props: Props) {
  const place = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  const { label, language } = props;
  useLayoutEffect(() => {
    const submit = () => {
      latest.current.onSubmit?.();
      return true;
    };
    const view = new EditorView({
      parent: place.current ?? undefined,
      doc: latest.current.value,
      extensions: [
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
        EditorView.updateListener.of((update) => update.docChanged && latest.current.onInput(`${update.state.doc}`)),
        keymap.of([{ key: "Mod-Enter", run: submit }, ...defaultKeymap, ...historyKeymap]),
        [history(), lineNumbers(), highlightSpecialChars(), bracketMatching(), indentOnInput(), indentUnit.of("    ")],
        syntaxHighlighting(classHighlighter),
        MODES.get(language)?.() ?? [],
      ],
    });
    return () => view.destroy();
  }, [label, language]);
  return <div class="editor" ref={place} />;
}
