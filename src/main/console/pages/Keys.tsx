import { useState } from "preact/hooks";
import { at, call } from "../api/client";
import { may, owner, tenant } from "../api/session";
import type { Key, Scope } from "../api/types";
import { instant } from "../format";
import { useAction, useLoad } from "../hooks";
import { Button, Check, Copy, Field, Form } from "../parts/Forms";
import { Line } from "../parts/Guest";
import { Badge, Card, Page, Time } from "../parts/Layout";
import { Failure, Loaded } from "../parts/States";
import { Table } from "../parts/Table";

const SCOPES: [Scope, string][] = [
  ["run", "start runs and sandboxes"],
  ["read", "see runs and usage"],
  ["approve", "decide approvals"],
  ["gate", "manage policies, secrets and tools"],
  ["templates", "build templates"],
  ["audit", "read the audit log"],
  ["keys", "manage keys"],
  ["metrics", "read the metrics"],
  ["admin", "everything, for every tenant"],
];

function stateOf(key: Key): string {
  return key.revoked_at ? "revoked" : key.expires_at && Date.parse(key.expires_at) <= Date.now() ? "expired" : "live";
}

function Maker({ onMade }: { onMade: () => void }) {
  const [scopes, setScopes] = useState((["run", "read"] as Scope[]).filter((scope) => may(scope)));
  const [secret, setSecret] = useState<string>();
  const action = useAction();
  const make = ({ name, expires }: Record<string, string>) =>
    action.take(async () => {
      const body = { tenant: tenant.value || null, name, scopes, expires_at: instant(expires) || null };
      setSecret((await call<Key>("POST", "v1/keys", { body })).key);
      onMade();
    });
  return (
    <Card title="New key">
      <Form class="stack" onSubmit={make}>
        <div class="row">
          <Field label="Name" name="name" placeholder="What it is for" required />
          <Field label="Expires" name="expires" type="datetime-local" />
        </div>
        <fieldset class="columns">
          <legend>Scopes</legend>
          {SCOPES.filter(([scope]) => may(scope)).map(([scope, meaning]) => (
            <Check
              key={scope}
              label={`${scope}: ${meaning}`}
              checked={scopes.includes(scope)}
              onChange={(on) => setScopes((old) => (on ? [...old, scope] : old.filter((each) => each !== scope)))}
            />
          ))}
        </fieldset>
        <div class="row">
          <button type="submit" class="primary">
            Make the key
          </button>
        </div>
      </Form>
      <Failure problem={action.problem} />
      <div role="status">
        {secret && (
          <div class="notice good stack">
            <strong>Copy it now. It is never shown again.</strong>
            <code class="secret">{secret}</code>
            <div class="row">
              <Copy text={secret}>Copy the key</Copy>
              <button type="button" onClick={() => setSecret(undefined)}>
                Hide it
              </button>
            </div>
          </div>
        )}
      </div>
    </Card>
  );
}

export function Keys() {
  const list = useLoad(
    (signal) => call<{ keys: Key[] }>("GET", "v1/keys", { query: { tenant: tenant.value }, signal }),
    [],
  );
  const action = useAction();
  return (
    <Page title="Keys" tenant={owner()}>
      <Maker onMade={list.reload} />
      <Failure problem={action.problem} />
      <Loaded from={list}>
        {({ keys }) => (
          <Table
            name="keys"
            rows={keys.toReversed()}
            keyOf={(key) => key.id}
            empty="This tenant has no key of its own yet. Make one above."
            columns={{
              Name: (key) => <Line text={key.name} />,
              Id: (key) => <span class="id">{key.id}</span>,
              State: (key) => <Badge word={stateOf(key)} />,
              Scopes: (key) => key.scopes.join(", "),
              Made: (key) => <Time at={key.created_at} />,
              Expires: (key) => (key.expires_at ? <Time at={key.expires_at} /> : "never"),
              Actions: (key) =>
                stateOf(key) === "live" && (
                  <Button
                    action={action}
                    warning={`The key ${key.id} will stop working at once, and for good.`}
                    work={() => call("DELETE", at`v1/keys/${key.id}`).then(list.reload)}
                  >
                    Revoke
                  </Button>
                ),
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}
