ALTER TABLE tenants ADD COLUMN min_isolation TEXT;
