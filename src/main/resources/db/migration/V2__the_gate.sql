-- Grants, policies, secrets, tools and webhooks, each as JSON. Secret values in them are encrypted.
CREATE TABLE gate_objects (
  tenant TEXT NOT NULL,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  content TEXT NOT NULL,
  PRIMARY KEY (tenant, kind, name)
);
