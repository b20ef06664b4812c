import type { ComponentChildren } from "preact";

/** What shows as nothing or as a space, changes the direction of text, or is piled on a letter. */
const HIDDEN = /(?![ \t\n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]|(?<=\p{M}{3})\p{M}/gu;
const HIDDEN_IN_A_LINE = new RegExp(`[\\t\\n]|${HIDDEN.source}`, "gu");

/** Past so many, they are spelt out in plain text, which is far lighter. */
const MOST_MARKS = 1000;

function nameOf(character: string): string {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}

export function countHidden(text: string): number {
  return text.match(HIDDEN)?.length ?? 0;
}

function spelt(text: string, hidden: RegExp): string {
  return text.replace(hidden, (character) => `[${nameOf(character)}]`);
}

function spellOut(text: string, hidden: RegExp): ComponentChildren[] {
  const parts: ComponentChildren[] = [];
  let done = 0;
  for (const found of text.matchAll(hidden)) {
    if (parts.length >= 2 * MOST_MARKS) break;
    parts.push(text.slice(done, found.index), <mark>{nameOf(found[0])}</mark>);
    done = found.index + found[0].length;
  }
  return [...parts, spelt(text.slice(done), hidden)];
}

/** One line of somebody else's text. It cannot reorder what stands around it. */
export function Line({ text, most = Infinity }: { text: string; most?: number }) {
  return (
    <bdi dir="ltr" class="guest">
      {spellOut(text.slice(0, most), HIDDEN_IN_A_LINE)}
      {text.length > most && "…"}
    </bdi>
  );
}

/** Lines of somebody else's text. */
export function Lines({ text }: { text: string }) {
  return <>{spellOut(text, HIDDEN)}</>;
}

const SIGNS: Record<string, string> = { " ": "·", "\t": "→", "\n": "↵\n" };

/** Also with the white space that would not show: tabs, and all at the text's ends or a line's end. */
export function Exactly({ text }: { text: string }) {
  const parts: ComponentChildren[] = [];
  let done = 0;
  for (const { 0: blank, index } of text.matchAll(/[ \t\n]+/g)) {
    if (index > 0 && index + blank.length < text.length && !/\t| \n/.test(blank)) continue;
    const signs = blank.replace(/./gs, (each) => SIGNS[each] ?? each);
    const before = text.slice(done, index);
    if (parts.length < MOST_MARKS) parts.push(<Lines text={before} />, <span class="blank">{signs}</span>);
    else parts.push(`${parts.length > MOST_MARKS ? parts.pop() : ""}${spelt(before, HIDDEN)}${signs}`);
    done = index + blank.length;
  }
  return (
    <>
      {parts}
      <Lines text={text.slice(done)} />
    </>
  );
}
