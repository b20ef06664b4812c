import type { ComponentChildren } from "preact";
import { time, words } from "../format";

interface PageProps {
  title: ComponentChildren;
  /** Whose things it changes. */
  tenant?: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, tenant, tools, children }: PageProps) {
  return (
    <>
      <div class="heading">
        <h1 tabIndex={-1}>
          {title} {tenant && <small>of the tenant {tenant}</small>}
        </h1>
        <div class="row">{tools}</div>
      </div>
      {children}
    </>
  );
}

export function Card({
  title,
  tools,
  children,
}: {
  title: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="card" aria-label={title}>
      <div class="heading">
        <h2>{title}</h2>
        <div class="row">{tools}</div>
      </div>
      {children}
    </section>
  );
}

/** Those that are empty are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

const GOOD = /^(ok|exited|running|approved|offered|live|allowed)$/;
const UNSETTLED = /^(warn|queued|pending|paused|cancelled|expired|withdrawn|abandoned)$/;

export function Badge({ word, bad = false, children }: { word: string; bad?: boolean; children?: ComponentChildren }) {
  const tone = !bad && GOOD.test(word) ? "good" : !bad && UNSETTLED.test(word) ? "warn" : "bad";
  return (
    <span class={`badge ${tone}`}>
      {words(word)}
      {children}
    </span>
  );
}

export function Time({ at }: { at: string }) {
  return (
    <time dateTime={at} title={at}>
      {time(at)}
    </time>
  );
}
