import type { ComponentChildren } from "preact";

/** What shows as nothing or as a space, or changes the direction of text. */
const HIDDEN = /(?![ \t\n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const HIDDEN_IN_A_LINE = new RegExp(`[\\t\\n]|${HIDDEN.source}`, "gu");

/** Past so many, they are spelt out in plain text, which is far lighter. */
const MOST_MARKS = 1000;

function nameOf(character: string): string {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}

export function countHidden(text: string): number {
  return text.match(HIDDEN)?.length ?? 0;
}

function spellOut(text: string, hidden: RegExp): ComponentChildren[] {
  const parts: ComponentChildren[] = [];
  let done = 0;
  for (const found of text.matchAll(hidden)) {
    if (parts.length >= 2 * MOST_MARKS) break;
    parts.push(text.slice(done, found.index), <mark>{nameOf(found[0])}</mark>);
    done = found.index + found[0].length;
  }
  return [...parts, text.slice(done).replace(hidden, (character) => `[${nameOf(character)}]`)];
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
