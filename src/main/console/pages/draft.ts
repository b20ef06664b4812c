import { cutOff, eventsOf, open } from "../api/client";
import { Problem } from "../api/problem";
import type { Run } from "../api/types";
import { lines, quoteForShell } from "../format";
import { Transcript } from "../parts/Output";
import { kept, Store } from "../store";

export const EXAMPLES: Record<string, string> = {
  python: `from math import exp, sin

wave = " ".join(
    f"{x},{110 - 100 * sin(x / 20) * exp(-x / 250):.1f}"
    for x in range(600)
)
with open("wave.svg", "w") as plot:
    plot.write(f"""<svg viewBox="0 0 600 220">
      <polyline fill="none" stroke="teal" stroke-width="3"
        points="{wave}"/></svg>""")

print("Hello from a fresh VM")
`,
  bash: "uname -a\n",
  javascript: "console.log(6 * 7);\n",
  typescript: "const answer: number = 6 * 7;\nconsole.log(answer);\n",
  c: '#include <stdio.h>\n\nint main(void) { printf("%d\\n", 6 * 7); }\n',
  cpp: "#include <iostream>\n\nint main() { std::cout << 6 * 7 << std::endl; }\n",
  go: 'package main\n\nimport "fmt"\n\nfunc main() { fmt.Println(6 * 7) }\n',
  java: "public class Main {\n    public static void main(String[] args) { System.out.println(6 * 7); }\n}\n",
};

/** What the playground is about to run. */
export const draft = kept("playground", {
  language: "python",
  code: {} as Record<string, string>,
  template: "",
  policy: "",
  stdin: "",
  collect: "*.png\n*.svg\n*.html\nout/**",
  limits: {} as Record<string, string>,
  trace: false,
  receipt: false,
  store: false,
});

export function codeOf({ code, language }: typeof draft.value): string {
  return code[language] ?? EXAMPLES[language] ?? "";
}

export function requestOf(wanted: typeof draft.value): object {
  const limits = Object.entries(wanted.limits).filter(([, value]) => value);
  const collect = lines(wanted.collect);
  const fields = {
    ...wanted,
    code: codeOf(wanted),
    collect: collect.length && collect,
    limits: limits.length && Object.fromEntries(limits.map(([name, value]) => [name, Number(value)])),
  };
  return Object.fromEntries(Object.entries(fields).filter(([name, value]) => value || name === "code"));
}

/** Control characters stay escaped, so pasting it types no key into a terminal. */
export function curlOf(request: object): string {
  const json = JSON.stringify(request).replace(/\p{C}/gu, (character) =>
    character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
  const url = quoteForShell(new URL("v1/runs", location.href).href);
  return `curl -sS ${url} -H "Authorization: Bearer $PORTFIRE_KEY" \\\n  --data-raw ${quoteForShell(json)}`;
}

export interface Attempt {
  transcript: Transcript;
  /** While it is under way. */
  stop?: () => void;
  hasStarted?: boolean;
  result?: Run;
  problem?: Problem;
}

export const attempt = new Store<Attempt | null>(null);

export async function runDraft(): Promise<void> {
  if (attempt.value?.stop) return;
  const transcript = new Transcript();
  const control = new AbortController();
  const stop = () => control.abort(); // to hang up is to cancel
  attempt.set({ transcript, stop });
  try {
    const response = await open("POST", "v1/runs", { body: requestOf(draft.value), signal: control.signal });
    attempt.set({ transcript, stop, hasStarted: true });
    for await (const event of eventsOf<Run & { type: string; data_base64?: string }>(response)) {
      if (event.type === "result") return attempt.set({ transcript, result: event });
      if (event.data_base64) transcript.addBytes(event.type, event.data_base64);
      attempt.set({ transcript, stop, hasStarted: true });
    }
    throw cutOff();
  } catch (failure) {
    attempt.set({ transcript, problem: control.signal.aborted ? undefined : Problem.of(failure) });
  }
}
