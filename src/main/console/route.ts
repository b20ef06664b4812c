import { Store } from "./store";

export interface Route {
  page: string;
  id: string;
  query: Record<string, string>;
}

function read(): Route {
  const [, page = "", id = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { page, id, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** It is in the fragment, so a link to any page works under any prefix. */
export const route = new Store(read());
addEventListener("hashchange", () => route.set(read()));

export function link(path: string, query: Record<string, string> = {}): string {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#/${path}${given && `?${given}`}`;
}

export function go(path: string, query?: Record<string, string>): void {
  location.hash = link(path, query);
}
