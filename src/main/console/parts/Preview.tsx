import { useMemo } from "preact/hooks";
import { Output, Transcript } from "./Output";

export const MOST_SHOWN_BYTES = 4 << 20;

type Bytes = Uint8Array<ArrayBuffer>;

/** By their first bytes. None of these can hold a script. */
const IMAGES = { png: "\x89PNG", jpeg: "\xff\xd8\xff", gif: "GIF8" };

/** As bytes of no known type, so that the browser does not open it as a page of ours. */
export function save(path: string, content: BlobPart): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = path.slice(path.lastIndexOf("/") + 1).replace(/\p{C}/gu, "_");
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function binaryOf(bytes: Bytes): string {
  let binary = "";
  for (let start = 0; start < bytes.length; start += 8192)
    binary += String.fromCharCode(...bytes.subarray(start, start + 8192));
  return binary;
}

function textOf(bytes: Bytes): string | null {
  try {
    return bytes.includes(0) ? null : new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}

function render(path: string, bytes: Bytes) {
  if (bytes.length > MOST_SHOWN_BYTES) return <small>It is too large to show. Download it.</small>;
  const start = binaryOf(bytes.subarray(0, 4));
  const [image] = Object.entries(IMAGES).find(([, magic]) => start.startsWith(magic)) ?? [];
  if (image)
    return (
      <img class="preview" alt={`What ${path} shows`} src={`data:image/${image};base64,${btoa(binaryOf(bytes))}`} />
    );
  const text = textOf(bytes);
  if (text === null) return <small>It is not text. Download it.</small>;
  if (!/\.(svg|html?)$/i.test(path)) return <Output label={path} transcript={Transcript.of({ stdout: text })} />;
  return (
    <>
      <iframe
        class="preview"
        title={path}
        sandbox="allow-scripts"
        src="console/frame.html"
        onLoad={(event) => event.currentTarget.contentWindow?.postMessage(text, "*")}
      />
      <small>The program made what is in this frame. Its scripts and links do not work.</small>
    </>
  );
}

/** A guest's file. Give each a key of its own. */
export function Preview({ path, bytes }: { path: string; bytes: Bytes }) {
  return useMemo(() => render(path, bytes), [path, bytes]);
}
