import { useLayoutEffect } from "preact/hooks";
import { call } from "../api/client";
import { identity, leaveForProvider, returnFromProvider, signIn } from "../api/session";
import { useAction, useLoad } from "../hooks";
import { Button, Field, Form } from "../parts/Forms";
import { Busy, Failure } from "../parts/States";

export function SignIn() {
  const ways = useLoad(() => call<{ oidc: boolean }>("GET", "console/session"), []);
  const action = useAction();
  useLayoutEffect(() => action.take(returnFromProvider), []);
  return (
    <main class="alone">
      <h1 class="brand">
        <img src="console/icon.svg" alt="" /> Sign in to Portfire
      </h1>
      {identity.value && <p class="notice warn">Your session has ended. Sign in again to go on where you were.</p>}
      <Failure problem={action.problem ?? ways.problem} />
      {ways.data?.oidc && (
        <Button action={action} work={leaveForProvider} class="primary">
          Sign in with your organisation
        </Button>
      )}
      <Form class="stack" onSubmit={({ key = "" }) => action.take(() => signIn(key))}>
        <Field
          label="API key"
          name="key"
          type="password"
          required
          hint="The operator's is in admin.key, in the daemon's home. Others come from: portfire keys create"
        />
        <button type="submit" class={ways.data?.oidc ? "" : "primary"}>
          Sign in
        </button>
      </Form>
      {action.busy && <Busy>Signing in…</Busy>}
    </main>
  );
}
