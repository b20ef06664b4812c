const ADVICE: Record<string, string> = {
  unreachable: "Check that the daemon is running and that you can reach it, and try again.",
  not_found: "It may have been deleted, or have expired.",
  limit_over_ceiling: "Ask for less.",
  rate_limited: "Wait a moment, and try again.",
  quota_exceeded: "End or delete something that you no longer need, or ask the operator for more.",
  queue_full: "The host is busy. Try again in a moment.",
  queue_timeout: "The host is busy. Try again in a moment.",
  no_room: "The host is busy. Try again in a moment.",
  sandbox_paused: "Resume it first.",
  sandbox_frozen: "Release it first.",
  sandbox_dead: "Make a new one.",
  vm_unavailable: "The operator can look at the host's checks, on the overview.",
  provider_unavailable: "Tell the operator, or sign in with a key.",
  internal: "The operator can find more in the daemon's log.",
};

/** A call that failed, by the API's code. */
export class Problem extends Error {
  readonly code: string;

  constructor(code: string, detail: string) {
    super(detail);
    this.code = code;
  }

  static of(failure: unknown): Problem {
    if (failure instanceof Problem) return failure;
    return new Problem("console", failure instanceof Error ? failure.message : String(failure));
  }

  get advice(): string {
    if (this.code === "forbidden" && this.message.includes("the scope")) return "Ask the operator for such a key.";
    return ADVICE[this.code] ?? "";
  }
}
