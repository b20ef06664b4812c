import { kept, Store } from "../store";
import { call, token } from "./client";
import { Problem } from "./problem";
import type { Identity, Scope } from "./types";

const ATTEMPT = "portfire.attempt";

export const identity = new Store<Identity | null>(null);

/** The one that the operator has chosen to look at. Empty for all, or where that has no meaning, their own. */
export const tenant = kept("tenant", "");

/** Whose keys, policies and templates are on show. */
export function owner(): string {
  return tenant.value || (identity.value?.tenant ?? "");
}

export function may(...scopes: Scope[]): boolean {
  return identity.value?.scopes.some((scope) => scope === "admin" || scopes.includes(scope)) ?? false;
}

export async function signIn(key: string): Promise<void> {
  const tidy = key.replace("\ufeff", "").trim();
  if (!/^[!-~]+$/.test(tidy)) throw new Problem("invalid_request", "a key is one word, which begins with e2b_");
  token.set((await call<{ token: string }>("POST", "console/session", { headers: { "X-API-Key": tidy } })).token);
}

export async function signOut(): Promise<void> {
  try {
    await call("DELETE", "console/session");
  } finally {
    token.set(null);
  }
}

export async function leaveForProvider(): Promise<void> {
  const { url, attempt } = await call<{ url: string; attempt: string }>("POST", "console/oidc");
  sessionStorage.setItem(ATTEMPT, JSON.stringify({ attempt, page: location.hash }));
  location.assign(url);
}

/** Does nothing unless the provider has just sent the browser back. */
export async function returnFromProvider(): Promise<void> {
  const reply = new URLSearchParams(location.search);
  if (!reply.has("state")) return;
  const { attempt, page = "" } = JSON.parse(sessionStorage.getItem(ATTEMPT) ?? "{}");
  sessionStorage.removeItem(ATTEMPT);
  history.replaceState(null, "", location.pathname + page);
  dispatchEvent(new Event("hashchange"));
  if (!attempt) throw new Problem("unauthenticated", "that sign-in was not begun in this tab. Begin it again");
  if (reply.has("error")) {
    throw new Problem("unauthenticated", `the provider said: ${reply.get("error_description") ?? reply.get("error")}`);
  }
  const query = { attempt, state: reply.get("state"), code: reply.get("code") };
  token.set((await call<{ token: string }>("PUT", "console/oidc", { query })).token);
}
