import { useMemo, useState } from "preact/hooks";
import type { CollectedFile, Run, Step } from "../api/types";
import { bytesOf, duration, size, words } from "../format";
import { Denials, Reasons, TraceCard } from "./Conduct";
import { Line } from "./Guest";
import { Badge, Card, Facts } from "./Layout";
import { Output, Transcript } from "./Output";
import { Preview, save } from "./Preview";
import { Table } from "./Table";

/** Plots among the first so many files are shown unasked. */
const MOST_OPEN = 10;

export function Verdict({ step }: { step: Step }) {
  return (
    <Badge word={step.status} bad={Boolean(step.exit_code)}>
      {step.status === "exited" ? ` ${step.exit_code}` : step.status === "signalled" && ` ${step.signal}`}
    </Badge>
  );
}

export function StepOutput({ label, step }: { label: string; step: Step }) {
  if (!step.stdout && !step.stderr) return null;
  return <Output label={label} transcript={Transcript.of({ stdout: step.stdout, stderr: step.stderr })} />;
}

function Gauge({ name, value, most, children }: { name: string; value: number; most: number; children: string }) {
  return (
    <div class="gauge">
      <span>{name}</span>
      {most ? <meter aria-label={name} value={value} max={most} /> : <span />}
      <span>{children}</span>
    </div>
  );
}

function Phases({ phases }: { phases: Record<string, number> }) {
  const total = Object.values(phases).reduce((sum, each) => sum + each, 0);
  return (
    <Card title="Time by phase">
      {Object.entries(phases).map(([name, micros]) => (
        <Gauge key={name} name={name.replace("_us", "")} value={micros} most={total}>
          {duration(micros / 1000)}
        </Gauge>
      ))}
    </Card>
  );
}

function Usage({ run: { usage, limits, limits_hit, cases } }: { run: Run }) {
  if (!usage) return null;
  // The limits are for each case, and the times are their sum.
  const times = cases.length ? null : limits;
  const rows = [
    { name: "wall time", used: usage.wall_ms, most: times?.timeout_ms, format: duration },
    { name: "CPU time", used: usage.cpu_ms, most: times?.cpu_ms, format: duration },
    { name: "memory", used: usage.peak_memory_bytes, most: limits && limits.memory_mib * 2 ** 20, format: size },
  ];
  return (
    <Card title="Usage against limits">
      {rows.map(({ name, used, most, format }) => (
        <Gauge key={name} name={name} value={used ?? 0} most={most ?? 0}>
          {`${used === null ? "unknown" : format(used)}${most ? ` of ${format(most)}` : ""}`}
        </Gauge>
      ))}
      {limits_hit.length > 0 && <p class="notice warn">It ran into these limits: {limits_hit.join(", ")}.</p>}
    </Card>
  );
}

function Content({ file }: { file: CollectedFile }) {
  const bytes = useMemo(() => bytesOf(file.content_base64), [file]);
  return (
    <div class="stack">
      <Preview path={file.path} bytes={bytes} />
      <div class="row">
        <button type="button" onClick={() => save(file.path, bytes)}>
          Download
        </button>
      </div>
    </div>
  );
}

function Collected({ file, isEarly }: { file: CollectedFile; isEarly: boolean }) {
  const [open, setOpen] = useState(isEarly && /\.(png|jpe?g|gif|svg)$/i.test(file.path));
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Line text={file.path} /> <small>{size(file.size)}</small>
      </summary>
      {open && <Content file={file} />}
    </details>
  );
}

function Files({ run }: { run: Run }) {
  if (!run.files.length && !run.files_omitted.length && !run.files_truncated) return null;
  return (
    <Card title="Collected files">
      <Table
        name="collected files"
        rows={run.files}
        keyOf={(file) => file.path}
        columns={{
          File: (file) => <Collected file={file} isEarly={run.files.indexOf(file) < MOST_OPEN} />,
        }}
      />
      <Table
        name="files that were left out"
        rows={run.files_omitted}
        columns={{ "Left out": (file) => <Line text={file.path} />, Why: (file) => words(file.reason) }}
      />
      {run.files_truncated && <small>Not all files were collected.</small>}
    </Card>
  );
}

function Receipt({ run }: { run: Run }) {
  if (!run.receipt) return null;
  const statement: { subject: { name: string; digest: { sha256: string } }[]; predicate: Record<string, string> } =
    JSON.parse(new TextDecoder().decode(bytesOf(run.receipt.payload)));
  const download = (
    <button type="button" onClick={() => save(`${run.id}.json`, JSON.stringify(run))}>
      Download with the result
    </button>
  );
  return (
    <Card title="Receipt" tools={download}>
      <Facts facts={{ Status: statement.predicate.status, Isolation: statement.predicate.isolation }} />
      <Table
        name="signed outputs"
        rows={statement.subject}
        columns={{ Output: (row) => <Line text={row.name} />, "SHA-256": (row) => <code>{row.digest.sha256}</code> }}
      />
      <small>
        This page does not check its signature. To do so: <code>portfire verify --key host.pem {run.id}.json</code>
      </small>
    </Card>
  );
}

/** All that a run came to, but for its own output. */
export function Result({ run }: { run: Run }) {
  return (
    <>
      {run.error && (
        <p class="notice bad">
          It has no result: <Line text={run.error.detail} />.
        </p>
      )}
      <Reasons anomaly={run.anomaly} />
      {run.compile && (
        <Card title="Compiler" tools={<Verdict step={run.compile} />}>
          <StepOutput label="The compiler's output" step={run.compile} />
        </Card>
      )}
      {run.cases.length > 0 && (
        <Card title="Cases">
          <Table
            name="cases"
            rows={run.cases}
            columns={{
              Case: (step) => run.cases.indexOf(step) + 1,
              Verdict: (step) => <Verdict step={step} />,
              Output: (step) => <Line text={`${step.stdout}${step.stderr}`} most={200} />,
            }}
          />
        </Card>
      )}
      <Files run={run} />
      <div class="columns">
        {run.phases && <Phases phases={run.phases} />}
        <Usage run={run} />
      </div>
      <Denials denied={run.denied} isCut={run.denied_truncated} />
      <TraceCard trace={run.trace} />
      <Receipt run={run} />
    </>
  );
}
