import { useState } from "preact/hooks";
import { at, call } from "../api/client";
import { Problem } from "../api/problem";
import { may, owner, tenant } from "../api/session";
import type { Network, Policy } from "../api/types";
import { lines } from "../format";
import { useAction, useLoad } from "../hooks";
import { Button, Check, Field, Form } from "../parts/Forms";
import { Line } from "../parts/Guest";
import { Card, Page } from "../parts/Layout";
import { Failure, Loaded } from "../parts/States";
import { Table } from "../parts/Table";
import { go, link, type Route } from "../route";
import { kept, useStore } from "../store";

/** In a route, where no policy can have it as its name. */
const NEW = "+";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"].map((method): [string, string] => [method, method]);

/** The form's own fields, and all the others as JSON. */
function formOf(policy: Policy & { tenant?: string }) {
  const { name, tenant: _, approval, network, ...others } = policy;
  const { allow, deny, ...rest } = network ?? {};
  const hasRest = Object.values(rest).some((value) => value !== null);
  const more = Object.entries({ ...others, network: hasRest ? rest : null }).filter(([, value]) => value !== null);
  return {
    name,
    allow: allow?.join("\n") ?? "",
    deny: deny?.join("\n") ?? "",
    approval: Boolean(approval),
    more: more.length ? JSON.stringify(Object.fromEntries(more), null, 2) : "",
  };
}

/** By tenant and name. */
const unsaved = kept<Record<string, ReturnType<typeof formOf> | undefined>>("policies", {});

function policyOf(form: ReturnType<typeof formOf>): { network: Network; approval: boolean } {
  let more: { network?: Network; approval?: boolean };
  try {
    more = JSON.parse(form.more.trim() || "{}");
  } catch (failure) {
    throw new Problem("malformed_json", `the other fields are not JSON: ${Problem.of(failure).message}`);
  }
  if (more?.constructor !== Object || (more.approval ?? more.network?.allow ?? more.network?.deny) !== undefined) {
    throw new Problem("invalid_request", "the other fields must be one object, without approval, allow and deny");
  }
  return {
    ...more,
    approval: form.approval,
    network: { ...more.network, allow: lines(form.allow), deny: lines(form.deny) },
  };
}

function Trial({ form }: { form: ReturnType<typeof formOf> }) {
  type Ruling = { allowed: boolean; approval: boolean; target: string; reason: string };
  const [last, setLast] = useState<{ form: object; ruling: Ruling } | null>(null);
  const action = useAction();
  const ask = (fields: Record<string, string>) =>
    action.take(async () => {
      setLast(null);
      const body = { ...fields, tenant: tenant.value || null, network: policyOf(form).network };
      setLast({ form, ruling: await call<Ruling>("POST", "v1/policy-check", { body }) });
    });
  const ruling = last?.form === form && last.ruling;
  return (
    <Card title="Would this URL pass?">
      <Form onSubmit={ask}>
        <Field label="Method" name="method" value="GET" choices={METHODS} />
        <Field label="URL" name="url" placeholder="https://api.example.com/v1/items" required />
        <button type="submit">Check</button>
      </Form>
      <div role="status">
        {ruling && (
          <p class={`notice ${!ruling.allowed ? "bad" : ruling.approval ? "warn" : "good"}`}>
            <strong>{!ruling.allowed ? "No." : ruling.approval ? "Only with an approval." : "Yes."}</strong> For{" "}
            <Line text={ruling.target} />, <Line text={ruling.reason} />.
            {ruling.allowed && form.approval && " Each run also waits for an approval before it starts."}
          </p>
        )}
      </div>
      <Failure problem={action.problem} />
      <small>It is judged by the rules as they stand in this form, and by the tenant's grant. Nothing is sent.</small>
    </Card>
  );
}

