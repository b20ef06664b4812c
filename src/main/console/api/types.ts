// The fields of the API that the console reads. The daemon describes all of them at /q/openapi.

export type Scope = "run" | "read" | "keys" | "audit" | "gate" | "approve" | "templates" | "metrics" | "admin";

export interface Identity {
  tenant: string;
  key_id: string;
  name: string;
  scopes: Scope[];
}

export interface Denial {
  kind: string;
  target: string;
  reason: string;
}

export interface Trace {
  programs: { path: string; args: string[]; count: number }[];
  files: { path: string; access: string; count: number }[];
  connections: { target: string; protocol: string; count: number }[];
  failures: { call: string; error: string; count: number }[];
  dropped: number;
}

export interface Anomaly {
  score: number;
  flagged: boolean;
  frozen: boolean;
  reasons: string[];
}

export interface CollectedFile {
  path: string;
  size: number;
  content_base64: string;
}

export interface Step {
  status: string;
  exit_code: number | null;
  signal: number | null;
  stdout: string | null;
  stderr: string | null;
}

export interface Run extends Step {
  id: string;
  tenant: string;
  key_id: string;
  created_at: string;
  ended_at: string | null;
  stored: boolean;
  stdout_truncated: boolean;
  stderr_truncated: boolean;
  files: CollectedFile[];
  files_truncated: boolean;
  files_omitted: { path: string; reason: string }[];
  limits_hit: string[];
  usage: { wall_ms: number; cpu_ms: number | null; peak_memory_bytes: number | null } | null;
  limits: { timeout_ms: number; cpu_ms: number; memory_mib: number } | null;
  phases: Record<string, number> | null;
  isolation: string | null;
  start: string | null;
  template: string | null;
  metadata: Record<string, string>;
  error: { code: string; detail: string } | null;
  denied: Denial[];
  denied_truncated: boolean;
  compile: Step | null;
  cases: Step[];
  trace: Trace | null;
  anomaly: Anomaly | null;
  receipt?: { payload: string };
}

export interface Sandbox {
  id: string;
  tenant: string;
  key_id: string;
  state: "running" | "paused" | "dead";
  reason: string | null;
  notice: string | null;
  template: string;
  isolation: string;
  policy: string | null;
  limits: { memory_mib: number };
  metadata: Record<string, string>;
  created_at: string;
  expires_at: string | null;
  denied: Denial[];
  trace: Trace | null;
  anomaly: Anomaly | null;
}

export interface FileInfo {
  name: string;
  path: string;
  kind: string;
  size: number;
  mode: string;
  modified_at: string;
  target: string | null;
}

export interface Approval {
  id: string;
  tenant: string;
  key_id: string;
  key_name: string;
  run_id: string;
  kind: string;
  target: string;
  status: string;
  created_at: string;
  expires_at: string;
  decided_by: string | null;
  reason: string | null;
}

export interface Activity {
  steps: { began_at: string; verdicts: Record<string, number>; p50_ms: number | null; p99_ms: number | null }[];
  truncated: boolean;
}

export interface Template {
  name: string;
  tenant: string | null;
  digest: string;
  tags: string[];
  size_bytes: number;
  created_at: string;
  languages: { name: string }[];
}

export interface Network {
  allow?: string[] | null;
  deny?: string[] | null;
}

/** It has more fields, which the console keeps as they are. */
export interface Policy {
  name: string;
  network?: Network | null;
  approval?: boolean | null;
}

export interface Key {
  id: string;
  name: string;
  scopes: Scope[];
  created_at: string;
  expires_at: string | null;
  revoked_at: string | null;
  key?: string;
}

export interface AuditEntry {
  seq: number;
  at: string;
  tenant: string;
  key_id: string;
  action: string;
  subject: string;
  outcome: string;
  detail: Record<string, string>;
}
