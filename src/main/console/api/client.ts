import { Store } from "../store";
import { Problem } from "./problem";

const TOKEN = "portfire.session";

/** One half of a session's secret. The other is a cookie that no script can read. */
export const token = new Store(localStorage.getItem(TOKEN));
token.listen((value) => (value ? localStorage.setItem(TOKEN, value) : localStorage.removeItem(TOKEN)));
addEventListener("storage", () => token.set(localStorage.getItem(TOKEN)));

export interface Options {
  /** What is empty is left out. */
  query?: Record<string, string | number | boolean | null | undefined>;
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** It is sent even as the page closes. */
  keepalive?: boolean;
}

/** A path with names in it, each of which stays one part. It is relative, as the console may be under a prefix. */
export function at(parts: TemplateStringsArray, ...names: (string | number)[]): string {
  if (names.some((name) => /^\.{0,2}$/.test(`${name}`))) throw new Problem("invalid_request", "that is not a name");
  return String.raw(parts, ...names.map(encodeURIComponent));
}

function unreachable(failure: unknown): never {
  if (failure instanceof DOMException && failure.name === "AbortError") throw failure;
  throw new Problem("unreachable", "the daemon does not answer");
}

export async function send(method: string, path: string, options: Options = {}): Promise<Response> {
  const pairs = Object.entries(options.query ?? {}).filter(([, value]) => (value ?? "") !== "");
  const query = pairs.map((pair) => pair.map((part) => encodeURIComponent(`${part}`)).join("=")).join("&");
  const shown = token.value;
  const { body } = options;
  const response = await fetch(query ? `${path}?${query}` : path, {
    method,
    headers: { ...(shown ? { "Portfire-Session": shown } : {}), ...options.headers },
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal: options.signal,
    keepalive: options.keepalive,
    cache: "no-store",
  }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401 && shown === token.value) token.set(null);
  const problem = await response.json().catch(() => ({}));
  throw new Problem(problem.code ?? "unreachable", problem.detail ?? `the reply was HTTP ${response.status}`);
}

export async function call<T>(method: string, path: string, options?: Options): Promise<T> {
  return (await send(method, path, options)).json().catch(unreachable);
}

/** Sends a call whose reply is events. */
export function open(method: string, path: string, options: Options): Promise<Response> {
  return send(method, path, { ...options, headers: { Accept: "application/x-ndjson" } });
}

/** An event that is an error is thrown. */
export async function* eventsOf<T>(response: Response): AsyncGenerator<T> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (reader) {
    const { value } = await reader.read().catch(unreachable);
    if (value === undefined) return;
    const lines = value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) {
      const event = JSON.parse(line);
      if (event.type === "error") throw new Problem(event.code, event.detail);
      yield event;
    }
  }
}

export function cutOff(): Problem {
  return new Problem("unreachable", "the daemon hung up before the end");
}
