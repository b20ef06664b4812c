import { call } from "../api/client";
import { may } from "../api/session";
import { useLoad } from "../hooks";
import { usePolicyChoices, useTemplateChoices } from "../parts/choices";
import { Editor } from "../parts/Editor";
import { Check, Copy, Field } from "../parts/Forms";
import { Badge, Card, Page } from "../parts/Layout";
import { Output } from "../parts/Output";
import { Result, Verdict } from "../parts/Result";
import { Busy, Empty, Failure } from "../parts/States";
import { link } from "../route";
import { useStore } from "../store";
import { type Attempt, attempt, codeOf, curlOf, draft, requestOf, runDraft } from "./draft";

const LIMITS = {
  timeout_ms: "Time (ms)",
  cpu_ms: "CPU time (ms)",
  memory_mib: "Memory (MiB)",
  cpu_percent: "CPU (%)",
  tmp_mib: "Files (MiB)",
  processes: "Processes",
  output_bytes: "Output (bytes)",
};

function change(fields: Partial<typeof draft.value>): void {
  draft.set({ ...draft.value, ...fields });
}

function Options() {
  const wanted = useStore(draft);
  const curl = curlOf(requestOf(wanted));
  return (
    <>
      <details>
        <summary>Limits</summary>
        <div class="row">
          {Object.entries(LIMITS).map(([name, label]) => (
            <Field
              key={name}
              label={label}
              type="number"
              placeholder="default"
              value={wanted.limits[name] ?? ""}
              onInput={(value) => change({ limits: { ...draft.value.limits, [name]: value } })}
            />
          ))}
        </div>
      </details>
      <details>
        <summary>Input and files</summary>
        <div class="columns">
          <Field label="Standard input" type="lines" value={wanted.stdin} onInput={(stdin) => change({ stdin })} />
          <Field
            label="Files to collect"
            hint="One pattern on each line. Images, SVG and HTML are shown."
            type="lines"
            value={wanted.collect}
            onInput={(collect) => change({ collect })}
          />
        </div>
      </details>
      <details>
        <summary>The call, as curl</summary>
        <pre class="output whole">{curl}</pre>
      </details>
      <div class="row">
        <Check label="Trace" checked={wanted.trace} onChange={(trace) => change({ trace })} />
        <Check label="Receipt" checked={wanted.receipt} onChange={(receipt) => change({ receipt })} />
        <Check label="Store code and output" checked={wanted.store} onChange={(store) => change({ store })} />
        <Copy text={curl}>Copy as curl</Copy>
      </div>
    </>
  );
}

function Outcome({ transcript, stop, hasStarted, result, problem }: Attempt) {
  const tools = (
    <>
      <span role="status">{result ? <Verdict step={result} /> : !stop && !problem && <Badge word="cancelled" />}</span>
      {result && may("read") && <a href={link(`runs/${result.id}`)}>Open its record</a>}
    </>
  );
  return (
    <Card title="Output" tools={tools}>
      <Failure problem={problem} />
      {transcript.pieces.length > 0 ? (
        <Output label="The program's output" transcript={transcript} />
      ) : (
        result && <Empty>It printed nothing.</Empty>
      )}
      {(result?.stdout_truncated || result?.stderr_truncated) && <small>Its output was cut at the limit.</small>}
      {stop && <Busy>{hasStarted ? "Running…" : "Waiting for a VM, an approval, or a template's first build…"}</Busy>}
    </Card>
  );
}

export function Playground() {
  const wanted = useStore(draft);
  const now = useStore(attempt);
  const { data } = useLoad((signal) => call<{ languages: { name: string }[] }>("GET", "v1/languages", { signal }), []);
  const languages = new Set([wanted.language, ...(data?.languages.map(({ name }) => name) ?? [])].sort());
  languages.delete("wasm"); // which is no text
  const button = (
    <button type="button" class="primary" aria-keyshortcuts="Control+Enter" onClick={now?.stop ?? runDraft}>
      {now?.stop ? "Stop" : "Run"}
    </button>
  );
  return (
    <Page title="Playground">
      <div class="columns wide">
        <Card title="Program" tools={button}>
          <div class="row">
            <Field
              label="Language"
              value={wanted.language}
              onInput={(language) => change({ language })}
              choices={[...languages].map((name) => [name, name])}
            />
            <Field
              label="Template"
              value={wanted.template}
              onInput={(template) => change({ template })}
              choices={useTemplateChoices()}
            />
            <Field
              label="Policy"
              value={wanted.policy}
              onInput={(policy) => change({ policy })}
              choices={usePolicyChoices()}
            />
          </div>
          <Editor
            label="Code"
            language={wanted.language}
            value={codeOf(wanted)}
            onInput={(code) => change({ code: { ...draft.value.code, [wanted.language]: code } })}
            onSubmit={runDraft}
          />
          <Options />
        </Card>
        <div class="stack">
          {now ? <Outcome {...now} /> : <Empty>Press Run, or Ctrl-Enter in the editor. The output appears here.</Empty>}
          {now?.result && <Result key={now.result.id} run={now.result} />}
        </div>
      </div>
    </Page>
  );
}
