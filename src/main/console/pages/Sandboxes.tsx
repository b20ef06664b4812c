import { call } from "../api/client";
import { may, tenant } from "../api/session";
import type { Sandbox } from "../api/types";
import { waiting } from "../api/waiting";
import { pairs } from "../format";
import { useAction } from "../hooks";
import { usePolicyChoices, useTemplateChoices } from "../parts/choices";
import { Field, Filters, Form } from "../parts/Forms";
import { Line } from "../parts/Guest";
import { Badge, Card, Page, Time } from "../parts/Layout";
import { Busy, Failure, Loaded } from "../parts/States";
import { Pager, Table, usePages } from "../parts/Table";
import { go, link, type Route } from "../route";
import { useStore } from "../store";
import { SandboxPage } from "./Sandbox";

const STATES: [string, string][] = [
  ["", "Running or paused"],
  ["running", "Running"],
  ["paused", "Paused"],
  ["dead", "Dead"],
];

function Maker() {
  const action = useAction();
  const make = ({ template, policy, minutes }: Record<string, string>) =>
    action.take(async () => {
      const body = {
        template: template || null,
        policy: policy || null,
        ttl_ms: minutes ? Number(minutes) * 60_000 : null,
      };
      go(`sandboxes/${(await call<Sandbox>("POST", "v1/sandboxes", { body })).id}`);
    });
  return (
    <Card title="New sandbox">
      <Form onSubmit={make}>
        <Field label="Template" name="template" choices={useTemplateChoices()} />
        <Field label="Policy" name="policy" choices={usePolicyChoices()} />
        <Field label="Minutes to live" name="minutes" type="number" value="30" />
        <button type="submit" class="primary">
          Make it
        </button>
      </Form>
      {action.busy && <Busy>Making it. A template's first use takes longer…</Busy>}
      <Failure problem={action.problem} />
    </Card>
  );
}

function List({ query }: Route) {
  const filter = { tenant: tenant.value, state: query.state };
  const pages = usePages<{ sandboxes: Sandbox[]; next_cursor: string | null }>(
    (cursor, signal) => call("GET", "v1/sandboxes", { query: { ...filter, cursor, limit: 50 }, signal }),
    [filter],
    5000,
  );
  const frozen = useStore(waiting).data?.filter(({ kind }) => kind === "anomaly");
  return (
    <Page title="Sandboxes">
      {may("run") && <Maker />}
      <Filters page="sandboxes" query={query} reload={pages.reload}>
        <Field label="State" name="state" value={query.state} choices={STATES} />
      </Filters>
      <Loaded from={pages}>
        {({ sandboxes }) => (
          <Table
            name="sandboxes"
            rows={sandboxes}
            keyOf={(box) => box.id}
            empty="There is none in this state. A sandbox is a VM that lasts: make one here, or with: portfire sandboxes create"
            columns={{
              Sandbox: (box) => (
                <a class="id" href={link(`sandboxes/${box.id}`)}>
                  {box.id}
                </a>
              ),
              State: (box) => <Badge word={frozen?.some(({ run_id }) => run_id === box.id) ? "frozen" : box.state} />,
              Made: (box) => <Time at={box.created_at} />,
              Expires: (box) => box.expires_at && <Time at={box.expires_at} />,
              Template: (box) => box.template,
              Tenant: (box) => <span class="word">{box.tenant}</span>,
              Labels: (box) => <Line text={pairs(box.metadata)} most={80} />,
            }}
          />
        )}
      </Loaded>
      <Pager name="sandboxes" {...pages} />
    </Page>
  );
}

export function Sandboxes(route: Route) {
  return route.id ? <SandboxPage id={route.id} /> : <List {...route} />;
}
