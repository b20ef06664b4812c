import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, cutOff, eventsOf, open } from "../api/client";
import { Problem } from "../api/problem";
import { bytesOf } from "../format";
import { Check } from "../parts/Forms";
import { Card } from "../parts/Layout";
import { Busy, Failure } from "../parts/States";

const SIGHUP = 1;

/** What a guest can make the terminal answer, or a person paste, while a write is under way. */
const MOST_UNSENT_BYTES = 1 << 20;

const SHELL = ["sh", "-c", 'exec "$SHELL" -il'];

/** In order, with whatever was typed during one write going into the next. */
function forwardInput(
  terminal: Terminal,
  process: string,
  signal: AbortSignal,
  onFailure: (failure: unknown) => void,
): void {
  let unsent = new Blob();
  let writing = false;
  const write = async (data: BlobPart) => {
    if (unsent.size > MOST_UNSENT_BYTES)
      return onFailure(new Problem("stdin_busy", "the shell takes no input, so some was dropped"));
    unsent = new Blob([unsent, data]);
    if (writing) return;
    for (writing = true; unsent.size; ) {
      const body = unsent;
      unsent = new Blob();
      await call("POST", `${process}/stdin`, { body, signal }).catch(onFailure);
    }
    writing = false;
  };
  terminal.onData(write);
  terminal.onBinary((data) => write(Uint8Array.from(data, (unit) => unit.charCodeAt(0))));
  terminal.onResize(({ cols, rows }) =>
    call("POST", `${process}/resize`, { body: { columns: cols, rows }, signal }).catch(onFailure),
  );
}

interface Listener {
  onStart: () => void;
  onFailure: (failure: unknown) => void;
}

/** Returns when the shell has ended. */
async function converse(terminal: Terminal, sandbox: string, signal: AbortSignal, listener: Listener): Promise<void> {
  const body = {
    command: SHELL,
    pty: { columns: terminal.cols, rows: terminal.rows },
    background: true,
    env: { TERM: "xterm-256color" },
  };
  const response = await open("POST", `${sandbox}/processes`, { body, signal });
  const over = new AbortController();
  for await (const event of eventsOf<{ type: string; pid: number; data_base64?: string }>(response)) {
    if (event.type === "result") return over.abort();
    if (event.type === "started") {
      const process = `${sandbox}/processes/${event.pid}`;
      const hangUp = () =>
        call("POST", `${process}/signal`, { body: { signal: SIGHUP }, keepalive: true }).catch(() => "it has ended");
      signal.addEventListener("abort", hangUp, { signal: over.signal });
      addEventListener("pagehide", hangUp, { signal: AbortSignal.any([signal, over.signal]) });
      forwardInput(terminal, process, signal, listener.onFailure);
      listener.onStart();
    }
    const data = event.data_base64;
    if (data) await new Promise<void>((drawn) => terminal.write(bytesOf(data), drawn));
  }
  throw cutOff();
}

/** In the mode for screen readers, xterm.js drops text that comes from no key, as on a phone. */
function Screen({ sandbox, isSpoken, onLeave }: { sandbox: string; isSpoken: boolean; onLeave: () => void }) {
  const place = useRef<HTMLDivElement>(null);
  const [state, setState] = useState<"starting" | "open" | "ended">("starting");
  const [problem, setProblem] = useState<Problem>();
  useLayoutEffect(() => {
    const element = place.current;
    if (!element) return;
    const terminal = new Terminal({
      fontFamily: getComputedStyle(element).fontFamily,
      fontSize: 14,
      minimumContrastRatio: 4.5,
      screenReaderMode: isSpoken,
      linkHandler: { activate: () => "a guest's links lead nowhere" },
    });
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.attachCustomKeyEventHandler((event) => {
      const leaves = event.key === "F6";
      if (leaves && event.type === "keydown") {
        event.preventDefault();
        onLeave();
      }
      return !leaves;
    });
    terminal.open(element);
    fit.fit();
    terminal.focus();
    const observer = new ResizeObserver(() => fit.fit());
    observer.observe(element);
    const stop = new AbortController();
    const onFailure = (failure: unknown) => stop.signal.aborted || setProblem(Problem.of(failure));
    converse(terminal, sandbox, stop.signal, { onStart: () => setState("open"), onFailure })
      .catch(onFailure)
      .finally(() => {
        terminal.options.disableStdin = true;
        setState("ended");
      });
    return () => {
      stop.abort();
      observer.disconnect();
      terminal.dispose();
    };
  }, []);
  return (
    <>
      <div class="screen" ref={place} />
      <Failure problem={problem} />
      {state === "starting" ? (
        <Busy>Starting a shell. Its policy may want an approval first…</Busy>
      ) : (
        <small role="status">
          {state === "open" ? "F6 leaves the terminal." : "The shell has ended. Close the terminal, and open another."}
        </small>
      )}
    </>
  );
}

export function SandboxTerminal({ path }: { path: string }) {
  const [isOpen, setOpen] = useState(false);
  const [isSpoken, setSpoken] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  const toggle = (
    <button type="button" ref={button} onClick={() => setOpen(!isOpen)}>
      {isOpen ? "Close the terminal" : "Open a terminal"}
    </button>
  );
  return (
    <Card
      title="Terminal"
      tools={
        <>
          {!isOpen && <Check label="For a screen reader" checked={isSpoken} onChange={setSpoken} />}
          {toggle}
        </>
      }
    >
      {isOpen && <Screen sandbox={path} isSpoken={isSpoken} onLeave={() => button.current?.focus()} />}
    </Card>
  );
}
