import { useState } from "preact/hooks";
import { call } from "../api/client";
import { may, tenant } from "../api/session";
import type { AuditEntry } from "../api/types";
import { instant, pairs } from "../format";
import { useAction } from "../hooks";
import { Button, Field, Filters } from "../parts/Forms";
import { Line } from "../parts/Guest";
import { Page, Time } from "../parts/Layout";
import { Busy, Failure, Loaded } from "../parts/States";
import { Pager, Table, usePages } from "../parts/Table";
import type { Route } from "../route";

interface Verification {
  first: number;
  entries: number;
  checkpoints: number;
  unsigned: number;
  faults: string[];
}

function Findings({ first, entries, checkpoints, unsigned, faults }: Verification) {
  return (
    <div class={`notice ${faults.length ? "bad" : "good"}`}>
      <p>
        <strong>{faults.length ? "The log is not intact." : "The log is intact."}</strong> {entries} entries from entry{" "}
        {first} on were checked against {checkpoints} signed checkpoints. Entries that are not signed yet: {unsigned}.
      </p>
      <ul>
        {faults.map((fault) => (
          <li key={fault}>{fault}</li>
        ))}
      </ul>
      <small>
        This is the daemon's own word. To check it with a key that is kept elsewhere: portfire audit verify --public-key
        FILE
      </small>
    </div>
  );
}

export function Audit({ query }: Route) {
  const filter = {
    tenant: tenant.value,
    action: query.action?.toLowerCase(),
    subject: query.subject,
    key_id: query.key,
    from: instant(query.from),
    to: instant(query.to),
  };
  const pages = usePages<{ entries: AuditEntry[]; next_cursor: string | null }>(
    (cursor, signal) =>
      call("GET", "v1/audit", { query: { ...filter, cursor, newest_first: true, limit: 50 }, signal }),
    [filter],
  );
  const [found, setFound] = useState<Verification | null>(null);
  const action = useAction();
  const verify = async () => {
    setFound(null);
    setFound(await call<Verification>("POST", "v1/audit/verify"));
  };
  const tools = may("admin") ? (
    <Button action={action} work={verify}>
      Verify the log
    </Button>
  ) : (
    <small>All tenants share the log, so only the operator can verify it.</small>
  );
  return (
    <Page title="Audit" tools={tools}>
      {action.busy && <Busy>Checking every entry…</Busy>}
      <Failure problem={action.problem} />
      <div role="status">{found && <Findings {...found} />}</div>
      <Filters page="audit" query={query} reload={pages.reload}>
        <Field label="Action" name="action" value={query.action} placeholder="run.ended" />
        <Field label="Subject" name="subject" value={query.subject} placeholder="A run's id" />
        <Field label="Key's id" name="key" value={query.key} />
        <Field label="From" name="from" value={query.from} type="datetime-local" />
        <Field label="Before" name="to" value={query.to} type="datetime-local" />
      </Filters>
      <Loaded from={pages}>
        {({ entries }) => (
          <Table
            name="entries"
            rows={entries}
            keyOf={(entry) => entry.seq}
            empty="No entry fits. Each field must match whole, so widen the search."
            columns={{
              Entry: (entry) => <span class="word">{entry.seq}</span>,
              Time: (entry) => <Time at={entry.at} />,
              Action: (entry) => <span class="word">{entry.action}</span>,
              Subject: (entry) => <Line text={entry.subject} />,
              Outcome: (entry) => <span class="word">{entry.outcome}</span>,
              Tenant: (entry) => <span class="word">{entry.tenant}</span>,
              Key: (entry) => <span class="id">{entry.key_id}</span>,
              Detail: (entry) => <Line text={pairs(entry.detail)} most={2000} />,
            }}
          />
        )}
      </Loaded>
      <Pager name="entries" {...pages} />
    </Page>
  );
}
