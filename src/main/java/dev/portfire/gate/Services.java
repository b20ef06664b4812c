package dev.portfire.gate;

import dev.portfire.audit.Audit;
import dev.portfire.watch.Watchers;

/** What all runs share. */
record Services(
    GateOptions options,
    Audit audit,
    Tally tally,
    Authority authority,
    Sources sources,
    Tools tools,
    Approvals approvals,
    Webhooks webhooks,
    Watchers watchers) {}
