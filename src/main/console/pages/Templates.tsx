import { at, call, cutOff, eventsOf, open } from "../api/client";
import { Problem } from "../api/problem";
import { may, owner, tenant } from "../api/session";
import type { Template } from "../api/types";
import { size } from "../format";
import { useAction, useLoad } from "../hooks";
import { Editor } from "../parts/Editor";
import { Button, Field, Form } from "../parts/Forms";
import { Line } from "../parts/Guest";
import { Card, Page, Time } from "../parts/Layout";
import { Output, Transcript } from "../parts/Output";
import { Busy, Failure, Loaded } from "../parts/States";
import { Table } from "../parts/Table";
import { kept, Store, useStore } from "../store";

interface Build {
  name: string;
  log: Transcript;
  /** While it is under way. */
  stop?: () => void;
  result?: Template;
  problem?: Problem;
}

/** To hang up is to end a build, so it is kept here, and goes on while other pages are looked at. */
const build = new Store<Build | null>(null);
const dockerfile = kept("dockerfile", "FROM base\nUSER user\nENV GREETING=hello\nRUN echo $GREETING\n");

addEventListener("beforeunload", (event) => build.value?.stop && event.preventDefault());

async function follow(name: string): Promise<void> {
  if (build.value?.stop) return;
  const log = new Transcript();
  const control = new AbortController();
  const stop = () => control.abort();
  build.set({ name, log, stop });
  try {
    const body = { name, tenant: tenant.value || null, dockerfile: dockerfile.value };
    const response = await open("POST", "v1/templates", { body, signal: control.signal });
    for await (const event of eventsOf<{ text?: string; data_base64?: string; result?: Template }>(response)) {
      if (event.result) return build.set({ name, log, result: event.result });
      if (event.text) log.add("step", `${event.text}\n`);
      if (event.data_base64) log.addBytes("stdout", event.data_base64);
      build.set({ name, log, stop });
    }
    throw cutOff();
  } catch (failure) {
    build.set({ name, log, problem: control.signal.aborted ? undefined : Problem.of(failure) });
  }
}

function Log({ name, log, stop, result, problem }: Build) {
  return (
    <>
      {log.pieces.length > 0 && <Output label="The build's log" transcript={log} />}
      <Failure problem={problem} />
      {stop ? (
        <Busy>Building. Closing this tab would stop it…</Busy>
      ) : (
        !problem && (
          <p role="status" class={`notice ${result ? "good" : "warn"}`}>
            <Line text={name} />{" "}
            {result ? "is built, and can be chosen in the playground." : "was stopped. The template is as it was."}
          </p>
        )
      )}
    </>
  );
}

function Builder() {
  const now = useStore(build);
  return (
    <Card title="Build a template">
      <Editor
        label="Dockerfile"
        language="dockerfile"
        value={useStore(dockerfile)}
        onInput={(text) => dockerfile.set(text)}
      />
      <small>For COPY, or a registry that wants a password: portfire template build</small>
      <Form onSubmit={({ name = "" }) => (now?.stop ? now.stop() : follow(name))}>
        <Field label="Name" name="name" value={now?.name} placeholder="name or name:tag" required />
        <button type="submit" class="primary">
          {now?.stop ? "Stop" : "Build"}
        </button>
      </Form>
      {now && <Log {...now} />}
    </Card>
  );
}

export function Templates() {
  const query = { tenant: tenant.value };
  const list = useLoad(
    (signal) => call<{ templates: Template[] }>("GET", "v1/templates", { query, signal }),
    [useStore(build)?.result?.digest],
  );
  const action = useAction();
  const remove = (row: Template) =>
    row.tenant &&
    may("templates") && (
      <Button
        action={action}
        warning={`This version of ${row.name} will be deleted. Sandboxes that stand on it go on.`}
        work={() => call("DELETE", at`v1/templates/${`${row.name}@${row.digest}`}`, { query }).then(list.reload)}
      >
        Delete
      </Button>
    );
  return (
    <Page title="Templates" tenant={owner()}>
      <Failure problem={action.problem} />
      <Loaded from={list}>
        {({ templates }) => (
          <Table
            name="templates"
            rows={templates}
            keyOf={(row) => `${row.tenant} ${row.name} ${row.digest}`}
            empty="There is none yet. Build one here, or with: portfire template build"
            columns={{
              Name: (row) => row.name,
              Tags: (row) => row.tags.join(", "),
              Tenant: (row) => row.tenant ?? "all",
              Languages: (row) => <Line text={row.languages.map(({ name }) => name).join(", ")} />,
              Size: (row) => size(row.size_bytes),
              Built: (row) => Date.parse(row.created_at) > 0 && <Time at={row.created_at} />,
              Digest: (row) => (
                <span class="id" title={row.digest}>
                  {row.digest.replace("sha256:", "").slice(0, 12)}
                </span>
              ),
              Actions: remove,
            }}
          />
        )}
      </Loaded>
      {may("templates") && <Builder />}
    </Page>
  );
}
