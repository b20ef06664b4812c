import { at, call } from "../api/client";
import { may, tenant } from "../api/session";
import type { Run } from "../api/types";
import { bytesOf, duration, instant, pairs, words } from "../format";
import { useAction, useLoad } from "../hooks";
import { Button, Field, Filters } from "../parts/Forms";
import { Line } from "../parts/Guest";
import { Card, Facts, Page, Time } from "../parts/Layout";
import { Output, Transcript } from "../parts/Output";
import { Result, StepOutput, Verdict } from "../parts/Result";
import { Busy, Empty, Failure, Loaded } from "../parts/States";
import { Pager, Table, usePages } from "../parts/Table";
import { go, link, type Route } from "../route";

const STATUSES =
  "exited signalled timed_out out_of_memory compile_failed killed cancelled rejected lost running queued".split(" ");

function List({ query }: Route) {
  const [, label, value] = /^([^=]+)=?(.*)/.exec(query.label ?? "") ?? [];
  const filter = {
    tenant: tenant.value,
    status: query.status,
    key_id: query.key,
    from: instant(query.from),
    to: instant(query.to),
    [`metadata.${label}`]: value,
  };
  const pages = usePages<{ runs: Run[]; next_cursor: string | null }>(
    (cursor, signal) => call("GET", "v1/runs", { query: { ...filter, cursor, limit: 50 }, signal }),
    [filter],
    5000,
  );
  return (
    <Page title="Runs">
      <Filters page="runs" query={query} reload={pages.reload}>
        <Field
          label="Status"
          name="status"
          value={query.status}
          choices={[["", "Any"], ...STATUSES.map((word): [string, string] => [word, words(word)])]}
        />
        <Field label="Label" name="label" value={query.label} placeholder="name=value" pattern="[^=]+=.+" />
        <Field label="Key's id" name="key" value={query.key} />
        <Field label="From" name="from" value={query.from} type="datetime-local" />
        <Field label="Before" name="to" value={query.to} type="datetime-local" />
      </Filters>
      <Loaded from={pages}>
        {({ runs }) => (
          <Table
            name="runs"
            rows={runs}
            keyOf={(run) => run.id}
            empty={
              Object.keys(query).length
                ? "No run fits. Widen the search."
                : "There is no run yet. Try one in the playground, or with: portfire run"
            }
            columns={{
              Run: (run) => (
                <a class="id" href={link(`runs/${run.id}`)}>
                  {run.id}
                </a>
              ),
              Verdict: (run) => <Verdict step={run} />,
              Accepted: (run) => <Time at={run.created_at} />,
              Time: (run) => <span class="word">{run.usage && duration(run.usage.wall_ms)}</span>,
              Denials: (run) => run.denied.length || "",
              Template: (run) => run.template,
              Tenant: (run) => <span class="word">{run.tenant}</span>,
              Labels: (run) => <Line text={pairs(run.metadata)} most={80} />,
            }}
          />
        )}
      </Loaded>
      <Pager name="runs" {...pages} />
    </Page>
  );
}

function Request({ id }: { id: string }) {
  type Stored = { code: string | null; code_base64: string | null; command: string[] | null };
  const request = useLoad((signal) => call<Stored>("GET", at`v1/runs/${id}/request`, { signal }), [id]);
  return (
    <Card title="Program">
      <Loaded from={request}>
        {({ code, code_base64, command }) => {
          const text = code_base64
            ? new TextDecoder().decode(bytesOf(code_base64))
            : code || (command && JSON.stringify(command));
          return text ? (
            <Output label="Its code" transcript={Transcript.of({ code: text })} />
          ) : (
            <Empty>It has no code of its own.</Empty>
          );
        }}
      </Loaded>
    </Card>
  );
}

function Record({ run }: { run: Run }) {
  return (
    <>
      <Facts
        facts={{
          Verdict: <Verdict step={run} />,
          Accepted: <Time at={run.created_at} />,
          Isolation: run.isolation,
          Start: run.start,
          Template: run.template,
          Tenant: run.tenant,
          Key: (
            <a class="id" href={link("runs", { key: run.key_id })}>
              {run.key_id}
            </a>
          ),
          Labels: pairs(run.metadata) && <Line text={pairs(run.metadata)} most={2000} />,
          History: may("audit") && <a href={link("audit", { subject: run.id })}>In the audit log</a>,
        }}
      />
      {!run.ended_at && <Busy>It is {run.status}. Its result will appear here.</Busy>}
      {run.stored && <Request id={run.id} />}
      {run.usage && (
        <Card title="Output">
          <StepOutput label="The program's output" step={run} />
          {!run.stored ? (
            <Empty>Its code, output, trace and receipt were not kept. Ask for "store": true to keep them.</Empty>
          ) : (
            !run.stdout && !run.stderr && <Empty>It printed nothing.</Empty>
          )}
          {(run.stdout_truncated || run.stderr_truncated) && <small>Its output was cut at the limit.</small>}
        </Card>
      )}
      <Result run={run} />
    </>
  );
}

function Detail({ id }: Route) {
  const path = () => at`v1/runs/${id}`;
  const record = useLoad(
    (signal) => call<Run>("GET", path(), { signal }),
    [id],
    (run) => (run?.ended_at ? 0 : 2000),
  );
  const action = useAction();
  const tools =
    may("run") &&
    record.data &&
    (record.data.ended_at ? (
      <Button
        action={action}
        warning="Its record, code and output will be gone for good."
        work={() => call("DELETE", path()).then(() => go("runs"))}
      >
        Delete
      </Button>
    ) : (
      <Button action={action} work={() => call("POST", `${path()}/cancel`).then(record.reload)}>
        Cancel the run
      </Button>
    ));
  return (
    <Page
      title={
        <>
          Run <Line text={id} most={40} />
        </>
      }
      tools={tools}
    >
      <Failure problem={action.problem} />
      <Loaded from={record}>{(run) => <Record run={run} />}</Loaded>
    </Page>
  );
}

export function Runs(route: Route) {
  return route.id ? <Detail {...route} /> : <List {...route} />;
}
