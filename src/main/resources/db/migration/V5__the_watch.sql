-- A baseline, by its template; or the anomaly that a sandbox is frozen for, by its id.
CREATE TABLE watch_notes (
  tenant TEXT NOT NULL,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  changed_at BIGINT NOT NULL,
  content TEXT NOT NULL,
  PRIMARY KEY (tenant, kind, name)
);

-- The selector says which of a tenant's runs get these limits.
CREATE TABLE default_limits (
  tenant TEXT NOT NULL,
  selector TEXT NOT NULL,
  content TEXT NOT NULL,
  PRIMARY KEY (tenant, selector)
);
