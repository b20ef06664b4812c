import type { Exact } from "../exact";
import { countHidden, Exactly } from "./Guest";

/** Past so many values it is shown as one text, which is far lighter. */
const MOST_VALUES = 2000;

function textsOf(value: Exact): string[] {
  if ("entries" in value) return value.entries.flatMap(([name, each]) => [name, ...textsOf(each)]);
  return ["text" in value ? value.text : value.literal];
}

function jsonOf(value: Exact): string {
  if (!("entries" in value)) return "text" in value ? JSON.stringify(value.text) : value.literal;
  const parts = value.entries.map(
    ([name, each]) => `${value.isList ? "" : `${JSON.stringify(name)}: `}${jsonOf(each)}`,
  );
  return value.isList ? `[${parts.join(", ")}]` : `{${parts.join(", ")}}`;
}

/** Each text is in a box of its own, so it cannot pass for another field. */
function Value({ value }: { value: Exact }) {
  if ("text" in value) return <pre>{value.text ? <Exactly text={value.text} /> : <em>empty text</em>}</pre>;
  if ("literal" in value || !value.entries.length) return <code>{jsonOf(value)}</code>;
  return (
    <dl>
      {value.entries.map(([name, each], index) => (
        <div key={index}>
          <dt>{value.isList ? `[${name}]` : <Exactly text={name.replaceAll("\n", "\\n")} />}</dt>
          <dd>
            <Value value={each} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** All of what is asked, in the order of its characters, with nothing folded away. */
export function Arguments({ value }: { value: Exact }) {
  const texts = textsOf(value);
  const hidden = countHidden(texts.join(" "));
  return (
    <>
      {hidden > 0 && (
        <p class="notice warn">
          It has characters that are invisible, or change the direction of text: {hidden} in all. Each is spelt out
          below, like <mark>U+202E</mark>.
        </p>
      )}
      <div class="arguments exact">
        <Value value={texts.length > 2 * MOST_VALUES ? { text: jsonOf(value) } : value} />
      </div>
    </>
  );
}
