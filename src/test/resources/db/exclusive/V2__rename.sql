ALTER TABLE tenants RENAME COLUMN vms TO machines;
UPDATE fleet SET oldest_schema = 2;
