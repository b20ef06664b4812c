ALTER TABLE tenants ADD COLUMN disk_mib BIGINT NOT NULL DEFAULT 102400;
UPDATE tenants SET disk_mib = 1073741824 WHERE name = 'default';

-- The whole of a sandbox is in content, as JSON. The other columns are for finding it.
CREATE TABLE sandboxes (
  id TEXT PRIMARY KEY,
  tenant TEXT NOT NULL,
  state TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  due_at BIGINT NOT NULL,
  disk_bytes BIGINT NOT NULL,
  metadata TEXT NOT NULL,
  content TEXT NOT NULL
);
CREATE INDEX sandboxes_by_time ON sandboxes (created_at, id);
CREATE INDEX sandboxes_by_tenant ON sandboxes (tenant, state, disk_bytes);
CREATE INDEX sandboxes_by_due ON sandboxes (state, due_at);

-- Snapshots and volumes. The id is that of the locker which holds the data.
CREATE TABLE stored_items (
  id TEXT PRIMARY KEY,
  tenant TEXT NOT NULL,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  disk_bytes BIGINT NOT NULL,
  content TEXT NOT NULL,
  UNIQUE (tenant, kind, name)
);
