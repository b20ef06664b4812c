import type { FunctionComponent } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call } from "./api/client";
import { may, signOut, tenant } from "./api/session";
import type { Identity, Scope } from "./api/types";
import { waiting, watchApprovals } from "./api/waiting";
import { useAction, useLoad } from "./hooks";
import { Approvals } from "./pages/Approvals";
import { Audit } from "./pages/Audit";
import { Keys } from "./pages/Keys";
import { Overview } from "./pages/Overview";
import { Playground } from "./pages/Playground";
import { Policies } from "./pages/Policies";
import { Runs } from "./pages/Runs";
import { Sandboxes } from "./pages/Sandboxes";
import { Templates } from "./pages/Templates";
import { Button, Field } from "./parts/Forms";
import { Line } from "./parts/Guest";
import { Page } from "./parts/Layout";
import { Empty } from "./parts/States";
import { link, type Route, route } from "./route";
import { forgetAll, useStore } from "./store";

/** Any one of a page's scopes opens it. The daemon decides what may be done there. */
const PAGES: { name: string; scopes: Scope[]; View: FunctionComponent<Route> }[] = [
  { name: "Overview", scopes: ["read"], View: Overview },
  { name: "Playground", scopes: ["run"], View: Playground },
  { name: "Runs", scopes: ["read"], View: Runs },
  { name: "Sandboxes", scopes: ["read"], View: Sandboxes },
  { name: "Approvals", scopes: ["approve"], View: Approvals },
  { name: "Templates", scopes: ["read", "templates"], View: Templates },
  { name: "Policies", scopes: ["read", "gate"], View: Policies },
  { name: "Keys", scopes: ["keys"], View: Keys },
  { name: "Audit", scopes: ["audit"], View: Audit },
];

const THEME = "portfire.theme";
document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";

function Theme() {
  const [theme, setTheme] = useState(localStorage.getItem(THEME) ?? "");
  const choose = (chosen: string) => {
    localStorage.setItem(THEME, chosen);
    document.documentElement.dataset.theme = chosen;
    setTheme(chosen);
  };
  return (
    <Field
      label="Theme"
      value={theme}
      onInput={choose}
      choices={[
        ["", "The system's"],
        ["light", "Light"],
        ["dark", "Dark"],
      ]}
    />
  );
}

function Tenants() {
  const { data } = useLoad(() => call<{ tenants: { name: string }[] }>("GET", "v1/tenants"), []);
  const names = data?.tenants.map(({ name }): [string, string] => [name, name]) ?? [];
  return (
    <Field
      label="Tenant"
      value={useStore(tenant)}
      onInput={(name) => tenant.set(name)}
      choices={[["", "All"], ...names]}
    />
  );
}

function Account({ who }: { who: Identity }) {
  const action = useAction();
  return (
    <div class="account">
      {may("admin") && <Tenants />}
      <Theme />
      <small>
        <Line text={who.name || who.key_id} /> of {who.tenant}
      </small>
      <Button action={action} work={() => signOut().finally(forgetAll)}>
        Sign out
      </Button>
    </div>
  );
}

export function Shell({ who }: { who: Identity }) {
  const here = useStore(route);
  const whose = useStore(tenant);
  const count = useStore(waiting).data?.length;
  const main = useRef<HTMLElement>(null);
  const open = PAGES.filter((page) => may(...page.scopes));
  const page = here.page ? PAGES.find(({ name }) => name.toLowerCase() === here.page.toLowerCase()) : open[0];
  const toHeading = () => main.current?.querySelector("h1")?.focus();
  const place = `${page?.name}/${here.id}`;
  const shown = useRef(place);
  useEffect(() => {
    const stop = new AbortController();
    if (may("approve")) watchApprovals(stop.signal);
    return () => stop.abort();
  }, []);
  useLayoutEffect(() => {
    document.title = `${count ? `(${count}) ` : ""}${page ? `${page.name} · ` : ""}Portfire`;
    if (shown.current !== place) toHeading();
    shown.current = place;
  });
  return (
    <div class="shell">
      <header>
        <button type="button" class="skip" onClick={toHeading}>
          Skip to the page
        </button>
        <span class="brand">
          <img src="console/icon.svg" alt="" /> Portfire
        </span>
        <nav aria-label="Pages">
          {open.map(({ name }) => (
            <a key={name} href={link(name.toLowerCase())} aria-current={name === page?.name ? "page" : undefined}>
              {name} {name === "Approvals" && count ? <span class="badge warn">{count}</span> : null}
            </a>
          ))}
        </nav>
      </header>
      <main ref={main}>
        {page && open.includes(page) ? (
          <page.View key={`${place} ${whose}`} {...here} />
        ) : (
          <Page title={page?.name ?? "Nothing here"}>
            <Empty>
              {page
                ? `This page needs a key with the scope ${page.scopes.join(" or ")}. Ask the operator for one.`
                : open.length
                  ? "There is no such page. Choose one from the menu."
                  : "No page is open to this key. Sign in with one that has a scope such as read or approve."}
            </Empty>
          </Page>
        )}
      </main>
      <footer>
        <Account who={who} />
      </footer>
    </div>
  );
}
