// Shows a program's output as it comes. Run it with: npx tsx stream.mts
import { createInterface } from "node:readline";
import { Readable } from "node:stream";

type Event =
  | { type: "stdout" | "stderr"; data_base64: string }
  | { type: "result"; status: string; exit_code: number | null }
  | { type: "error"; detail: string };

const reply = await fetch(`${process.env.PORTFIRE_URL}/v1/runs`, {
  method: "POST",
  headers: { Authorization: `Bearer ${process.env.PORTFIRE_KEY}`, Accept: "application/x-ndjson" },
  body: JSON.stringify({ language: "bash", code: "for n in 40 41 42; do echo $n; sleep 0.2; done" }),
});
if (!reply.ok || !reply.body) throw new Error(await reply.text());

for await (const line of createInterface(Readable.fromWeb(reply.body))) {
  const event: Event = JSON.parse(line);
  if (event.type === "error") throw new Error(event.detail);
  if (event.type === "result") process.exitCode = event.exit_code ?? 1;
  else process[event.type].write(Buffer.from(event.data_base64, "base64"));
}
