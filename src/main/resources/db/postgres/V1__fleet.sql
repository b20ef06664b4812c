-- A fleet's tables. Times are milliseconds since the epoch. A released migration never changes.
-- The release before runs beside this one, so a migration only adds: new columns come last, and
-- have defaults. One that must do more raises fleet.oldest_schema, which shuts older daemons out.

CREATE DOMAIN word AS TEXT COLLATE "C";

CREATE FUNCTION instr(whole TEXT, part TEXT) RETURNS INTEGER
  LANGUAGE sql IMMUTABLE RETURN strpos(whole, part);

-- Leases go by this clock alone.
CREATE FUNCTION now_ms() RETURNS BIGINT
  LANGUAGE sql STABLE RETURN CAST(extract(EPOCH FROM statement_timestamp()) * 1000 AS BIGINT);

-- These are a single host's tables, with the same columns first.

CREATE TABLE tenants (
  name word PRIMARY KEY, vms BIGINT NOT NULL, memory_mib BIGINT NOT NULL,
  requests_per_second BIGINT NOT NULL, stored_mib BIGINT NOT NULL, ceilings TEXT NOT NULL,
  dedicated BOOLEAN NOT NULL, created_at BIGINT NOT NULL, deleted_at BIGINT,
  disk_mib BIGINT NOT NULL, min_isolation TEXT
);

CREATE TABLE api_keys (
  id word PRIMARY KEY, tenant word NOT NULL, name TEXT NOT NULL, scopes TEXT NOT NULL,
  hash TEXT NOT NULL, previous_hash TEXT, previous_until BIGINT, created_at BIGINT NOT NULL,
  expires_at BIGINT, revoked_at BIGINT
);

-- The owner is a lease, or empty while an async run waits for a host. Such a run needs a level of
-- isolation, or with an empty word any.
CREATE TABLE runs (
  id word PRIMARY KEY, tenant word NOT NULL, key_id word NOT NULL, owner word NOT NULL,
  status TEXT NOT NULL, is_async BOOLEAN NOT NULL, is_stored BOOLEAN NOT NULL,
  created_at BIGINT NOT NULL, ended_at BIGINT, metadata TEXT NOT NULL, outcome TEXT,
  idempotency_key word, request_digest TEXT, stored_bytes BIGINT NOT NULL,
  needs TEXT, host_mib BIGINT NOT NULL DEFAULT 0, quota_mib BIGINT NOT NULL DEFAULT 0,
  retries BIGINT NOT NULL DEFAULT 0
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 100000);
CREATE INDEX runs_by_time ON runs (created_at, id);
CREATE INDEX runs_by_tenant ON runs (tenant, created_at, id);
CREATE INDEX runs_unfinished ON runs (owner, tenant, created_at) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX runs_by_idempotency_key ON runs (tenant, idempotency_key)
  WHERE idempotency_key IS NOT NULL;

CREATE TABLE run_contents (
  run_id word NOT NULL REFERENCES runs (id) ON DELETE CASCADE, kind TEXT NOT NULL,
  json_bytes BIGINT NOT NULL, content BYTEA NOT NULL, PRIMARY KEY (run_id, kind)
);

CREATE TABLE stored_totals (tenant word PRIMARY KEY, bytes BIGINT NOT NULL);

CREATE TABLE usage_minutes (
  tenant word NOT NULL, began_at BIGINT NOT NULL, runs BIGINT NOT NULL, wall_ms BIGINT NOT NULL,
  cpu_ms BIGINT NOT NULL, memory_mib_ms BIGINT NOT NULL, PRIMARY KEY (tenant, began_at)
);

CREATE TABLE audit (
  seq BIGINT PRIMARY KEY, happened_at BIGINT NOT NULL, tenant word NOT NULL, key_id word NOT NULL,
  action word NOT NULL, subject word NOT NULL, outcome TEXT NOT NULL, detail TEXT NOT NULL,
  hash TEXT NOT NULL, seal TEXT NOT NULL
);
CREATE INDEX audit_by_tenant ON audit (tenant, seq);

