import { useLayoutEffect, useRef } from "preact/hooks";
import { bytesOf } from "../format";
import { Lines } from "./Guest";

const MOST_CHARACTERS = 200_000;
const MOST_PIECES = 500;

// biome-ignore lint/suspicious/noControlCharactersInRegex: it finds a terminal's colours, to leave them out
const COLOURS = /\x1b\[[0-9;]*m|\r(?=\n)/g;

/** The end of what a program has written, as it comes. */
export class Transcript {
  readonly pieces: { kind: string; text: string }[] = [];
  isCut = false;
  private length = 0;
  private readonly decoders = new Map<string, TextDecoder>();

  static of(texts: Record<string, string | null | undefined>): Transcript {
    const transcript = new Transcript();
    for (const [kind, text] of Object.entries(texts)) transcript.add(kind, text ?? "");
    return transcript;
  }

  addBytes(kind: string, base64: string): void {
    const decoder = this.decoders.get(kind) ?? new TextDecoder();
    this.decoders.set(kind, decoder);
    this.add(kind, decoder.decode(bytesOf(base64), { stream: true }));
  }

  add(kind: string, text: string): void {
    const last = this.pieces.at(-1);
    if (last?.kind === kind) last.text += text;
    else if (text) this.pieces.push({ kind, text });
    this.length += text.length;
    for (let first = this.pieces[0]; first; first = this.pieces[0]) {
      const excess = this.pieces.length > MOST_PIECES ? Infinity : this.length - MOST_CHARACTERS;
      if (excess <= 0) break;
      this.isCut = true;
      this.length -= Math.min(excess, first.text.length);
      first.text = first.text.slice(excess);
      if (!first.text) this.pieces.shift();
    }
  }
}

/** It keeps to the end, until its reader scrolls away. */
export function Output({ label, transcript }: { label: string; transcript: Transcript }) {
  const place = useRef<HTMLPreElement>(null);
  const box = place.current;
  const follows = box !== null && box.scrollHeight - box.scrollTop - box.clientHeight < 24;
  useLayoutEffect(() => {
    if (follows) box.scrollTop = box.scrollHeight;
  });
  return (
    <>
      {transcript.isCut && <small>Only the end is shown.</small>}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard */}
      <pre class="output" role="log" aria-label={label} tabIndex={0} ref={place}>
        {transcript.pieces.map(({ kind, text }, index) => (
          <span key={index} class={kind}>
            <Lines text={text.replace(COLOURS, "")} />
          </span>
        ))}
      </pre>
    </>
  );
}
