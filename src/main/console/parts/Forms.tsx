import type { ComponentChildren } from "preact";
import { useId, useRef, useState } from "preact/hooks";
import type { Action } from "../hooks";
import { go } from "../route";

interface FieldProps {
  label: string;
  hint?: string;
  name?: string;
  value?: string;
  /** Without it, the form is read when it is sent, and the value is only the first. */
  onInput?: (value: string) => void;
  type?: "text" | "number" | "password" | "date" | "datetime-local" | "lines";
  /** Values, with their labels. */
  choices?: [string, string][];
  placeholder?: string;
  pattern?: string;
  required?: boolean;
}

export function Field({ label, hint, type = "text", choices, value, onInput, placeholder, ...more }: FieldProps) {
  const id = useId();
  const [own, setOwn] = useState(value ?? "");
  const common = {
    ...more,
    id,
    value: onInput ? value : own,
    onInput: (event: Event) => (onInput ?? setOwn)((event.currentTarget as HTMLInputElement).value),
    "aria-describedby": hint ? `${id}-hint` : undefined,
  };
  const isGone = common.value && !choices?.some(([choice]) => choice === common.value);
  const typed = { ...common, placeholder, spellcheck: false, autocapitalize: "none" as const, autocomplete: "off" };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {choices ? (
        <select {...common}>
          {[...choices, ...(isGone ? [[common.value, common.value]] : [])].map(([choice, text]) => (
            <option key={choice} value={choice}>
              {text}
            </option>
          ))}
        </select>
      ) : type === "lines" ? (
        <textarea {...typed} rows={4} />
      ) : (
        <input {...typed} type={type as "text"} />
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Check({
  label,
  checked,
  onChange,
}: {
  label: string;
  checked: boolean;
  onChange: (on: boolean) => void;
}) {
  return (
    <label class="check">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />
      {label}
    </label>
  );
}

interface FormProps {
  onSubmit: (fields: Record<string, string>) => void;
  class?: string;
  children: ComponentChildren;
}

export function Form({ onSubmit, class: look = "row", children }: FormProps) {
  return (
    <form
      class={look}
      onSubmit={(event) => {
        event.preventDefault();
        const fields = [...new FormData(event.currentTarget)];
        onSubmit(Object.fromEntries(fields.map(([name, value]) => [name, `${value}`.trim()])));
      }}
    >
      {children}
    </form>
  );
}

/** Its fields are the page's query, so a search can be linked to. */
export function Filters({
  page,
  query,
  reload,
  children,
}: {
  page: string;
  query: object;
  reload: () => void;
  children: ComponentChildren;
}) {
  const sent = useRef({ query, round: 0, own: false });
  if (JSON.stringify(query) !== JSON.stringify(sent.current.query)) {
    // A link has changed it, unless this form did. Then the fields start afresh.
    sent.current = { query, round: sent.current.round + (sent.current.own ? 0 : 1), own: false };
  }
  const search = (fields: Record<string, string>) => {
    const before = location.hash;
    go(page, fields);
    sent.current.own = before !== location.hash;
    if (!sent.current.own) reload();
  };
  return (
    <Form key={sent.current.round} class="row filters" onSubmit={search}>
      {children}
      <button type="submit">Search</button>
    </Form>
  );
}

interface ButtonProps {
  action: Action;
  work: () => Promise<unknown>;
  class?: string;
  /** What cannot be undone about it. With this, it asks first. */
  warning?: string;
  children: string;
}

export function Button({ action, work, class: look, warning, children }: ButtonProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const press = () => action.busy || (warning ? dialog.current?.showModal() : action.take(work));
  return (
    <>
      <button type="button" class={look} aria-disabled={action.busy} onClick={press}>
        {children}
      </button>
      {warning && (
        <dialog ref={dialog} aria-label={children}>
          <p>{warning}</p>
          <div class="row">
            <button type="button" onClick={() => dialog.current?.close()}>
              Cancel
            </button>
            <button
              type="button"
              class="danger"
              onClick={() => {
                dialog.current?.close();
                action.take(work);
              }}
            >
              {children}
            </button>
          </div>
        </dialog>
      )}
    </>
  );
}

export function Copy({ text, children }: { text: string; children: string }) {
  const [outcome, setOutcome] = useState({ text: "", words: "" });
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome({ text, words: "Copied." });
    } catch {
      setOutcome({ text, words: "The browser did not allow that. Select the text, and copy it." });
    }
  };
  return (
    <>
      <button type="button" onClick={copy}>
        {children}
      </button>
      <small role="status">{outcome.text === text && outcome.words}</small>
    </>
  );
}