CREATE TABLE gate_objects (
  tenant word NOT NULL, kind word NOT NULL, name word NOT NULL, content TEXT NOT NULL,
  PRIMARY KEY (tenant, kind, name)
);

-- The lease is that of the host where it runs or, while it is paused, is to resume. The fit is the
-- isolation, the processor and the VMM that it last ran on.
CREATE TABLE sandboxes (
  id word PRIMARY KEY, tenant word NOT NULL, state word NOT NULL, created_at BIGINT NOT NULL,
  due_at BIGINT NOT NULL, disk_bytes BIGINT NOT NULL, metadata TEXT NOT NULL, content TEXT NOT NULL,
  lease word NOT NULL DEFAULT '', key_id word NOT NULL DEFAULT '', fit TEXT NOT NULL DEFAULT '',
  host_mib BIGINT NOT NULL DEFAULT 0, moving BOOLEAN NOT NULL DEFAULT false,
  placed_at BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX sandboxes_by_time ON sandboxes (created_at, id);
CREATE INDEX sandboxes_by_tenant ON sandboxes (tenant, state, disk_bytes);
CREATE INDEX sandboxes_by_due ON sandboxes (state, due_at);
CREATE INDEX sandboxes_running ON sandboxes (lease) WHERE state = 'running';
CREATE INDEX sandboxes_moving ON sandboxes (lease) WHERE moving;

CREATE TABLE stored_items (
  id word PRIMARY KEY, tenant word NOT NULL, kind word NOT NULL, name word NOT NULL,
  created_at BIGINT NOT NULL, disk_bytes BIGINT NOT NULL, content TEXT NOT NULL,
  UNIQUE (tenant, kind, name)
);

CREATE TABLE templates (
  owner word NOT NULL, name word NOT NULL, digest word NOT NULL, image word NOT NULL,
  disk_bytes BIGINT NOT NULL, created_at BIGINT NOT NULL, traits TEXT NOT NULL,
  PRIMARY KEY (owner, name, digest)
);

CREATE TABLE template_tags (
  owner word NOT NULL, name word NOT NULL, tag word NOT NULL, digest word NOT NULL,
  PRIMARY KEY (owner, name, tag)
);

CREATE TABLE watch_notes (
  tenant word NOT NULL, kind word NOT NULL, name word NOT NULL, changed_at BIGINT NOT NULL,
  content TEXT NOT NULL, PRIMARY KEY (tenant, kind, name)
);

CREATE TABLE default_limits (
  tenant word NOT NULL, selector word NOT NULL, content TEXT NOT NULL, PRIMARY KEY (tenant, selector)
);

-- The rest are a fleet's own.

-- One row. The id begins the names of the fleet's objects. The senior is the lease that does chores.
-- The marker is an object by which a host knows that it has the same bucket as the others.
CREATE TABLE fleet (
  id TEXT NOT NULL, oldest_schema INTEGER NOT NULL, senior word NOT NULL, notices BIGINT NOT NULL,
  has_marker BOOLEAN NOT NULL DEFAULT false
);
CREATE UNIQUE INDEX fleet_has_one_row ON fleet ((true));
INSERT INTO fleet VALUES (CAST(gen_random_uuid() AS TEXT), 1, '', 0);

-- The keys that all hosts share, encrypted with the fleet's key.
CREATE TABLE fleet_files (name word PRIMARY KEY, sealed BYTEA NOT NULL);

-- One for each host. All that names a lease which is not here is lost.
CREATE TABLE leases (
  id word PRIMARY KEY, name word NOT NULL UNIQUE, process TEXT NOT NULL, host TEXT NOT NULL,
  port INTEGER NOT NULL, version TEXT NOT NULL, offers TEXT[] NOT NULL,
  joined_at BIGINT NOT NULL, heard BIGINT NOT NULL, fresh_until BIGINT NOT NULL,
  ends_at BIGINT NOT NULL, draining BOOLEAN NOT NULL DEFAULT false,
  ready BOOLEAN NOT NULL DEFAULT false, drained BOOLEAN NOT NULL DEFAULT false,
  capacity_mib BIGINT NOT NULL DEFAULT 0, free_mib BIGINT NOT NULL DEFAULT 0,
  runs BIGINT NOT NULL DEFAULT 0, sandboxes BIGINT NOT NULL DEFAULT 0
) WITH (fillfactor = 30);

-- What hosts keep in memory, and must read again; and orders to all of them.
CREATE TABLE notices (
  seq BIGINT PRIMARY KEY, posted_at BIGINT NOT NULL, topic TEXT NOT NULL, subject TEXT NOT NULL
);

-- Tells a host whether a commit that it got no answer to was made.
CREATE TABLE commits (id word PRIMARY KEY, made_at BIGINT NOT NULL);

-- Work that must stay on one host for a while.
CREATE TABLE pins (matter word PRIMARY KEY, lease word NOT NULL);

-- Each VM that counts against a tenant's quota, and their sums.
CREATE TABLE holdings (
  lease word NOT NULL, id word NOT NULL, tenant word NOT NULL, memory_mib BIGINT NOT NULL,
  PRIMARY KEY (lease, id)
);
CREATE TABLE tenant_loads (tenant word PRIMARY KEY, vms BIGINT NOT NULL, memory_mib BIGINT NOT NULL)
  WITH (fillfactor = 30);

-- The tenants whose async runs wait for a host, in the order of their turns.
CREATE SEQUENCE turns;
CREATE TABLE queues (tenant word PRIMARY KEY, turn BIGINT NOT NULL DEFAULT nextval('turns'));
CREATE INDEX queues_by_turn ON queues (turn);

-- When a tenant's calls so far will have been paid for, at its rate.
CREATE UNLOGGED TABLE rates (bucket word PRIMARY KEY, paid_at DOUBLE PRECISION NOT NULL);

-- Events that have yet to be put in the chain, and the checkpoint that the chain begins with.
CREATE TABLE audit_inbox (
  id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, content TEXT NOT NULL, seal TEXT NOT NULL
);
CREATE TABLE audit_starts (seq BIGINT PRIMARY KEY, line TEXT NOT NULL);

CREATE TABLE sessions (
  digest word PRIMARY KEY, expires_at BIGINT NOT NULL, content TEXT NOT NULL
);

CREATE INDEX sessions_by_expiry ON sessions (expires_at);

CREATE TABLE approvals (
  id word PRIMARY KEY, tenant word NOT NULL, run_id word NOT NULL, lease word NOT NULL,
  status word NOT NULL, created_at BIGINT NOT NULL, content TEXT NOT NULL
);
CREATE INDEX approvals_by_status ON approvals (status, tenant, created_at);

CREATE INDEX approvals_pending ON approvals (lease) WHERE status = 'pending';

CREATE TABLE volume_claims (
  volume_id word NOT NULL, sandbox_id word NOT NULL, writes BOOLEAN NOT NULL, lease word NOT NULL,
  PRIMARY KEY (volume_id, sandbox_id)
);
CREATE INDEX volume_claims_by_sandbox ON volume_claims (sandbox_id);
CREATE INDEX volume_claims_by_lease ON volume_claims (lease);

-- What is in the bucket. A locker's key is wrapped, and its manifest has the digest of each piece.
-- An image has its size once it is there.
CREATE TABLE lockers (
  id word PRIMARY KEY, wrapped_key TEXT NOT NULL, generation BIGINT NOT NULL, manifest TEXT,
  loose_since BIGINT
);
CREATE INDEX lockers_loose ON lockers (loose_since) WHERE loose_since IS NOT NULL;
CREATE TABLE images (
  digest word PRIMARY KEY, object TEXT NOT NULL, bytes BIGINT, wanted_at BIGINT NOT NULL
);

-- Objects that begin so are to be deleted.
CREATE TABLE trash (
  prefix word PRIMARY KEY, due_at BIGINT NOT NULL, emptied BOOLEAN NOT NULL DEFAULT false
);
CREATE INDEX trash_by_due ON trash (due_at);
