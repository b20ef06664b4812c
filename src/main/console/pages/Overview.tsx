import { useState } from "preact/hooks";
import { call } from "../api/client";
import { may, tenant } from "../api/session";
import type { Activity } from "../api/types";
import { duration, words } from "../format";
import { useLoad } from "../hooks";
import { Field } from "../parts/Forms";
import { Badge, Card, Page } from "../parts/Layout";
import { Plot } from "../parts/Plot";
import { Empty, Loaded } from "../parts/States";
import { Table } from "../parts/Table";
import { link } from "../route";

const EVERY_MS = 5000;

const SPANS: [string, string][] = [
  ["10000", "10 minutes"],
  ["60000", "1 hour"],
  ["1440000", "24 hours"],
];

const VERDICTS = [
  { label: "exited", colour: "#3b82c4", fits: /^exited$/ },
  { label: "at a limit", colour: "#d99a1c", fits: /^(timed_out|out_of_memory)$/ },
  { label: "lost or rejected", colour: "#d6453d", fits: /^(lost|rejected)$/ },
  { label: "other", colour: "#8b8fa3", fits: /^(?!(exited|timed_out|out_of_memory|lost|rejected)$)/ },
];

const NO_BOUNDARY: Record<string, string> = {
  emulated: "Emulation is not a security boundary. Use this host for development, and not for strangers' code.",
  container: "A container shares the host's kernel. Use it only for code that you trust.",
};

function Pool() {
  type Status = { isolation: string; size: number; warm: number; running: number; queued: number };
  const whose = tenant.value && ", of all tenants";
  const pool = useLoad((signal) => call<Status>("GET", "v1/pool", { signal }), [], EVERY_MS);
  return (
    <Loaded from={pool}>
      {({ isolation, size, warm, running, queued }) => (
        <>
          <dl class="tiles">
            {Object.entries({
              Isolation: isolation,
              "Warm VMs": `${warm} of ${size}`,
              [`Running${whose}`]: running,
              [`Queued${whose}`]: queued,
            }).map(([name, value]) => (
              <div key={name} class="card">
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ))}
          </dl>
          {NO_BOUNDARY[isolation] && <p class="notice warn">{NO_BOUNDARY[isolation]}</p>}
        </>
      )}
    </Loaded>
  );
}

function Plots({ activity: { steps, truncated } }: { activity: Activity }) {
  const totals = new Map<string, number>();
  for (const [status, count] of steps.flatMap((step) => Object.entries(step.verdicts))) {
    totals.set(status, (totals.get(status) ?? 0) + count);
  }
  const last = steps.findLast((step) => step.p50_ms !== null);
  if (!last) {
    return (
      <Empty>
        No run has ended in this time. Try one in the {may("run") ? <a href={link("playground")}>playground</a> : "API"}
        .
      </Empty>
    );
  }
  const times = steps.map((step) => Date.parse(step.began_at) / 1000);
  const countOf = (verdicts: Record<string, number>, fits: RegExp) =>
    Object.entries(verdicts).reduce((sum, [status, count]) => sum + (fits.test(status) ? count : 0), 0);
  return (
    <div class="columns">
      <Card title="Latency">
        <Plot
          summary={`Latency over time. The latest median is ${duration(last.p50_ms ?? 0)}.`}
          times={times}
          format={duration}
          series={[
            { label: "median", colour: "#3b82c4", values: steps.map((step) => step.p50_ms) },
            { label: "99th percentile", colour: "#d9701c", values: steps.map((step) => step.p99_ms) },
          ]}
        />
        <small>From a run's acceptance to its end, with the program's own time.</small>
      </Card>
      <Card title="Verdicts">
        <Plot
          summary="Verdicts over time. Their totals follow."
          stacked
          times={times}
          format={String}
          series={VERDICTS.map(({ fits, ...look }) => ({
            ...look,
            values: steps.map((step) => countOf(step.verdicts, fits)),
          }))}
        />
        <small class="row">
          {[...totals].sort().map(([status, count]) => (
            <a key={status} href={link("runs", { status })}>
              {count} {words(status)}
            </a>
          ))}
          {truncated && "Only the newest 50,000 are counted."}
        </small>
      </Card>
    </div>
  );
}

function Doctor() {
  type Finding = { check: string; verdict: string; detail: string; fix: string };
  const checkup = useLoad((signal) => call<{ findings: Finding[] }>("GET", "v1/doctor", { signal }), []);
  const columns = {
    Verdict: (row: Finding) => <Badge word={row.verdict} />,
    Check: (row: Finding) => <span class="word">{row.check}</span>,
    Finding: (row: Finding) => row.detail,
  };
  const again = (
    <button type="button" onClick={checkup.reload}>
      Check again
    </button>
  );
  return (
    <Card title="Doctor" tools={again}>
      <Loaded from={checkup}>
        {({ findings }) => (
          <>
            <Table
              name="findings"
              rows={["fail", "warn"].flatMap((verdict) => findings.filter((row) => row.verdict === verdict))}
              columns={{ ...columns, Fix: (row) => row.fix }}
              empty="Every check passes."
            />
            <details>
              <summary>Checks that pass</summary>
              <Table name="checks that pass" rows={findings.filter((row) => row.verdict === "ok")} columns={columns} />
            </details>
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Levels() {
  type Level = { isolation: string; offered: boolean; detail: string; lacks: string[] };
  const list = useLoad((signal) => call<{ levels: Level[] }>("GET", "v1/isolation", { signal }), []);
  return (
    <Card title="Levels of isolation">
      <Loaded from={list}>
        {({ levels }) => (
          <Table
            name="levels"
            rows={levels}
            columns={{
              Level: (row) => <span class="word">{row.isolation}</span>,
              Offered: (row) => (row.offered ? <Badge word="offered" /> : "no"),
              Why: (row) => `${row.detail}${row.lacks.length ? `. It lacks: ${row.lacks.join(", ")}` : ""}`,
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Overview() {
  const [step_ms, setStep] = useState("10000");
  const query = { tenant: tenant.value, step_ms };
  const activity = useLoad((signal) => call<Activity>("GET", "v1/activity", { query, signal }), [query], EVERY_MS);
  return (
    <Page title="Overview" tools={<Field label="The last" value={step_ms} onInput={setStep} choices={SPANS} />}>
      <Pool />
      <Loaded from={activity}>{(data) => <Plots activity={data} />}</Loaded>
      {may("admin") && <Doctor />}
      {may("run") && <Levels />}
    </Page>
  );
}
