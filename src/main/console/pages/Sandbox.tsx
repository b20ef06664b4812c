import { useState } from "preact/hooks";
import { at, call } from "../api/client";
import { may } from "../api/session";
import type { Sandbox } from "../api/types";
import { waiting } from "../api/waiting";
import { pairs } from "../format";
import { useAction, useLoad } from "../hooks";
import { Denials, Reasons, TraceCard } from "../parts/Conduct";
import { Button } from "../parts/Forms";
import { Line } from "../parts/Guest";
import { Badge, Card, Facts, Page, Time } from "../parts/Layout";
import { Busy, Empty, Failure, Loaded } from "../parts/States";
import { go, link } from "../route";
import { useStore } from "../store";
import { Decision } from "./Approvals";
import { SandboxFiles } from "./SandboxFiles";
import { SandboxTerminal } from "./SandboxTerminal";

function Frozen({ box, onDecided }: { box: Sandbox; onDecided: () => void }) {
  const question = useStore(waiting).data?.find(({ kind, run_id }) => kind === "anomaly" && run_id === box.id);
  return (
    <Card title="Frozen">
      <p>Its processes are stopped until someone decides. Its files and its trace are below.</p>
      {question ? (
        <Decision approval={question} onDecided={onDecided} />
      ) : (
        <Empty>Someone whose key has the scope approve can release it, on the page Approvals.</Empty>
      )}
    </Card>
  );
}

function Standing({ box }: { box: Sandbox }) {
  return (
    <>
      <Facts
        facts={{
          State: <Badge word={box.anomaly?.frozen ? "frozen" : box.state} />,
          Why: box.reason,
          Made: <Time at={box.created_at} />,
          Expires: box.expires_at && <Time at={box.expires_at} />,
          Isolation: box.isolation,
          Template: box.template,
          Policy: box.policy,
          Memory: `${box.limits.memory_mib} MiB`,
          Tenant: box.tenant,
          Labels: pairs(box.metadata) && <Line text={pairs(box.metadata)} most={2000} />,
          History: may("audit") && <a href={link("audit", { subject: box.id })}>In the audit log</a>,
        }}
      />
      {box.notice && (
        <p class="notice warn">
          <Line text={box.notice} />
        </p>
      )}
      <Reasons anomaly={box.anomaly} />
    </>
  );
}

export function SandboxPage({ id }: { id: string }) {
  const path = () => at`v1/sandboxes/${id}`;
  const loading = useLoad(
    (signal) => call<Sandbox>("GET", path(), { signal }),
    [id],
    (box) => (box?.state === "dead" ? 0 : 3000),
  );
  const [resets, setResets] = useState(0);
  const action = useAction();
  const tell = (verb: string) => () => call("POST", `${path()}/${verb}`).finally(loading.reload);
  const fork = async () =>
    go(`sandboxes/${(await call<{ sandboxes: Sandbox[] }>("POST", `${path()}/fork`)).sandboxes[0]?.id}`);
  const state = loading.data?.state ?? "dead";
  const tools = may("run") && state !== "dead" && (
    <>
      <Button action={action} work={tell(state === "paused" ? "resume" : "pause")}>
        {state === "paused" ? "Resume" : "Pause"}
      </Button>
      <Button action={action} work={fork}>
        Fork
      </Button>
      <Button
        action={action}
        warning="Its files and processes will be as they were in its template."
        work={() => tell("reset")().then(() => setResets(resets + 1))}
      >
        Reset
      </Button>
      <Button
        action={action}
        warning="Its files and processes will be gone for good. Its volumes stay."
        work={() => call("DELETE", path()).finally(loading.reload)}
      >
        Kill
      </Button>
    </>
  );
  return (
    <Page
      title={
        <>
          Sandbox <Line text={id} most={40} />
        </>
      }
      tools={tools}
    >
      {action.busy && <Busy>Working…</Busy>}
      <Failure problem={action.problem} />
      <Loaded from={loading}>
        {(box) => (
          <>
            <Standing box={box} />
            {box.anomaly?.frozen && state !== "dead" && <Frozen box={box} onDecided={loading.reload} />}
            {state === "paused" && <Empty>It is paused. Resume it for its terminal and its files.</Empty>}
            {state === "running" && may("run") && (
              <div key={resets} class="stack">
                {!box.anomaly?.frozen && <SandboxTerminal path={path()} />}
                <SandboxFiles path={path()} />
              </div>
            )}
            <Denials denied={box.denied} />
            <TraceCard trace={box.trace} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
