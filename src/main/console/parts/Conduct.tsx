import type { Anomaly, Denial, Trace } from "../api/types";
import { Line } from "./Guest";
import { Card } from "./Layout";
import { Table } from "./Table";

export function Denials({ denied, isCut }: { denied: Denial[]; isCut?: boolean }) {
  if (!denied.length) return null;
  return (
    <Card title="Denials">
      <Table
        name="denials"
        rows={denied}
        columns={{
          Kind: (row) => row.kind,
          Target: (row) => <Line text={row.target} />,
          Reason: (row) => <Line text={row.reason} />,
        }}
      />
      {isCut && <small>There were more. The audit log has them.</small>}
    </Card>
  );
}

export function Reasons({ anomaly }: { anomaly: Anomaly | null }) {
  if (!anomaly?.flagged) return null;
  return (
    <div class="notice warn">
      <p>
        <strong>Its behaviour is unusual:</strong> it scores {anomaly.score} of 100.
      </p>
      <ul>
        {anomaly.reasons.map((reason) => (
          <li key={reason}>
            <Line text={reason} />
          </li>
        ))}
      </ul>
    </div>
  );
}

export function TraceCard({ trace }: { trace: Trace | null }) {
  if (!trace) return null;
  const lists = {
    Programs: trace.programs.map((row) => ({ what: row.path, how: row.args.join(" "), count: row.count })),
    Files: trace.files.map((row) => ({ what: row.path, how: row.access, count: row.count })),
    Connections: trace.connections.map((row) => ({ what: row.target, how: row.protocol, count: row.count })),
    "Failed calls": trace.failures.map((row) => ({ what: row.call, how: row.error, count: row.count })),
  };
  return (
    <Card title="Trace">
      {Object.entries(lists).map(([name, rows]) => (
        <details key={name}>
          <summary>
            {name} ({rows.length})
          </summary>
          <Table
            name={name.toLowerCase()}
            rows={rows}
            empty="There were none."
            columns={{
              What: (row) => <Line text={row.what} />,
              How: (row) => <Line text={row.how} />,
              Times: (row) => row.count,
            }}
          />
        </details>
      ))}
      {trace.dropped > 0 && <small>{trace.dropped} more events found no room.</small>}
    </Card>
  );
}
