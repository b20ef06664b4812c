-- The owner is a tenant, or * for all. The image is the name of a file in the home.
CREATE TABLE templates (
  owner TEXT NOT NULL,
  name TEXT NOT NULL,
  digest TEXT NOT NULL,
  image TEXT NOT NULL,
  disk_bytes BIGINT NOT NULL,
  created_at BIGINT NOT NULL,
  traits TEXT NOT NULL,
  PRIMARY KEY (owner, name, digest)
);

CREATE TABLE template_tags (
  owner TEXT NOT NULL,
  name TEXT NOT NULL,
  tag TEXT NOT NULL,
  digest TEXT NOT NULL,
  PRIMARY KEY (owner, name, tag)
);