function Edit({ policy, isNew }: { policy: Policy; isNew: boolean }) {
  const place = `${owner()} ${policy.name}`;
  const [stored, setStored] = useState(() => formOf(policy));
  const form = useStore(unsaved)[place] ?? stored;
  const [saved, setSaved] = useState<object | null>(null);
  const discard = () => unsaved.set({ ...unsaved.value, [place]: undefined });
  const action = useAction();
  const change = (fields: Partial<typeof form>) =>
    unsaved.set({ ...unsaved.value, [place]: { ...(unsaved.value[place] ?? stored), ...fields } });
  const name = form.name.trim();
  const ask = (method: string, body?: object) =>
    call<{ tenant: string | null }>(method, at`v1/policies/${name}`, { query: { tenant: tenant.value }, body });
  const save = async () => {
    // One that is shipped is no tenant's, and may be replaced.
    if (isNew && (await ask("GET").catch(() => null))?.tenant) {
      throw new Problem("already_exists", "there is a policy of that name. Open it, or choose another");
    }
    await ask("PUT", policyOf(form));
    setSaved(form);
    setStored(form);
    if (unsaved.value[place] === form) discard();
    if (isNew) go(`policies/${name}`);
  };
  return (
    <div class="columns">
      <Card title="Rules">
        <Form class="stack" onSubmit={() => action.take(save)}>
          {isNew && <Field label="Name" value={form.name} onInput={(name) => change({ name })} required />}
          <Field
            label="Allow"
            hint="One rule on each line, like pypi.org:443, or: POST https://api.example.com/v1/** approval"
            type="lines"
            value={form.allow}
            onInput={(allow) => change({ allow })}
          />
          <Field
            label="Deny"
            hint="These win over those that allow."
            type="lines"
            value={form.deny}
            onInput={(deny) => change({ deny })}
          />
          <Check
            label="Each run waits for an approval"
            checked={form.approval}
            onChange={(approval) => change({ approval })}
          />
          <Field
            label="Other fields"
            hint='As JSON, like {"secrets": ["TOKEN"], "watch": {"trace": true}}'
            type="lines"
            value={form.more}
            onInput={(more) => change({ more })}
          />
          <Failure problem={action.problem} />
          {may("gate") ? (
            <div class="row">
              <button type="submit" class="primary">
                Save
              </button>
              {!isNew && (
                <Button
                  action={action}
                  warning="Runs that name it will be refused."
                  work={() =>
                    ask("DELETE")
                      .then(discard)
                      .then(() => go("policies"))
                  }
                >
                  Delete
                </Button>
              )}
              {form !== stored && (
                <button type="button" onClick={discard}>
                  Discard the changes
                </button>
              )}
              <small role="status">{form !== stored ? "There are unsaved changes." : saved === form && "Saved."}</small>
            </div>
          ) : (
            <small>Saving needs a key with the scope gate.</small>
          )}
        </Form>
      </Card>
      <Trial form={form} />
    </div>
  );
}

function Detail({ id }: Route) {
  const query = { tenant: tenant.value };
  const policy = useLoad(
    async (signal) => (id === NEW ? { name: "" } : call<Policy>("GET", at`v1/policies/${id}`, { query, signal })),
    [id],
  );
  return (
    <Page
      tenant={owner()}
      title={
        id === NEW ? (
          "New policy"
        ) : (
          <>
            Policy <Line text={id} most={64} />
          </>
        )
      }
    >
      <Loaded from={policy}>{(data) => <Edit policy={data} isNew={id === NEW} />}</Loaded>
    </Page>
  );
}

function List() {
  const query = { tenant: tenant.value };
  const list = useLoad((signal) => call<{ policies: Policy[] }>("GET", "v1/policies", { query, signal }), []);
  const rules = (all?: string[] | null) => <Line text={all?.join(", ") ?? ""} most={120} />;
  return (
    <Page
      tenant={owner()}
      title="Policies"
      tools={
        may("gate") && (
          <a class="button primary" href={link(`policies/${NEW}`)}>
            New policy
          </a>
        )
      }
    >
      <Loaded from={list}>
        {({ policies }) => (
          <Table
            name="policies"
            rows={policies}
            empty="There is none yet. A policy says what a run may reach, and without one it reaches nothing. Make one with New policy."
            columns={{
              Name: (row) => <a href={link(`policies/${row.name}`)}>{row.name}</a>,
              Allow: (row) => rules(row.network?.allow),
              Deny: (row) => rules(row.network?.deny),
              Approval: (row) => (row.approval ? "each run" : ""),
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}

export function Policies(route: Route) {
  return route.id ? <Detail {...route} /> : <List />;
}
