import { useEffect, useMemo, useState } from "preact/hooks";
import { at, call, send } from "../api/client";
import { identity, may, tenant } from "../api/session";
import type { Approval } from "../api/types";
import { waiting } from "../api/waiting";
import { type Exact, fieldOf, readExactly } from "../exact";
import { useAction, useLoad } from "../hooks";
import { Arguments } from "../parts/Arguments";
import { Button, Field } from "../parts/Forms";
import { Line } from "../parts/Guest";
import { Badge, Card, Facts, Page, Time } from "../parts/Layout";
import { Empty, Failure, Loaded } from "../parts/States";
import { link, type Route } from "../route";
import { useStore } from "../store";

const KINDS: Record<string, string> = {
  run: "To run a program",
  tool: "To call a tool",
  request: "To send an HTTP request",
  connection: "To open a connection",
  anomaly: "To release a frozen task",
};

function Asker({ approval }: { approval: Approval }) {
  return (
    <>
      {approval.key_name && (
        <>
          <Line text={approval.key_name} />,{" "}
        </>
      )}
      the key <span class="id">{approval.key_id}</span> of {approval.tenant}
    </>
  );
}

export function Decision({ approval, onDecided }: { approval: Approval; onDecided: () => void }) {
  const [reason, setReason] = useState("");
  const action = useAction();
  if (approval.key_id === identity.value?.key_id)
    return <Empty>Your own key asks this, so someone else must decide.</Empty>;
  const decide = (verb: string) => () =>
    call("POST", at`v1/approvals/${approval.id}/${verb}`, { body: { reason: reason.trim() || null } }).finally(
      onDecided,
    );
  const [yes, no] = approval.kind === "anomaly" ? ["Release", "Kill it"] : ["Approve", "Reject"];
  return (
    <>
      <Field
        label="Reason"
        hint="Optional. It goes to the audit log and, with a no, to the program."
        value={reason}
        onInput={setReason}
      />
      <div class="row decision">
        <Button action={action} work={decide("reject")} class="danger">
          {no}
        </Button>
        <Button action={action} work={decide("approve")} class="primary">
          {yes}
        </Button>
      </div>
      <Failure problem={action.problem} />
    </>
  );
}

function Question({ approval, asked, reload }: { approval: Approval; asked?: Exact; reload: () => void }) {
  const shown = useMemo(() => asked && <Arguments value={asked} />, [asked]);
  const isPending = approval.status === "pending";
  return (
    <>
      <Facts
        facts={{
          Status: (
            <span role="status">
              <Badge word={approval.status} />
            </span>
          ),
          Asks: KINDS[approval.kind] ?? approval.kind,
          Target: (
            <span class="exact">
              <Line text={approval.target} />
            </span>
          ),
          "Asked by": <Asker approval={approval} />,
          Task: <span class="id">{approval.run_id}</span>,
          Since: <Time at={approval.created_at} />,
          "No answer means no at": isPending && <Time at={approval.expires_at} />,
          "Decided by": approval.decided_by && <span class="id">{approval.decided_by}</span>,
          Reason: approval.reason && <Line text={approval.reason} />,
          History: may("audit") && <a href={link("audit", { subject: approval.run_id })}>In the audit log</a>,
        }}
      />
      {isPending ? (
        <Card title="Exactly what is asked">
          {shown}
          <Decision approval={approval} onDecided={reload} />
        </Card>
      ) : (
        <p>
          <a href={link("approvals")}>Back to those that wait</a>
        </p>
      )}
    </>
  );
}

/** A decision has a page of its own, so no other question can slide under a finger. */
function Detail({ id }: Route) {
  const list = useStore(waiting).data;
  const question = useLoad(
    async (signal) => {
      const json = await (await send("GET", at`v1/approvals/${id}`, { signal })).text();
      return { approval: JSON.parse(json) as Approval, asked: fieldOf(readExactly(json), "arguments") };
    },
    [id],
  );
  const isGone = question.data?.approval.status === "pending" && list?.every((each) => each.id !== id);
  useEffect(() => void (isGone && question.reload()), [isGone]);
  return (
    <Page title="Approval">
      <Loaded from={question}>{(data) => <Question {...data} reload={question.reload} />}</Loaded>
    </Page>
  );
}

function List() {
  return (
    <Page title="Approvals">
      <Loaded from={useStore(waiting)}>
        {(all) => {
          const approvals = all.filter((each) => !tenant.value || each.tenant === tenant.value);
          return (
            <>
              <p role="status" class={approvals.length ? "" : "empty"}>
                {approvals.length
                  ? `Waiting for a decision: ${approvals.length}. The oldest is first.`
                  : "Nothing waits for you. Leave this page open, and questions appear as they are asked."}
              </p>
              <ul class="questions">
                {approvals.map((approval) => (
                  <li key={approval.id}>
                    <a class="card" href={link(`approvals/${approval.id}`)}>
                      <strong>{KINDS[approval.kind] ?? approval.kind}</strong>
                      <span class="exact">
                        <Line text={approval.target} most={200} />
                      </span>
                      <small>
                        <Asker approval={approval} />, since <Time at={approval.created_at} />
                      </small>
                    </a>
                  </li>
                ))}
              </ul>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

export function Approvals(route: Route) {
  return route.id ? <Detail {...route} /> : <List />;
}
