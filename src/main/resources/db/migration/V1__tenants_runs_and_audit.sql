-- Times are milliseconds since the epoch. A released migration never changes: add the next one.

-- A deleted tenant's row stays, so that its name, and with it its records, never pass to another.
CREATE TABLE tenants (
  name TEXT PRIMARY KEY,
  vms BIGINT NOT NULL,
  memory_mib BIGINT NOT NULL,
  requests_per_second BIGINT NOT NULL,
  stored_mib BIGINT NOT NULL,
  ceilings TEXT NOT NULL,
  dedicated BOOLEAN NOT NULL,
  created_at BIGINT NOT NULL,
  deleted_at BIGINT
);

CREATE TABLE api_keys (
  id TEXT PRIMARY KEY,
  tenant TEXT NOT NULL,
  name TEXT NOT NULL,
  scopes TEXT NOT NULL,
  hash TEXT NOT NULL,
  previous_hash TEXT,
  previous_until BIGINT,
  created_at BIGINT NOT NULL,
  expires_at BIGINT,
  revoked_at BIGINT
);

CREATE TABLE runs (
  id TEXT PRIMARY KEY,
  tenant TEXT NOT NULL,
  key_id TEXT NOT NULL,
  owner TEXT NOT NULL,
  status TEXT NOT NULL,
  is_async BOOLEAN NOT NULL,
  is_stored BOOLEAN NOT NULL,
  created_at BIGINT NOT NULL,
  ended_at BIGINT,
  metadata TEXT NOT NULL,
  outcome TEXT,
  idempotency_key TEXT,
  request_digest TEXT,
  stored_bytes BIGINT NOT NULL
);
CREATE INDEX runs_by_time ON runs (created_at, id);
CREATE INDEX runs_by_tenant ON runs (tenant, created_at, id);
CREATE INDEX runs_unfinished ON runs (created_at) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX runs_by_idempotency_key ON runs (tenant, idempotency_key)
  WHERE idempotency_key IS NOT NULL;

-- A run's request or its whole result, as gzipped JSON.
CREATE TABLE run_contents (
  run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
  kind TEXT NOT NULL,
  json_bytes BIGINT NOT NULL,
  content BLOB NOT NULL,
  PRIMARY KEY (run_id, kind)
);

CREATE TABLE stored_totals (tenant TEXT PRIMARY KEY, bytes BIGINT NOT NULL);

CREATE TABLE usage_minutes (
  tenant TEXT NOT NULL,
  began_at BIGINT NOT NULL,
  runs BIGINT NOT NULL,
  wall_ms BIGINT NOT NULL,
  cpu_ms BIGINT NOT NULL,
  memory_mib_ms BIGINT NOT NULL,
  PRIMARY KEY (tenant, began_at)
);

CREATE TABLE audit (
  seq INTEGER PRIMARY KEY,
  happened_at BIGINT NOT NULL,
  tenant TEXT NOT NULL,
  key_id TEXT NOT NULL,
  action TEXT NOT NULL,
  subject TEXT NOT NULL,
  outcome TEXT NOT NULL,
  detail TEXT NOT NULL,
  hash TEXT NOT NULL,
  seal TEXT NOT NULL
);
CREATE INDEX audit_by_tenant ON audit (tenant, seq);
