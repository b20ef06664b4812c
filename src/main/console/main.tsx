import "@xterm/xterm/css/xterm.css";
import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/code.css";
import "./styles/admit";
import { render } from "preact";
import { useErrorBoundary, useLayoutEffect } from "preact/hooks";
import { call, token } from "./api/client";
import { Problem } from "./api/problem";
import { identity } from "./api/session";
import type { Identity } from "./api/types";
import { useLoad } from "./hooks";
import { SignIn } from "./pages/SignIn";
import { Failure, Loaded } from "./parts/States";
import { Shell } from "./Shell";
import { forgetAll, kept, useStore } from "./store";

const lastKey = kept("key", "");

function SignedIn() {
  const known = useLoad(async (signal) => {
    const who = await call<Identity>("GET", "v1/caller", { signal });
    // Nothing that one person left may be shown to the next.
    if (lastKey.value && lastKey.value !== who.key_id) return void forgetAll();
    lastKey.set(who.key_id);
    identity.set(who);
    return who;
  }, []);
  if (known.data) return <Shell who={known.data} />;
  return (
    <main class="alone">
      <Loaded from={known}>{() => null}</Loaded>
    </main>
  );
}

function Console() {
  const session = useStore(token);
  const [fault, forget] = useErrorBoundary();
  useLayoutEffect(() => {
    if (!session) document.title = "Sign in · Portfire";
  }, [session]);
  if (fault) {
    return (
      <main class="alone">
        <Failure problem={Problem.of(fault)} retry={forget} />
      </main>
    );
  }
  return session ? <SignedIn key={session} /> : <SignIn />;
}

render(<Console />, document.body.appendChild(document.createElement("div")));
