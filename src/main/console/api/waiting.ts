import { Store } from "../store";
import { eventsOf, open } from "./client";
import { Problem } from "./problem";
import type { Approval } from "./types";

const AFTER_FAILURE_MS = 3000;
const WHILE_HIDDEN_MS = 15_000;

/** The approvals that wait, of every tenant that the key may see. */
export const waiting = new Store<{ data?: Approval[]; problem?: Problem }>({});

function pause(milliseconds: number, signal: AbortSignal): Promise<unknown> {
  const either = AbortSignal.any([signal, AbortSignal.timeout(milliseconds)]);
  return new Promise((resolve) => (either.aborted ? resolve(null) : either.addEventListener("abort", resolve)));
}

/** A browser has few connections for all its tabs, so a hidden tab holds none, and looks now and then. */
export async function watchApprovals(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const turn = new AbortController();
    const until = AbortSignal.any([signal, turn.signal]);
    document.addEventListener("visibilitychange", () => turn.abort(), { signal: until });
    const hidden = document.hidden;
    try {
      const response = await open("GET", "v1/approvals/watch", {
        query: { wait_ms: hidden ? 0 : null },
        signal: until,
      });
      for await (const list of eventsOf<{ approvals: Approval[] }>(response)) waiting.set({ data: list.approvals });
      await pause(hidden ? WHILE_HIDDEN_MS : 200, until);
    } catch (failure) {
      if (!until.aborted) waiting.set({ problem: Problem.of(failure) });
      await pause(AFTER_FAILURE_MS, until);
    }
    turn.abort();
  }
}
